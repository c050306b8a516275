//! The folds of cross-validation, which the values in the rows decide.

use nalgebra::{DMatrix, DVector};

use crate::error::Result;
use crate::linalg::{
    cross_product, residuals, row_squares, scale_rows, side_by_side, triangular_factor,
};
use crate::moments::Standardised;
use crate::sample::{Member, deal_folds};

/// Some distinct rows of [Z, F, constant], or fewer rows with the same products.
pub(super) struct Fold {
    rows: DMatrix<f64>,
    /// The number of separate observations.
    pub count: usize,
}

impl Fold {
    /// Deals the rows out in the order of their lengths. That ignores y and the order in which rows
    /// and columns were given, and spreads outliers evenly.
    pub(super) fn deal(
        z: &Standardised<'_>,
        dense: &DMatrix<f64>,
        count: usize,
    ) -> Result<Vec<Self>> {
        // Single precision makes lengths tie if only rounding parts them.
        let lengths =
            row_squares(dense).zip_map(&z.roots, |square, root| (square / (root * root)) as f32);
        let repeats_count = z.regression.profile().repeats_count(&z.rows, z.columns())?;
        let folds = deal_folds(
            z.regression.sample,
            &z.rows,
            |row| lengths[row].into(),
            repeats_count,
            count,
        )?;
        let others = side_by_side(&z.functions, &z.fixed);
        let fold = |dealt: &Vec<Member>| {
            let members: Vec<usize> = dealt.iter().map(|member| member.row).collect();
            let roots = DVector::from_fn(dealt.len(), |i, _| dealt[i].share.sqrt());
            let rows = scale_rows(
                side_by_side(&dense.select_rows(&members), &others.select_rows(&members)),
                &roots,
            );
            let rows =
                if rows.nrows() > 2 * rows.ncols() { triangular_factor(&rows) } else { rows };
            Self { rows, count: dealt.iter().map(|member| member.observations as usize).sum() }
        };
        Ok(folds.iter().map(fold).collect())
    }

    /// The other folds, centred and scaled to a total weight of 1, and this one less the same
    /// centre.
    pub(super) fn split(folds: &[Self], held: usize) -> (DMatrix<f64>, DMatrix<f64>) {
        let others = || {
            folds.iter().enumerate().filter(|(index, _)| *index != held).map(|(_, fold)| &fold.rows)
        };
        let test = &folds[held].rows;
        let height = others().map(DMatrix::nrows).sum();
        let last = test.ncols() - 1;
        let factor =
            others().map(|rows| rows.column(last).norm_squared()).sum::<f64>().sqrt().recip();
        let mut values = Vec::with_capacity(height * test.ncols());
        for j in 0..=last {
            for rows in others() {
                values.extend(rows.column(j).as_slice().iter().map(|value| value * factor))
            }
        }
        let training = DMatrix::from_vec(height, test.ncols(), values);
        let constant = training.columns(last, 1).into();
        let means = cross_product(&constant, &training);
        (residuals(training, &constant), test - test.column(last) * means)
    }
}
