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
pub(crate) use basis::{Functions, functions};
pub(crate) use cells::cells;
pub(crate) use copies::{DistinctRows, has_observations};
pub(crate) use design::{Design, DesignReader};
pub(crate) use groups::Groups;
pub(crate) use knots::Knots;
pub(crate) use products::Products;
pub(crate) use sample::Sample;
pub(crate) use scale::ScaleBasis;
