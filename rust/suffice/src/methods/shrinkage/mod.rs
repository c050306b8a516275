//! PFC and SIR with lambda I added to the covariance of the standardised columns Z.

mod iterative;
mod ridge;
mod setting;
mod shrunk;
mod summed;

pub(crate) use iterative::wide_dimension_test;
pub(crate) use setting::Prepared;
pub use setting::Shrinkage;
pub(crate) use shrunk::{Shrunk, UnitOf, exact_column_warning};
