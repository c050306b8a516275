//! The bootstrap, and fitting for prediction. Both fit a method again.

use ndarray::ArrayView1;

use super::method::{Method, prepared, with_reading};
use crate::error::Result;
use crate::exec::Execution;
use crate::inference::{Bootstrap, Resampling, bootstrap};
use crate::model::{Fit, Map, QuadraticForm};
use crate::moments::Regression;
use crate::predict::{Mixture, Training, cross_fitted};
use crate::sample::{Data, Input, Sample};

/// A kernel fit follows its own rows too closely if it has fewer than this many for each landmark.
const LEAST_ROWS_PER_LANDMARK: usize = 20;

/// A method that reduces X to a few coordinates.
pub trait Reducer: Method {
    /// Whether each direction is identified on its own, and has unit length. Otherwise only their
    /// span is.
    const FINDS_AXES: bool = false;
    /// Whether the method uses y and takes more columns than rows.
    const FITS_WIDE: bool = false;

    /// These settings with the choices that a fit made held fixed: at least its number of
    /// directions.
    #[must_use]
    fn fixed_at(&self, fit: &Fit<Self::Details>) -> Self;

    /// The form of the quadratic column, if the method can have one.
    fn quadratic_form(&self) -> Option<QuadraticForm> {
        None
    }

    /// The model of the reduced row given y, if the fit has one.
    fn inverse_model(&self, _: &Regression<'_>, _: &Fit<Self::Details>) -> Result<Option<Mixture>> {
        Ok(None)
    }

    /// Refits the directions to resamples of the rows. An automatic dimension or shrinkage is
    /// chosen once, on the data themselves. `confidence` is a share, such as 0.95.
    fn bootstrap(
        &self,
        data: &dyn Input,
        resampling: Resampling,
        confidence: f64,
        execution: &Execution<'_>,
    ) -> Result<Bootstrap> {
        let (mut spread, reading) = prepared(self, data, execution, |regression| {
            let fit = self.estimate(regression)?;
            let method = self.fixed_at(&fit);
            let estimate = (&fit.reduction, Self::FINDS_AXES);
            let spread =
                bootstrap(regression, estimate, resampling, confidence, |data, execution| {
                    Ok(method.fit_with(data, execution)?.reduction)
                })?;
            Ok(Bootstrap { warnings: fit.warnings, ..spread })
        })?;
        spread.warnings.extend(reading.warnings);
        Ok(Bootstrap { encoding: reading.x, ..spread })
    }

    /// Fits the method, and gives what a rule of prediction should know of that fit.
    fn fit_for_prediction(
        &self,
        data: &dyn Input,
        execution: &Execution<'_>,
    ) -> Result<(Fit<Self::Details>, Training)> {
        let ((fit, training), reading) = prepared(self, data, execution, |regression| {
            let mut fit = self.estimate(regression)?;
            let mut held_out = fit.held_out.take();
            if held_out.is_none() && overfits::<Self>(regression, &fit)? {
                let method = self.fixed_at(&fit);
                let refit = |data: &Data<'_>| Ok(method.fit_with(data, execution)?.reduction);
                held_out = Some(cross_fitted(regression, &fit.reduction, refit)?);
            }
            let components = fit.reduction.components();
            let is_fitted = |column: &ArrayView1<'_, f64>| column.iter().any(|&entry| entry != 0.0);
            let has_quadratic = matches!(fit.reduction.map(), Map::Quadratic { .. });
            let x = &regression.sample.data()?.x;
            let has_isolated =
                x.schema.encoding.is_some_and(|(own, _)| !own.usual_ranges.is_empty());
            let reduce = || fit.reduction.transform_adjusted(x, None, execution);
            let training = Training {
                without_isolated: has_isolated.then(reduce).transpose()?,
                held_out,
                inverse: self.inverse_model(regression, &fit)?,
                quadratic: self.quadratic_form().filter(|_| has_quadratic),
                is_shrunk: has_quadratic && fit.shrinkage > 0.0,
                fitted_columns: components.columns().into_iter().filter(is_fitted).count(),
            };
            Ok((fit, training))
        })?;
        Ok((with_reading(fit, reading)?, training))
    }
}

fn overfits<M: Reducer>(regression: &Regression<'_>, fit: &Fit<M::Details>) -> Result<bool> {
    let Sample { rows, .. } = regression.sample;
    if let Map::Kernel(expansion) = fit.reduction.map() {
        return Ok(rows.count() < LEAST_ROWS_PER_LANDMARK * expansion.landmarks.nrows());
    }
    let p = regression.sample.columns();
    Ok(M::FITS_WIDE && (fit.shrinkage > 0.0 || regression.is_wide(p, fit.description.rank)?))
}
