//! What is taken out of the rows as they are read: group means, or the fit on covariates.

use nalgebra::{DMatrix, DVector};

use super::source::Source;
use crate::error::Result;
use crate::linalg::kernels::add_scaled;
use crate::memory;
use crate::simd::Simd;

pub(crate) enum Centres {
    Groups(GroupCentres),
    Fitted(FittedCentres),
}

impl Centres {
    /// Centres the values of one column in the rows from `first` on.
    pub(super) fn subtract(&self, simd: Simd, values: &mut [f64], first: usize, column: usize) {
        match self {
            Self::Groups(centres) => {
                for (value, &label) in values.iter_mut().zip(&centres.labels[first..]) {
                    let at = (label as usize, column);
                    *value = (*value - centres.pivots[at]) - centres.means[at];
                }
            }
            Self::Fitted(centres) if centres.exact[column] => values.fill(0.0),
            Self::Fitted(centres) => {
                values.iter_mut().for_each(|value| *value -= centres.means[column]);
                for (k, coefficient) in centres.coefficients.column(column).iter().enumerate() {
                    let covariate = centres.covariates.column(k);
                    let run = &covariate.as_slice()[first..][..values.len()];
                    add_scaled(simd, values, -coefficient, run);
                }
            }
        }
    }

    /// The size of what is subtracted from a column, to which its rounding error is proportional.
    pub(super) fn largest(&self, column: usize) -> f64 {
        match self {
            Self::Groups(centres) => centres.pivots.column(column).amax(),
            Self::Fitted(centres) => {
                centres.means[column].abs() + centres.coefficients.column(column).lp_norm(1)
            }
        }
    }
}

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

/// Each column's regression on covariates.
pub(crate) struct FittedCentres {
    pub means: DVector<f64>,
    /// A row for each row, and a column for each covariate.
    pub covariates: DMatrix<f64>,
    /// A row for each covariate, and a column for each predictor.
    pub coefficients: DMatrix<f64>,
    /// Whether the fit leaves only rounding error of a column, which is then read as zeros.
    pub exact: Vec<bool>,
}
