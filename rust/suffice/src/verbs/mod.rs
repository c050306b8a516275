//! What methods can do. Each verb is a trait of its own, so asking a method for a test that it
//! lacks does not compile.

mod method;
mod predictors;
mod reducer;
mod testing;

pub use method::Method;
pub(crate) use method::{prepared, with_reading};
pub use predictors::{Classifier, Regressor};
pub use reducer::{Reducer, Refits, Rehearsing};
pub use testing::{CoordinateTesting, DimensionTesting};
