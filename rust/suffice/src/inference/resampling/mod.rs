//! Seeded resampling. Draws are made over the rows in sorted order, with a random stream for each
//! resample, so results depend neither on the order of the rows nor on the threads.

mod bootstrap;
mod draws;
mod kernel;

pub use bootstrap::Bootstrap;
pub(crate) use bootstrap::bootstrap;
pub use draws::Resampling;
pub(crate) use kernel::{KernelSpectrum, ladle, permutation_test};
