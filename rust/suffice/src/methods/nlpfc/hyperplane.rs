//! Proving early that the t likelihood is unbounded.
//!
//! If all but a share s of the rows lie in a plane of codimension k, and s (nu + p) < k, then
//! flattening Delta onto the plane raises the likelihood without limit. The iteration would creep
//! there for dozens of steps. On the way, the rows off the plane are those whose distances grow. So
//! the other rows reveal the plane exactly, and the rows off it can be counted. A mere outlier
//! passes for such a row, but leaves no exact plane behind.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::data::{Chunks, Frame, FrameReader, blocks, median, weights_of};
use crate::error::{Column, Result};
use crate::linalg::kernels::{BLOCK_ROWS, Projector};
use crate::linalg::{row_squares, scale_both, scale_rows, symmetric_eigen};
use crate::moments::job::{Job, Part};
use crate::moments::{Extent, Pass, Regression, Survey};
use crate::response::Design;

/// Variances along the normals of a plane, and squared distances from it, in standard units.
const FLAT_VARIANCE: f64 = 1e-13;
const ON_PLANE: f64 = 1e-16;

/// The column that leans most on the normals of such a plane, if there is one. `growth` is each row's
/// distance m over its value one iteration earlier.
pub(super) fn unbounded_along(
    regression: &Regression<'_>,
    survey: &Survey,
    growth: &[f64],
    nu: f64,
) -> Result<Option<Column>> {
    let pass = regression.pass();
    let cut = median(growth, pass.weights, pass.total);
    let weights: Vec<f64> = growth
        .iter()
        .enumerate()
        .map(|(i, &growth)| if growth <= cut { regression.sample.rows.frequency(i) } else { 0.0 })
        .collect();
    let frame = Frame::plain(survey.places.clone());
    let steady = Pass { design: &Design::Constant, weights: Some(&weights), ..pass }
        .moments(&frame, Extent::Full)?;

    // The raw squares set the scale, since they set the rounding error of the scatter.
    let fallback = survey.moments.variances();
    let factors = steady.squares.zip_map(&fallback, |square, variance| {
        if square > 0.0 { square } else { variance }.sqrt().recip()
    });
    let Ok((variances, directions)) = symmetric_eigen(&scale_both(steady.scatter, &factors)) else {
        return Ok(None);
    };
    let p = variances.len();
    let codimension = variances.iter().filter(|&&variance| variance < FLAT_VARIANCE).count();
    if codimension == 0 {
        return Ok(None);
    }
    let normals: DMatrix<f64> = directions.columns(p - codimension, codimension).into();
    let main = regression.column_name(survey.places[row_squares(&normals).imax()]);
    let normals = scale_rows(normals, &factors);
    let heights = Projector::new(&normals, (-normals.tr_mul(&steady.mean)).as_slice());
    let off_plane =
        Pass { design: &Design::Constant, ..pass }.run(&CountOffPlane { frame, heights })?;
    let is_unbounded =
        off_plane > 0.0 && off_plane / pass.total * (nu + p as f64) < codimension as f64;
    Ok(is_unbounded.then_some(main))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CountOffPlane {
    frame: Frame,
    heights: Projector,
}

impl Job for CountOffPlane {
    const NAME: &'static str = "off plane";
    type Sums = f64;

    fn run(&self, Part { pass, .. }: Part<'_>) -> Result<f64> {
        let Self { frame, heights } = self;
        let (x, frequencies, simd) = (pass.x, pass.weights, pass.execution.instructions());
        pass.execution.fold(
            Chunks::new(x.rows(), frame.width()).ranges(),
            || (FrameReader::new(x, frame, 0, simd), [0.0; BLOCK_ROWS]),
            |(reader, squares), chunk| {
                let mut count = 0.0;
                for rows in blocks(&chunk, BLOCK_ROWS) {
                    reader.read(&rows);
                    heights.squared_norms(
                        simd,
                        &reader.block,
                        &mut squares[..rows.len()],
                        &mut reader.ahead,
                    );
                    let weighted = squares.iter().zip(weights_of(frequencies, &rows));
                    count += weighted
                        .filter(|(square, _)| **square > ON_PLANE)
                        .map(|(_, frequency)| frequency)
                        .sum::<f64>();
                }
                count
            },
        )
    }
}
