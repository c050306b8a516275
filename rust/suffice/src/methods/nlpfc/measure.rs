//! The one sweep of an iteration that needs X beside the weighted pass: each row's distance.

use serde::{Deserialize, Serialize};

use super::rows::{blocks_with, buffer};
use crate::data::{Chunks, weights_of};
use crate::error::Result;
use crate::linalg::kernels::{stream, vectorize};
use crate::moments::job::{Job, Part};
use crate::moments::{Distances, Pass};
use crate::response::Products;

/// Writes m = q + s. Given each row's frequency times w, it also sums w^2 q f f' for the score test.
#[derive(Serialize, Deserialize)]
pub(crate) struct Measure(pub(super) Distances);

impl Job for Measure {
    const NAME: &'static str = "distances";
    type Sums = Products;

    fn run(&self, Part { pass, input: weights, output, .. }: Part<'_>) -> Result<Products> {
        let Pass { x, design, weights: frequencies, execution, .. } = pass;
        let simd = execution.instructions();
        execution.fold(
            Chunks::new(x.rows(), x.columns()).with_output(output),
            || (self.0.reader(x, design, simd), buffer()),
            |(reader, terms), (chunk, distances)| {
                let mut spread = design.no_products();
                for (rows, distances) in blocks_with(simd, &chunk, distances) {
                    reader.read(&rows);
                    for ((m, q), s) in distances.iter_mut().zip(reader.q()).zip(&reader.s) {
                        *m = q + s;
                    }
                    if weights.is_empty() {
                        continue;
                    }
                    let terms = &mut terms[..rows.len()];
                    let weights = stream(simd, weights, &rows);
                    let frequencies = weights_of(frequencies, &rows);
                    vectorize(
                        simd,
                        #[inline(always)]
                        || {
                            for (((term, q), weight), frequency) in
                                terms.iter_mut().zip(reader.q()).zip(weights).zip(frequencies)
                            {
                                *term = weight * q * (weight / frequency);
                            }
                        },
                    );
                    reader.f.add_products(terms, &mut spread);
                }
                spread
            },
        )
    }
}
