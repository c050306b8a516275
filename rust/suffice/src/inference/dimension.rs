//! Asking for a dimension, and choosing one.

use super::distributions::Test;
use super::resampling::Resampling;
use crate::error::{Error, Result, require};
use crate::warning::Warning;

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
        self.checked_as("n_components", limits)
    }

    pub(crate) fn fixed(self) -> Option<usize> {
        if let Self::Fixed(dimension) = self { Some(dimension) } else { None }
    }

    pub(crate) fn checked_as(
        self,
        name: &'static str,
        limits: &[(usize, &'static str)],
    ) -> Result<Option<usize>> {
        let Self::Fixed(asked) = self else {
            return Ok(None);
        };
        match limits.iter().min_by_key(|limit| limit.0) {
            Some(&(maximum, reason)) if asked > maximum => {
                Err(Error::DimensionTooLarge { name, asked, maximum, reason })
            }
            _ => Ok(Some(asked)),
        }
    }
}

/// How to choose the dimension. No method has every rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DimensionRule {
    /// The rule behind [`Dimension::Auto`].
    #[default]
    Default,
    /// The classical test, which assumes normal predictors: Li's for SIR and pHd, Bura and Cook's
    /// for PIR and PFC, and Shao, Cook and Weisberg's for SAVE.
    ChiSquare,
    /// The same kind of statistic against a weighted sum of chi-squares: Bura and Yang's for SIR, PIR
    /// and PFC, Cook's for pHd, and Shao, Cook and Weisberg's for SAVE.
    WeightedChiSquare,
    /// pHd's weighted test when its response is taken to be independent of the discarded coordinates.
    Independence,
    /// Bura and Yang's Wald test.
    Wald,
    /// Likelihood ratio tests against the largest dimension.
    LikelihoodRatio,
    /// The least AIC.
    Aic,
    /// The least BIC.
    Bic,
    /// Cook and Yin's permutation test.
    Permutation(Resampling),
    /// Luo and Li's ladle, which weighs the eigenvalues against the stability of the eigenvectors.
    Ladle(Resampling),
}

impl DimensionRule {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Default => "the default rule",
            Self::ChiSquare => "the chi-square test",
            Self::WeightedChiSquare => "the weighted chi-square test",
            Self::Independence => "the independence test",
            Self::Wald => "the Wald test",
            Self::LikelihoodRatio => "the likelihood ratio test",
            Self::Aic => "AIC",
            Self::Bic => "BIC",
            Self::Permutation(_) => "the permutation test",
            Self::Ladle(_) => "the ladle",
        }
    }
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
    /// IHT's test and the permutation test, which are costly, end at the chosen dimension.
    pub tests: Vec<Test>,
    /// The level at which `tests` were read.
    pub level: f64,
    /// Entry d is the criterion at dimension d. Empty if tests are used instead.
    pub criterion: Vec<f64>,
    /// Caveats of the fits behind the evidence, such as NLPFC's fallback to normal errors.
    pub warnings: Vec<Warning>,
}

/// A request to choose the dimension.
#[derive(Clone, Copy)]
pub(crate) struct Question {
    pub rule: DimensionRule,
    pub level: f64,
    /// Whether to go on testing after the answer is known.
    pub exhaustive: bool,
}

impl Question {
    /// What [`Dimension::Auto`] asks.
    pub(crate) fn automatic(sample_size: f64) -> Self {
        Self { rule: DimensionRule::Default, level: default_level(sample_size), exhaustive: false }
    }

    pub(crate) fn new(rule: DimensionRule, level: Option<f64>, sample_size: f64) -> Result<Self> {
        // A permutation p-value cannot be as small as the default level of a large sample.
        let level = level.unwrap_or(if let DimensionRule::Permutation(_) = rule {
            0.05
        } else {
            default_level(sample_size)
        });
        require(level > 0.0 && level < 1.0, "level", "between 0 and 1", level)?;
        Ok(Self { rule, level, exhaustive: true })
    }

    /// The same question for a rule whose every step is costly.
    pub(crate) fn until_answered(self) -> Self {
        Self { exhaustive: false, ..self }
    }

    /// Tests dimensions 0 to `largest` - 1, and chooses the first that is not rejected.
    pub(crate) fn sequential(
        self,
        largest: usize,
        mut test: impl FnMut(usize) -> Result<Test>,
    ) -> Result<DimensionTest> {
        let (mut tests, mut dimension) = (Vec::new(), largest);
        while tests.len() < if self.exhaustive { largest } else { dimension } {
            let next = test(tests.len())?;
            if next.pvalue > self.level {
                dimension = dimension.min(tests.len());
            }
            tests.push(next);
        }
        Ok(DimensionTest {
            name: self.rule.name(),
            dimension,
            tests,
            level: self.level,
            criterion: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub(crate) fn minimising(self, criterion: Vec<f64>) -> DimensionTest {
        let dimension = (0..criterion.len())
            .min_by(|&a, &b| criterion[a].total_cmp(&criterion[b]))
            .unwrap_or(0);
        DimensionTest {
            name: self.rule.name(),
            dimension,
            tests: Vec::new(),
            level: self.level,
            criterion,
            warnings: Vec::new(),
        }
    }

    /// Goes up from dimension 0 to at most `largest`, and stops where the criterion no longer falls.
    pub(crate) fn first_minimum(
        self,
        largest: usize,
        mut criterion: impl FnMut(usize) -> Result<f64>,
    ) -> Result<DimensionTest> {
        let mut values = vec![criterion(0)?];
        while values.len() <= largest && values.is_sorted_by(|a, b| a > b) {
            values.push(criterion(values.len())?);
        }
        Ok(self.minimising(values))
    }

    pub(crate) fn unsupported<T>(self, method: &'static str) -> Result<T> {
        Err(Error::Unsupported { feature: self.rule.name(), method })
    }
}

/// A fixed level would overshoot in that share of samples however large n is.
pub(crate) fn default_level(sample_size: f64) -> f64 {
    (10.0 / sample_size).min(0.05)
}
