//! From the sums of a pass to whitened, canonical coordinates, and the passes that work in those.

mod canonical;
mod conditional;
mod coordinates;
mod covariates;
mod description;
mod design;
mod discrete;
mod dominance;
mod factor;
mod first_pass;
mod group_means;
mod grouped;
mod moment_source;
mod projection;
mod regression;
mod standardised;
mod summary;
mod whiten;
mod whitened;

pub(crate) use canonical::Canonical;
pub(crate) use conditional::{Conditional, Distances};
pub(crate) use coordinates::Coordinates;
pub(crate) use covariates::Covariates;
pub use description::Description;
pub(crate) use design::WhitenedColumns;
pub(crate) use discrete::{ColumnShapes, CountValues, discrete_first, positions_of};
pub(crate) use dominance::FindFarthest;
pub(crate) use first_pass::FirstPass;
pub(crate) use grouped::{GroupSums, Grouping, grouped_scatter};
pub(crate) use moment_source::MomentSource;
pub(crate) use projection::{Product, ProductSums, ProjectedColumns, Projection, TermMoments};
pub use regression::Regression;
pub(crate) use standardised::Standardised;
pub(crate) use summary::{ColumnSummary, summarise_columns};
pub(crate) use whiten::{check_rank_tolerance, reordered, whiten, whiten_all};
pub(crate) use whitened::Whitened;
