//! The PFC model of the continuous columns given y and the discrete columns, and each row's squared
//! distance under it.
//!
//! The discrete columns come first. Whitening is triangular, so the whitened row is z = (z_D, z_C),
//! where z_C is what the discrete columns leave of the continuous ones. At dimension d the model of
//! all columns has the centre U v(y), and Delta^-1 = I + U diag(lambda) U'. The whole squared
//! distance less that of the discrete block is m = q + s, where
//!
//! ```text
//! U_C diag(lambda)^(1/2) = B diag(sigma) V'     is a singular value decomposition,
//! q = |z_C|^2 - |B'z_C|^2                       does not involve y, and
//! s = sum_j ((0, B_j)' Delta^-1 (z - U v(y)))^2 / (1 + sigma_j^2).
//! ```
//!
//! Without discrete columns B = U, and s = |L - v(y)|^2.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::canonical::Canonical;
use super::coordinates::{CoordinateReader, Coordinates};
use super::whitened::Whitened;
use crate::error::Result;
use crate::exec::Simd;
use crate::linalg::kernels::{BLOCK_ROWS, add_scaled, add_squares};
use crate::linalg::{cross_product, left_singular, scale_columns, scale_rows, side_by_side};
use crate::response::{Design, DesignReader};
use crate::source::LocalSource;

/// The model of the continuous columns at one dimension.
pub(crate) struct Conditional {
    /// The number of discrete columns.
    pub discrete: usize,
    /// (0, B), whose columns are the directions in which the centre of z_C moves with y. Then U, if
    /// that differs.
    directions: DMatrix<f64>,
    /// s is the squared length of of_z' directions' z + of_f' f(y).
    of_z: DMatrix<f64>,
    of_f: DMatrix<f64>,
    /// The log determinant of the scatter given y and the discrete columns, in the user's units.
    pub log_determinant: f64,
}

impl Conditional {
    pub(crate) fn new(
        whitened: &Whitened,
        canonical: &Canonical,
        dimension: usize,
        discrete: usize,
    ) -> Result<Self> {
        let u: DMatrix<f64> = canonical.directions.columns(0, dimension).into();
        let v_of_f = canonical.coefficients.columns(0, dimension);
        let log_determinant =
            whitened.log_determinant() - whitened.log_determinant_of_first(discrete);
        if discrete == 0 || dimension == 0 {
            let unexplained = canonical.unexplained.rows(0, dimension);
            let of_z = DMatrix::from_diagonal(&unexplained.map(|share| share.sqrt().recip()));
            return Ok(Self {
                discrete,
                directions: u,
                of_f: -(v_of_f * &of_z),
                of_z,
                log_determinant: log_determinant + canonical.log_unexplained(dimension),
            });
        }

        let lambda: DVector<f64> = canonical.eigenvalues().rows(0, dimension).into();
        let u_continuous = u.rows_range(discrete..).into();
        let (sigma, b) = left_singular(&scale_columns(u_continuous, &lambda.map(f64::sqrt)))?;
        let precisions = sigma.map(|sigma| 1.0 + sigma * sigma);
        let moving = b.insert_rows(0, discrete, 0.0);
        // Delta^-1 (0, B) = (0, B) + U diag(lambda) U'(0, B).
        let mut of_z =
            scale_rows(cross_product(&u, &moving), &lambda).insert_rows(0, sigma.len(), 0.0);
        of_z.fill_diagonal(1.0);
        let of_z = scale_columns(of_z, &precisions.map(|precision| precision.sqrt().recip()));
        let directions = side_by_side(&moving, &u);
        Ok(Self {
            discrete,
            of_f: -(v_of_f * cross_product(&u, &directions) * &of_z),
            of_z,
            directions,
            log_determinant: log_determinant - precisions.map(f64::ln).sum(),
        })
    }

    /// The model whose q is NLPFC's quadratic part. That of the continuous columns vanishes if
    /// there are no more of them than directions, and then that of all columns serves.
    pub(crate) fn of_quadratic(
        whitened: &Whitened,
        canonical: &Canonical,
        dimension: usize,
        discrete: usize,
    ) -> Result<Self> {
        let has_own = whitened.rank() - discrete > dimension;
        Self::new(whitened, canonical, dimension, if has_own { discrete } else { 0 })
    }

    /// The number of continuous columns.
    pub(crate) fn continuous(&self) -> usize {
        self.directions.nrows() - self.discrete
    }

    /// The number of coordinates whose squares make up q.
    pub(crate) fn quadratic_freedom(&self) -> usize {
        self.continuous() - self.of_z.ncols()
    }

    /// Takes rows in whitened coordinates to rows whose squared length is q.
    pub(crate) fn quadratic_part(&self, rows: &DMatrix<f64>) -> DMatrix<f64> {
        let b = self.directions.view_range(self.discrete.., ..self.of_z.ncols());
        let continuous = rows.columns_range(self.discrete..);
        continuous - continuous * b * b.transpose()
    }

    pub(crate) fn distances(&self, whitened: &Whitened) -> Distances {
        Distances {
            coordinates: Coordinates::split(whitened, self.discrete, &self.directions),
            of_z: self.of_z.clone(),
            of_f: self.of_f.clone(),
        }
    }
}

/// The maps from a row and its y to q and s.
#[derive(Serialize, Deserialize)]
pub(crate) struct Distances {
    coordinates: Coordinates,
    of_z: DMatrix<f64>,
    of_f: DMatrix<f64>,
}

impl Distances {
    pub(crate) fn reader<'a>(
        &'a self,
        x: LocalSource<'a>,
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

/// One thread's buffers, which hold the rows last read.
pub(crate) struct DistanceReader<'a> {
    distances: &'a Distances,
    simd: Simd,
    z: CoordinateReader<'a>,
    pub f: DesignReader<'a>,
    pub s: Vec<f64>,
}

impl DistanceReader<'_> {
    pub(crate) fn read(&mut self, rows: &Range<usize>) {
        let Self { distances, simd, z, f, s } = self;
        z.read(rows);
        f.read(rows);
        s.clear();
        s.resize(rows.len(), 0.0);
        let residuals = &mut [0.0; BLOCK_ROWS][..rows.len()];
        for j in 0..distances.of_z.ncols() {
            z.remove(j);
            f.combine(distances.of_f.column(j).as_slice(), residuals);
            for (k, &coefficient) in distances.of_z.column(j).iter().enumerate() {
                if coefficient != 0.0 {
                    add_scaled(*simd, residuals, coefficient, z.leading.column(k));
                }
            }
            add_squares(*simd, s, residuals);
        }
    }

    pub(crate) fn q(&self) -> &[f64] {
        &self.z.remainder
    }

    /// |z_D|^2, or nothing if no column is discrete.
    pub(crate) fn discrete_lengths(&self) -> &[f64] {
        &self.z.first_lengths
    }

    /// Column j of U'z, in a model of this dimension.
    pub(crate) fn along_direction(&self, j: usize, dimension: usize) -> &[f64] {
        self.z.leading.column(self.z.leading.columns() - dimension + j)
    }

    /// Writes what the discrete columns add to q in the model of all columns, which is
    /// |z_D|^2 + |B'z_C|^2 - |U'z|^2. There must be some.
    pub(crate) fn q_of_discrete(&self, to: &mut [f64]) {
        to.copy_from_slice(self.discrete_lengths());
        for k in 0..self.z.leading.columns() {
            let sign = if k < self.distances.of_z.ncols() { 1.0 } else { -1.0 };
            for (to, value) in to.iter_mut().zip(self.z.leading.column(k)) {
                *to += sign * value * value;
            }
        }
    }
}
