//! Sparse PFC: a group lasso chooses the columns, and PFC on those gives the directions.

mod folds;
mod method;
mod path;

pub use method::{SparseDetails, SparsePfc};
