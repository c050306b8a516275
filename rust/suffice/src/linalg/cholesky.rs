//! A Cholesky factor for solving with one vector at a time.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{MatMut, Par};
use nalgebra::DMatrix;

use super::kernels::{add_scaled, solve_cholesky};
use crate::exec::Simd;

/// The lower triangular L of A = LL', column by column.
pub(crate) struct Cholesky {
    lower: Vec<f64>,
    simd: Simd,
}

impl Cholesky {
    /// Factors a weighted sum of symmetric matrices, if it is positive definite.
    pub(crate) fn of_sum<'a>(
        simd: Simd,
        order: usize,
        terms: impl Iterator<Item = (f64, &'a DMatrix<f64>)>,
    ) -> Option<Self> {
        let mut lower = vec![0.0; order * order];
        for (weight, matrix) in terms {
            add_scaled(simd, &mut lower, weight, matrix.as_slice());
        }
        let mut memory =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(order, Par::Seq, Default::default()));
        let matrix = MatMut::from_column_major_slice_mut(&mut lower, order, order);
        cholesky_in_place(
            matrix,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut memory),
            Default::default(),
        )
        .ok()?;
        Some(Self { lower, simd })
    }

    /// Replaces b by A^-1 b.
    pub(crate) fn solve(&self, vector: &mut [f64]) {
        solve_cholesky(self.simd, &self.lower, vector);
    }
}
