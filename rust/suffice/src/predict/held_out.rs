//! Reductions of the training rows by directions that were fitted without them.

use nalgebra::DVector;
use ndarray::{Array1, Array2};

use crate::data::Data;
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::linalg::{cross_product, from_array, inverse_cholesky, scale_rows};
use crate::methods::Method;
use crate::response::{DistinctRows, Sample};

const FOLDS: usize = 10;

/// Each fold's rows are reduced by a fit to the others, turned to match the whole fit on those others.
pub(super) fn cross_fitted<M: Method>(
    method: &M,
    fit: &M::Fit,
    sample: &Sample<'_>,
    execution: &Execution<'_>,
) -> Result<Array2<f64>> {
    let (data, rows, distinct) = (sample.data, &sample.rows, DistinctRows::new(sample, execution)?);
    let mut folds = vec![0; distinct.count()];
    // Dealing in the order of y keeps each fold's mean of y near the whole one.
    let mut order = distinct.sorted(sample);
    order.sort_by(|&a, &b| sample.y[distinct.firsts[a]].total_cmp(&sample.y[distinct.firsts[b]]));
    order.iter().enumerate().for_each(|(turn, &row)| folds[row] = turn % FOLDS);
    let mut reduced = fit.as_ref().transform_with(data.x.clone(), execution)?;
    let (whole, method) = (from_array(reduced.view()), method.settled(fit));
    let linear = whole.ncols() - usize::from(fit.as_ref().quadratic().is_some());
    for fold in 0..FOLDS {
        let (mut weights, mut held) = (Array1::zeros(whole.nrows()), Vec::new());
        for (row, &position) in distinct.positions.iter().enumerate() {
            if folds[position] == fold {
                held.push(rows.original(row))
            } else {
                weights[rows.original(row)] = rows.frequency(row)
            }
        }
        let others: Data<'_> = data.clone().weights(weights.view());
        let refitted = match method.fit_with(&others, execution) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            // The fold may hold all of a small class. Its rows then keep their own reduction.
            Err(_) => continue,
            Ok(refitted) => {
                from_array(refitted.as_ref().transform_with(data.x.clone(), execution)?.view())
            }
        };
        let weights: DVector<f64> = weights.to_vec().into();
        // The quadratic column is matched by itself. Both parts follow y on the rows that they were
        // fitted to, so together each would borrow from the other what it lacks on new rows.
        for part in [0..linear, linear..whole.ncols()] {
            if part.is_empty() || refitted.ncols() != whole.ncols() {
                continue;
            }
            let design = refitted.columns_range(part.clone()).into_owned().insert_column(0, 1.0);
            let weighted = scale_rows(design.clone(), &weights);
            let Some(root) = inverse_cholesky(&cross_product(&weighted, &design)) else { continue };
            let target = whole.columns_range(part.clone()).into_owned();
            let turned = design * (&root * root.tr_mul(&cross_product(&weighted, &target)));
            for &row in &held {
                for (k, column) in part.clone().enumerate() {
                    reduced[(row, column)] = turned[(row, k)];
                }
            }
        }
    }
    Ok(reduced)
}
