//! The estimators, named as in the literature.

mod common_pc;
mod envelope;
mod factors;
mod generalized;
mod local;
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
pub use local::{
    Contour, Fourier, FourierForm, KernelFit, KernelPsvm, KernelSir, Local, Loss, Mave, Nystrom,
    Opg, Psvm, Refinement, Subspace,
};
pub use method::Method;
pub use moment::{Core, Dr, Hessians, Iht, Ire, Lad, MomentFit, MomentMethod, Phd, Pir, Save, Sir};
pub(crate) use moment::{MOST_DEFAULT_SLICES, default_slices};
pub(crate) use nlpfc::Measure;
pub use nlpfc::{Errors, Nlpfc, NlpfcFit, QuadraticForm, Scale};
pub use pc::Pc;
pub use pfc::{Covariance, Pfc, PfcFit, StructureTest};
pub use rank_limited::Scatter;
pub use screen::{Screen, ScreenFit};
pub use shrinkage::Shrinkage;
pub use sparse::{SparsePfc, SparsePfcFit};
pub use starts::ExtraStarts;
