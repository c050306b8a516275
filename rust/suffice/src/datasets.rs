//! Simulated data, for trying the methods.

use ndarray::{Array1, Array2};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// X and y that are standard normal, except that 2y is added to the first column of X.
pub fn single_index(rows: usize, columns: usize) -> (Array2<f64>, Array1<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let y = Array1::from_shape_simple_fn(rows, &mut normal);
    let mut x = Array2::from_shape_simple_fn((rows, columns), normal);
    if columns > 0 {
        x.column_mut(0).scaled_add(2.0, &y);
    }
    (x, y)
}
