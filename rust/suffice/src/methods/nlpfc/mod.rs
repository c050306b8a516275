//! Non-linear principal fitted components (the model of Bura and Forzani).
//!
//! Start reading at `iteration`, which has the algorithm. Its first two steps are in `unshrunk`, or
//! in `shrunk` if there are few rows for the columns. The other three are in `distribution`.

mod dimension;
mod distribution;
mod estimates;
mod evidence;
mod fallback;
mod guard;
mod iteration;
mod measure;
mod method;
mod problem;
mod reduction;
mod rows;
mod scale;
mod settings;
mod shrunk;
mod stopping;
mod tail;
mod unshrunk;

pub use estimates::NlpfcDetails;
pub(crate) use measure::Measure;
pub use settings::{Errors, Nlpfc, Scale};
