//! The rows that the likelihood is summed over.

use nalgebra::{DMatrix, DVector};

use super::family::Family;
use super::newton::Problem;
use crate::error::Result;
use crate::linalg::{cross_product, scale_rows, side_by_side};
use crate::memory;
use crate::moments::Standardised;
use crate::response::{Groups, slice_edges};
use crate::sample::Sample;

/// A continuous y is cut into this many slices for a large sparse matrix.
const POOLED_SLICES: usize = 64;

/// The problem on the distinct rows, and the terms of its log likelihood that have no parameter.
/// `families` has one for each column of Z.
pub(super) fn problem_of(
    z: &Standardised<'_>,
    families: Vec<Family>,
    ising: bool,
) -> Result<(Problem, f64)> {
    let regression = z.regression;
    let x = regression.sample.x_in_memory(regression.method())?;
    let places = &z.summary.places;
    let sparse = x.sparse_columns().filter(|_| regression.is_large_sparse() && !ising);
    let (mut values, functions, frequencies) = match sparse {
        Some(_) => pooled_rows(z)?,
        None => {
            let copies = if ising { 4.0 + regression.execution.thread_count() as f64 } else { 1.0 };
            let unweighted = |matrix| scale_rows(matrix, &z.roots.map(f64::recip));
            let frequencies = DVector::from_column_slice(&z.rows.frequencies);
            (unweighted(z.dense(copies)?), unweighted(z.functions.clone()), frequencies)
        }
    };
    let n = regression.total();
    let mut within = vec![0.0; places.len()];
    let mut log_base = 0.0;
    for (j, (mut column, place)) in values.column_iter_mut().zip(places).enumerate() {
        let family = families[j];
        if family == Family::Normal {
            log_base += n * (family.log_base(0.0) - z.deviations[j].ln() + place.scale.ln());
            if sparse.is_some() {
                within[j] = (n - column.component_mul(&column).dot(&frequencies)).max(0.0);
            }
        } else if let Some(sparse) = sparse {
            let mean = z.summary.means[place.source];
            column.apply(|value| {
                *value = family.nearest(mean + *value * z.deviations[j] / place.scale)
            });
            let term =
                |(row, value)| regression.sample.rows.frequency(row) * family.log_base(value);
            log_base += sparse.entries(place.source).map(term).sum::<f64>();
        } else {
            for ((value, &row), frequency) in
                column.iter_mut().zip(&z.rows.firsts).zip(&frequencies)
            {
                *value = family.nearest(x.get(row, place.source));
                log_base += frequency * family.log_base(*value);
            }
        }
    }
    let mut controls = DMatrix::from_element(values.nrows(), 1, 1.0);
    if ising {
        let means = frequencies.tr_mul(&values) / n;
        controls = side_by_side(&controls, &(&values - &controls * means));
    }
    let simd = regression.execution.instructions();
    Ok((Problem { values, within, families, frequencies, functions, controls, simd }, log_base))
}

/// The means of Z and of F in each class or slice, and the sizes of those. Rows that share their F
/// enter the likelihood only through their mean, and through their spread if the column is normal.
fn pooled_rows(z: &Standardised<'_>) -> Result<(DMatrix<f64>, DMatrix<f64>, DVector<f64>)> {
    let Sample { y, rows, classes, .. } = z.regression.sample;
    let groups = match classes {
        Some(classes) => classes.clone(),
        None => Groups::between(
            y,
            rows,
            &slice_edges(y, rows, POOLED_SLICES.min(rows.total() as usize / 2))?,
        ),
    };
    memory::reserve(3.0 * (groups.count() * (z.rows.count() + z.columns())) as f64, || {
        format!("the means of {} classes", groups.count())
    })?;
    let mut averaging = DMatrix::zeros(z.rows.count(), groups.count());
    for (i, &row) in z.rows.firsts.iter().enumerate() {
        let group = groups.labels[row] as usize;
        averaging[(i, group)] = z.roots[i] * rows.total() / groups.sizes[group];
    }
    let functions = cross_product(&averaging, &z.functions);
    Ok((z.cross(&averaging)?.transpose(), functions, DVector::from_vec(groups.sizes)))
}
