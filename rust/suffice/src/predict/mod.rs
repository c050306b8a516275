//! Rules that predict y from reduced rows. They work after any reducer, and know none.

mod forward;
mod held_out;
mod mixture;
mod reduced;
mod rule;
mod support;

pub use forward::Forward;
pub(crate) use held_out::cross_fitted;
pub use mixture::Mixture;
pub use rule::{ClassifierRule, Predictor, RegressorRule, Training};
pub(crate) use support::Support;
pub use support::inverse_response;
