//! Fitting rows that arrive in chunks.
//!
//! An [`Accumulator`] keeps the mean and covariance of each class or slice, or those of (f(y), X).
//! A method gets those moments, and no rows.

mod accumulator;
mod balance;
mod cells;
mod format1;
mod read;
mod streaming;
mod table;

pub use accumulator::Accumulator;
pub use streaming::Streaming;
