//! Rows that live elsewhere, in partitions.

use std::fmt::Debug;

use crate::error::Result;

/// A matrix whose rows are held by workers, for [`Matrix::partitioned`](crate::Matrix::partitioned).
///
/// A fit sends each pass to the partitions as opaque requests. A worker answers one with
/// [`serve`](crate::serve), and [`merge_replies`](crate::merge_replies) joins the answers. Workers keep
/// nothing between requests, so one may be repeated anywhere. y and the weights stay with the caller.
pub trait Partitions: Debug + Sync {
    /// The number of rows in each partition, in order.
    fn heights(&self) -> &[usize];

    /// For each column, whether it is stored in single precision.
    fn single_precision(&self) -> &[bool];

    /// How many rows one call of `run` may cover, unless a single partition has more. A request has up
    /// to three numbers for each row.
    fn rows_per_call(&self) -> usize {
        1 << 22
    }

    /// Serves each request on the partition whose index it comes with, and merges the replies in order.
    ///
    /// # Errors
    /// Whatever stopped that; the fit ends with the same error.
    fn run(&self, requests: Vec<(usize, Vec<u8>)>) -> Result<Vec<u8>>;
}
