//! Fitting rows that arrive in chunks.
//!
//! An [`Accumulator`] keeps the mean and covariance of each class or slice, or those of (f(y), X). To
//! fit, it makes up a few weighted rows with exactly those moments, and the usual method runs on them.

mod accumulator;
mod balance;
mod cell;
mod methods;
mod plan;
mod stand_in;

pub use accumulator::Accumulator;
pub use methods::Streaming;
