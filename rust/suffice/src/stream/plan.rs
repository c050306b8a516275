//! What is summed for each y, and whether slices or knots from the first rows suit the later ones.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::data::Rows;
use crate::error::{Error, Result};
use crate::methods::default_slices;
use crate::response::{Basis, Knots, check_breaks, slice, splines};

/// What a method wants of y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Needs {
    Nothing,
    /// These functions of it.
    Basis(Basis),
    /// As many slices as LAD takes by default.
    DefaultSlices,
    /// y itself, with its third moments, and those of X too if `of_x`.
    Amounts {
        of_x: bool,
    },
    /// Its columns.
    Columns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Plan {
    /// A cell for each value of y. These are the classes, or can still be merged into any plan below.
    Values,
    /// A cell for each slice.
    Slices { edges: Vec<f64> },
    /// One cell of (f(y), X), as for the rest.
    Spline { knots: Vec<f64>, degree: usize },
    /// Chebyshev's polynomials on this range. Their span does not depend on it.
    Polynomial { centre: f64, half_range: f64, degree: usize },
    /// The columns of f come with the data.
    Given,
}

impl Plan {
    /// The plan for a continuous y with these `breaks`, or else for one that is spread as this is.
    pub(super) fn new(
        needs: Needs,
        breaks: Option<&[f64]>,
        y: &[f64],
        rows: &Rows<'_>,
        columns: usize,
    ) -> Result<Self> {
        let basis = match needs {
            Needs::Basis(basis) => basis,
            _ => Basis::Slices(default_slices(rows.total(), columns)),
        };
        basis.check()?;
        check_breaks(basis, breaks)?;
        let spline = |count, degree| {
            let size = breaks.map_or(count, <[f64]>::len).saturating_add(degree);
            if breaks.is_none() && size > y.len() || size > 10_000 {
                return Err(Error::BasisTooLarge { size, rows: y.len() });
            }
            let at_quantiles =
                || Knots::at_quantiles(y, rows.frequencies(), rows.total(), count).values();
            Ok(Self::Spline { knots: breaks.map_or_else(at_quantiles, <[f64]>::to_vec), degree })
        };
        match (basis, breaks) {
            (Basis::Slices(_), Some(edges)) => Ok(Self::Slices { edges: edges.to_vec() }),
            (Basis::Slices(count), None) => {
                let mut edges = slice(y, rows, count)?.bounds;
                edges.pop();
                Ok(Self::Slices { edges })
            }
            (Basis::Auto, _) => spline(Knots::DEFAULT_COUNT, 1),
            (Basis::Spline { knots, degree }, _) => spline(knots, degree),
            (Basis::Polynomial(degree), _) if degree >= y.len() => {
                Err(Error::BasisTooLarge { size: degree, rows: y.len() })
            }
            (Basis::Polynomial(degree), _) => {
                let (least, greatest) = y
                    .iter()
                    .fold((y[0], y[0]), |(low, high), &value| (low.min(value), high.max(value)));
                Ok(Self::Polynomial {
                    centre: least / 2.0 + greatest / 2.0,
                    half_range: greatest / 2.0 - least / 2.0,
                    degree,
                })
            }
            (Basis::Fourier(_), _) => Err(Error::Unsupported {
                feature: "the Fourier basis, whose period is the range of all y,",
                method: "streamed rows. Pass the waves as a callable",
            }),
        }
    }

    pub(super) fn breaks(&self) -> Option<&[f64]> {
        match self {
            Self::Slices { edges: breaks } | Self::Spline { knots: breaks, .. } => Some(breaks),
            _ => None,
        }
    }

    /// The key of the cell that a value of y belongs to.
    pub(super) fn key(&self, y: f64) -> f64 {
        match self {
            Self::Values => y + 0.0,
            Self::Slices { edges } => edges.partition_point(|&edge| edge < y) as f64,
            _ => 0.0,
        }
    }

    /// f(y), if the plan computes it.
    pub(super) fn functions(&self, y: &[f64]) -> Option<Array2<f64>> {
        match *self {
            Self::Spline { ref knots, degree } => Some(splines(y, &Knots::given(knots), degree)),
            Self::Polynomial { centre, half_range, degree } => {
                let mut values = Array2::zeros((y.len(), degree));
                for (mut row, value) in values.rows_mut().into_iter().zip(y) {
                    let t = (value - centre) / half_range;
                    let mut pair = (1.0, t);
                    row.map_inplace(|to| {
                        (*to, pair) = (pair.1, (pair.1, 2.0 * t * pair.1 - pair.0))
                    });
                }
                Some(values)
            }
            _ => None,
        }
    }
}

/// How y falls about breaks that were taken from the first rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Balance {
    /// The share of those rows at or below each break.
    expected: Vec<f64>,
    /// How far chance and a harmless drift may move a share.
    allowance: f64,
    /// The weight of all rows at or below each break.
    below: Vec<f64>,
}

impl Balance {
    /// It starts with no rows counted. `separate` is the number of rows behind these weighted values.
    pub(super) fn new(breaks: &[f64], y: &[f64], rows: &Rows<'_>, separate: usize) -> Self {
        let expected =
            weight_below(breaks, y, rows).iter().map(|weight| weight / rows.total()).collect();
        // Kolmogorov's distance exceeds 2 / sqrt(n) once in 1,500 samples.
        Self {
            expected,
            allowance: 0.1 + 2.0 / (separate as f64).sqrt(),
            below: vec![0.0; breaks.len()],
        }
    }

    pub(super) fn count(&mut self, breaks: &[f64], y: &[f64], rows: &Rows<'_>) {
        self.below
            .iter_mut()
            .zip(weight_below(breaks, y, rows))
            .for_each(|(sum, weight)| *sum += weight);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.below.iter_mut().zip(&other.below).for_each(|(sum, weight)| *sum += weight);
    }

    pub(super) fn clear(&mut self) {
        self.below.fill(0.0);
    }

    pub(super) fn check(&self, breaks: &[f64], total: f64) -> Result<()> {
        let mut shares =
            breaks.iter().zip(&self.expected).zip(self.below.iter().map(|weight| weight / total));
        match shares.rfind(|((_, expected), found)| (*expected - found).abs() > self.allowance) {
            Some(((&value, &expected), found)) => {
                Err(Error::Unrepresentative { value, expected, found })
            }
            None => Ok(()),
        }
    }
}

fn weight_below(breaks: &[f64], y: &[f64], rows: &Rows<'_>) -> Vec<f64> {
    let mut weights = vec![0.0; breaks.len() + 1];
    y.iter().enumerate().for_each(|(row, &value)| {
        weights[breaks.partition_point(|&at| at < value)] += rows.frequency(row)
    });
    (1..breaks.len()).for_each(|k| weights[k] += weights[k - 1]);
    weights.pop();
    weights
}
