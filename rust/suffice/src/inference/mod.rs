//! Distributions, test statistics, the choice of dimension, and resampling. Methods build on these.

mod coordinates;
mod dimension;
mod distributions;
mod likelihood;
mod permuted;
mod quadratic;
mod resampling;
mod rotation;
mod score;
mod spread;

pub(crate) use coordinates::Hypotheses;
pub use coordinates::{CoordinateQuery, CoordinateRule, CoordinateTest};
pub use dimension::{Dimension, DimensionRule, DimensionTest};
pub(crate) use dimension::{Question, default_level};
pub use distributions::Test;
pub(crate) use distributions::{f_statistic, f_tail};
pub use likelihood::Likelihood;
pub(crate) use likelihood::compare_likelihoods;
pub(crate) use permuted::PermutedShares;
pub use quadratic::QuadraticTest;
pub(crate) use quadratic::test_quadratic;
pub use resampling::{Bootstrap, Resampling};
pub(crate) use resampling::{KernelSpectrum, bootstrap, ladle, permutation_test};
pub(crate) use rotation::Rotations;
pub(crate) use score::{ScoreSums, score_per_coordinate, score_test, score_tests, test_mean_rank};
pub(crate) use spread::{SpreadSums, spread_test};
