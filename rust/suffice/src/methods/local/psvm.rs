//! Principal support vector machines (Li, Artemiou and Li 2011).

use nalgebra::{DMatrix, DVector};

use super::points::Points;
use super::{Estimate, Estimator, Local, Subspace, spectrum_of};
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::linalg::kernels::{add_combination, dot};
use crate::linalg::{add_outer_products, cross_product, inverse_cholesky};
use crate::methods::moment::{MomentFit, MomentMethod, Spectrum};
use crate::warning::Warning;

/// The width of the band in which the hinge is rounded.
const BAND: f64 = 0.5;
const MOST_ITERATIONS: usize = 200;

/// Principal support vector machines: the kernel is the sum of w w' over the normals w of hyperplanes
/// that part the rows at each cut of y. Like SIR it misses symmetric dependence, but it resists outliers in y
/// and is often more accurate.
pub type Psvm = MomentMethod<Local<Machines>>;

/// What a hyperplane minimises beside |w|^2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// This cost times the mean hinge loss, rounded over a width of 1/2. The default is 100.
    Hinge(f64),
    /// Squared error, for which w is the covariance of z with the side of the cut.
    Squared,
}

impl Default for Loss {
    fn default() -> Self {
        Self::Hinge(100.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Machines {
    slices: Option<usize>,
    loss: Loss,
}

impl Psvm {
    /// Sets the number of slices of a continuous y; the default is 20.
    #[must_use]
    pub fn slices(mut self, slices: usize) -> Self {
        self.kernel.estimator.slices = Some(slices);
        self
    }

    /// Sets the loss.
    #[must_use]
    pub fn loss(mut self, loss: Loss) -> Self {
        self.kernel.estimator.loss = loss;
        self
    }
}

impl Estimator for Machines {
    const NAME: &'static str = "PSVM";

    fn subspace(&self) -> Result<Subspace> {
        self.loss.check().map(|()| Subspace::Central)
    }

    fn slices(&self) -> (Option<usize>, usize) {
        (self.slices, 20)
    }

    fn estimate(&self, points: &Points<'_>, _: usize) -> Result<Box<dyn Estimate>> {
        let (normals, warning) = match self.loss {
            Loss::Hinge(cost) => hinge_normals(points, &points.z, cost)?,
            Loss::Squared => (squared_normals(points, &points.slice_sums()), None),
        };
        let spectrum = spectrum_of(&cross_product(&normals, &normals))?;
        Ok(Box::new(Normals { spectrum, limit: cut_limit(points), warning }))
    }
}

impl Loss {
    pub(super) fn check(self) -> Result<()> {
        let Self::Hinge(cost) = self else { return Ok(()) };
        require((1e-6..=1e8).contains(&cost), "cost", "between 1e-6 and 1e8", cost)
    }
}

pub(super) fn cut_limit(points: &Points<'_>) -> (usize, &'static str) {
    (
        points.slices.len() - 1,
        "the number of slices or classes less one. OPG and MAVE can find more",
    )
}

struct Normals {
    spectrum: Spectrum,
    limit: (usize, &'static str),
    warning: Option<Warning>,
}

impl Estimate for Normals {
    fn spectrum(&self, _: &Points<'_>, _: usize) -> Result<Spectrum> {
        Ok(self.spectrum.clone())
    }

    fn limit(&self) -> Option<(usize, &'static str)> {
        Some(self.limit)
    }

    fn complete(&self, fit: &mut MomentFit) {
        fit.warnings.extend(self.warning.clone());
    }
}

/// The mean of s z for the sides s = -1 and 1 of each cut, in rows, from the centred sums of each slice.
pub(super) fn squared_normals(points: &Points<'_>, slice_sums: &DMatrix<f64>) -> DMatrix<f64> {
    points.cuts().tr_mul(slice_sums) * 2.0
}

/// The normal of each cut's hyperplane in the coordinates z, in rows.
pub(super) fn hinge_normals(
    points: &Points<'_>,
    z: &DMatrix<f64>,
    cost: f64,
) -> Result<(DMatrix<f64>, Option<Warning>)> {
    let (cuts, slices, k) = (points.cuts(), &points.slices, z.ncols());
    // A class and the rest weigh the same, or the cheapest plane would ignore a rare class.
    let shares =
        cuts.tr_mul(&points.shares()).map(|share| if points.has_classes() { share } else { 0.5 });
    let plain_prices = &points.weights * (cost / points.total());
    let planes = points.regression.execution.each(
        "parting the rows",
        cuts.ncols(),
        z.len() * k > 1 << 33,
        |cut, execution| {
            let sides: Vec<f64> = slices
                .iter()
                .zip(&cuts.column(cut))
                .flat_map(|(rows, above)| rows.clone().map(move |_| 2.0 * above - 1.0))
                .collect();

            let prices: Vec<f64> = sides
                .iter()
                .zip(&plain_prices)
                .map(|(side, price)| price / (1.0 + side * (2.0 * shares[cut] - 1.0)))
                .collect();
            Hinge { z, sides, prices: &prices, cost }.minimise(execution)
        },
    )?;
    let planes: Vec<_> = planes.into_iter().collect::<Result<_>>()?;
    let warning = planes
        .iter()
        .any(|(_, converged)| !converged)
        .then_some(Warning::NotConverged { iterations: MOST_ITERATIONS });
    Ok((DMatrix::from_fn(planes.len(), k, |cut, j| planes[cut].0[j]), warning))
}

/// |w|^2 + the sum of price times loss(1 - s (w'z + t)).
struct Hinge<'a> {
    z: &'a DMatrix<f64>,
    sides: Vec<f64>,
    prices: &'a [f64],
    cost: f64,
}

/// The derivative of the rounded hinge.
fn slope(shortfall: f64) -> f64 {
    (shortfall / BAND + 0.5).clamp(0.0, 1.0)
}

fn loss(shortfall: f64) -> f64 {
    slope(shortfall).powi(2) * BAND / 2.0 + (shortfall - BAND / 2.0).max(0.0)
}

impl Hinge<'_> {
    /// Newton's method on (w, t), with Armijo's halving. Says whether it converged.
    fn minimise(&self, execution: &Execution<'_>) -> Result<(DVector<f64>, bool)> {
        let ((n, k), simd) = (self.z.shape(), execution.instructions());
        let mut plane = DVector::zeros(k + 1);
        plane[k] = dot(simd, &self.sides, self.prices) / self.cost;
        let mut shortfalls: Vec<f64> =
            self.sides.iter().map(|side| 1.0 - side * plane[k]).collect();
        for _ in 0..MOST_ITERATIONS {
            execution.checkpoint(0, 1)?;
            let pulls: Vec<f64> =
                (0..n).map(|i| self.prices[i] * self.sides[i] * slope(shortfalls[i])).collect();
            let gradient = DVector::from_fn(k + 1, |j, _| {
                if j < k {
                    2.0 * plane[j] - dot(simd, self.z.column(j).as_slice(), &pulls)
                } else {
                    -pulls.iter().sum::<f64>()
                }
            });
            let root =
                inverse_cholesky(&self.curvature(&shortfalls)).ok_or(Error::NotPositiveDefinite)?;
            let step = -(&root * root.tr_mul(&gradient));
            let decrement = -gradient.dot(&step);
            if decrement < 1e-12 * self.cost {
                return Ok((plane + step, true));
            }
            let mut gains = vec![step[k]; n];
            add_combination(simd, &mut gains, self.z.as_slice(), &step.as_slice()[..k]);
            gains.iter_mut().zip(&self.sides).for_each(|(gain, side)| *gain *= side);
            let value = |length: f64| {
                let losses = shortfalls
                    .iter()
                    .zip(&gains)
                    .zip(self.prices)
                    .map(|((shortfall, gain), price)| price * loss(shortfall - length * gain));
                (plane.rows(0, k) + step.rows(0, k) * length).norm_squared() + losses.sum::<f64>()
            };
            let current = value(0.0);
            let Some(length) = (0..60)
                .map(|halvings| 0.5_f64.powi(halvings))
                .find(|&length| value(length) <= current - 1e-4 * length * decrement)
            else {
                break;
            };
            plane += step * length;
            shortfalls
                .iter_mut()
                .zip(&gains)
                .for_each(|(shortfall, gain)| *shortfall -= length * gain);
        }
        Ok((plane, false))
    }

    /// The lower triangle of the Hessian, to which only rows within the band add.
    fn curvature(&self, shortfalls: &[f64]) -> DMatrix<f64> {
        let k = self.z.ncols();
        let mut curvature = DMatrix::identity(k + 1, k + 1) * 2.0;
        let band: Vec<usize> =
            (0..shortfalls.len()).filter(|&i| shortfalls[i].abs() < BAND / 2.0).collect();
        // With an empty band nothing curves in t, so it gets the curvature of one row.
        curvature[(k, k)] =
            f64::from(band.is_empty()) * self.cost / (shortfalls.len() as f64 * BAND);
        for rows in band.chunks(256) {
            let roots: Vec<f64> = rows.iter().map(|&i| (self.prices[i] / BAND).sqrt()).collect();
            let block = DMatrix::from_fn(rows.len(), k + 1, |i, j| {
                roots[i] * if j < k { self.z[(rows[i], j)] } else { 1.0 }
            });
            add_outer_products(&mut curvature, &block.transpose());
        }
        curvature
    }
}
