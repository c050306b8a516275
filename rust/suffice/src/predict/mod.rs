//! From a reduction to a prediction of y.

mod classifier;
mod forward;
mod held_out;
mod mixture;
mod predictive;
mod reduced;
mod regressor;
mod support;

pub use classifier::{Classifier, ClassifierRule};
pub use forward::Forward;
pub use mixture::Mixture;
pub use predictive::Predictive;
pub use regressor::{Predictor, Regressor, RegressorRule};
pub use support::inverse_response;
