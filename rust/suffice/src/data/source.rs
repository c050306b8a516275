//! The rows that a pass reads.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::centres::Centres;
use super::frame::{Frame, FrameReader};
use super::matrix::Matrix;
use super::rows::{Chunks, blocks, weights_of};
use crate::error::Result;
use crate::exec::{Execution, Merge};
use crate::linalg::kernels::{Block, Lookahead, Picked, Placement};
use crate::simd::Simd;

/// All rows of a matrix, or a selection of them.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub matrix: &'a Matrix<'a>,
    selection: Option<&'a [usize]>,
    centres: Option<&'a Centres>,
}

/// The least and the greatest value of a column.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Extremes {
    pub least: f64,
    pub greatest: f64,
}

impl Extremes {
    /// Those of at least one value.
    pub(crate) fn of(values: &[f64]) -> Self {
        let widen = |(low, high): (f64, f64), &value| (low.min(value), high.max(value));
        let (least, greatest) = values.iter().fold((values[0], values[0]), widen);
        Self { least, greatest }
    }
}

impl Merge for Extremes {
    fn merge(&mut self, later: Self) {
        *self = Self {
            least: self.least.min(later.least),
            greatest: self.greatest.max(later.greatest),
        };
    }
}

impl<'a> Source<'a> {
    pub(crate) fn new(matrix: &'a Matrix<'a>, selection: Option<&'a [usize]>) -> Self {
        Self { matrix, selection, centres: None }
    }

    /// The same rows, each less its centre.
    pub(crate) fn less(self, centres: Option<&'a Centres>) -> Self {
        Self { centres, ..self }
    }

    /// The error of storing a value of this column that is read as about `size`, both times `scale`.
    pub(crate) fn storage_error(&self, column: usize, scale: f64, size: f64) -> f64 {
        scale * self.matrix.noise(column)
            + self.matrix.epsilon(column)
                * (size + scale * self.centres.map_or(0.0, |centres| centres.largest(column)))
    }

    pub(crate) fn rows(&self) -> usize {
        self.selection.map_or(self.matrix.shape().0, <[usize]>::len)
    }

    pub(crate) fn columns(&self) -> usize {
        self.matrix.shape().1
    }

    pub(crate) fn centres(&self) -> Option<&'a Centres> {
        self.centres
    }

    /// How many of these rows come before a row of the matrix.
    pub(crate) fn position(&self, original: usize) -> usize {
        self.selection
            .map_or(original, |selection| selection.partition_point(|&row| row < original))
    }

    /// The matrix's number for a row.
    pub(crate) fn original(&self, row: usize) -> usize {
        self.selection.map_or(row, |selection| selection[row])
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let mut value = [self.matrix.get(self.original(row), column)];
        if let Some(centres) = self.centres {
            centres.subtract(Simd::PORTABLE, &mut value, row, column);
        }
        value[0]
    }

    /// Up to `most` evenly spaced rows.
    pub(crate) fn spaced(&self, most: usize) -> impl Iterator<Item = usize> + use<> {
        let (rows, size) = (self.rows(), self.rows().min(most));
        (0..size).map(move |k| (2 * k + 1) * rows / (2 * size))
    }

    /// The median of a few evenly spaced values of a column.
    pub(crate) fn typical(&self, column: usize) -> f64 {
        let size = if self.columns() > 1000 { 7 } else { 31 };
        let mut values: Vec<f64> = self.spaced(size).map(|row| self.get(row, column)).collect();
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    }

    /// The order of two rows by their first column, then their second, and so on.
    pub(crate) fn compare(&self, a: usize, b: usize) -> Ordering {
        let mut columns = (0..self.columns()).map(|j| self.get(a, j).total_cmp(&self.get(b, j)));
        columns.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// A key that two rows share exactly if they are equal.
    pub(crate) fn row_key(&self, row: usize) -> Vec<u64> {
        (0..self.columns()).map(|j| (self.get(row, j) + 0.0).to_bits()).collect()
    }

    /// A hash of every `step`-th value of a row.
    pub(crate) fn row_hash(&self, row: usize, step: usize) -> u64 {
        let mut hasher = DefaultHasher::new();
        (0..self.columns())
            .step_by(step)
            .for_each(|j| hasher.write_u64((self.get(row, j) + 0.0).to_bits()));
        hasher.finish()
    }

    /// The extremes of some columns, and the first row in which one of them is not finite.
    pub(crate) fn scan(
        &self,
        columns: &[usize],
        execution: &Execution<'_>,
    ) -> Result<(Vec<Extremes>, Option<usize>)> {
        let frame = Frame::plain(
            columns.iter().map(|&source| Placement { source, scale: 1.0, shift: 0.0 }).collect(),
        );
        let simd = execution.instructions();
        execution.fold(
            Chunks::new(self.rows(), columns.len()).ranges(),
            || FrameReader::narrow(*self, &frame, 0, simd),
            |reader, chunk| {
                let mut extremes =
                    vec![
                        Extremes { least: f64::INFINITY, greatest: f64::NEG_INFINITY };
                        columns.len()
                    ];
                let mut bad_row = None;
                for rows in blocks(&chunk, reader.capacity()) {
                    reader.read(&rows);
                    for (j, found) in extremes.iter_mut().enumerate() {
                        for &value in reader.block.column(j) {
                            found.least = if value < found.least { value } else { found.least };
                            found.greatest =
                                if value > found.greatest { value } else { found.greatest };
                        }
                    }
                    bad_row.merge(reader.block.first_non_finite(simd).map(|i| rows.start + i));
                }
                (extremes, bad_row)
            },
        )
    }

    pub(super) fn pack(
        &self,
        simd: Simd,
        rows: &Range<usize>,
        places: &[Placement],
        factors: &[f64],
        to: &mut Block,
    ) {
        let picked = self
            .selection
            .map_or(Picked::Run(rows.clone()), |selection| Picked::List(&selection[rows.clone()]));
        to.resize(rows.len());
        let Some(centres) = self.centres else {
            return self.matrix.pack(simd, &picked, places, factors, to);
        };
        let as_stored: Vec<_> =
            places.iter().map(|&place| Placement { scale: 1.0, shift: 0.0, ..place }).collect();
        self.matrix.pack(simd, &picked, &as_stored, weights_of(None, rows), to);
        for (j, place) in places.iter().enumerate() {
            centres.subtract(simd, to.column_mut(j), rows.start, place.source);
            for (value, factor) in to.column_mut(j).iter_mut().zip(factors) {
                *value = place.apply(*value) * factor;
            }
        }
    }

    /// Notes the memory of as many rows as `rows` has, starting after them.
    pub(super) fn locate_next(
        &self,
        rows: &Range<usize>,
        places: &[Placement],
        ahead: &mut Lookahead,
    ) {
        ahead.clear();
        if rows.end < self.rows() {
            let start = self.original(rows.end);
            self.matrix.locate(
                start..(start + rows.len()).min(self.matrix.shape().0),
                places,
                ahead,
            );
        }
    }
}
