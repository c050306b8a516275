//! Learning a rule from reduced rows, and the choice between the rules.

use std::borrow::Cow;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::forward::Forward;
use super::mixture::Mixture;
use super::support::Support;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::linalg::power_of_two_scale;
use crate::model::QuadraticForm;
use crate::response::{Basis, Needs};
use crate::sample::{Capabilities, Data, Demands, Input, Sample};
use crate::source::Matrix;

/// Cross-validation looks at no more rows than this.
const MOST_HELD_OUT: usize = 4096;

/// A fitted rule for a numeric y. It takes the output of the reduction that it was fitted with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Predictor {
    /// Cook's rule.
    Inverse(Box<Mixture>),
    /// The regression on the linear part.
    Forward(Forward),
}

impl Predictor {
    /// The mean of y for each reduced row.
    ///
    /// # Errors
    /// If the rows have the wrong width, or a prediction overflows.
    pub fn predict(
        &self,
        reduced: ArrayView2<'_, f64>,
        execution: &Execution<'_>,
    ) -> Result<Array1<f64>> {
        let means = match self {
            Self::Inverse(mixture) => mixture.means(reduced, execution),
            Self::Forward(forward) => forward.means(reduced, execution),
        };
        Ok(means?.remove_axis(Axis(1)))
    }

    /// The quantiles of y, in a row for each reduced row and a column for each probability.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if a probability is not strictly between 0 and 1.
    pub fn quantiles(
        &self,
        reduced: ArrayView2<'_, f64>,
        probabilities: &[f64],
        execution: &Execution<'_>,
    ) -> Result<Array2<f64>> {
        match self {
            Self::Inverse(mixture) => mixture.quantiles(reduced, probabilities, execution),
            Self::Forward(forward) => forward.quantiles(reduced, probabilities, execution),
        }
    }
}

/// How a numeric y is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegressorRule {
    /// The inverse rule if its leave-one-out squared error is clearly the smaller, with its
    /// quantiles widened for the error in the reduction. Otherwise the forward rule.
    #[default]
    Auto,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
    /// [`Forward`] regression.
    Forward,
}

/// How a class is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassifierRule {
    /// Quadratic discriminant analysis on the reducer's output, which by default is (L, log q).
    #[default]
    #[serde(rename = "qda")]
    Discriminant,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
}

/// What a reducer can tell a rule beside its output. The default suits one that says nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Training {
    /// Each row's reduction by a fit without it. A wide fit follows its own rows too closely for a
    /// rule to be learnt from them.
    pub held_out: Option<Array2<f64>>,
    /// The reduced rows as the fit saw them, if it took isolated values for gaps.
    pub without_isolated: Option<Array2<f64>>,
    /// The model of the reduced row given y.
    pub inverse: Option<Mixture>,
    /// What the last column is, if it is not linear.
    pub quadratic: Option<QuadraticForm>,
    /// Whether the reducer was shrunk.
    pub is_shrunk: bool,
    /// The number of columns of X to which a coefficient was fitted.
    pub fitted_columns: usize,
}

/// The inverse rule must beat the forward one by this factor, beyond what overfitting gives it.
const INVERSE_MUST_GAIN: f64 = 1.05;
/// Its quantiles are widened by at most this factor on the variance.
const MOST_WIDENING: f64 = 1e6;

impl Training {
    /// Learns to predict a numeric y. The X of `reduced` is the reducer's output on its training
    /// rows.
    ///
    /// # Errors
    /// If the data are unusable, or the reducer lacks the model that the rule needs.
    pub fn regressor(
        self,
        rule: RegressorRule,
        reduced: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<Predictor> {
        let sample = sample_of(reduced, execution)?;
        require(sample.numeric, "y", "one column of numbers for a regressor", "not")?;
        if rule == RegressorRule::Inverse {
            return Ok(Predictor::Inverse(self.inverse.ok_or(Error::NoInverseModel)?.into()));
        }
        let values = self.rows(&sample, execution)?;
        let rows: Vec<&[f64]> = values.chunks(sample.columns()).collect();
        let inflation = self.inflation(sample.rows.total());
        let (forward, residuals) =
            Forward::fit(&sample, &rows, self.quadratic, self.is_shrunk, inflation, execution)?;
        let may_choose = rule == RegressorRule::Auto && self.held_out.is_none();
        if let Some(mixture) = self.inverse.as_ref().filter(|_| may_choose) {
            let trial = Trial::new(mixture, &sample, &rows, &residuals, execution)?;
            if INVERSE_MUST_GAIN * inflation * trial.inverse < trial.forward {
                // `max` turns the NaN of 0 / 0 into 1.
                let shortfall = (trial.inverse / trial.expected).clamp(1.0, MOST_WIDENING).max(1.0);
                let widening = inflation * inflation * shortfall;
                return Ok(Predictor::Inverse(Mixture { widening, ..mixture.clone() }.into()));
            }
        }
        Ok(Predictor::Forward(forward))
    }

    /// Learns to predict each distinct y as a class. The mixture's points are the classes.
    ///
    /// # Errors
    /// As for [`regressor`](Self::regressor).
    pub fn classifier(
        self,
        rule: ClassifierRule,
        reduced: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<Mixture> {
        if rule == ClassifierRule::Inverse {
            return self.inverse.ok_or(Error::NoInverseModel);
        }
        let reduced = reduced.with_classes();
        let sample = sample_of(&reduced, execution)?;
        let support = Support::new(&sample, &[])?;
        let classes = (0..support.masses.len()).collect();
        Mixture::normal(&sample, &support, classes, &self.rows(&sample, execution)?, 1.0)
    }

    /// The reduced rows to learn from, one after another.
    fn rows<'a>(
        &'a self,
        sample: &'a Sample<'a>,
        execution: &Execution<'_>,
    ) -> Result<Cow<'a, [f64]>> {
        let own = &sample.data()?.x;
        own.check_numeric()?;
        own.check_finite(execution)?;
        let better = self.held_out.as_ref().or(self.without_isolated.as_ref()).map(Matrix::from);
        if better.as_ref().is_some_and(|better| better.shape() != own.shape()) {
            return Err(Error::InconsistentReduction);
        }
        if let (None, None, Some(values)) = (&better, sample.rows.selection(), own.as_slice()) {
            return Ok(values.into());
        }
        Ok(sample.rows.of(better.as_ref().unwrap_or(own)).in_memory("prediction")?.to_rows().into())
    }

    /// Fitting a coefficient per column to n rows shrinks residuals by the root of this factor, and
    /// enlarges new rows' errors by about the same. If no freedom is left, half is taken as used.
    fn inflation(&self, n: f64) -> f64 {
        match n - self.fitted_columns as f64 - 1.0 {
            _ if self.held_out.is_some() => 1.0,
            freedom @ 1.0.. => n / freedom,
            _ => 2.0,
        }
    }
}

fn sample_of<'a>(data: &'a Data<'_>, execution: &Execution<'_>) -> Result<Sample<'a>> {
    let needs = Needs::Basis(Basis::Auto);
    data.sample(&Demands::new("prediction", needs, Capabilities::ROWS), execution)
}

/// Sums of leave-one-out squared errors, on rows evenly spaced in the order of y.
#[derive(Default)]
struct Trial {
    forward: f64,
    inverse: f64,
    /// What the inverse rule's own variances add up to.
    expected: f64,
}

impl Trial {
    fn new(
        mixture: &Mixture,
        sample: &Sample<'_>,
        reduced: &[&[f64]],
        forward: &[f64],
        execution: &Execution<'_>,
    ) -> Result<Self> {
        let order = Support::new(sample, &[])?.order;
        let values = &mixture.values;
        let step = order.len().div_ceil(MOST_HELD_OUT);
        let unit = power_of_two_scale(values[values.len() - 1] - values[0]);
        let mut scratch = mixture.scratch();
        let mut trial = Self::default();
        for &row in order.iter().skip(step / 2).step_by(step) {
            execution.checkpoint(0, 1)?;
            let y = sample.y[row];
            let frequency = sample.rows.frequency(row);
            mixture.weigh(execution.instructions(), reduced[row], 1.0, &mut scratch);
            let own = (0..values.len())
                .min_by(|&a, &b| (values[a] - y).abs().total_cmp(&(values[b] - y).abs()))
                .unwrap_or(0);
            scratch.weights[own] *= (1.0 - frequency.min(1.0) / mixture.masses[own]).max(0.0);
            let mut total = 0.0;
            let mut first = 0.0;
            let mut second = 0.0;
            for (weight, value) in scratch.weights.iter().zip(values) {
                let gap = (y - value) * unit;
                (total, first, second) =
                    (total + weight, first + weight * gap, second + weight * gap * gap);
            }
            let square = (first / total).powi(2);
            trial.forward += frequency * (forward[row] * unit).powi(2);
            trial.inverse += frequency * square;
            trial.expected += frequency * (second / total - square);
        }
        Ok(trial)
    }
}
