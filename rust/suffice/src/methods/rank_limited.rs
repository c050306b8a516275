//! The model X = mu + Delta alpha v(y) + error at rank d with an unstructured Delta, which PFC
//! fits once and NLPFC fits in every iteration.
//!
//! In whitened coordinates Delta = I - sum over j <= d of (explained share j) u_j u_j', so no p x p
//! eigenproblem is needed.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2};

use crate::error::Result;
use crate::inference::Dimension;
use crate::linalg::kernels::Placement;
use crate::linalg::{cross_product, scale_both, scale_columns, to_array};
use crate::moments::{Canonical, Whitened};
use crate::response::Design;

/// The matrix Delta over the used columns, held as scales and correlations so that it can describe
/// columns whose squares would overflow.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scatter {
    /// The square roots of the diagonal, in the units of X.
    pub deviations: Array1<f64>,
    /// Delta scaled to unit diagonal, or `None` if the model makes that the identity.
    pub correlation: Option<Array2<f64>>,
}

impl Scatter {
    pub(super) fn new(
        places: &[Placement],
        deviations: &DVector<f64>,
        correlation: Option<Array2<f64>>,
    ) -> Self {
        Self {
            deviations: places
                .iter()
                .zip(deviations)
                .map(|(place, deviation)| deviation / place.scale)
                .collect(),
            correlation,
        }
    }
}

/// The fixed dimension, checked against the rank and the basis.
pub(super) fn checked_dimension(
    dimension: Dimension,
    rank: usize,
    design: &Design<'_>,
) -> Result<Option<usize>> {
    let basis = if design.groups().is_some() {
        "the size of the basis (the number of classes or slices, less one)"
    } else {
        "the size of the basis"
    };
    dimension.checked(&[(rank, "the rank of X"), (design.size(), basis)])
}

/// The parameters of the mean function at rank d: p + d (p + r - d).
pub(super) fn mean_parameters(rank: usize, basis_size: usize, dimension: usize) -> usize {
    rank + dimension * (rank + basis_size - dimension)
}

/// The step from moments to the model.
#[derive(Clone)]
pub(super) struct RankLimited {
    pub whitened: Whitened,
    pub canonical: Canonical,
    pub dimension: usize,
}

impl RankLimited {
    /// The first `count` directions u_j.
    pub(super) fn leading(&self, count: usize) -> DMatrix<f64> {
        self.canonical.directions.columns(0, count).into()
    }

    /// The first `count` columns of W, in placed coordinates: W' Delta W = I, and the first d are alpha.
    pub(super) fn directions(&self, count: usize) -> DMatrix<f64> {
        let lengths = DVector::from_fn(count, |j, _| {
            if j < self.dimension { self.canonical.unexplained[j].sqrt().recip() } else { 1.0 }
        });
        &self.whitened.whitening.matrix * scale_columns(self.leading(count), &lengths)
    }

    pub(super) fn log_determinant(&self) -> f64 {
        self.whitened.log_determinant() + self.canonical.log_shrinkage(self.dimension)
    }

    /// The parameters of the mean function and of Delta.
    pub(super) fn parameters(&self, basis_size: usize) -> usize {
        let p = self.whitened.rank();
        mean_parameters(p, basis_size, self.dimension) + p * (p + 1) / 2
    }

    /// Delta multiplied by `level`.
    pub(super) fn scatter(&self, level: f64) -> Scatter {
        // Shrinking the root rather than subtracting from the scatter keeps Delta positive definite.
        let (leading, root) = (self.leading(self.dimension), &self.whitened.whitening.root);
        let losses =
            self.canonical.unexplained.rows(0, self.dimension).map(|share| 1.0 - share.sqrt());
        let root = root - scale_columns(leading.clone(), &losses) * cross_product(&leading, root);
        let delta = cross_product(&root, &root);
        let deviations = delta.diagonal().map(f64::sqrt);
        let correlation = to_array(&scale_both(delta, &deviations.map(f64::recip)));
        Scatter::new(&self.whitened.places, &(deviations * level.sqrt()), Some(correlation))
    }
}
