//! The choice of f(y), and its functions on a sample.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::groups::{Groups, few_distinct};
use super::knots::Knots;
use super::sample::Sample;
use super::{slices, smooth};
use crate::data::{Matrix, median};
use crate::error::{Error, Result, require};
use crate::memory;

/// The functions f(y) on which X is regressed. Only their span matters, and functions that are
/// redundant on the data are left out. With two classes every basis is the class indicator.
///
/// For functions of your own, see [`Data::basis_values`](crate::Data::basis_values).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[derive(Serialize, Deserialize)]
pub enum Basis {
    /// Class indicators, or for a continuous y the linear spline with five knots.
    #[default]
    Auto,
    /// Powers of y up to this degree.
    Polynomial(usize),
    /// A spline with knots at evenly spaced quantiles, constant beyond the outer two.
    Spline {
        /// The number of knots, the outer two included.
        knots: usize,
        /// The degree of the pieces.
        degree: usize,
    },
    /// Indicators of at most this many slices of equal size, or of the classes if y has any.
    Slices(usize),
    /// This many pairs of cosine and sine, whose longest period is the range of y.
    Fourier(usize),
}

impl Basis {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Auto => Ok(()),
            Self::Polynomial(degree) | Self::Fourier(degree) => {
                require(degree >= 1, "degree", "at least 1", degree)
            }
            Self::Spline { knots, degree } => {
                require(knots >= 2, "n_knots", "at least 2", knots)?;
                require(degree >= 1, "degree", "at least 1", degree)
            }
            Self::Slices(count) => require(count >= 2, "n_slices", "at least 2", count),
        }
    }
}

/// The functions of a basis on the rows of a sample.
pub(crate) enum Functions<'a> {
    Indicators(Cow<'a, Groups>),
    Hats(Knots),
    /// One row for each row of the sample.
    Computed(Matrix<'a>),
    /// One row for each of the user's rows.
    Given(&'a Matrix<'a>),
}

pub(crate) fn functions<'a>(basis: Basis, sample: &'a Sample<'a>) -> Result<Functions<'a>> {
    if let Some(values) = &sample.data.basis_values {
        return Ok(Functions::Given(values));
    }
    if let Some(classes) = &sample.classes {
        let spans_all = matches!(basis, Basis::Polynomial(degree) if degree >= classes.count() - 1);
        if matches!(basis, Basis::Auto | Basis::Slices(_)) || spans_all || classes.count() == 2 {
            return Ok(Functions::Indicators(Cow::Borrowed(classes)));
        }
        if !sample.numeric {
            return Err(Error::BasisNeedsNumbers { classes: classes.count() });
        }
    }
    let (y, rows) = (&*sample.y, &sample.rows);
    let (breaks, knots_at) = (sample.data.breaks, |count| knots_at(sample, count));
    check_breaks(basis, breaks)?;
    let check_size = |size: usize| {
        if size as f64 >= rows.total().max(y.len() as f64) {
            return Err(Error::BasisTooLarge { size, rows: y.len() });
        }
        reserve(y.len(), size)
    };
    let computed =
        |columns: Array2<f64>| Functions::Computed(Matrix::from(columns).called("the basis"));
    Ok(match basis {
        Basis::Auto => Functions::Hats(knots_at(Knots::DEFAULT_COUNT)),
        Basis::Slices(count) => Functions::Indicators(Cow::Owned(breaks.map_or_else(
            || slices::slice(y, rows, count),
            |edges| slices::between(y, rows, edges),
        )?)),
        Basis::Polynomial(degree) => {
            reserve(y.len(), degree.min(y.len()))?;
            computed(smooth::polynomials(y, median(y, rows.frequencies(), rows.total()), degree))
        }
        Basis::Spline { knots, degree } => {
            check_size((breaks.map_or(knots, <[f64]>::len) - 2).saturating_add(degree))?;
            let knots = knots_at(knots);
            if degree == 1 {
                Functions::Hats(knots)
            } else {
                computed(smooth::splines(y, &knots, degree))
            }
        }
        // Waves take the same value at the two ends of y.
        Basis::Fourier(_) if few_distinct(y, 2).is_some() => {
            computed(smooth::polynomials(y, y[0], 1))
        }
        Basis::Fourier(degree) => {
            check_size(degree.saturating_mul(2))?;
            computed(smooth::waves(y, degree))
        }
    })
}

/// The given knots, or this many at quantiles.
pub(crate) fn knots_at(sample: &Sample<'_>, count: usize) -> Knots {
    let at_quantiles =
        || Knots::at_quantiles(&sample.y, sample.rows.frequencies(), sample.rows.total(), count);
    sample.data.breaks.map_or_else(at_quantiles, Knots::given)
}

pub(crate) fn check_breaks(basis: Basis, breaks: Option<&[f64]>) -> Result<()> {
    let Some(breaks) = breaks else { return Ok(()) };
    let (name, least, expected) = match basis {
        Basis::Slices(_) => ("the slice edges", 1, "one or more finite, increasing numbers"),
        Basis::Auto | Basis::Spline { .. } => {
            ("the knots", 2, "two or more finite, increasing numbers")
        }
        _ => {
            return Err(Error::Unsupported {
                feature: "a set of breaks",
                method: "bases other than slices and splines",
            });
        }
    };
    let valid = breaks.len() >= least
        && breaks.is_sorted_by(|a, b| a < b)
        && breaks.iter().all(|value| value.is_finite());
    require(valid, name, expected, format_args!("{breaks:?}"))
}

fn reserve(rows: usize, size: usize) -> Result<()> {
    memory::require((rows as f64 + 12.0 * size as f64) * size as f64, || {
        format!("a basis of {size} functions on {rows} rows")
    })
}
