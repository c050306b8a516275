//! From a reduction to a prediction of y.

mod forward;
mod held_out;
mod mixture;
mod reduced;
mod rules;
mod support;

pub use forward::Forward;
pub use mixture::Mixture;
pub use rules::{Classifier, ClassifierRule, Predictive, Predictor, Regressor, RegressorRule};
pub use support::inverse_response;
