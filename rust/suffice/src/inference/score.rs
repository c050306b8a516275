//! The score test of dimension, which stays valid when the spread of X changes with y.
//!
//! At dimension d let E be the last p - d whitened coordinates, and F0 the part of f that is
//! uncorrelated with the first d. With S = sum w F0 E' and M = sum w^2 |E|^2 F0 F0' / (p - d), the
//! statistic trace(S' M^-1 S) is referred to chi-square on (p - d)(r - d) degrees of freedom.

use nalgebra::DMatrix;

use super::distributions::ChiSquareTest;
use crate::data::{Chunks, blocks, weights_of};
use crate::error::Result;
use crate::linalg::kernels::BLOCK_ROWS;
use crate::linalg::triangular_factor;
use crate::moments::{Canonical, Coordinates, Regression, Whitened};
use crate::response::Products;

/// The test at one dimension; `spread` is the sum of w^2 |E|^2 f f'.
pub(crate) fn score_test(
    regression: &Regression<'_>,
    whitened: &Whitened,
    canonical: &Canonical,
    spread: &Products,
    dimension: usize,
) -> Result<ChiSquareTest> {
    let design = &regression.design;
    // Restricting M to F0 and inverting it is the same as taking the residuals of the remaining
    // columns of f z' on the constant's and the first d, in the metric of M^-1.
    let mut sums: DMatrix<f64> = canonical.cross.clone().insert_column(0, 0.0);
    sums.set_column(0, &whitened.products.times(&design.constant()));
    let factor = triangular_factor(&spread.inverse_root(design.rank())?.orthonormalise(sums));
    let residual = factor.view_range(dimension + 1.., dimension + 1..).norm() * regression.total();
    let remaining = (whitened.rank() - dimension) as f64;
    Ok(ChiSquareTest::new(
        residual * residual * remaining,
        remaining * (design.size() - dimension) as f64,
    ))
}

/// The tests of every dimension with unit weights w, from one pass.
pub(crate) fn score_tests(
    regression: &Regression<'_>,
    whitened: &Whitened,
    canonical: &Canonical,
) -> Result<Vec<ChiSquareTest>> {
    let pass = regression.pass();
    pass.execution.enter("choosing the dimension", 0);
    let (x, design, frequencies, simd) =
        (pass.x, pass.design, pass.weights, pass.execution.instructions());
    let coordinates =
        Coordinates::new(whitened, &canonical.directions.columns(0, canonical.count() - 1).into());
    let spreads = pass.execution.fold(
        Chunks::new(x.rows(), whitened.rank()).ranges(),
        || (coordinates.reader(x, simd), design.reader(x.rows(), simd), Vec::new()),
        |(z, f, weighted), chunk| {
            let mut spreads = vec![design.no_products(); canonical.count()];
            for rows in blocks(&chunk, BLOCK_ROWS) {
                z.read(&rows);
                f.read(&rows);
                for (dimension, spread) in spreads.iter_mut().enumerate() {
                    if dimension > 0 {
                        z.remove(dimension - 1);
                    }
                    weighted.clear();
                    weighted.extend(
                        z.remainder
                            .iter()
                            .zip(weights_of(frequencies, &rows))
                            .map(|(length, frequency)| length * frequency),
                    );
                    f.add_products(weighted, spread);
                }
            }
            spreads
        },
    )?;
    let test = |(dimension, spread)| {
        pass.execution.checkpoint(dimension, canonical.count())?;
        score_test(regression, whitened, canonical, spread, dimension)
    };
    spreads.iter().enumerate().map(test).collect()
}
