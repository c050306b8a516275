//! Common principal components (Flury 1984).

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::method::Method;
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{Dimension, Likelihood, Test};
use crate::linalg::{
    cholesky, column_norms, decreasing_order, graded_left_singular, orthonormal_columns,
    scale_columns, scale_rows, symmetric_eigen,
};
use crate::memory;
use crate::moments::{
    DEFAULT_RANK_TOLERANCE, Description, Grouping, Regression, Sweep, check_rank_tolerance,
    grouped_scatter,
};
use crate::reduction::{Reduction, units_of};
use crate::response::Sample;
use crate::warning::Warning;

const LAST_ANGLE: f64 = 1e-12;
const MOST_SWEEPS: usize = 5000;

/// Common principal components: one orthogonal B such that each class or slice has covariance
/// B diag(l) B', with variances l of its own. They depend on the units of the columns.
///
/// The model has all p components, so [`Dimension::Auto`] keeps them all. From rows, covariances
/// have divisor n - 1 and weigh by it, as in the literature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommonPc {
    dimension: Dimension,
    slices: usize,
    random_starts: (usize, u64),
    rank_tolerance: f64,
}

/// A fitted [`CommonPc`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct CommonPcFit {
    /// The leading components, with unit length, by decreasing pooled variance.
    pub reduction: Reduction,
    /// The variance of every component, in a row for each class or slice.
    pub variances: Array2<f64>,
    /// The pooled variance of every component.
    pub eigenvalues: Array1<f64>,
    /// The likelihood ratio test of this model within unrelated covariances.
    pub test: Test,
    /// The likelihood of the covariances, without the terms that only the data decide.
    pub likelihood: Likelihood,
    /// Sweeps of rotations from the best start.
    pub iterations: usize,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for CommonPcFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl Default for CommonPc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            slices: 5,
            random_starts: (0, 0),
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl CommonPc {
    /// Sets the number of slices of a continuous y; the default is 5.
    #[must_use]
    pub fn slices(self, slices: usize) -> Self {
        Self { slices, ..self }
    }

    /// Tries this many random starts beside the pooled principal components.
    #[must_use]
    pub fn random_starts(self, count: usize, seed: u64) -> Self {
        Self { random_starts: (count, seed), ..self }
    }
}

impl Method for CommonPc {
    type Fit = CommonPcFit;
    const NAME: &'static str = "CommonPC";
    const FINDS_AXES: bool = true;

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn warnings(fit: &CommonPcFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<CommonPcFit> {
        check_rank_tolerance(self.rank_tolerance)?;
        require(self.dimension != Dimension::Fixed(0), "n_components", "at least 1", 0)?;
        let sample = Sample::new(data, execution)?;
        let regression = Regression::within_slices(&sample, self.slices, execution)?;
        let (survey, whitened) = regression.whiten(self.rank_tolerance)?;
        let p = whitened.rank();
        let dimension = self.dimension.checked(&[(p, "the rank of X")])?.unwrap_or(p);
        let slices = regression.slices(Self::NAME)?;
        let freedoms: Vec<f64> =
            slices.sizes.iter().map(|size| size - f64::from(!data.from_covariances)).collect();

        // Each covariance is kept as a root M with M'M = S, which keeps small variances accurate.
        let units = units_of(&whitened.places);
        let pooled_root = scale_columns(whitened.whitening.root.clone(), &units);
        let sweep = Sweep::new(regression.pass(), &whitened, &DMatrix::identity(p, p));
        let mut roots = Vec::new();
        for (slice, sums) in
            grouped_scatter(&sweep, Grouping::Slices, false)?.into_iter().enumerate()
        {
            let covariance = sums.scatter / freedoms[slice].max(1.0);
            let rank =
                symmetric_eigen(&covariance)?.0.iter().filter(|&&value| value >= 1e-10).count();
            let singular = || Error::SingularSlice {
                slice: regression.slice_name(slice),
                rows: slices.sizes[slice].round() as usize,
                columns: p,
                rank,
                shrinkable: false,
            };
            roots.push(
                cholesky(&covariance).filter(|_| rank == p).ok_or_else(singular)? * &pooled_root,
            );
        }
        if !roots
            .iter()
            .all(|root| column_norms(root).iter().all(|norm| (1e-140..1e140).contains(norm)))
        {
            return Err(Error::Range);
        }

        let (random, seed) = self.random_starts;
        memory::require(random as f64 * (2 * p * p) as f64, || {
            format!("keeping {random} random starts")
        })?;
        let solve = |index: usize, execution: &Execution<'_>| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(index as u64);
            let start = match index {
                0 => graded_left_singular(&pooled_root.transpose()).1,
                _ => orthonormal_columns(
                    &DMatrix::from_fn(p, p, |_, _| rng.sample(StandardNormal)),
                    p,
                ),
            };
            diagonalise(&roots, &freedoms, start, execution)
        };
        let solutions: Vec<Solution> = execution
            .each("rotating", 1 + random, random == 0 || p > 100, solve)?
            .into_iter()
            .collect::<Result<_>>()?;
        let best = solutions
            .into_iter()
            .reduce(|best, next| if next.value < best.value - 1e-7 { next } else { best })
            .expect("there is a start");

        let total: f64 = freedoms.iter().sum();
        let pooled = best.variances.tr_mul(&DVector::from_column_slice(&freedoms)) / total;
        let order = decreasing_order(&pooled);
        let directions = scale_rows(best.basis.select_columns(&order[..dimension]), &units);
        let reduction =
            Reduction::of_whitened(&survey, &whitened, directions)?.restored(&regression)?;

        let unrelated: f64 = roots
            .iter()
            .zip(&freedoms)
            .map(|(root, freedom)| 2.0 * freedom * root.diagonal().map(f64::ln).sum())
            .sum();
        let (h, rotations) = (roots.len(), p * (p - 1) / 2);
        Ok(CommonPcFit {
            reduction,
            variances: Array2::from_shape_fn((h, p), |(k, j)| best.variances[(k, order[j])]),
            eigenvalues: order.iter().map(|&j| pooled[j]).collect(),
            test: Test::chi_square((best.value - unrelated).max(0.0), ((h - 1) * rotations) as f64),
            likelihood: Likelihood::new(
                -(total * p as f64 * (1.0 + TAU.ln()) + best.value) / 2.0,
                rotations + h * p,
                total,
            ),
            iterations: best.sweeps,
            description: regression.describe(&whitened.places, Some(whitened.condition_number())),
            warnings: Vec::from_iter(
                (best.sweeps == MOST_SWEEPS)
                    .then_some(Warning::NotConverged { iterations: MOST_SWEEPS }),
            ),
        })
    }
}

struct Solution {
    basis: DMatrix<f64>,
    /// l, with a row per group.
    variances: DMatrix<f64>,
    /// sum m log l.
    value: f64,
    sweeps: usize,
}

/// Flury and Gautschi's rotations of each pair of columns in turn, with one step for each pair.
fn diagonalise(
    roots: &[DMatrix<f64>],
    freedoms: &[f64],
    mut basis: DMatrix<f64>,
    execution: &Execution<'_>,
) -> Result<Solution> {
    let mut images: Vec<DMatrix<f64>> = roots.iter().map(|root| root * &basis).collect();
    let (p, mut sweeps, mut largest) = (basis.ncols(), 0, f64::INFINITY);
    while largest >= LAST_ANGLE && sweeps < MOST_SWEEPS {
        execution.checkpoint(0, 1)?;
        (sweeps, largest) = (sweeps + 1, 0.0);
        for (i, j) in (0..p).flat_map(|i| (i + 1..p).map(move |j| (i, j))) {
            let (mut off_diagonal, mut gap, mut noise, mut correlation) = (0.0, 0.0, 0.0, 0.0_f64);
            for (image, freedom) in images.iter().zip(freedoms) {
                let (a, b) = (image.column(i).norm_squared(), image.column(j).norm_squared());
                let weight = freedom * (b.recip() - a.recip());
                let product = image.column(i).dot(&image.column(j));
                off_diagonal += weight * product;
                correlation = correlation.max(product.abs() / a);
                (gap, noise) = (gap + weight * (a - b), noise + 1e-20 * freedom);
            }
            // Where two variances are equal in every group, 45 degrees removes their correlation.
            let turn = if correlation > 1e-8 { TAU / 8.0 } else { 0.0 };
            let angle = if gap > noise { (2.0 * off_diagonal).atan2(gap) / 2.0 } else { turn };
            let (sine, cosine) = angle.sin_cos();
            for matrix in images.iter_mut().chain([&mut basis]) {
                let (mut left, mut right) = matrix.columns_range_pair_mut(i, j);
                left.iter_mut().zip(right.iter_mut()).for_each(|(x, y)| {
                    (*x, *y) = (cosine * *x + sine * *y, cosine * *y - sine * *x)
                });
            }
            largest = largest.max(angle.abs());
        }
    }
    let variances = DMatrix::from_fn(roots.len(), p, |k, j| images[k].column(j).norm_squared());
    let value = variances
        .row_iter()
        .zip(freedoms)
        .map(|(row, freedom)| freedom * row.map(f64::ln).sum())
        .sum();
    Ok(Solution { basis, variances, value, sweeps })
}
