//! The canonical correlations between X and f(y): the eigenproblem of PFC, at size r rather than p.

use nalgebra::{DMatrix, DVector};

use super::regression::Regression;
use super::whitened::Whitened;
use crate::error::Result;
use crate::linalg::{left_singular, orthonormal_columns, side_by_side};
use crate::memory;
use crate::tolerances::RESIDUAL_FLOOR;

/// Orthonormal directions u_j of the whitened rows z, by decreasing correlation with f(y).
///
/// With Sfit V = Sres V diag(lambda), the variable u_j'z has unit variance, of which f explains
/// lambda_j / (1 + lambda_j).
#[derive(Clone)]
pub(crate) struct Canonical {
    /// A column for each of the min(rank, r) directions.
    pub directions: DMatrix<f64>,
    /// The share of each direction's variance that f explains.
    pub explained: DVector<f64>,
    /// The share that f leaves: 1 / (1 + lambda_j).
    pub unexplained: DVector<f64>,
    /// Column j holds the mean of f u_j'z.
    pub cross: DMatrix<f64>,
    /// Column j holds the coefficients of the regression of u_j'z on f.
    pub coefficients: DMatrix<f64>,
}

impl Canonical {
    pub(crate) fn new(whitened: &Whitened, regression: &Regression<'_>) -> Result<Self> {
        let root = whitened.products.inverse_root(regression.design.rank())?;
        let (correlations, directions) =
            left_singular(&root.orthonormalise(whitened.cross.clone()).transpose())?;
        let count = whitened.rank().min(regression.basis_size());
        let directions: DMatrix<f64> = directions.columns(0, count).into();
        let explained = correlations.rows(0, count).map(|correlation| correlation * correlation);
        let unexplained = explained.map(|share| {
            if 1.0 - share > whitened.resolution { 1.0 - share } else { RESIDUAL_FLOOR }
        });
        let cross = &whitened.cross * &directions;
        Ok(Self {
            coefficients: root.solve(cross.clone()),
            directions,
            explained,
            unexplained,
            cross,
        })
    }

    /// Coefficients on the design of r centred orthonormal functions F, of which function j is the
    /// one that direction j is correlated with.
    pub(crate) fn functions(
        &self,
        whitened: &Whitened,
        regression: &Regression<'_>,
    ) -> Result<DMatrix<f64>> {
        let rank = regression.design.rank();
        let fixed = regression.fixed_sums(whitened);
        memory::reserve(4.0 * (rank as f64).powi(2), || {
            format!("a test with {rank} functions of y")
        })?;
        let root = whitened.products.inverse_root(rank)?;
        let basis =
            orthonormal_columns(&root.orthonormalise(side_by_side(&fixed, &self.cross)), rank);
        Ok(root.coefficients(basis.columns_range(fixed.ncols()..).into()))
    }

    pub(crate) fn count(&self) -> usize {
        self.explained.len()
    }

    /// Whether the leading direction is an exact function of y, so that Sres is singular.
    pub(crate) fn is_exact(&self) -> bool {
        self.unexplained[0] == RESIDUAL_FLOOR
    }

    pub(crate) fn eigenvalues(&self) -> DVector<f64> {
        self.explained.component_div(&self.unexplained)
    }

    /// The log determinant of Delta at rank d, less that of the total scatter.
    pub(crate) fn log_unexplained(&self, dimension: usize) -> f64 {
        self.unexplained.iter().take(dimension).map(|share| share.ln()).sum()
    }
}
