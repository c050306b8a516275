//! Finding the range of each column, and values that are not finite.

use super::chunks::{Chunks, blocks};
use super::frame::{Frame, FrameReader};
use super::order::Extremes;
use super::view::LocalSource;
use crate::error::Result;
use crate::exec::{Execution, Merge};

impl LocalSource<'_> {
    /// The extremes of some columns, and the first row in which one of them is not finite.
    pub(crate) fn scan(
        &self,
        columns: &[usize],
        execution: &Execution<'_>,
    ) -> Result<(Vec<Extremes>, Option<usize>)> {
        let frame = Frame::as_stored(columns.iter().copied());
        let simd = execution.instructions();
        execution.fold(
            Chunks::new(self.rows(), columns.len()).ranges(),
            || FrameReader::narrow(*self, &frame, 0, simd),
            |reader, chunk| {
                let none = Extremes { least: f64::INFINITY, greatest: f64::NEG_INFINITY };
                let mut extremes = vec![none; columns.len()];
                let mut bad_row = None;
                for rows in blocks(&chunk, reader.capacity()) {
                    reader.read(&rows);
                    for (j, Extremes { least, greatest }) in extremes.iter_mut().enumerate() {
                        for &value in reader.block.column(j) {
                            *least = if value < *least { value } else { *least };
                            *greatest = if value > *greatest { value } else { *greatest };
                        }
                    }
                    bad_row.merge(reader.block.first_non_finite(simd).map(|i| rows.start + i));
                }
                (extremes, bad_row)
            },
        )
    }

    /// The extremes of all columns, or an error that names the first value that is not finite.
    pub(crate) fn finite_extremes(&self, execution: &Execution<'_>) -> Result<Vec<Extremes>> {
        let (extremes, bad_row) = self.scan(&Vec::from_iter(0..self.columns()), execution)?;
        bad_row.map_or(Ok(()), |row| self.check_row(row))?;
        Ok(extremes)
    }
}
