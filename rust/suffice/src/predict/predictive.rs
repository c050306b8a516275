//! What each method offers to a rule of prediction: a model of its reduction given y, and rows to learn
//! from.

use ndarray::{Array1, Array2, s};

use super::held_out::cross_fitted;
use super::mixture::Mixture;
use super::support::Support;
use crate::data::{Data, Matrix};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::methods::{
    CommonPc, Contour, Core, Dr, EnvelopePfc, Fourier, GeneralizedPfc, Iht, Ire, Lad, Mave, Method,
    Nlpfc, Nystrom, Opg, Pc, Pfc, Phd, Pir, Psvm, QuadraticForm, Save, Sir, SparsePfc,
};
use crate::moments::{Regression, has_observations};
use crate::reduction::Reduction;
use crate::response::{Sample, ScaleBasis};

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

    /// Whether the fit was shrunk, for want of rows.
    #[doc(hidden)]
    fn is_shrunk(_: &Self::Fit) -> bool {
        false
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
    const FITS_WIDE: bool = true;

    fn is_shrunk(fit: &Self::Fit) -> bool {
        fit.shrinkage > 0.0
    }

    fn quadratic_form(&self) -> Option<QuadraticForm> {
        Some(self.quadratic)
    }

    fn fit_inverse(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(Self::Fit, Option<Mixture>)> {
        let (fit, weights) = self.fit_with_weights(data, execution)?;
        let Some(nu) = fit.nu.filter(|_| fit.likelihood.is_some()) else {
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
            (nu, fit.distance_columns()),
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

/// The reduced rows to learn a rule from, and whether each was held out of its own reduction.
pub(super) fn training_rows<M: Predictive>(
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
                && (M::is_shrunk(fit) || !has_observations(sample, p, 2 * p, execution)?)
        }
    };
    Ok(match M::held_out(fit) {
        Some(rows) => (rows.clone(), true),
        None if overfits => (cross_fitted(method, fit, sample, execution)?, true),
        None => (fit.as_ref().transform_with(sample.data.x.clone(), execution)?, false),
    })
}

/// What the last column of this reduction is, if it is not linear.
pub(super) fn form_of(method: &impl Predictive, reduction: &Reduction) -> Option<QuadraticForm> {
    reduction.quadratic().and(method.quadratic_form())
}

pub(super) fn no_inverse<M: Method>() -> Error {
    Error::NoInverseModel {
        method: match M::NAME {
            Nlpfc::NAME => "NLPFC with shrinkage or the per-row rule",
            Pfc::NAME => "shrunk PFC",
            other => other,
        },
    }
}
