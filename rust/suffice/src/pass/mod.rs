//! Passes over the rows. Each is a job, which runs here or on the workers that hold the rows.

mod job;
mod lookup;
mod moments;
mod sparse;

pub(crate) use job::{Header, Job, Part, Pass, merge_job, serve_job, variance_weight};
pub(crate) use lookup::{Fetch, Find, FindExtremes, Hashes, Lookup, Origins, QUICK_HASH_COLUMNS};
pub(crate) use moments::{Extent, Moments, PANEL, SecondSums};
