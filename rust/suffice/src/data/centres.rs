//! Group means, to be taken out of the rows as they are read.

use nalgebra::DMatrix;

use super::source::Source;
use crate::error::Result;
use crate::memory;

/// Each centre is one of the group's rows plus a correction. Subtracting the row first removes any
/// offset exactly, and turns a column that is constant within groups into zeros.
pub(crate) struct GroupCentres {
    labels: Vec<u32>,
    /// A row per group and a column per predictor.
    pivots: DMatrix<f64>,
    /// Each group's mean, less its pivot.
    pub means: DMatrix<f64>,
}

impl GroupCentres {
    pub(crate) fn at_first_rows(x: Source<'_>, labels: &[u32], groups: usize) -> Result<Self> {
        memory::require(2.0 * groups as f64 * x.columns() as f64, || {
            format!("the means of {groups} groups")
        })?;
        let mut first = vec![0; groups];
        labels.iter().enumerate().rev().for_each(|(row, &label)| first[label as usize] = row);
        // A bad value must spoil no row but its own, or the wrong row would be blamed.
        let pivots = DMatrix::from_fn(groups, x.columns(), |group, j| {
            Some(x.get(first[group], j)).filter(|value| value.is_finite()).unwrap_or(0.0)
        });
        Ok(Self { labels: labels.to_vec(), pivots, means: DMatrix::zeros(groups, x.columns()) })
    }

    #[inline]
    pub(super) fn subtract(&self, value: f64, row: usize, column: usize) -> f64 {
        let at = (self.labels[row] as usize, column);
        (value - self.pivots[at]) - self.means[at]
    }

    pub(super) fn largest(&self, column: usize) -> f64 {
        self.pivots.column(column).amax()
    }

    /// The mean of the centres of groups with these sizes.
    pub(crate) fn average(&self, sizes: &[f64]) -> Vec<f64> {
        let total: f64 = sizes.iter().sum();
        let average = |j: usize| {
            let first = self.pivots[(0, j)];
            first
                + sizes
                    .iter()
                    .enumerate()
                    .map(|(g, size)| {
                        size / total * (self.pivots[(g, j)] - first + self.means[(g, j)])
                    })
                    .sum::<f64>()
        };
        (0..self.pivots.ncols()).map(average).collect()
    }
}
