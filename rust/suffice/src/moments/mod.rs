//! The pass over the rows, and from its sums to whitened, canonical coordinates.

mod canonical;
mod conditional;
mod coordinates;
mod covariates;
mod description;
mod design;
mod discrete;
mod dominance;
mod factor;
mod group_means;
mod grouped;
pub(crate) mod job;
mod observations;
mod pass;
mod probe;
mod regression;
mod standardised;
mod survey;
mod sweep;
mod whiten;

pub(crate) use canonical::{Canonical, RESIDUAL_FLOOR};
pub(crate) use conditional::{Conditional, Distances};
pub(crate) use coordinates::Coordinates;
pub use description::Description;
pub(crate) use discrete::{ColumnShapes, CountValues, discrete_first, positions_of};
pub(crate) use dominance::FindFarthest;
pub(crate) use grouped::{GroupScatter, GroupSums, Grouping, grouped_scatter};
pub(crate) use observations::has_observations;
pub(crate) use pass::{Extent, Pass, SecondSums};
pub(crate) use probe::{Fetch, Find, FindExtremes, Hashes, Origins, Probe};
pub(crate) use regression::Regression;
pub(crate) use standardised::Standardised;
pub(crate) use survey::{Survey, survey};
pub(crate) use sweep::{Product, ProductSums, Sweep, SweepColumns, TermMoments};
pub(crate) use whiten::{DEFAULT_RANK_TOLERANCE, Whitened, check_rank_tolerance, settle, whiten};
