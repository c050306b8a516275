//! The first pass: it checks that values are finite, sets constant columns aside, and finds a
//! scale and an origin for the others. Ordinary data is read once.

use super::pass::{Extent, Moments, Pass};
use super::probe::Probe;
use crate::data::{Frame, power_of_two_scale};
use crate::error::{Error, Result};
use crate::linalg::kernels::Placement;

/// Mean squares in this range leave room for weights and for products of two moments.
const SAFE_SQUARES: std::ops::Range<f64> = 1e-100..1e100;
/// An origin this far from the mean, in variances, is worth a second pass.
const MOST_CANCELLATION: f64 = 100.0;

/// The columns that vary, and their moments.
#[derive(Clone)]
pub(crate) struct Survey {
    pub places: Vec<Placement>,
    pub moments: Moments,
    /// The mean of every column, constant ones included, in the user's units.
    pub means: Vec<f64>,
}

impl Survey {
    /// Keeps the columns at these positions of `places`.
    pub(crate) fn select(&self, positions: &[usize]) -> Self {
        let places = positions.iter().map(|&j| self.places[j]).collect();
        Self { places, moments: self.moments.select(positions), means: self.means.clone() }
    }
}

pub(crate) fn survey(pass: &Pass<'_>, extent: Extent) -> Result<Survey> {
    // The origin is a value of the column, so subtracting it removes an offset exactly and turns a
    // constant column into zeros. It is a median, so an outlier cannot drag it away.
    let probe = Probe::new(pass.x, pass.execution);
    let origin = |(source, shift)| Placement { source, scale: 1.0, shift };
    let mut places: Vec<_> = probe.origins()?.into_iter().enumerate().map(origin).collect();
    let means = places.iter().map(|place| place.shift).collect();
    let mut moments = pass.moments(&Frame::plain(places.clone()), extent)?;

    // NaN, infinity, overflow, underflow and constancy all show in a column's sum of squares.
    let suspects: Vec<usize> =
        (0..places.len()).filter(|&j| !SAFE_SQUARES.contains(&moments.squares[j])).collect();
    if !suspects.is_empty() {
        let mut rescaled = false;
        for (&j, range) in suspects.iter().zip(probe.extremes(&suspects)?) {
            if range.least < range.greatest {
                let scale = power_of_two_scale(range.least.abs().max(range.greatest.abs()));
                places[j] = Placement { source: j, scale, shift: places[j].shift * scale };
                rescaled = true;
            }
        }
        if rescaled {
            moments = pass.moments(&Frame::plain(places.clone()), extent)?;
        }
    }
    let mut survey = Survey { places, moments, means };
    let varying: Vec<usize> =
        (0..survey.places.len()).filter(|&j| survey.moments.squares[j] > 0.0).collect();
    if varying.is_empty() {
        return Err(Error::ConstantColumns { argument: pass.x.matrix.argument() });
    }
    if varying.len() < survey.places.len() {
        survey = survey.select(&varying);
    }
    if survey.moments.cancellation() > MOST_CANCELLATION {
        survey.places = Frame::plain(survey.places).places_around(&survey.moments.mean);
        survey.moments = pass.moments(&Frame::plain(survey.places.clone()), extent)?;
    }
    if !survey.moments.variances().iter().all(|variance| variance.is_normal() && *variance > 0.0) {
        return Err(Error::Range);
    }
    for (place, mean) in survey.places.iter().zip(&survey.moments.mean) {
        survey.means[place.source] = (place.shift + mean) / place.scale;
    }
    Ok(survey)
}
