//! The update of the scale: Newton's method on a concave function of theta.

use nalgebra::{DMatrix, DVector};

use super::rows::RowValues;
use crate::error::Result;
use crate::linalg::{cholesky, invert_upper};
use crate::moments::Regression;
use crate::sample::ScaleBasis;

/// The largest change of a log scale in one step.
const LONGEST_STEP: f64 = 2.0;
/// Newton's method squares the error, so a step this short ends within about 1e-6.
const LAST_STEP: f64 = 1e-3;
const MOST_STEPS: usize = 20;

/// The model log c(y) = g(y)'theta on a sample.
pub(super) struct ScaleModel<'a> {
    pub basis: ScaleBasis<'a>,
    /// The sum of g over the rows.
    totals: DVector<f64>,
}

struct Point {
    /// Twice the part of the objective J that depends on theta.
    value: f64,
    gradient: DVector<f64>,
    /// Minus the Hessian.
    curvature: DMatrix<f64>,
}

impl<'a> ScaleModel<'a> {
    pub(super) fn new(basis: ScaleBasis<'a>, regression: &Regression<'_>) -> Result<Self> {
        let sums = basis.design.sums(&regression.sample.rows, regression.execution)?;
        Ok(Self { totals: basis.sums(&sums), basis })
    }

    /// The mean of eta over the rows.
    pub(super) fn mean(&self, theta: &DVector<f64>) -> f64 {
        self.totals.dot(theta) / self.totals.sum()
    }

    /// (p/2) sum (exp(mean theta - theta_k) - 1): one extra row per knot or class, at the average
    /// scale.
    pub(super) fn penalty(&self, theta: &DVector<f64>, p: f64) -> f64 {
        (pulls(theta, p).sum() - p * theta.len() as f64) / 2.0
    }

    /// Raises J in theta, and leaves the rows at the result.
    pub(super) fn ascend(
        &self,
        rows: &mut RowValues<'_>,
        theta: &mut DVector<f64>,
        nu: f64,
    ) -> Result<()> {
        let mut point = self.evaluate(rows, theta, nu)?;
        for _ in 0..MOST_STEPS {
            // Far from the optimum the curvature can underflow; the gradient still points the way.
            let mut step = match cholesky(&point.curvature).map(|root| invert_upper(&root)) {
                Some(inverse) => &inverse * inverse.tr_mul(&point.gradient),
                None => point.gradient.clone(),
            };
            if !step.iter().all(|entry| entry.is_finite()) {
                break;
            }
            step *= (LONGEST_STEP / step.amax()).min(1.0);
            loop {
                let trial = self.evaluate(rows, &(&*theta + &step), nu)?;
                // A short step is taken on trust: J's change is then too small to beat rounding.
                if step.amax() < LAST_STEP || trial.value >= point.value {
                    point = trial;
                    break;
                }
                step /= 2.0;
            }
            *theta += &step;
            if step.amax() < LAST_STEP {
                break;
            }
        }
        Ok(())
    }

    fn evaluate(&self, rows: &mut RowValues<'_>, theta: &DVector<f64>, nu: f64) -> Result<Point> {
        let sums = rows.try_scale(&self.basis.design, &self.basis.coefficients(theta), nu)?;
        let p = rows.columns;
        let count = theta.len() as f64;
        let pulls = pulls(theta, p);
        // With C = I - 11'/K, the penalty adds C e to the gradient and C diag(e) C to the
        // curvature.
        let mean_pull = pulls.mean();
        let mut curvature = self.basis.products(&sums.curvature);
        curvature += DMatrix::from_fn(theta.len(), theta.len(), |i, j| {
            f64::from(i == j) * pulls[i] + (mean_pull - pulls[i] - pulls[j]) / count
        });
        Ok(Point {
            value: -p * self.totals.dot(theta) - sums.misfit - 2.0 * self.penalty(theta, p),
            gradient: self.basis.sums(&sums.slope) - p * &self.totals
                + pulls.add_scalar(-mean_pull),
            curvature,
        })
    }
}

/// e: p exp(mean theta - theta_k) for each k, which pulls a small scale up.
fn pulls(theta: &DVector<f64>, p: f64) -> DVector<f64> {
    let mean = theta.mean();
    theta.map(|value| p * (mean - value).exp())
}
