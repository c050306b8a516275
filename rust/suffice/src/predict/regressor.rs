//! A reducer and a rule for a numeric y, fitted together, and the choice between the rules.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::forward::Forward;
use super::mixture::Mixture;
use super::predictive::{Predictive, form_of, no_inverse, training_rows};
use super::support::Support;
use crate::data::{Data, Response, power_of_two_scale};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::reduction::Reduction;
use crate::response::Sample;

/// Cross-validation looks at no more rows than this.
const MOST_HELD_OUT: usize = 4096;

/// A fitted rule for a numeric y. It takes the output of the reduction that it was fitted with.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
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

/// How a [`Regressor`] predicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegressorRule {
    /// The inverse rule if its leave-one-out squared error is clearly the smaller, with its quantiles
    /// widened for the error in the reduction. Otherwise the forward rule.
    #[default]
    Auto,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
    /// [`Forward`] regression.
    Forward,
}

/// A reducer followed by a rule that predicts a numeric y.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Execution, Nlpfc, Regressor};
///
/// let execution = Execution::default();
/// let (fit, predictor) = Regressor::<Nlpfc>::default().fit(&Data::new(x.view(), y.view()), &execution)?;
/// let intervals = predictor.quantiles(fit.reduction.transform(x.view())?.view(), &[0.05, 0.95], &execution)?;
/// assert!(intervals.rows().into_iter().all(|ends| ends[0] < ends[1]));
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Regressor<M> {
    /// The method of reduction.
    pub reducer: M,
    /// The rule.
    pub rule: RegressorRule,
}

impl<M: Predictive> Regressor<M> {
    /// Fits both.
    ///
    /// # Errors
    /// As for [`Method::fit`](crate::Method::fit), or if y is not numeric or the reducer lacks
    /// the model that the rule needs.
    pub fn fit(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<(M::Fit, Predictor)> {
        if matches!(data.y, None | Some(Response::Labels(_))) {
            return Err(Error::Setting {
                name: "y",
                expected: "one column of numbers for a regressor",
                found: "not".into(),
            });
        }
        let (fit, mixture) = match self.rule {
            RegressorRule::Forward => (self.reducer.fit_with(data, execution)?, None),
            _ => self.reducer.fit_inverse(data, execution)?,
        };
        if self.rule == RegressorRule::Inverse {
            return Ok((fit, Predictor::Inverse(mixture.ok_or_else(no_inverse::<M>)?.into())));
        }
        let (sample, reduction) = (Sample::new(data, execution)?, fit.as_ref());
        let (reduced, held_out) = training_rows(&self.reducer, &fit, &sample, execution)?;
        let row = |row: usize| {
            reduced
                .row(sample.rows.original(row))
                .to_slice()
                .expect("a reduction's rows are contiguous")
        };
        let rows: Vec<&[f64]> = (0..sample.y.len()).map(row).collect();
        let inflation = if held_out { 1.0 } else { inflation(reduction, sample.rows.total()) };
        let (forward, residuals) = Forward::fit(
            &sample,
            &rows,
            form_of(&self.reducer, reduction),
            M::is_shrunk(&fit),
            inflation,
            execution,
        )?;
        if let Some(mixture) = mixture.filter(|_| !held_out) {
            let trial = Trial::new(&mixture, &sample, &rows, &residuals, execution)?;
            // The inverse rule gains more from an overfitted reduction, and its quantiles rest on its model.
            if 1.05 * inflation * trial.inverse < trial.forward {
                // `max` turns the NaN of 0 / 0 into 1.
                let shortfall = (trial.inverse / trial.expected).clamp(1.0, 1e6).max(1.0);
                let widening = inflation * inflation * shortfall;
                return Ok((fit, Predictor::Inverse(Mixture { widening, ..mixture }.into())));
            }
        }
        Ok((fit, Predictor::Forward(forward)))
    }
}

/// Fitting a coefficient per column to n rows shrinks residuals by the root of this factor, and enlarges
/// new rows' errors by about the same. If no freedom is left, half is taken as spent.
fn inflation(reduction: &Reduction, n: f64) -> f64 {
    let components = reduction.components();
    let used =
        components.columns().into_iter().filter(|column| column.iter().any(|&entry| entry != 0.0));
    let freedom = n - used.count() as f64 - 1.0;
    if freedom >= 1.0 { n / freedom } else { 2.0 }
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
        let (values, step) = (&mixture.values, order.len().div_ceil(MOST_HELD_OUT));
        let (unit, mut scratch) =
            (power_of_two_scale(values[values.len() - 1] - values[0]), mixture.scratch());
        let mut trial = Self::default();
        for &row in order.iter().skip(step / 2).step_by(step) {
            execution.checkpoint(0, 1)?;
            let (y, frequency) = (sample.y[row], sample.rows.frequency(row));
            mixture.weigh(execution.instructions(), reduced[row], 1.0, &mut scratch);
            let own = (0..values.len())
                .min_by(|&a, &b| (values[a] - y).abs().total_cmp(&(values[b] - y).abs()))
                .unwrap_or(0);
            scratch.weights[own] *= (1.0 - frequency.min(1.0) / mixture.masses[own]).max(0.0);
            let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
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
