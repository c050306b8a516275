//! The estimators, named as in the literature.

mod method;
mod moment;
mod nlpfc;
mod pc;
mod pfc;
mod rank_limited;

pub use method::Method;
pub use moment::{Dr, Hessians, Iht, Ire, MomentFit, MomentMethod, Phd, Pir, Save, Sir};
pub use nlpfc::{Errors, Nlpfc, NlpfcFit, QuadraticForm, Scale};
pub use pc::Pc;
pub use pfc::{Covariance, Pfc, PfcFit, StructureTest};
pub use rank_limited::Scatter;
