//! The inverse regression estimator.

use std::cell::{Cell, OnceCell};

use nalgebra::{DMatrix, DVector};

use super::sir::{InverseMeans, residual_product_covariances};
use super::{Analysis, Kernel, MomentFit, MomentMethod, Setup, Spectrum};
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateRule, CoordinateTest, Dimension, DimensionRule, DimensionTest,
    Hypotheses, Question, Test,
};
use crate::linalg::{
    cross_product, inverse_cholesky, inverse_form, left_singular, orthonormal_columns, side_by_side,
};
use crate::methods::rank_limited::basis_limit;
use crate::moments::{Product, Regression};
use crate::response::{Basis, Sample};
use crate::warning::Warning;

const TOLERANCE: f64 = 1e-12;
const MOST_ITERATIONS: usize = 1000;

/// The inverse regression estimator (Cook and Ni 2005): the rank d matrix nearest to the slice means
/// of z in the metric of their estimated covariance. That has p (slices - 1) rows and columns, so IRE
/// needs far more rows than SIR. Its eigenvalues are those of SIR's kernel within the fitted span.
pub type Ire = MomentMethod<IreKernel>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IreKernel {
    slices: usize,
    reweightings: usize,
}

impl Default for IreKernel {
    fn default() -> Self {
        Self { slices: 4, reweightings: 1 }
    }
}

impl Ire {
    /// Sets the number of slices of a continuous y; the default is 4.
    #[must_use]
    pub fn slices(self, slices: usize) -> Self {
        Self { kernel: IreKernel { slices, ..self.kernel }, ..self }
    }

    /// Sets how often the metric is estimated again from the fitted directions. The default is 1,
    /// as in R's `dr`; with 0 the test of dimension rejects too often.
    #[must_use]
    pub fn reweightings(self, reweightings: usize) -> Self {
        Self { kernel: IreKernel { reweightings, ..self.kernel }, ..self }
    }
}

impl Kernel for IreKernel {
    const NAME: &'static str = "IRE";
    const HAS_PERMUTATION_TEST: bool = false;
    const HAS_LADLE: bool = false;

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        require(self.reweightings <= 100, "n_reweightings", "at most 100", self.reweightings)?;
        Regression::new(sample, Basis::Slices(self.slices), execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        if setup.canonical.is_exact() {
            // Moments without noise have no metric, and every metric gives them the same span.
            return Ok(Box::new(InverseMeans { setup, sliced: true }));
        }
        let (functions, means) = setup.functions()?;
        Ok(Box::new(Discrepancy {
            setup,
            functions,
            means,
            reweightings: self.reweightings,
            full_metric: OnceCell::new(),
            converged: Cell::new(true),
            last: Cell::new(None),
        }))
    }
}

/// The discrepancy is n vec(C - BA)' G^-1 vec(C - BA). C is the mean of z F' for orthonormal
/// contrasts F of the slices, and G is the covariance of vec(z e') for the residuals e of F on z.
struct Discrepancy<'a> {
    setup: &'a Setup<'a>,
    functions: DMatrix<f64>,
    /// C.
    means: DMatrix<f64>,
    reweightings: usize,
    full_metric: OnceCell<DMatrix<f64>>,
    converged: Cell<bool>,
    /// The last solution, which the choice of dimension leaves for the fit.
    last: Cell<Option<DMatrix<f64>>>,
}

impl Discrepancy<'_> {
    fn singular(&self) -> Error {
        Error::SingularMoments {
            moments: self.means.len(),
            rows: self.setup.regression.sample.rows.count(),
        }
    }

    /// G^-1 for the residuals e = F - fitted'z.
    fn metric(&self, fitted: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let (p, r) = self.means.shape();
        if self.setup.regression.sample.rows.count() <= p * r {
            return Err(self.singular());
        }
        let sweep = self
            .setup
            .sweep(&side_by_side(&DMatrix::identity(p, p), &-fitted))
            .plus_functions(self.functions.clone());
        let root = inverse_cholesky(&sweep.product_covariance(Product::crossed(0..p, p..p + r))?)
            .ok_or_else(|| self.singular())?
            .transpose();
        Ok(cross_product(&root, &root))
    }

    fn projected(&self, basis: &DMatrix<f64>) -> DMatrix<f64> {
        basis * cross_product(basis, &self.means)
    }

    /// An orthonormal B of least discrepancy, and that discrepancy.
    fn solve(&self, dimension: usize) -> Result<(DMatrix<f64>, f64)> {
        let mut basis = self.setup.canonical.directions.columns(0, dimension).into_owned();
        if dimension == 0 {
            let metric = self.metric(&(0.0 * &self.means))?;
            return Ok((basis, self.value(&metric, &self.means)));
        }
        if self.full_metric.get().is_none() {
            let _ = self.full_metric.set(self.metric(&self.means)?);
        }
        let mut value =
            self.minimise(self.full_metric.get().expect("it was just set"), &mut basis)?;
        for _ in 0..self.reweightings {
            value = self.minimise(&self.metric(&self.projected(&basis))?, &mut basis)?;
        }
        self.last.set(Some(basis.clone()));
        Ok((basis, value))
    }

    fn value(&self, metric: &DMatrix<f64>, residual: &DMatrix<f64>) -> f64 {
        let residual = DVector::from_column_slice(residual.as_slice());
        self.setup.total() * residual.dot(&(metric * &residual))
    }

    /// Alternating least squares, from the present `basis`.
    fn minimise(&self, metric: &DMatrix<f64>, basis: &mut DMatrix<f64>) -> Result<f64> {
        let ((p, r), d) = (self.means.shape(), basis.ncols());
        let target = DMatrix::from_column_slice(
            p,
            r,
            (metric * DVector::from_column_slice(self.means.as_slice())).as_slice(),
        );
        let block = |a: usize, b: usize| metric.view((a * p, b * p), (p, p));
        let solve = |normal: DMatrix<f64>, right: DMatrix<f64>| {
            let solution = normal
                .cholesky()
                .ok_or_else(|| self.singular())?
                .solve(&DVector::from_column_slice(right.as_slice()));
            Ok::<_, Error>(DMatrix::from_column_slice(
                right.nrows(),
                right.ncols(),
                solution.as_slice(),
            ))
        };
        let loadings_for = |basis: &DMatrix<f64>| {
            let mut normal = DMatrix::zeros(d * r, d * r);
            for (a, b) in (0..r).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                normal
                    .view_mut((a * d, b * d), (d, d))
                    .copy_from(&basis.tr_mul(&(block(a, b) * basis)));
            }
            solve(normal, basis.tr_mul(&target))
        };
        let mut converged = false;
        for _ in 0..MOST_ITERATIONS {
            self.setup.regression.execution.checkpoint(0, 1)?;
            // Only the row space of A matters to the next B, and an orthonormal one is best conditioned.
            let rows = orthonormal_columns(&loadings_for(basis)?.transpose(), d);
            let mut normal = DMatrix::zeros(p * d, p * d);
            for (i, a) in (0..d).flat_map(|i| (0..r).map(move |a| (i, a))) {
                let combined: DMatrix<f64> = (0..r).map(|b| block(a, b) * rows[(b, i)]).sum();
                for j in i..d {
                    normal
                        .view_mut((j * p, i * p), (p, p))
                        .zip_apply(&combined, |sum, term| *sum += rows[(a, j)] * term);
                }
            }
            let next = orthonormal_columns(&solve(normal, &target * rows)?, d);
            converged = (&next - &*basis * basis.tr_mul(&next)).norm() < TOLERANCE;
            *basis = next;
            if converged {
                break;
            }
        }
        self.converged.set(converged && self.converged.get());
        Ok(self.value(metric, &(&self.means - &*basis * loadings_for(basis)?)))
    }

    /// The Wald test that H'C is zero.
    fn wald(&self, hypotheses: &Hypotheses, dimension: Option<usize>) -> Result<CoordinateTest> {
        let fitted = match dimension {
            Some(dimension) => self.projected(&self.solve(dimension)?.0),
            None => self.means.clone(),
        };
        let covariances =
            residual_product_covariances(self.setup, hypotheses, self.functions.clone(), fitted)?;
        hypotheses.answer(|index| {
            let block = DVector::from_column_slice(
                cross_product(&hypotheses.basis(index), &self.means).as_slice(),
            );
            let form = inverse_form(&covariances[index], &block).ok_or_else(|| self.singular())?;
            Ok(Test::chi_square(self.setup.total() * form, block.len() as f64))
        })
    }
}

impl Analysis for Discrepancy<'_> {
    fn limit(&self) -> Option<(usize, &'static str)> {
        Some(basis_limit(self.setup.regression))
    }

    fn spectrum(&self, dimension: usize) -> Result<Spectrum> {
        // At the largest dimension the fit is exact, whatever the metric.
        let canonical = &self.setup.canonical;
        let basis = match self.last.take().filter(|basis| basis.ncols() == dimension) {
            Some(basis) => basis,
            None if dimension == canonical.count() => canonical.directions.clone(),
            None => self.solve(dimension)?.0,
        };
        let (values, rotation) = left_singular(&cross_product(&basis, &self.means))?;
        Ok(Spectrum { values: values.map(|value| value * value), vectors: basis * rotation })
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        if question.rule != DimensionRule::Default {
            return question.unsupported("IRE");
        }
        let (p, r) = self.means.shape();
        question.sequential(p.min(r), |d| {
            self.setup.regression.execution.enter("choosing the dimension", d + 1);
            Ok(Test::chi_square(self.solve(d)?.1.max(0.0), ((p - d) * (r - d)) as f64))
        })
    }

    fn coordinate_test(
        &self,
        hypotheses: &Hypotheses,
        query: &CoordinateQuery,
        fitted: Option<usize>,
    ) -> Option<Result<CoordinateTest>> {
        (query.rule == CoordinateRule::General)
            .then(|| self.wald(hypotheses, query.dimension.or(fitted)))
    }

    fn complete(&self, fit: &mut MomentFit, _: bool) -> Result<()> {
        fit.warnings.extend(
            (!self.converged.get())
                .then_some(Warning::NotConverged { iterations: MOST_ITERATIONS }),
        );
        Ok(())
    }
}
