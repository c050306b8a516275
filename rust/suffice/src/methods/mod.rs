//! The estimators, named as in the literature.

mod common_pc;
mod envelope;
mod factors;
mod generalized;
mod method;
mod moment;
mod nlpfc;
mod pc;
mod pfc;
mod rank_limited;
mod screen;
mod shrinkage;
mod sparse;
mod starts;

pub use common_pc::{CommonPc, CommonPcFit};
pub use envelope::{EnvelopePfc, EnvelopePfcFit, EnvelopeRegression, EnvelopeRegressionFit};
pub use generalized::{Family, GeneralizedPfc, GeneralizedPfcFit};
pub use method::Method;
pub(crate) use moment::default_slices;
pub use moment::{Core, Dr, Hessians, Iht, Ire, Lad, MomentFit, MomentMethod, Phd, Pir, Save, Sir};
pub(crate) use nlpfc::{CountOffPlane, Measure};
pub use nlpfc::{Errors, Nlpfc, NlpfcFit, QuadraticForm, Scale};
pub use pc::Pc;
pub use pfc::{Covariance, Pfc, PfcFit, StructureTest};
pub use rank_limited::Scatter;
pub use screen::{Screen, ScreenFit};
pub use shrinkage::Shrinkage;
pub use sparse::{SparsePfc, SparsePfcFit};
pub use starts::ExtraStarts;
