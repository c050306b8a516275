//! Tail probabilities.

use statrs::function::{beta, erf, gamma};

/// A statistic that is referred to a chi-square distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChiSquareTest {
    /// The statistic.
    pub statistic: f64,
    /// Its degrees of freedom.
    pub df: f64,
    /// The probability of a larger statistic if the hypothesis holds.
    pub pvalue: f64,
}

impl ChiSquareTest {
    pub(crate) fn new(statistic: f64, df: f64) -> Self {
        let pvalue = match statistic {
            f64::INFINITY => 0.0,
            _ if statistic > 0.0 && df > 0.0 => gamma::gamma_ur(df / 2.0, statistic / 2.0),
            _ => 1.0,
        };
        Self { statistic, df, pvalue }
    }
}

/// The probability that an F variable exceeds `statistic`.
pub(super) fn f_tail(statistic: f64, numerator: f64, denominator: f64) -> f64 {
    // The incomplete beta function loses its digits where F has long since become a chi-square.
    if denominator > 1e8 {
        return ChiSquareTest::new(statistic * numerator, numerator).pvalue;
    }
    beta::beta_reg(
        denominator / 2.0,
        numerator / 2.0,
        denominator / (denominator + numerator * statistic.max(0.0)),
    )
}

/// The standard normal quantile of a probability strictly between 0 and 1.
pub(super) fn normal_quantile(probability: f64) -> f64 {
    -std::f64::consts::SQRT_2 * erf::erfc_inv(2.0 * probability)
}
