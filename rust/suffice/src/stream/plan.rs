//! What is summed for each y.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::data::{Extremes, Rows};
use crate::error::{Error, Result};
use crate::methods::MOST_DEFAULT_SLICES;
use crate::response::{Basis, Knots, check_breaks, distinct, slice, splines};

/// What a method wants of y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Needs {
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
    /// A cell for each slice. If their number waits for the sample size, `choices` has the edges of 2 slices, of 3
    /// and so on, and `edges` is their union.
    Slices { edges: Vec<f64>, choices: Vec<Vec<f64>> },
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
    ) -> Result<Self> {
        let basis = match needs {
            Needs::Basis(basis) => basis,
            _ => Basis::Slices(MOST_DEFAULT_SLICES),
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
            (Basis::Slices(_), Some(edges)) => {
                Ok(Self::Slices { edges: edges.to_vec(), choices: Vec::new() })
            }
            (Basis::Slices(count), None) => {
                let edges_of = |count| slice(y, rows, count).map(|slices| slices.edges().to_vec());
                if needs != Needs::DefaultSlices {
                    return Ok(Self::Slices { edges: edges_of(count)?, choices: Vec::new() });
                }
                let choices: Vec<_> = (2..=count).map(edges_of).collect::<Result<_>>()?;
                Ok(Self::Slices { edges: distinct(&choices.concat()), choices })
            }
            (Basis::Auto, _) => spline(Knots::DEFAULT_COUNT, 1),
            (Basis::Spline { knots, degree }, _) => spline(knots, degree),
            (Basis::Polynomial(degree), _) if degree >= y.len() => {
                Err(Error::BasisTooLarge { size: degree, rows: y.len() })
            }
            (Basis::Polynomial(degree), _) => {
                let Extremes { least, greatest } = Extremes::of(y);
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
            Self::Slices { edges: breaks, .. } | Self::Spline { knots: breaks, .. } => Some(breaks),
            _ => None,
        }
    }

    /// The key of the cell that a value of y belongs to.
    pub(super) fn key(&self, y: f64) -> f64 {
        match self {
            Self::Values => y + 0.0,
            Self::Slices { edges, .. } => edges.partition_point(|&edge| edge < y) as f64,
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
