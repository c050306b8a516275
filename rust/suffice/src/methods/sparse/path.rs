//! Along the path of penalties: the unpenalised refit on each support, and its cross-validated
//! error.

use nalgebra::{DMatrix, DVector};

use super::folds::Fold;
use crate::error::{Result, require};
use crate::exec::Execution;
use crate::linalg::{cross_product, independent_root, invert_upper, left_singular, scale_columns};
use crate::moments::Standardised;
use crate::optim::GroupLasso;
use crate::tolerances::{LEAST_EIGENVALUE, VANISHED_SIZE};

/// The canonical correlations of F with the independent columns of a support.
pub(super) struct Refit {
    pub columns: Vec<usize>,
    pub correlations: DVector<f64>,
    /// The combinations of those columns, of unit length.
    pub directions: DMatrix<f64>,
    /// The combinations of F.
    functions: DMatrix<f64>,
    pub converged: bool,
}

impl Refit {
    fn new(lasso: &GroupLasso, tolerance: f64, converged: bool) -> Result<Self> {
        let (columns, gram, targets) = lasso.support();
        // Products resolve a column only to the root of their rounding error.
        let (kept, root) = independent_root(&gram, tolerance.max(LEAST_EIGENVALUE.sqrt()));
        if kept.is_empty() {
            let nothing = DMatrix::zeros(0, 0);
            return Ok(Self {
                columns: kept,
                correlations: DVector::zeros(0),
                directions: nothing.clone(),
                functions: nothing,
                converged,
            });
        }
        let whitening = invert_upper(&root);
        let whitened = cross_product(&whitening, &targets.select_rows(&kept));
        let (correlations, vectors) = left_singular(&whitened)?;
        let functions = scale_columns(
            cross_product(&whitened, &vectors),
            &correlations.map(|value| value.max(VANISHED_SIZE).recip()),
        );
        Ok(Self {
            columns: kept.iter().map(|&k| columns[k]).collect(),
            correlations,
            directions: whitening * vectors,
            functions,
            converged,
        })
    }
}

/// How the lasso is solved and refitted at each penalty.
pub(super) struct LassoPath {
    pub tolerance: f64,
    pub rank_tolerance: f64,
}

impl LassoPath {
    /// The refit at each penalty, until the support would exceed half of the rows or `visit` says
    /// stop.
    pub(super) fn walk(
        &self,
        (mut lasso, rows): (GroupLasso, usize),
        penalties: &[f64],
        execution: &Execution<'_>,
        mut visit: impl FnMut(Refit) -> bool,
    ) -> Result<()> {
        for &penalty in penalties {
            let converged = lasso.solve(penalty, self.tolerance, execution)?;
            let refit = Refit::new(&lasso, self.rank_tolerance, converged)?;
            if 2 * refit.columns.len() > rows || !visit(refit) {
                break;
            }
        }
        Ok(())
    }

    /// The errors on held-out rows, with a row for each penalty that every fold reached.
    pub(super) fn cross_validate(
        &self,
        z: &Standardised<'_>,
        folds: &[Fold],
        penalties: &[f64],
    ) -> Result<DMatrix<f64>> {
        let (p, r) = (z.columns(), z.functions.ncols());
        let m: usize = folds.iter().map(|fold| fold.count).sum();
        require(folds.len() > 1, "`folds`", "small enough to leave two folds with rows", "not")?;
        let large = z.rows.count() * p > 1 << 25;
        let paths = z.regression.execution.each(
            "cross-validating",
            folds.len(),
            large,
            |held, execution| {
                let (training, test) = Fold::split(folds, held);
                let test_z = test.columns(0, p);
                let test_f = test.columns(p, r);
                let f = training.columns(p, r).into();
                let lasso = GroupLasso::new(training.resize_horizontally(p, 0.0), &f);
                let mut errors = Vec::new();
                self.walk((lasso, m - folds[held].count), penalties, execution, |refit| {
                    let scores = test_z.select_columns(&refit.columns) * &refit.directions;
                    let mut left: DMatrix<f64> = test_f.into();
                    errors.extend((0..r).map(|j| {
                        if j < scores.ncols() {
                            left.ger(
                                -refit.correlations[j],
                                &scores.column(j),
                                &refit.functions.column(j),
                                1.0,
                            );
                        }
                        left.norm_squared() / r as f64
                    }));
                    true
                })?;
                Ok(errors)
            },
        )?;
        let paths: Vec<Vec<f64>> = paths.into_iter().collect::<Result<_>>()?;
        let reached = paths.iter().map(Vec::len).min().unwrap_or(0) / r;
        Ok(DMatrix::from_fn(reached, r, |i, j| paths.iter().map(|errors| errors[i * r + j]).sum()))
    }
}
