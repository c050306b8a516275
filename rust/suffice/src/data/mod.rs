//! Checked views of the user's arrays, weights, and reading rows block by block.

mod centres;
mod covariances;
mod frame;
mod input;
mod matrix;
mod order;
mod partitions;
mod rows;
mod source;

pub(crate) use centres::{Centres, FittedCentres, GroupCentres};
pub use covariances::Covariances;
pub(crate) use frame::{Frame, FrameReader, Whitening};
pub(crate) use input::Summed;
pub use input::{Data, Response};
pub use matrix::{ColumnView, Matrix};
pub(crate) use order::{median, order_statistics, power_of_two_scale, quantile_brackets};
pub use partitions::Partitions;
pub(crate) use rows::{Chunks, Rows, blocks, weights_of};
pub(crate) use source::{Extremes, Source};

/// `ndarray`'s views. Its own aliases derive the element type from the lifetime, which makes a
/// type that stores one invariant in that lifetime.
type View<'a, A, D> = ndarray::ArrayBase<ndarray::ViewRepr<&'a A>, D, A>;
