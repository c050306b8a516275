//! Comparing dimensions by their likelihoods.

use super::dimension::{DimensionRule, DimensionTest, Question};
use super::distributions::Test;
use crate::error::Result;

/// A maximised likelihood.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
    /// False after shrinkage, when AIC, BIC and likelihood ratios are not valid.
    pub is_true: bool,
}

impl Likelihood {
    pub(crate) fn new(log: f64, parameters: usize, sample_size: f64) -> Self {
        let penalised = |price: f64| -2.0 * log + price * parameters as f64;
        Self {
            log,
            parameters,
            aic: penalised(2.0),
            bic: penalised(sample_size.ln()),
            is_true: true,
        }
    }

    /// The likelihood of p normal columns whose fitted covariance has this log determinant.
    pub(crate) fn normal(
        p: usize,
        log_determinant: f64,
        parameters: usize,
        sample_size: f64,
    ) -> Self {
        let log =
            -sample_size / 2.0 * (p as f64 * (1.0 + std::f64::consts::TAU.ln()) + log_determinant);
        Self::new(log, parameters, sample_size)
    }

    /// The likelihood ratio test of this model within a larger one.
    pub(crate) fn test_within(&self, larger: &Self) -> Test {
        Test::chi_square(
            (2.0 * (larger.log - self.log)).max(0.0),
            (larger.parameters - self.parameters) as f64,
        )
    }
}

/// Applies a rule to the likelihoods of dimensions 0, 1, and so on. The default is BIC.
pub(crate) fn compare_likelihoods(
    path: &[Likelihood],
    question: Question,
) -> Result<DimensionTest> {
    let largest = path.len() - 1;
    match question.rule {
        DimensionRule::LikelihoodRatio => {
            question.sequential(largest, |d| Ok(path[d].test_within(&path[largest])))
        }
        DimensionRule::Aic => Ok(question.minimising(path.iter().map(|fit| fit.aic).collect())),
        _ => Ok(Question { rule: DimensionRule::Bic, ..question }
            .minimising(path.iter().map(|fit| fit.bic).collect())),
    }
}
