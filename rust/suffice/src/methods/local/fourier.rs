//! The Fourier method (Zhu and Zeng 2006), and a cheaper form of it.

use std::f64::consts::{PI, SQRT_2};

use nalgebra::{DMatrix, DVector};

use super::points::Points;
use super::{Estimate, Estimator, Local, Subspace, spectrum_of};
use crate::data::blocks;
use crate::error::{Error, Result};
use crate::linalg::kernels::BLOCK_ROWS;
use crate::linalg::{Cloud, add_product, cross_product, scale_rows, side_by_side};
use crate::methods::moment::MomentMethod;

const COSINES: usize = 6;
/// The variance s of the frequencies of z.
const SPREAD: f64 = 0.1;
const MOST_EXACT_ROWS: usize = 20_000;

/// The Fourier method, which assumes normal X.
pub type Fourier = MomentMethod<Local<FourierForm>>;

/// The kernel of [`Fourier`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FourierForm {
    /// The sum of (a a' + H^2/4)/k over the means a of f z and H of f z z', where f is cos(pi k u) of the
    /// ranks u of y for k up to 6, or is a class's indicator. It estimates the central subspace.
    #[default]
    Cosine,
    /// The published estimator, a sum over all pairs. It refuses more than 20,000 rows.
    Exact(Subspace),
}

impl Fourier {
    /// Sets the kernel.
    #[must_use]
    pub fn form(mut self, form: FourierForm) -> Self {
        self.kernel.estimator = form;
        self
    }
}

impl Estimator for FourierForm {
    const NAME: &'static str = "FourierSDR";

    fn subspace(&self) -> Result<Subspace> {
        Ok(if let Self::Exact(subspace) = self { *subspace } else { Subspace::Central })
    }

    fn check_size(&self, rows: usize) -> Result<()> {
        let too_many = *self != Self::Cosine && rows > MOST_EXACT_ROWS;
        if too_many { Err(Error::TooManyPairs { rows, most: MOST_EXACT_ROWS }) } else { Ok(()) }
    }

    fn estimate(&self, points: &Points<'_>, _: usize) -> Result<Box<dyn Estimate>> {
        let kernel =
            if *self == Self::Cosine { cosine_kernel(points) } else { exact_kernel(points) };
        Ok(Box::new(spectrum_of(&kernel?)?))
    }
}

fn cosine_kernel(points: &Points<'_>) -> Result<DMatrix<f64>> {
    let (ranks, shares, p) = (points.ranks(), points.shares(), points.z.ncols());
    let (mut kernel, count) =
        (DMatrix::zeros(p, p), if points.has_classes() { shares.len() } else { COSINES });
    for k in 0..count {
        points.regression.execution.checkpoint(k, count)?;
        let order = if points.has_classes() { 1.0 } else { (k + 1) as f64 };
        let f = DVector::from_fn(ranks.len(), |i, _| match points.has_classes() {
            true => f64::from(points.slices[k].contains(&i)) / shares[k].sqrt(),
            false => SQRT_2 * (PI * order * ranks[i]).cos(),
        });
        let weighted = points.weighted(&(f.add_scalar(-points.mean(&f)) / points.total()));
        let (first, second) = (weighted.row_sum_tr(), cross_product(&weighted, &points.z));
        kernel += (&first * first.transpose() + &second * &second / 4.0) / order;
    }
    Ok(kernel)
}

/// (s sum(A) I + (1 + b) Z'AZ - b Z' diag(A 1) Z) / n^2, with b = 2s(1 + s) and A = exp(-s |z_i - z_j|^2 / 2)
/// times a factor for y: y_i y_j, or exp(-(y_i - y_j)^2 / 2), or 1 within a class.
fn exact_kernel(points: &Points<'_>) -> Result<DMatrix<f64>> {
    let (n, p, execution) = (points.count(), points.z.ncols(), points.regression.execution);
    let (y, mut factors) = (points.standard_y(), &points.weights / points.total());
    let mut coordinates = &points.z * SPREAD.sqrt();
    if points.slices.is_empty() {
        factors.component_mul_assign(&y);
    } else if !points.has_classes() {
        coordinates = side_by_side(&coordinates, &DMatrix::from_column_slice(n, 1, y.as_slice()));
    }
    let runs =
        if points.has_classes() { points.slices.clone() } else { std::iter::once(0..n).collect() };
    let tasks: Vec<_> =
        runs.iter().flat_map(|run| blocks(run, 96).map(move |own| (own, run))).collect();
    let (cloud, simd) = (Cloud::new(coordinates), execution.instructions());
    let (z, terms) = (&points.z, scale_rows(points.z.clone().insert_column(p, 1.0), &factors));
    let b = 2.0 * SPREAD * (1.0 + SPREAD);
    execution.enter("summing over pairs", 0);
    execution.fold(
        tasks.into_iter(),
        || (),
        |(), (own, run)| {
            let (centres, mut sums) =
                (cloud.centres(&own.clone().collect::<Vec<_>>()), DMatrix::zeros(own.len(), p + 1));
            for rows in blocks(run, BLOCK_ROWS) {
                add_product(
                    &mut sums,
                    &centres.weights(simd, &cloud, &rows),
                    &terms.rows_range(rows).into_owned(),
                );
            }
            let (sums, z) = (
                scale_rows(sums, &factors.rows_range(own.clone()).into()),
                z.rows_range(own).into_owned(),
            );
            let totals: DVector<f64> = sums.column(p).into();
            let inner = sums.columns(0, p) * (1.0 + b) - scale_rows(z.clone(), &totals) * b;
            cross_product(&z, &inner) + DMatrix::identity(p, p) * (SPREAD * totals.sum())
        },
    )
}
