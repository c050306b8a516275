//! How X is stored, and reading its rows.
//!
//! A table is read through an [`Encoding`], as one more source whose columns are its terms.
//!
//! Each way of storing X implements `RowSource` in a file of its own, and is listed in [`Matrix`].

mod centres;
mod chunks;
mod columns;
mod compressed;
mod dense;
mod encoded;
mod encoding;
mod filling;
mod frame;
mod matrix;
mod numbers;
mod order;
mod partitions;
mod row_source;
mod rows;
mod scan;
mod schema;
mod sparse;
mod term_rows;
mod view;

pub(crate) use centres::{Centres, FittedCentres, GroupCentres};
pub(crate) use chunks::{Chunks, blocks, weights_of};
pub use columns::{Categories, ColumnView};
pub(crate) use compressed::{Compressed, Sparse};
pub(crate) use dense::Dense;
pub(crate) use encoded::{Encoded, with_terms};
pub use encoding::Encoding;
pub(crate) use encoding::{Categorical, Level, Term, TermKind};
pub(crate) use filling::{Conditional, Correlations, Filling};
pub(crate) use frame::{Frame, FrameReader, Whitening};
pub use matrix::Matrix;
pub use numbers::Numbers;
pub(crate) use numbers::View;
pub(crate) use order::{Extremes, median, order_statistics, quantile_brackets, running_sums};
pub(crate) use row_source::Location;
pub use row_source::Partitions;
pub(crate) use rows::Rows;
pub(crate) use schema::{FirstLook, Schema};
pub(crate) use view::{LocalSource, Source, SparseColumns};
