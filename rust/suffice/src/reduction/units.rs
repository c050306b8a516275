//! From the placed columns of a fit to the user's.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2};

use super::{Adjustment, Quadratic, Reduction};
use crate::error::{Error, Result};
use crate::linalg::kernels::Placement;
use crate::linalg::{cross_product, scale_columns, scale_rows, to_array};
use crate::moments::{Regression, Standardised, Survey, Whitened};

/// Directions that are made from correlations with f(y) vanish if those do.
pub(crate) fn check_directions(directions: &DMatrix<f64>) -> Result<()> {
    if directions.column_iter().all(|direction| direction.norm().is_normal()) {
        Ok(())
    } else {
        Err(Error::NoCorrelation)
    }
}

/// Takes results from the placed columns of a fit back to all columns, in the user's units.
pub(crate) struct Units<'a> {
    pub places: &'a [Placement],
    /// The mean of every column; a column that was not placed keeps this one.
    pub means: &'a [f64],
}

impl Units<'_> {
    /// Coefficients in columns become rows, with zeros for the columns that were not placed.
    pub(crate) fn coefficients(&self, matrix: &DMatrix<f64>) -> Array2<f64> {
        let mut rows = DMatrix::zeros(matrix.ncols(), self.means.len());
        for (place, coefficients) in self.places.iter().zip(matrix.row_iter()) {
            rows.set_column(place.source, &(coefficients.transpose() * place.scale));
        }
        to_array(&rows)
    }

    /// A point, and what rounding took from it.
    pub(crate) fn point(&self, point: &DVector<f64>) -> (Array1<f64>, Array1<f64>) {
        let (mut rounded, mut lost) =
            (Array1::from(self.means.to_vec()), Array1::zeros(self.means.len()));
        for (place, &value) in self.places.iter().zip(point) {
            let sum = place.shift + value;
            rounded[place.source] = sum / place.scale;
            lost[place.source] = ((place.shift - sum) + value) / place.scale;
        }
        (rounded, lost)
    }

    /// `coefficients`, signed by the rule of [`Reduction::components`].
    pub(crate) fn signed(
        &self,
        directions: DMatrix<f64>,
        deviations: &DVector<f64>,
    ) -> Array2<f64> {
        let signs = Self::signs(&scale_rows(directions.clone(), deviations));
        self.coefficients(&scale_columns(directions, &signs))
    }

    /// The sign of the largest entry in each column.
    pub(crate) fn signs(loadings: &DMatrix<f64>) -> DVector<f64> {
        DVector::from_fn(loadings.ncols(), |j, _| {
            // The margin keeps rounding from choosing between entries that are equal by symmetry.
            let nearly_largest = loadings.column(j).amax() * (1.0 - 1e-6);
            loadings
                .column(j)
                .iter()
                .find(|loading| loading.abs() >= nearly_largest)
                .map_or(1.0, |loading| loading.signum())
        })
    }

    /// The reduction with these directions, signed.
    pub(crate) fn reduction(
        &self,
        centre: &DVector<f64>,
        directions: DMatrix<f64>,
        deviations: &DVector<f64>,
        quadratic: Option<Quadratic>,
    ) -> Result<Reduction> {
        Reduction::new(self.point(centre).0, self.signed(directions, deviations), quadratic)
            .map_err(|_| Error::Range)
    }
}

/// The size, in the user's units, of one unit of each placed column.
pub(crate) fn units_of(places: &[Placement]) -> DVector<f64> {
    DVector::from_iterator(places.len(), places.iter().map(|place| place.scale.recip()))
}

impl Reduction {
    /// The linear reduction with these directions on the placed columns of a survey.
    pub(crate) fn of_survey(survey: &Survey, directions: DMatrix<f64>) -> Result<Self> {
        let Survey { places, moments, means } = survey;
        Units { places, means }.reduction(&moments.mean, directions, &moments.deviations(), None)
    }

    /// `of_survey`, with the more accurate mean and deviations that whitening gives.
    pub(crate) fn of_whitened(
        survey: &Survey,
        whitened: &Whitened,
        directions: DMatrix<f64>,
    ) -> Result<Self> {
        let units = Units { places: &whitened.places, means: &survey.means };
        units.reduction(&whitened.mean, directions, &whitened.deviations(), None)
    }

    /// The reduction with these coefficients on the standardised columns.
    pub(crate) fn of_standardised(z: &Standardised<'_>, loadings: DMatrix<f64>) -> Result<Self> {
        check_directions(&loadings)?;
        let directions = scale_rows(loadings, &z.deviations.map(f64::recip));
        Self::of_survey(&z.survey, directions)?.restored(z.regression)
    }

    /// A linear reduction of the rows as a regression reads them, made one of the user's rows.
    pub(crate) fn restored(mut self, regression: &Regression<'_>) -> Result<Self> {
        if let Some(means) = regression.removed_means() {
            self.shift(&means);
        }
        let Some(given) = &regression.sample.data.covariates else {
            return Ok(self);
        };
        let mut mean = Array1::zeros(given.shape().1);
        let mut effects = Array2::zeros((self.outputs(), mean.len()));
        if let Some(covariates) = &regression.covariates {
            let (sample, places) = (regression.sample, &covariates.places);
            let reduced = self.transform_with(sample.data.x.clone(), regression.execution)?;
            let reduced = DMatrix::from_fn(sample.rows.count(), reduced.ncols(), |i, j| {
                reduced[(sample.rows.original(i), j)]
            });
            effects = Units { places, means: &vec![0.0; mean.len()] }
                .coefficients(&cross_product(&covariates.influence, &reduced));
            places.iter().for_each(|place| mean[place.source] = place.shift / place.scale);
        }
        self.adjusted(Adjustment { mean, effects }).map_err(|_| Error::Range)
    }
}
