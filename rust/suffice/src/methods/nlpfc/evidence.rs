//! Whether the quadratic part says anything about y when no direction does.

use ndarray::Array2;

use super::rows::RowValues;
use crate::error::Result;
use crate::inference::{default_level, f_statistic, f_tail};
use crate::moments::Regression;
use crate::pass::{Extent, Pass};
use crate::sample::ScaleBasis;
use crate::source::{Frame, LocalSource};
use crate::warning::Warning;

/// A variance of m / (m + median m) below this is rounding error.
const LEAST_VARIANCE: f64 = 1e-20;

/// The caveat of a fit at dimension 0, unless the rows' distances change with y. That is judged by
/// the F test of m / (m + median m) on g(y), which outliers cannot sway since the ratio is bounded.
///
/// `distance` takes a row to its m, and `observations` is the number of independent rows.
pub(super) fn no_evidence(
    regression: &Regression<'_>,
    rows: &RowValues<'_>,
    distance: impl Fn(usize) -> f64,
    observations: f64,
) -> Result<Option<Warning>> {
    let median = rows.typical_distance();
    let ratios = Array2::from_shape_fn((rows.distances.len(), 1), |(row, _)| {
        0.5 - median / (distance(row) + median)
    });
    let g = ScaleBasis::varying(regression.sample, None, regression.execution)?.design;
    let pass = Pass {
        x: LocalSource::new(&ratios, "the distances").source,
        design: &g,
        ..regression.pass()?
    };
    let frame = Frame::as_stored(0..1);
    let moments = pass.moments(&frame, Extent::Diagonal)?;

    let numerator = g.size() as f64;
    let denominator = observations - numerator - 1.0;
    if numerator < 1.0 || denominator < 1.0 || moments.variances()[0] < LEAST_VARIANCE {
        return Ok(Some(Warning::NoQuadraticEvidence));
    }
    let explained = moments.correlations(g.rank())?.norm_squared();
    let pvalue = f_tail(f_statistic(explained, numerator, denominator), numerator, denominator);
    Ok((pvalue > default_level(observations)).then_some(Warning::NoQuadraticEvidence))
}
