//! Finding the range of each column, and values that are not finite.

use super::chunks::{Chunks, blocks};
use super::frame::{Frame, FrameReader};
use super::order::Extremes;
use super::view::{LocalSource, SparseColumns};
use crate::error::Result;
use crate::exec::{Execution, Merge};

impl LocalSource<'_> {
    /// The extremes of some columns, and the first row in which one of them is not finite.
    pub(crate) fn scan(
        &self,
        columns: &[usize],
        execution: &Execution<'_>,
    ) -> Result<(Vec<Extremes>, Option<usize>)> {
        if let Some(sparse) = self.sparse_columns() {
            return Ok(sparse.scan(columns));
        }
        let frame = Frame::as_stored(columns.iter().copied());
        let simd = execution.instructions();
        execution.fold(
            Chunks::new(self.rows(), columns.len()).ranges(),
            || FrameReader::narrow(*self, &frame, 0, simd),
            |reader, chunk| {
                let mut extremes = vec![Extremes::NONE; columns.len()];
                let mut bad_row = None;
                for rows in blocks(&chunk, reader.capacity()) {
                    reader.read(&rows);
                    for (j, range) in extremes.iter_mut().enumerate() {
                        range.merge(Extremes::of_numbers(reader.block.column(j), simd));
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

impl SparseColumns<'_> {
    fn scan(&self, columns: &[usize]) -> (Vec<Extremes>, Option<usize>) {
        let mut bad_row = None;
        let mut extremes = vec![Extremes::NONE; columns.len()];
        for (range, &column) in extremes.iter_mut().zip(columns) {
            let mut zeros = self.source.rows();
            for (row, value) in self.entries(column) {
                zeros -= 1;
                range.merge(Extremes::of(&[value]));
                if !value.is_finite() && bad_row.is_none_or(|first| row < first) {
                    bad_row = Some(row);
                }
            }
            if zeros > 0 {
                range.merge(Extremes::of(&[0.0]));
            }
        }
        (extremes, bad_row)
    }
}
