//! A fitted model as JSON, for applying it away from where it was fitted.

mod format1;
mod model;

pub use model::{Model, Rule};
