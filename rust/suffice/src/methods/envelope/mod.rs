//! Envelopes: the smallest subspace that reduces the error covariance and holds the signal.
//!
//! They depend on the units of the enveloped columns, which are therefore only ever rotated.

mod coefficients;
mod pfc;
mod regression;
mod search;

pub use pfc::{EnvelopePfc, EnvelopePfcFit};
pub use regression::{EnvelopeRegression, EnvelopeRegressionFit};
