//! A fitted rule with its calibration, and predicting with it.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::domain::{Domain, Verdict};
use super::intervals::Intervals;
use super::reduced::{check_finite, check_probabilities};
use super::rule::Rule;
use super::sharpness::Sharpness;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::linalg::{from_array, to_array};
use crate::memory::reserve_result;
use crate::model::Reduction;
use crate::source::{Matrix, with_terms};

/// All that stands between a reducer's output and y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Predictor {
    /// The rule itself.
    pub rule: Rule,
    /// What held-out rows have shown. A classical rule that was asked for by name has none.
    pub calibration: Option<Calibration>,
    /// Where the training rows lie. A model of format 1 has none.
    pub domain: Option<Domain>,
    /// The value or code of each class, in increasing order. A regressor has none.
    pub classes: Vec<f64>,
    /// The share of each in training.
    pub shares: Vec<f64>,
    /// The shares that new rows are taken to have instead.
    pub priors: Option<Vec<f64>>,
}

/// The correction of a rule's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Calibration {
    /// For a numeric y.
    Number(Box<NumberCalibration>),
    /// For classes.
    Classes(Sharpness),
}

/// The mean of y is `centre + slope (m - centre)`, where m is the rule's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NumberCalibration {
    /// The mean of y in training.
    pub centre: f64,
    /// Its standard deviation.
    pub unit: f64,
    /// From 0, for a rule that was no use, to 1.5.
    pub slope: f64,
    /// If no y was negative, half the least. No prediction or quantile is lower.
    pub floor: Option<f64>,
    /// The errors about that mean.
    pub intervals: Intervals,
}

/// New rows, for a [`Predictor`].
#[derive(Clone, Copy, Debug)]
pub struct NewRows<'a> {
    /// The reduction that the predictor was fitted with, or `None` if the rows are its output.
    pub reduction: Option<&'a Reduction>,
    /// The rows.
    pub x: &'a Matrix<'a>,
}

/// New rows once they have been inspected and reduced.
struct Reduced {
    values: Array2<f64>,
    /// How far each is outside the training rows.
    excesses: Vec<f64>,
    /// Whether a wild value of each was taken for a gap.
    is_repaired: Vec<bool>,
}

impl NewRows<'_> {
    fn reduce(self, execution: &Execution<'_>) -> Result<Array2<f64>> {
        let Some(reduction) = self.reduction else {
            return output_of(self.x, execution);
        };
        reduction.transform_adjusted(self.x, None, execution)
    }

    /// The domain's verdicts on the rows, which have this output.
    fn inspect(
        self,
        domain: &Domain,
        reduced: &Array2<f64>,
        wants_distances: bool,
        execution: &Execution<'_>,
    ) -> Result<Vec<Verdict>> {
        let inspect = |x: &Matrix<'_>| {
            domain.inspect(x.all_rows().in_memory("prediction")?, wants_distances, execution)
        };
        match self.reduction.filter(|_| !domain.is_reduced) {
            Some(reduction) => with_terms(self.x, reduction.encoding(), execution, inspect),
            None => inspect(&reduced.into()),
        }
    }
}

/// A reducer's output as an array.
pub(super) fn output_of(x: &Matrix<'_>, execution: &Execution<'_>) -> Result<Array2<f64>> {
    x.check_numeric()?;
    x.check_finite(execution)?;
    let values = x.all_rows().in_memory("prediction")?.to_rows();
    Ok(Array2::from_shape_vec(x.shape(), values).expect("the length is the product"))
}

impl NumberCalibration {
    /// The standardised mean of y, given the rule's.
    pub(super) fn standardised(&self, mean: f64) -> f64 {
        let lowest =
            self.floor.map_or(f64::NEG_INFINITY, |floor| (floor - self.centre) / self.unit);
        (self.slope * (mean - self.centre) / self.unit).max(lowest)
    }

    fn in_units(&self, standardised: f64) -> f64 {
        (self.centre + self.unit * standardised).max(self.floor.unwrap_or(f64::NEG_INFINITY))
    }
}

impl Predictor {
    /// Takes new rows to have these shares of the classes. They are scaled to sum to 1.
    ///
    /// # Errors
    /// Unless there is one for each class, none is negative and one is positive.
    pub fn with_priors(self, priors: &[f64]) -> Result<Self> {
        let total: f64 = priors.iter().sum();
        let is_valid = priors.len() == self.classes.len()
            && priors.iter().all(|&prior| prior >= 0.0)
            && total.is_normal();
        let expected = "one number for each class, none negative and not all 0";
        require(
            is_valid,
            "`priors`",
            expected,
            format_args!("{priors:?} for {} classes", self.classes.len()),
        )?;
        Ok(Self { priors: Some(priors.iter().map(|prior| prior / total).collect()), ..self })
    }

    /// The mean of y for each row.
    ///
    /// # Errors
    /// As for [`Reduction::transform`], or if a prediction overflows.
    pub fn predict(&self, rows: NewRows<'_>, execution: &Execution<'_>) -> Result<Array1<f64>> {
        let reduced = self.reduce(rows, false, execution)?;
        let mut means = self.rule.means(reduced.values.view(), execution)?;
        if let Some(Calibration::Number(calibration)) = &self.calibration {
            means.apply(|mean| *mean = calibration.in_units(calibration.standardised(*mean)));
        }
        Ok(check_finite(to_array(&means))?.into_flat())
    }

    /// The quantiles of y, in a row for each row and a column for each probability.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if a probability is not strictly between 0 and 1.
    pub fn quantiles(
        &self,
        rows: NewRows<'_>,
        probabilities: &[f64],
        execution: &Execution<'_>,
    ) -> Result<Array2<f64>> {
        check_probabilities(probabilities)?;
        reserve_result(rows.x.shape().0, probabilities.len())?;
        let Reduced { values, excesses, is_repaired } = self.reduce(rows, true, execution)?;
        let calibration = match (&self.calibration, &self.rule) {
            (Some(Calibration::Number(calibration)), _) => calibration,
            (None, Rule::Inverse(mixture)) => {
                return mixture.quantiles(values.view(), probabilities, execution);
            }
            (None, Rule::Forward(forward)) => {
                return forward.quantiles(values.view(), probabilities, execution);
            }
            _ => return Err(Error::Unsupported { feature: "a quantile", method: "a classifier" }),
        };
        let means =
            self.rule.means(values.view(), execution)?.map(|mean| calibration.standardised(mean));
        let mut inputs = from_array(values.view()).insert_column(0, 0.0);
        inputs.set_column(0, &means.column(0));
        // The wild value may have been true, and then y could be anything.
        let excesses: Vec<f64> = excesses
            .iter()
            .zip(is_repaired)
            .map(|(excess, is_repaired)| excess.max(is_repaired.into()))
            .collect();
        let scales = self.rule.scales(values.view(), execution)?;
        let errors = calibration.intervals.errors(
            &inputs,
            (&scales, &excesses),
            probabilities,
            execution,
        )?;
        check_finite(Array2::from_shape_fn(errors.shape(), |(i, k)| {
            calibration.in_units(means[i] + errors[(i, k)])
        }))
    }

    /// The probability of each class, in a row for each row.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn probabilities(
        &self,
        rows: NewRows<'_>,
        execution: &Execution<'_>,
    ) -> Result<Array2<f64>> {
        let count = self.classes.len();
        if self.shares.len() != count
            || self.priors.as_ref().is_some_and(|priors| priors.len() != count)
        {
            return Err(Error::InconsistentReduction);
        }
        reserve_result(rows.x.shape().0, 4 * count)?;
        let reduced = self.reduce(rows, true, execution)?;
        let mut probabilities =
            self.rule.chances(reduced.values.view(), &self.classes, execution)?;
        if let Some(Calibration::Classes(sharpness)) = &self.calibration {
            let own = sharpness.apply(&probabilities, &self.shares);
            // The farther outside a row is, the nearer its probabilities are to the base rates.
            let trust = |i: usize| (1.0 + reduced.excesses[i].powi(2)).recip();
            probabilities = DMatrix::from_fn(own.nrows(), count, |i, k| {
                trust(i) * own[(i, k)] + (1.0 - trust(i)) * self.shares[k]
            });
        }
        if let Some(priors) = &self.priors {
            for mut row in probabilities.row_iter_mut() {
                for (k, probability) in row.iter_mut().enumerate() {
                    *probability =
                        probability.max(f64::MIN_POSITIVE.sqrt()) * priors[k] / self.shares[k];
                }
                row /= row.sum();
            }
        }
        check_finite(to_array(&probabilities))
    }

    /// For each row, the share of the training rows that are less unusual.
    ///
    /// # Errors
    /// As for [`Reduction::transform`], or if the model was saved in format 1.
    pub fn novelty(&self, rows: NewRows<'_>, execution: &Execution<'_>) -> Result<Array1<f64>> {
        let method = "a model that was saved in format 1. Fit it again";
        let domain =
            self.domain.as_ref().ok_or(Error::Unsupported { feature: "novelty", method })?;
        let verdicts = rows.inspect(domain, &rows.reduce(execution)?, true, execution)?;
        Ok(verdicts
            .iter()
            .map(|row| if row.wild > 0 { 1.0 } else { domain.novelty(row.distance) })
            .collect())
    }

    /// A calibrated rule takes wild values for gaps. A row with one of them is then judged without
    /// it, and a row with more stays as far out as it was.
    fn reduce(
        &self,
        rows: NewRows<'_>,
        wants_distances: bool,
        execution: &Execution<'_>,
    ) -> Result<Reduced> {
        let mut values = rows.reduce(execution)?;
        let mut is_repaired = vec![false; values.nrows()];
        let (Some(domain), Some(_)) = (&self.domain, &self.calibration) else {
            return Ok(Reduced { excesses: vec![0.0; values.nrows()], values, is_repaired });
        };
        let mut verdicts = rows.inspect(domain, &values, wants_distances, execution)?;
        let has_wild = !domain.is_reduced && verdicts.iter().any(|row| row.wild > 0);
        if let Some(taming) = rows
            .reduction
            .filter(|_| has_wild)
            .and_then(|own| own.taming(|term| domain.tame_range(term)))
        {
            let tamed = NewRows { reduction: Some(&taming), ..rows };
            values = tamed.reduce(execution)?;
            let without = tamed.inspect(domain, &values, wants_distances, execution)?;
            for (row, without) in without.into_iter().enumerate() {
                if verdicts[row].wild == 1 {
                    (verdicts[row], is_repaired[row]) = (without, true);
                }
            }
        }
        Ok(Reduced {
            values,
            excesses: verdicts.iter().map(|row| domain.excess(row.distance)).collect(),
            is_repaired,
        })
    }
}
