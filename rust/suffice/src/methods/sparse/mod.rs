//! Sparse PFC: a group lasso chooses the columns, and PFC on those gives the directions.

mod folds;
mod method;
mod path;
mod search;

pub use method::{SparseDetails, SparsePfc};
