//! Sufficient dimension reduction: the few functions of many predictors X that carry all they say
//! about a response y.
//!
//! A [`Method`] is a small value of settings. Its `fit` reads [`Data`] and returns a separate fitted
//! type, or an [`Error`] that names the cause. The fitted [`Reduction`] maps new rows.
//!
//! ```
//! # let (x, y) = suffice::doctest_data();
//! use suffice::{Data, Method, Nlpfc};
//!
//! // x is an ndarray::Array2<f64>, and y an Array1<f64>.
//! let fit = Nlpfc::default().fit(&Data::new(x.view(), y.view()))?;
//! for warning in &fit.warnings {
//!     eprintln!("{warning}");
//! }
//! let reduced = fit.reduction.transform(x.view())?;
//! assert_eq!(reduced.dim(), (x.nrows(), fit.dimension + 1));
//! # Ok::<(), suffice::Error>(())
//! ```
//!
//! X is read in place, in any layout, as `f64` or `f32`. Passes over it are blocked, vectorised for
//! the processor at hand, and threaded; see [`Execution`]. Rows that do not fit in memory can be
//! [`Streaming`], or held in [`Partitions`]. The `serde` feature serialises fitted types.

// Each module imports only from those above it.
mod error;

mod warning;

#[cfg(feature = "serde")]
mod unbounded;

mod memory;

mod simd;

mod exec;

mod linalg;

mod data;

mod response;

mod moments;

mod optim;

mod reduction;

mod inference;

mod methods;

mod predict;

mod stream;

mod distributed;

#[cfg(feature = "serde")]
mod model;

pub use data::{ColumnView, Covariances, Data, Matrix, Partitions, Response};
pub use distributed::{merge_replies, serve};
pub use error::{Column, Error, Result};
pub use exec::{Execution, Progress};
pub use inference::{
    Bootstrap, CoordinateQuery, CoordinateRule, CoordinateTest, Dimension, DimensionRule,
    DimensionTest, Likelihood, QuadraticTest, Resampling, Test,
};
pub use linalg::subspace_angle;
pub use methods::*;
#[cfg(feature = "serde")]
pub use model::{Model, Rule};
pub use moments::Description;
pub use ndarray;
pub use optim::{Convergence, LocalMinimum, Stop, minimise_log_determinants};
pub use predict::*;
pub use reduction::{Adjustment, Diagonal, Expansion, Quadratic, Reduction};
pub use response::Basis;
pub use simd::Simd;
pub use stream::{Accumulator, Streaming};
pub use warning::Warning;

/// Data for the examples in these pages.
#[doc(hidden)]
pub fn doctest_data() -> (ndarray::Array2<f64>, ndarray::Array1<f64>) {
    use rand::{Rng, SeedableRng};
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut noise = || rng.sample::<f64, _>(rand_distr::StandardNormal);
    let y = ndarray::Array1::from_shape_simple_fn(300, &mut noise);
    let mut x = ndarray::Array2::from_shape_simple_fn((300, 5), noise);
    x.column_mut(0).scaled_add(2.0, &y);
    (x, y)
}
