//! Simple contour regression (Li, Zha and Chiaromonte 2005).

use nalgebra::{DMatrix, DVector};

use super::points::Points;
use super::{Estimate, Estimator, Local, Subspace, spectrum_of};
use crate::error::{Result, require};
use crate::linalg::cross_product;
use crate::methods::moment::MomentMethod;

/// Simple contour regression: the kernel is 2I less the mean of (z_i - z_j)(z_i - z_j)' over the pairs
/// whose y are close, or are of one class. It assumes elliptical X, and takes O(n log n + n p^2).
pub type Contour = MomentMethod<Local<Pairs>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pairs {
    proportion: f64,
    ranks: bool,
}

impl Default for Pairs {
    fn default() -> Self {
        Self { proportion: 0.1, ranks: false }
    }
}

impl Contour {
    /// Sets the share of all pairs that count as close; the default is 0.1.
    #[must_use]
    pub fn proportion(mut self, proportion: f64) -> Self {
        self.kernel.estimator.proportion = proportion;
        self
    }

    /// Measures closeness by the ranks of y, so that its tails have as many pairs as its centre.
    #[must_use]
    pub fn ranks(mut self, ranks: bool) -> Self {
        self.kernel.estimator.ranks = ranks;
        self
    }
}

impl Estimator for Pairs {
    const NAME: &'static str = "ContourRegression";

    fn subspace(&self) -> Result<Subspace> {
        require(
            self.proportion > 0.0 && self.proportion < 1.0,
            "proportion",
            "between 0 and 1",
            self.proportion,
        )?;
        Ok(Subspace::Central)
    }

    fn estimate(&self, points: &Points<'_>, _: usize) -> Result<Box<dyn Estimate>> {
        let (n, weights, execution) =
            (points.total(), &points.weights, points.regression.execution);
        let y = if self.ranks { points.ranks() } else { points.y.clone() };
        let below = running_sums(weights.iter().copied());
        // Equal rows pair up only if they are separate observations. Else one heavy row would fill the quota.
        let squares = weights.norm_squared();
        let copies = if points.by_chance { (squares - n).max(0.0) / 2.0 } else { 0.0 };
        let all_pairs = (n * n - squares) / 2.0 + copies;
        let pairs = |width: f64| {
            copies
                + ends(&y, width)
                    .enumerate()
                    .map(|(i, end)| weights[i] * (below[end] - below[i + 1]))
                    .sum::<f64>()
        };
        let width = if points.has_classes() {
            0.0
        } else if self.ranks {
            1.0 - (1.0 - self.proportion).sqrt()
        } else {
            // Positive floats have the order of their bits, so this bisection is exact at any scale.
            let (mut low, mut high) = (0, (y[y.len() - 1] - y[0]).to_bits());
            while low < high {
                execution.checkpoint(0, 1)?;
                let middle = low + (high - low) / 2;
                if pairs(f64::from_bits(middle)) >= self.proportion * all_pairs * (1.0 - 1e-12) {
                    high = middle
                } else {
                    low = middle + 1
                }
            }
            f64::from_bits(high)
        };
        // The margin keeps rounding from parting differences that are equal.
        let width = width * (1.0 + 1e-9);
        require(pairs(width) > 0.0, "proportion", "large enough to admit a pair", self.proportion)?;

        // Row i is paired with the run from starts[i] to ends[i], so the sum is over z_i (t_i z_i - their sum)'.
        let ends: Vec<usize> = ends(&y, width).collect();
        let starts: Vec<usize> =
            (0..y.len()).map(|i| ends.partition_point(|&end| end <= i)).collect();
        let mut differences = points.z.clone();
        for mut column in differences.column_iter_mut() {
            let sums =
                running_sums(column.iter().zip(weights).map(|(value, weight)| value * weight));
            for ((value, &start), &end) in column.iter_mut().zip(&starts).zip(&ends) {
                *value = *value * (below[end] - below[start]) - (sums[end] - sums[start]);
            }
        }
        let mean = cross_product(
            &points.weighted(&DVector::from_element(y.len(), pairs(width).recip())),
            &differences,
        );
        let p = mean.nrows();
        Ok(Box::new(spectrum_of(
            &(DMatrix::identity(p, p) * 2.0 - (&mean + mean.transpose()) / 2.0),
        )?))
    }
}

/// Entry i is the sum of the first i values.
fn running_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![0.0];
    values.for_each(|value| sums.push(sums[sums.len() - 1] + value));
    sums
}

/// For each of the sorted values, the first one that is more than `width` above it.
fn ends(y: &[f64], width: f64) -> impl Iterator<Item = usize> {
    let mut end = 0;
    y.iter().map(move |value| {
        while y.get(end).is_some_and(|later| later - value <= width) {
            end += 1;
        }
        end
    })
}
