//! The map from x to L and the quadratic part, in the user's units.

use nalgebra::{DMatrix, DVector};
use ndarray::Axis;

use super::dimension::UnshrunkState;
use super::problem::Problem;
use super::unshrunk::UnshrunkPfc;
use crate::error::Result;
use crate::linalg::{orthonormal_columns, scale_rows, side_by_side, triangular_factor};
use crate::methods::rank_limited::RankLimited;
use crate::methods::shrinkage::{Shrunk, UnitOf};
use crate::model::{Diagonal, Quadratic, QuadraticForm, Reduction, Units, check_directions};
use crate::moments::{Conditional, positions_of};

pub(super) fn unshrunk_reduction(
    problem: &Problem<'_>,
    state: &UnshrunkState<'_>,
) -> Result<Reduction> {
    let UnshrunkPfc { first, model, conditional, .. } = &state.pfc;
    let RankLimited { whitened, canonical, dimension } = model;
    let d = *dimension;
    let form = problem.settings.quadratic;
    // The model has the discrete columns first.
    let order = whitened.order_of_x();
    let places: Vec<_> = order.iter().map(|&j| whitened.places[j]).collect();
    let units = Units { places: &places, means: &first.summary.means };

    // mu is the fitted centre at the unweighted mean of f.
    let mean_of_f = first.whitened.products.times(&problem.regression.design.constant());
    let mean_of_v = canonical.coefficients.columns(0, d).tr_mul(&mean_of_f);
    let centre = &whitened.mean + whitened.whitening.root.tr_mul(&(model.leading(d) * mean_of_v));
    let centre = centre.select_rows(&order);

    let root_level = state.errors.level.sqrt();
    let directions = model.directions(d).select_rows(&order) / root_level;
    let mut quadratic = None;
    if d < whitened.rank() {
        // The form is a sum of squares, never a difference, and its factor is triangular for speed.
        let of_q = Conditional::of_quadratic(whitened, canonical, d, conditional.discrete)?;
        let mut factor =
            of_q.quadratic_part(&whitened.whitening.matrix).select_rows(&order) / root_level;
        if form == QuadraticForm::Mahalanobis {
            factor = side_by_side(&factor, &directions);
        }
        quadratic = Some(Quadratic {
            factor: units.coefficients(&triangular_factor(&factor.transpose()).transpose()),
            offset: units.point(&centre).1,
            log: form == QuadraticForm::Log,
            diagonal: None,
        });
    }
    units.reduction(&centre, directions, &first.whitened.deviations(), quadratic)
}

/// Here q is the squared length of the standardised continuous columns, less its part in the
/// directions along which their centre moves. It leaves out their correlations: these are fitted so
/// closely to the training rows that every new row would seem far out.
pub(super) fn shrunk_reduction(
    problem: &Problem<'_>,
    is_discrete: &[bool],
    shrunk: &Shrunk<'_>,
    d: usize,
) -> Result<Reduction> {
    let z = shrunk.standardised();
    let form = problem.settings.quadratic;
    let units = Units { places: &z.summary.places, means: &z.summary.means };
    let inverse_deviations = z.deviations.map(f64::recip);
    let loadings = shrunk.directions(d, UnitOf::Errors)?.0.resize_horizontally(d, 0.0);
    check_directions(&loadings)?;
    let directions = scale_rows(loadings, &inverse_deviations);

    // The centre of Z is Gamma v(y), and mu is the centre at the unweighted mean of v.
    let weighted_v = shrunk.leading_functions(d);
    let gamma = z.cross(&weighted_v)?;
    let total = problem.regression.total();
    let to_mean =
        DVector::from_fn(z.rows.count(), |i, _| z.rows.frequencies[i] / total / z.roots[i]);
    let shift = (&gamma * weighted_v.tr_mul(&to_mean)).component_mul(&z.deviations);
    let centre = &z.summary.moments.mean + shift;

    let mut quadratic = None;
    if d < z.columns() {
        let mut columns = positions_of(is_discrete, false);
        if columns.len() <= d {
            columns = (0..z.columns()).collect();
        }
        let moving = orthonormal_columns(&gamma.select_rows(&columns), d);
        let mut scales = DMatrix::zeros(z.columns(), 1);
        let mut removed = DMatrix::zeros(z.columns(), d);
        for (k, &j) in columns.iter().enumerate() {
            scales[j] = inverse_deviations[j];
            removed.set_row(j, &(moving.row(k) * inverse_deviations[j]));
        }
        let added = if form == QuadraticForm::Mahalanobis { d } else { 0 };
        quadratic = Some(Quadratic {
            factor: units.coefficients(&directions.columns(0, added).into()),
            offset: units.point(&centre).1,
            log: form == QuadraticForm::Log,
            diagonal: Some(Diagonal {
                scales: units.coefficients(&scales).remove_axis(Axis(0)),
                removed: units.coefficients(&removed),
            }),
        });
    }
    units.reduction(&centre, directions, &z.deviations, quadratic)
}
