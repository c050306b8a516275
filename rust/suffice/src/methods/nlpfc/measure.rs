//! The one sweep of an iteration that needs X beside the weighted pass: each row's distance.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::rows::{blocks_with, buffer};
use crate::data::{Chunks, weights_of};
use crate::error::Result;
use crate::linalg::kernels::{stream, vectorize};
use crate::methods::rank_limited::RankLimited;
use crate::moments::job::{Job, Part};
use crate::moments::{Coordinates, Pass};
use crate::response::Products;

/// Writes m = q + |L - v(y)|^2. Given each row's frequency times w, it sums w^2 q f f'.
#[derive(Serialize, Deserialize)]
pub(crate) struct Measure {
    coordinates: Coordinates,
    coefficients: DMatrix<f64>,
    unexplained: DVector<f64>,
}

impl Measure {
    pub(super) fn new(model: &RankLimited) -> Self {
        Self {
            coordinates: Coordinates::new(&model.whitened, &model.leading(model.dimension)),
            coefficients: model.canonical.coefficients.columns(0, model.dimension).into(),
            unexplained: model.canonical.unexplained.clone(),
        }
    }
}

impl Job for Measure {
    const NAME: &'static str = "distances";
    type Sums = Products;

    fn run(&self, Part { pass, input: weights, output, .. }: Part<'_>) -> Result<Products> {
        let Pass { x, design, weights: frequencies, execution, .. } = pass;
        let (simd, coordinates, dimension) =
            (execution.instructions(), &self.coordinates, self.coefficients.ncols());
        execution.fold(
            Chunks::new(x.rows(), x.columns()).with_output(output),
            || (coordinates.reader(x, simd), design.reader(x.rows(), simd), buffer()),
            |(z, f, work), (chunk, distances)| {
                let mut spread = design.no_products();
                for (rows, distances) in blocks_with(simd, &chunk, distances) {
                    let work = &mut work[..rows.len()];
                    z.read(&rows);
                    f.read(&rows);
                    (0..dimension).for_each(|j| z.remove(j));
                    distances.copy_from_slice(&z.remainder);
                    for j in 0..dimension {
                        f.combine(self.coefficients.column(j).as_slice(), work);
                        let precision = self.unexplained[j].recip();
                        vectorize(
                            simd,
                            #[inline(always)]
                            || {
                                for ((distance, value), fitted) in
                                    distances.iter_mut().zip(z.leading.column(j)).zip(&*work)
                                {
                                    *distance += (value - fitted) * (value - fitted) * precision;
                                }
                            },
                        );
                    }
                    if !weights.is_empty() {
                        let (weights, frequencies) =
                            (stream(simd, weights, &rows), weights_of(frequencies, &rows));
                        vectorize(
                            simd,
                            #[inline(always)]
                            || {
                                for (((to, q), weight), frequency) in
                                    work.iter_mut().zip(&z.remainder).zip(weights).zip(frequencies)
                                {
                                    *to = weight * q * (weight / frequency);
                                }
                            },
                        );
                        f.add_products(work, &mut spread);
                    }
                }
                spread
            },
        )
    }
}
