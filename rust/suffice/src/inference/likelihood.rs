//! Comparing dimensions by their likelihoods.

use super::dimension::{DimensionRule, DimensionTest, Question};
use super::distributions::Test;
use crate::error::Result;
use crate::model::Likelihood;

impl Likelihood {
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
        _ => Ok(question.by_bic().minimising(path.iter().map(|fit| fit.bic).collect())),
    }
}
