//! Covariance matrices in place of rows.

use nalgebra::DVector;
use ndarray::{Array1, Array2, ArrayView2};

use super::input::Data;
use crate::error::{Error, Result, require};
use crate::linalg::{from_array, scale_both, symmetric_eigen};

/// The covariance matrices of some groups, and the groups' sizes, for [`Core`](crate::Core) and
/// [`CommonPc`](crate::CommonPc). Each matrix is used as it is, and is weighted by its size: pass the
/// degrees of freedom as sizes if the matrices have divisor n - 1.
///
/// They are held as weighted rows with exactly these covariances, so that they meet the same rules of
/// rank and accuracy as any data.
#[derive(Clone, Debug)]
pub struct Covariances {
    rows: Array2<f64>,
    labels: Array1<usize>,
    weights: Array1<f64>,
}

impl Covariances {
    /// Checks the matrices, each of which has one entry of `sizes`.
    ///
    /// # Errors
    /// If there are fewer than two matrices, or one is not a covariance matrix of the common order.
    pub fn new(matrices: &[ArrayView2<'_, f64>], sizes: &[f64]) -> Result<Self> {
        let (count, p) = (matrices.len(), matrices.first().map_or(0, |matrix| matrix.nrows()));
        require(count >= 2, "the number of covariance matrices", "at least 2", count)?;
        require(
            sizes.len() == count && sizes.iter().all(|size| (2.0..1e15).contains(size)),
            "sizes",
            "a number of rows, at least 2, for each matrix",
            format_args!("{sizes:?}"),
        )?;
        let mut rows = Array2::zeros((2 * p * count, p));
        for (group, &matrix) in matrices.iter().enumerate() {
            let invalid = |fault| Error::NotCovariance { group, fault };
            if p == 0 || matrix.dim() != (p, p) {
                return Err(invalid("is empty, is not square, or differs in order from the first"));
            }
            if !matrix.iter().all(|value| value.is_finite()) {
                return Err(invalid("contains NaN or infinity"));
            }
            let deviations = DVector::from_fn(p, |j, _| matrix[(j, j)].abs().sqrt());
            let correlation = scale_both(
                from_array(matrix),
                &deviations.map(|deviation| if deviation > 0.0 { deviation.recip() } else { 1.0 }),
            );
            // Printed matrices are often symmetric only to a few digits.
            if (&correlation - correlation.transpose()).amax() > 1e-5 {
                return Err(invalid("is not symmetric"));
            }
            let (values, vectors) =
                symmetric_eigen(&((&correlation + correlation.transpose()) / 2.0))?;
            if values.min() < -1e-10 {
                return Err(invalid("is not positive semi-definite"));
            }
            for (k, j) in (0..p)
                .filter(|&k| values[k] > 1e-14 * p as f64)
                .flat_map(|k| (0..p).map(move |j| (k, j)))
            {
                let value = (values[k] * p as f64).sqrt() * vectors[(j, k)] * deviations[j];
                (rows[(2 * (group * p + k), j)], rows[(2 * (group * p + k) + 1, j)]) =
                    (value, -value);
            }
        }
        let labels = Array1::from_shape_fn(rows.nrows(), |row| row / (2 * p));
        Ok(Self { weights: labels.mapv(|group| sizes[group] / (2 * p) as f64), rows, labels })
    }

    /// The data to fit. Its classes are the positions of the matrices.
    pub fn data(&self) -> Data<'_> {
        Data {
            from_covariances: true,
            ..Data::new(self.rows.view(), self.labels.view()).weights(self.weights.view())
        }
    }
}
