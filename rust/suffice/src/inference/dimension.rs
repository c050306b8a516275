//! Asking for a dimension, and choosing one.

use super::distributions::ChiSquareTest;
use crate::error::{Error, Result};

/// The number of linear directions to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dimension {
    /// Chosen by the method's default rule. The answer may be 0.
    #[default]
    Auto,
    /// Exactly this many.
    Fixed(usize),
}

impl From<usize> for Dimension {
    fn from(dimension: usize) -> Self {
        Self::Fixed(dimension)
    }
}

impl Dimension {
    /// The fixed dimension, once checked against each limit and its reason.
    pub(crate) fn checked(self, limits: &[(usize, &'static str)]) -> Result<Option<usize>> {
        let Self::Fixed(asked) = self else {
            return Ok(None);
        };
        match limits.iter().min_by_key(|limit| limit.0) {
            Some(&(maximum, reason)) if asked > maximum => {
                Err(Error::DimensionTooLarge { asked, maximum, reason })
            }
            _ => Ok(Some(asked)),
        }
    }
}

/// How to choose the dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DimensionRule {
    /// The rule behind [`Dimension::Auto`].
    #[default]
    Default,
    /// Likelihood ratio tests against the largest dimension. They assume that the model holds.
    LikelihoodRatio,
    /// The least AIC.
    Aic,
    /// The least BIC.
    Bic,
}

/// The evidence for each dimension, and the dimension that it leads to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DimensionTest {
    /// The rule, in words.
    pub name: &'static str,
    /// The chosen dimension.
    pub dimension: usize,
    /// Entry d tests dimension d against a larger one. Empty if a criterion is minimised instead.
    pub tests: Vec<ChiSquareTest>,
    /// The level at which `tests` were read.
    pub level: f64,
    /// Entry d is the criterion at dimension d. Empty if tests are used instead.
    pub criterion: Vec<f64>,
}

impl DimensionTest {
    pub(crate) fn sequential(name: &'static str, tests: Vec<ChiSquareTest>, level: f64) -> Self {
        Self {
            name,
            dimension: first_not_rejected(&tests, level),
            tests,
            level,
            criterion: Vec::new(),
        }
    }

    pub(crate) fn minimising(name: &'static str, criterion: Vec<f64>, level: f64) -> Self {
        let dimension = (0..criterion.len())
            .min_by(|&a, &b| criterion[a].total_cmp(&criterion[b]))
            .unwrap_or(0);
        Self { name, dimension, tests: Vec::new(), level, criterion }
    }

    /// The same tests read at another level.
    #[must_use]
    pub fn at_level(self, level: f64) -> Self {
        if self.tests.is_empty() { self } else { Self::sequential(self.name, self.tests, level) }
    }
}

/// A fixed level would overshoot in that share of samples however large n is.
pub(crate) fn default_level(sample_size: f64) -> f64 {
    (10.0 / sample_size).min(0.05)
}

fn first_not_rejected(tests: &[ChiSquareTest], level: f64) -> usize {
    tests.iter().position(|test| test.pvalue >= level).unwrap_or(tests.len())
}
