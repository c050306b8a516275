//! What a fit has learned, and applying that to new rows.

mod apply;
mod curves;
mod fit;
mod likelihood;
mod map;
mod reduction;
mod units;

pub use curves::Curves;
pub use fit::Fit;
pub use likelihood::Likelihood;
pub use map::{Adjustment, Diagonal, Expansion, Map, Quadratic, QuadraticForm};
pub use reduction::Reduction;
pub(crate) use units::{Units, check_directions, units_of};
