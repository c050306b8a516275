//! Factorisations, ranks, subspaces, and the kernels that read rows.

mod dense;
mod graded;
pub(crate) mod kernels;
mod rank;
mod subspace;

pub(crate) use dense::*;
pub(crate) use graded::graded_left_singular;
pub(crate) use rank::independent_columns;
pub use subspace::subspace_angle;
