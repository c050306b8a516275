//! Distributions, test statistics and the choice of dimension. Methods build on these.

mod dimension;
mod distributions;
mod likelihood;
mod quadratic;
mod score;

pub(crate) use dimension::default_level;
pub use dimension::{Dimension, DimensionRule, DimensionTest};
pub use distributions::ChiSquareTest;
pub use likelihood::Likelihood;
pub(crate) use likelihood::compare_likelihoods;
pub use quadratic::QuadraticTest;
pub(crate) use quadratic::test_quadratic;
pub(crate) use score::{score_test, score_tests};
