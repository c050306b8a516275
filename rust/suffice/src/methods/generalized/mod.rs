//! PFC for columns from exponential families (Cook and Li 2009).

mod family;
mod method;
mod model;
mod newton;
mod settings;
mod values;

pub use family::Family;
pub use model::GeneralizedDetails;
pub use settings::GeneralizedPfc;
