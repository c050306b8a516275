//! The PFC model of the continuous columns given y and the discrete columns, and each row's squared
//! distance under it.
//!
//! In whitened coordinates z, the model of all columns at dimension d has the centre U v(y) and
//!
//! ```text
//! Delta^-1 = I + U diag(lambda) U'.
//! ```
//!
//! Let the orthonormal columns of N span what the discrete columns leave of z. The whole squared
//! distance less that of the discrete block is then m = q + s, where
//!
//! ```text
//! N'U diag(lambda)^(1/2) = B diag(sigma) V'     is a singular value decomposition,
//! q = |N'z|^2 - |(NB)'z|^2                      does not involve y, and
//! s = sum_j ((NB)_j' Delta^-1 (z - U v(y)))^2 / (1 + sigma_j^2).
//! ```
//!
//! Without discrete columns N = I and NB = U, so that s = |L - v(y)|^2.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::canonical::Canonical;
use super::coordinates::{CoordinateReader, Coordinates};
use super::discrete::positions_of;
use super::whiten::Whitened;
use crate::data::Source;
use crate::error::Result;
use crate::linalg::kernels::{BLOCK_ROWS, vectorize};
use crate::linalg::{
    cross_product, invert_upper, left_singular, orthonormal_columns, product, scale_columns,
    scale_rows, side_by_side,
};
use crate::response::{Design, DesignReader};
use crate::simd::Simd;

/// The whitened coordinates, split into those of the discrete columns and the rest.
pub(crate) struct DiscreteSplit {
    /// The positions of the discrete columns.
    positions: Vec<usize>,
    /// Orthonormal directions that span them.
    pub discrete: DMatrix<f64>,
    /// The upper triangular root of their scatter.
    root: DMatrix<f64>,
    /// N.
    continuous: DMatrix<f64>,
}

impl DiscreteSplit {
    /// `None` if no column is discrete.
    pub(crate) fn new(whitened: &Whitened, is_discrete: &[bool]) -> Option<Self> {
        let positions = positions_of(is_discrete, true);
        if positions.is_empty() {
            return None;
        }
        // Column j of X is z times column j of the whitening's root, so this is a QR factorisation.
        let columns = whitened.whitening.root.select_columns(&positions);
        let basis = orthonormal_columns(&columns, whitened.rank());
        let discrete = basis.columns_range(..positions.len()).into();
        Some(Self {
            root: cross_product(&discrete, &columns).upper_triangle(),
            continuous: basis.columns_range(positions.len()..).into(),
            discrete,
            positions,
        })
    }

    /// The log determinant of the scatter of the discrete columns, in the user's units.
    pub(crate) fn log_determinant(&self, whitened: &Whitened) -> f64 {
        let log_pivot =
            |(pivot, &j): (&f64, &usize)| pivot.abs().ln() - whitened.places[j].scale.ln();
        2.0 * self.root.diagonal().iter().zip(&self.positions).map(log_pivot).sum::<f64>()
    }

    /// The squared distances of the discrete columns from their mean, without regard to y.
    pub(crate) fn distances(&self, whitened: &Whitened) -> Distances {
        Distances {
            coordinates: Coordinates::of_columns(
                whitened,
                &self.positions,
                &invert_upper(&self.root),
            ),
            coefficients: DMatrix::zeros(0, 0),
            variances: DVector::zeros(0),
        }
    }
}

/// The model of the continuous columns at one dimension.
pub(crate) struct Conditional {
    /// `None` if no column is discrete.
    pub split: Option<DiscreteSplit>,
    /// NB: the directions in which the centre of the continuous columns moves with y.
    moving: DMatrix<f64>,
    /// Along each, the residual is z times this column, less f(y) times that of `coefficients`.
    residuals: DMatrix<f64>,
    coefficients: DMatrix<f64>,
    /// The variance of each residual: 1 / (1 + sigma_j^2).
    variances: DVector<f64>,
    /// The log determinant of the scatter given y and the discrete columns, in the user's units.
    pub log_determinant: f64,
}

impl Conditional {
    /// The model of all columns given y alone.
    pub(crate) fn whole(whitened: &Whitened, canonical: &Canonical, dimension: usize) -> Self {
        let leading: DMatrix<f64> = canonical.directions.columns(0, dimension).into();
        Self {
            split: None,
            moving: leading.clone(),
            residuals: leading,
            coefficients: canonical.coefficients.columns(0, dimension).into(),
            variances: canonical.unexplained.rows(0, dimension).into(),
            log_determinant: whitened.log_determinant() + canonical.log_unexplained(dimension),
        }
    }

    pub(crate) fn new(
        whitened: &Whitened,
        canonical: &Canonical,
        dimension: usize,
        is_discrete: &[bool],
    ) -> Result<Self> {
        let whole = Self::whole(whitened, canonical, dimension);
        let Some(split) = DiscreteSplit::new(whitened, is_discrete) else {
            return Ok(whole);
        };
        let log_determinant = whitened.log_determinant() - split.log_determinant(whitened);
        if dimension == 0 {
            return Ok(Self { split: Some(split), log_determinant, ..whole });
        }
        let u = &whole.moving;
        let lambda: DVector<f64> = canonical.eigenvalues().rows(0, dimension).into();
        let overlap = cross_product(&split.continuous, u);
        let (sigma, b) = left_singular(&scale_columns(overlap, &lambda.map(f64::sqrt)))?;
        let variances = sigma.map(|sigma| 1.0 / (1.0 + sigma * sigma));
        let moving = product(&split.continuous, &b);
        let times_inverse_delta = &moving + u * scale_rows(cross_product(u, &moving), &lambda);
        let residuals = scale_columns(times_inverse_delta, &variances);
        Ok(Self {
            split: Some(split),
            coefficients: &whole.coefficients * cross_product(u, &residuals),
            log_determinant: log_determinant + variances.map(f64::ln).sum(),
            moving,
            residuals,
            variances,
        })
    }

    /// The model whose q is NLPFC's quadratic part. That of the continuous columns vanishes if there
    /// are no more of them than directions, and then that of all columns serves.
    pub(crate) fn of_quadratic(
        whitened: &Whitened,
        canonical: &Canonical,
        dimension: usize,
        is_discrete: &[bool],
    ) -> Result<Self> {
        if positions_of(is_discrete, false).len() > dimension {
            Self::new(whitened, canonical, dimension, is_discrete)
        } else {
            Ok(Self::whole(whitened, canonical, dimension))
        }
    }

    /// The number of continuous columns.
    pub(crate) fn columns(&self) -> usize {
        self.split.as_ref().map_or(self.moving.nrows(), |split| split.continuous.ncols())
    }

    /// The number of coordinates whose squares make up q.
    pub(crate) fn quadratic_freedom(&self) -> usize {
        self.columns() - self.moving.ncols()
    }

    /// Takes rows in whitened coordinates to rows whose squared length is q.
    pub(crate) fn quadratic_part(&self, rows: &DMatrix<f64>) -> DMatrix<f64> {
        let rest = rows - product(&product(rows, &self.moving), &self.moving.transpose());
        match &self.split {
            Some(split) => product(&rest, &split.continuous),
            None => rest,
        }
    }

    pub(crate) fn distances(&self, whitened: &Whitened) -> Distances {
        let coordinates = match &self.split {
            Some(split) => Coordinates::within(
                whitened,
                &split.continuous,
                &side_by_side(&self.moving, &self.residuals),
            ),
            // The residuals' directions are the moving ones, so they are read once.
            None => Coordinates::new(whitened, &self.moving),
        };
        Distances {
            coordinates,
            coefficients: self.coefficients.clone(),
            variances: self.variances.clone(),
        }
    }
}

/// The maps from a row and its y to q and s. The first leading coordinates are those along the moving
/// directions, and the last are those of the residuals.
#[derive(Serialize, Deserialize)]
pub(crate) struct Distances {
    coordinates: Coordinates,
    coefficients: DMatrix<f64>,
    variances: DVector<f64>,
}

impl Distances {
    pub(crate) fn reader<'a>(
        &'a self,
        x: Source<'a>,
        design: &'a Design<'a>,
        simd: Simd,
    ) -> DistanceReader<'a> {
        DistanceReader {
            distances: self,
            z: self.coordinates.reader(x, simd),
            f: design.reader(x.rows(), simd),
            s: Vec::new(),
            simd,
        }
    }
}

/// One thread's buffers.
pub(crate) struct DistanceReader<'a> {
    distances: &'a Distances,
    simd: Simd,
    pub z: CoordinateReader<'a>,
    pub f: DesignReader<'a>,
    /// s for the rows last read.
    pub s: Vec<f64>,
}

impl DistanceReader<'_> {
    pub(crate) fn read(&mut self, rows: &Range<usize>) {
        let Self { distances, simd, z, f, s } = self;
        z.read(rows);
        f.read(rows);
        s.clear();
        s.resize(rows.len(), 0.0);
        let fitted = &mut [0.0; BLOCK_ROWS][..rows.len()];
        let first_residual = z.leading.columns() - distances.variances.len();
        for (j, variance) in distances.variances.iter().enumerate() {
            z.remove(j);
            f.combine(distances.coefficients.column(j).as_slice(), fitted);
            let values = z.leading.column(first_residual + j);
            let precision = variance.recip();
            vectorize(
                *simd,
                #[inline(always)]
                || {
                    for ((s, value), fitted) in s.iter_mut().zip(values).zip(&*fitted) {
                        *s += (value - fitted) * (value - fitted) * precision;
                    }
                },
            );
        }
    }

    /// q for the rows last read.
    pub(crate) fn q(&self) -> &[f64] {
        &self.z.remainder
    }
}
