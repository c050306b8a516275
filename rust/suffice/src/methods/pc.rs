//! Principal components.

use nalgebra::DMatrix;

use super::method::Method;
use super::moment::MomentFit;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::inference::Dimension;
use crate::linalg::{left_singular, scale_rows};
use crate::memory;
use crate::moments::{DEFAULT_RANK_TOLERANCE, Regression, Survey, check_rank_tolerance};
use crate::reduction::{Reduction, units_of};
use crate::response::Sample;
use crate::warning::Warning;

/// Principal components: the leading eigenvectors of cov(X), with unit length. They ignore y, and
/// depend on the units of the columns. The dimension must be given; the default is 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pc {
    dimension: Dimension,
    rank_tolerance: f64,
}

impl Default for Pc {
    fn default() -> Self {
        Self { dimension: Dimension::Fixed(1), rank_tolerance: DEFAULT_RANK_TOLERANCE }
    }
}

impl Method for Pc {
    type Fit = MomentFit;
    const NAME: &'static str = "PC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn warnings(fit: &MomentFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<MomentFit> {
        check_rank_tolerance(self.rank_tolerance)?;
        let Dimension::Fixed(dimension @ 1..) = self.dimension else {
            return Err(Error::Setting {
                name: "n_components",
                expected: "a positive number for PC",
                found: "automatic or 0".into(),
            });
        };
        let sample = Sample::without_response(data)?;
        let regression = Regression::on_constant(&sample, execution)?;
        let (survey, whitened) = regression.whiten_if_tall(self.rank_tolerance)?;
        let places = &survey.places;
        // Any A with AA' = cov(X) has the components as its left singular vectors.
        let root = match &whitened {
            Some(whitened) => whitened.whitening.root.transpose(),
            None => centred_rows(&sample, &survey)?,
        };
        let units = units_of(places);
        let (values, vectors) = left_singular(&scale_rows(root, &units))?;
        let rank = if whitened.is_some() {
            places.len()
        } else {
            values.iter().filter(|&&value| value > 1e-12 * values[0]).count()
        };
        self.dimension.checked(&[(rank, "the rank of X")])?;
        let eigenvalues = values.rows(0, rank).map(|value| value * value);
        if !eigenvalues[0].is_normal() {
            return Err(Error::Range);
        }
        let directions = scale_rows(vectors.columns(0, dimension).into(), &units);
        let reduction = Reduction::of_survey(&survey, directions)?;
        let description =
            regression.describe(places, whitened.map(|whitened| whitened.condition_number()));
        Ok(MomentFit::new(reduction, dimension, &eigenvalues, description, Vec::new()))
    }
}

/// The weighted, centred rows as columns, for data with more columns than rows.
fn centred_rows(sample: &Sample<'_>, survey: &Survey) -> Result<DMatrix<f64>> {
    let (x, rows, places) = (sample.x(), &sample.rows, &survey.places);
    x.matrix.check_at_hand("PC with more columns than rows")?;
    memory::require(4.0 * x.rows() as f64 * places.len() as f64, || {
        format!("principal components of {} columns", places.len())
    })?;
    Ok(DMatrix::from_fn(places.len(), x.rows(), |j, i| {
        (places[j].apply(x.get(i, places[j].source)) - survey.moments.mean[j])
            * (rows.frequency(i) / rows.total()).sqrt()
    }))
}
