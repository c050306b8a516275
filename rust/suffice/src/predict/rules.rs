//! Fitting a reducer and a rule of prediction together.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::forward::Forward;
use super::held_out::cross_fitted;
use super::mixture::Mixture;
use super::support::Support;
use crate::data::{Data, Matrix, Response, power_of_two_scale};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::methods::{
    CommonPc, Contour, Core, Dr, EnvelopePfc, Errors, Fourier, GeneralizedPfc, Iht, Ire, Lad, Mave,
    Method, Nlpfc, Nystrom, Opg, Pc, Pfc, Phd, Pir, Psvm, QuadraticForm, Save, Sir, SparsePfc,
};
use crate::moments::{Regression, has_observations};
use crate::reduction::Reduction;
use crate::response::{Sample, ScaleBasis};

/// Cross-validation looks at no more rows than this.
const MOST_HELD_OUT: usize = 4096;

/// A method whose reduction can be turned into predictions.
pub trait Predictive: Method {
    /// The form of the quadratic column, if the method can have one.
    fn quadratic_form(&self) -> Option<QuadraticForm> {
        None
    }

    /// Whether the method uses y and takes more columns than rows.
    #[doc(hidden)]
    const FITS_WIDE: bool = false;

    /// The training rows' reductions by directions that were fitted without them, if the fit has those.
    /// A wide fit follows its own rows too closely for a rule to be learnt from them.
    #[doc(hidden)]
    fn held_out(_: &Self::Fit) -> Option<&Array2<f64>> {
        None
    }

    /// Fits the method, and gives its model of the reduced row given y if it has one.
    ///
    /// # Errors
    /// As for [`Method::fit`].
    fn fit_inverse(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(Self::Fit, Option<Mixture>)> {
        Ok((self.fit_with(data, execution)?, None))
    }
}

impl Predictive for SparsePfc {
    const FITS_WIDE: bool = true;
}
impl Predictive for GeneralizedPfc {
    const FITS_WIDE: bool = true;
}
impl Predictive for Opg {}
impl Predictive for Mave {}
impl Predictive for Contour {}
impl Predictive for Fourier {}
impl Predictive for Psvm {}
impl<const PSVM: bool> Predictive for Nystrom<PSVM> {}
impl Predictive for Pir {}
impl Predictive for Save {}
impl Predictive for Dr {}
impl Predictive for Phd {}
impl Predictive for Iht {}
impl Predictive for Ire {}
impl Predictive for Core {}
impl Predictive for Pc {}
impl Predictive for CommonPc {}
impl Predictive for EnvelopePfc {}

impl Predictive for Sir {
    fn held_out(fit: &Self::Fit) -> Option<&Array2<f64>> {
        fit.held_out.as_ref()
    }
}

/// The reduced rows to learn a rule from, and whether each was held out of its own reduction.
fn training_rows<M: Predictive>(
    method: &M,
    fit: &M::Fit,
    sample: &Sample<'_>,
    execution: &Execution<'_>,
) -> Result<(Array2<f64>, bool)> {
    let p = sample.x().columns();
    let overfits = match fit.as_ref().expansion() {
        Some(expansion) => sample.rows.count() < 20 * expansion.landmarks.nrows(),
        None => {
            M::FITS_WIDE
                && M::held_out(fit).is_none()
                && !has_observations(sample, p, 2 * p, execution)?
        }
    };
    Ok(match M::held_out(fit) {
        Some(rows) => (rows.clone(), true),
        None if overfits => (cross_fitted(method, fit, sample, execution)?, true),
        None => (fit.as_ref().transform_with(sample.data.x.clone(), execution)?, false),
    })
}

/// The centres v(y): the fit of the linear part on f(y) under the model's weights.
fn centres(
    support: &Support<'_>,
    regression: &Regression<'_>,
    reduction: &Reduction,
    weights: Option<&[f64]>,
) -> Result<Array2<f64>> {
    let reduced =
        reduction.transform_with(regression.sample.data.x.clone(), regression.execution)?;
    let linear = Matrix::from(reduced.slice(s![.., ..reduction.components().nrows()]));
    support.fitted(regression, regression.sample.rows.of(&linear), weights)
}

impl Predictive for Pfc {
    const FITS_WIDE: bool = true;

    fn held_out(fit: &Self::Fit) -> Option<&Array2<f64>> {
        fit.held_out.as_ref()
    }

    fn fit_inverse(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(Self::Fit, Option<Mixture>)> {
        let (fit, sample) = (self.fit_with(data, execution)?, Sample::new(data, execution)?);
        if fit.shrinkage > 0.0 {
            return Ok((fit, None));
        }
        let (regression, support) =
            (Regression::new(&sample, self.basis, execution)?, Support::new(&sample, &[])?);
        let centres = centres(&support, &regression, &fit.reduction, sample.rows.frequencies())?
            * f64::from(fit.dimension > 0);
        let mixture = Mixture::elliptical(
            &sample,
            &support,
            centres,
            &Array1::zeros(support.masses.len()),
            (f64::INFINITY, fit.description.rank),
            None,
        );
        Ok((fit, Some(mixture)))
    }
}

impl Predictive for Nlpfc {
    fn quadratic_form(&self) -> Option<QuadraticForm> {
        Some(self.quadratic)
    }

    fn fit_inverse(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(Self::Fit, Option<Mixture>)> {
        let (fit, weights) = self.fit_with_weights(data, execution)?;
        let Some(nu) = fit.nu.filter(|_| fit.errors != Errors::PerRow) else {
            return Ok((fit, None));
        };
        let sample = Sample::new(data, execution)?;
        let (regression, support) =
            (Regression::new(&sample, self.basis, execution)?, Support::new(&sample, &[])?);
        let weights: Vec<f64> = (0..sample.y.len())
            .map(|row| weights[sample.rows.original(row)] * sample.rows.frequency(row))
            .collect();
        let scale = if fit.scale.len() > 1 {
            ScaleBasis::varying(&sample, None, execution)?
        } else {
            ScaleBasis::constant()
        };
        let log_scales =
            support.evaluate(&scale.design, &fit.scale.mapv(f64::ln).to_vec(), execution);
        let centres = centres(&support, &regression, &fit.reduction, Some(&weights))?;
        let mixture = Mixture::elliptical(
            &sample,
            &support,
            centres,
            &log_scales,
            (nu, fit.description.rank),
            form_of(self, &fit.reduction),
        );
        Ok((fit, Some(mixture)))
    }
}

impl Predictive for Lad {
    fn fit_inverse(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(Self::Fit, Option<Mixture>)> {
        let (fit, sample) = (self.fit_with(data, execution)?, Sample::new(data, execution)?);
        let accumulate = |below: &mut f64, size: &f64| {
            *below += size;
            Some(*below)
        };
        // Slices are runs in the order of y, so their sizes tell which one a point is in.
        let ends: Vec<f64> =
            fit.description.group_sizes.iter().flatten().scan(0.0, accumulate).collect();
        let support = Support::new(&sample, &ends)?;
        let slice = |(end, mass): (f64, &f64)| {
            ends.partition_point(|&slice_end| slice_end < end - mass / 2.0).min(ends.len() - 1)
        };
        let members =
            support.masses.iter().scan(0.0, accumulate).zip(&support.masses).map(slice).collect();
        let mixture = Mixture::normal(
            &sample,
            &support,
            members,
            fit.reduction.transform_with(data.x.clone(), execution)?.view(),
            0.0,
        )?;
        Ok((fit, Some(mixture)))
    }
}

fn form_of(method: &impl Predictive, reduction: &Reduction) -> Option<QuadraticForm> {
    reduction.quadratic().and(method.quadratic_form())
}

fn no_inverse<M: Method>() -> Error {
    Error::NoInverseModel {
        method: match M::NAME {
            Nlpfc::NAME => "the per-row rule",
            Pfc::NAME => "shrunk PFC",
            other => other,
        },
    }
}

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
    /// As for [`Method::fit`], or if y is not numeric or the reducer lacks the model that the rule needs.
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
        let rank = reduction
            .components()
            .columns()
            .into_iter()
            .filter(|column| column.iter().any(|&entry| entry != 0.0))
            .count();
        // Fitting a coefficient per column shrinks residuals by the root of this factor, and enlarges
        // new rows' errors by about the same. If none is left, half the freedom is taken as spent.
        let n = sample.rows.total();
        let freedom = n - rank as f64 - 1.0;
        let inflation = if held_out {
            1.0
        } else if freedom >= 1.0 {
            n / freedom
        } else {
            2.0
        };
        let (forward, residuals) =
            Forward::fit(&sample, &rows, form_of(&self.reducer, reduction), inflation, execution)?;
        if let Some(mixture) = mixture.filter(|_| !held_out) {
            let trial = Trial::new(&mixture, &sample, &rows, &residuals, execution)?;
            // The inverse rule gains more from an overfitted reduction, and its quantiles rest on its model.
            if 1.05 * inflation * trial.inverse < trial.forward {
                let widening = inflation
                    * inflation
                    * (trial.inverse / trial.expected).clamp(1.0, 1e6).max(1.0);
                return Ok((fit, Predictor::Inverse(Mixture { widening, ..mixture }.into())));
            }
        }
        Ok((fit, Predictor::Forward(forward)))
    }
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

/// How a [`Classifier`] predicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClassifierRule {
    /// Quadratic discriminant analysis on the reducer's output, which by default is (L, log q).
    #[default]
    Discriminant,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
}

/// A reducer followed by a rule that predicts a class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classifier<M> {
    /// The method of reduction.
    pub reducer: M,
    /// The rule.
    pub rule: ClassifierRule,
}

impl<M: Predictive> Classifier<M> {
    /// Fits both, with each distinct y as a class. The mixture's points are the classes.
    ///
    /// # Errors
    /// As for [`Method::fit`], or if the reducer lacks the model that the rule needs.
    pub fn fit(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<(M::Fit, Mixture)> {
        let y = data.y.map(|y| {
            if let Response::Auto(values) | Response::Continuous(values) = y {
                Response::Classes(values)
            } else {
                y
            }
        });
        let data = &Data { y, ..data.clone() };
        if self.rule == ClassifierRule::Inverse {
            let (fit, mixture) = self.reducer.fit_inverse(data, execution)?;
            return Ok((fit, mixture.ok_or_else(no_inverse::<M>)?));
        }
        let (fit, sample) =
            (self.reducer.fit_with(data, execution)?, Sample::new(data, execution)?);
        let (support, reduced) = (
            Support::new(&sample, &[])?,
            training_rows(&self.reducer, &fit, &sample, execution)?.0,
        );
        let mixture = Mixture::normal(
            &sample,
            &support,
            (0..support.masses.len()).collect(),
            reduced.view(),
            1.0,
        )?;
        Ok((fit, mixture))
    }
}
