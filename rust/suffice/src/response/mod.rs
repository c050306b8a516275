//! From y to the functions f(y) that X is regressed on: classes, slices, knots and bases.

mod basis;
mod cells;
mod copies;
mod design;
mod groups;
mod knots;
mod products;
mod sample;
mod scale;
mod slices;
mod smooth;

pub use basis::Basis;
pub(crate) use basis::{Functions, check_breaks, functions, knots_at};
pub(crate) use cells::cells;
pub(crate) use copies::{DistinctRows, TELLING_COLUMNS};
pub(crate) use design::{Design, DesignReader};
pub(crate) use groups::{Groups, distinct, few_distinct};
pub(crate) use knots::Knots;
pub(crate) use products::Products;
pub(crate) use sample::{MOST_AUTOMATIC_CLASSES, Sample, read_response, refuse_groups};
pub(crate) use scale::ScaleBasis;
pub(crate) use slices::slice;
pub(crate) use smooth::splines;
