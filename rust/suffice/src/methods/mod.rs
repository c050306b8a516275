//! The estimators, named as in the literature.

mod nlpfc;
mod pfc;
mod rank_limited;

pub use nlpfc::{Errors, Nlpfc, NlpfcFit, QuadraticForm, Scale};
pub use pfc::{Covariance, Pfc, PfcFit};
pub use rank_limited::Scatter;
