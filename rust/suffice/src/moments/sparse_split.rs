//! Holding out some rows of a sparse matrix.

use nalgebra::{DMatrix, DVector};

use super::sparse_rows::SparseRows;
use super::standardised::Standardised;
use crate::error::Result;
use crate::sample::deal_folds;

/// The rows that a fit may use, and those that judge it.
pub(crate) struct SparseSplit<'a> {
    /// Centred by themselves, with a total weight of 1.
    pub training: SparseRows<'a>,
    /// Q on those rows, treated alike.
    pub functions: DMatrix<f64>,
    held: Vec<usize>,
    held_roots: DVector<f64>,
    /// Its product with a column of all rows is that column's mean in the training rows.
    averaging: DVector<f64>,
}

impl<'a> SparseSplit<'a> {
    /// The distinct rows of each fold. They are dealt in the order of y, so each fold's y is like
    /// the whole.
    pub(crate) fn deal(z: &Standardised<'_>, count: usize) -> Result<Vec<Vec<usize>>> {
        let sample = z.regression.sample;
        let y = &sample.y;
        let folds = deal_folds(sample, &z.rows, |row| y[z.rows.firsts[row]], false, count)?;
        Ok(folds.iter().map(|fold| fold.iter().map(|member| member.row).collect()).collect())
    }

    pub(crate) fn new(rows: &SparseRows<'a>, functions: &DMatrix<f64>, held: &[usize]) -> Self {
        let mut roots = rows.roots.clone();
        for &row in held {
            roots[row] = 0.0;
        }
        let kept: Vec<usize> = (0..roots.len()).filter(|&row| roots[row] > 0.0).collect();
        let training = rows.subset(&kept);
        let functions = training.centred(functions.select_rows(&kept) / roots.norm());
        let averaging = &roots / roots.norm_squared();
        Self {
            training,
            functions,
            held: held.to_vec(),
            held_roots: rows.roots.select_rows(held),
            averaging,
        }
    }

    /// The held-out rows of some weighted columns, less their means in the training rows.
    pub(crate) fn held_out(&self, columns: &DMatrix<f64>) -> DMatrix<f64> {
        columns.select_rows(&self.held) - &self.held_roots * self.averaging.tr_mul(columns)
    }
}
