//! How X is stored, and reading its rows.
//!
//! Each way of storing X implements `RowSource` in a file of its own, and is listed in [`Matrix`].

mod centres;
mod chunks;
mod columns;
mod dense;
mod frame;
mod matrix;
mod order;
mod partitions;
mod row_source;
mod rows;
mod scan;
mod schema;
mod view;

pub(crate) use centres::{Centres, FittedCentres, GroupCentres};
pub(crate) use chunks::{Chunks, blocks, weights_of};
pub use columns::ColumnView;
pub(crate) use dense::{Dense, View};
pub(crate) use frame::{Frame, FrameReader, Whitening};
pub use matrix::Matrix;
pub(crate) use order::{Extremes, median, order_statistics, quantile_brackets, running_sums};
pub(crate) use row_source::Location;
pub use row_source::Partitions;
pub(crate) use rows::Rows;
pub(crate) use schema::Schema;
pub(crate) use view::{LocalSource, Source};
