//! Comparing dimensions by their likelihoods.

use super::dimension::{DimensionRule, DimensionTest, default_level};
use super::distributions::ChiSquareTest;

/// A maximised likelihood.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Likelihood {
    /// The log likelihood L of the used columns of X given y.
    pub log: f64,
    /// The number k of free parameters.
    pub parameters: usize,
    /// -2 L + 2 k.
    pub aic: f64,
    /// -2 L + k log n.
    pub bic: f64,
}

impl Likelihood {
    pub(crate) fn new(log: f64, parameters: usize, sample_size: f64) -> Self {
        let penalised = |price: f64| -2.0 * log + price * parameters as f64;
        Self { log, parameters, aic: penalised(2.0), bic: penalised(sample_size.ln()) }
    }
}

/// Applies a rule to the likelihoods of dimensions 0, 1, and so on. The default is BIC.
pub(crate) fn compare_likelihoods(
    path: &[Likelihood],
    rule: DimensionRule,
    sample_size: f64,
) -> DimensionTest {
    let level = default_level(sample_size);
    match (rule, path.split_last()) {
        (DimensionRule::LikelihoodRatio, Some((full, nested))) => {
            let test = |fit: &Likelihood| {
                ChiSquareTest::new(
                    (2.0 * (full.log - fit.log)).max(0.0),
                    (full.parameters - fit.parameters) as f64,
                )
            };
            DimensionTest::sequential(
                "likelihood ratio test",
                nested.iter().map(test).collect(),
                level,
            )
        }
        (DimensionRule::Aic, _) => {
            DimensionTest::minimising("AIC", path.iter().map(|fit| fit.aic).collect(), level)
        }
        _ => DimensionTest::minimising("BIC", path.iter().map(|fit| fit.bic).collect(), level),
    }
}
