//! Applying a reduction to rows.

use std::ops::Range;

use nalgebra::DMatrix;
use ndarray::Array2;

use super::{Expansion, Quadratic, Reduction};
use crate::data::{Chunks, Frame, FrameReader, Matrix, Source, blocks};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::linalg::kernels::{
    BLOCK_ROWS, Block, Lookahead, Placement, Projector, ln, sum, vectorize,
};
use crate::linalg::{Centres, Cloud, cross_product, from_array};
use crate::memory;
use crate::simd::Simd;

/// The quadratic form is raised to this before its logarithm is taken. Its typical size is p - d.
const LOG_FLOOR: f64 = 1e-12;
/// With more directions than this, copying the rows into blocks pays.
const MOST_DIRECT: usize = 6;

impl Reduction {
    pub(super) fn apply(&self, x: &Matrix<'_>, execution: &Execution<'_>) -> Result<Array2<f64>> {
        x.check_shape(1)?;
        x.check_at_hand("reducing rows, as covariates and prediction do,")?;
        let ((count, p), outputs) = (x.shape(), self.outputs());
        if p != self.mean.len() {
            return Err(Error::Width { found: p, expected: self.mean.len() });
        }
        memory::require(count as f64 * outputs as f64, || {
            format!("a result of {count} rows by {outputs} columns")
        })?;
        execution.enter("transforming", 0);
        let (map, mut reduced) =
            (Prepared::new(self, execution.instructions()), vec![0.0; count * outputs]);
        let work = p + self.expansion.as_ref().map_or(0, |expansion| expansion.landmarks.nrows());
        let bad_row = execution.fold(
            Chunks::new(count, work).with_output(&mut reduced),
            || None,
            |buffers, (chunk, reduced)| {
                if map.directly(x, &chunk, reduced) {
                    return None;
                }
                let new = || {
                    (
                        FrameReader::narrow(Source::new(x, None), &map.frame, 0, map.simd),
                        Block::new(count.min(BLOCK_ROWS), outputs),
                    )
                };
                let (reader, images) = buffers.get_or_insert_with(new);
                let size = reader.capacity();
                blocks(&chunk, size)
                    .zip(reduced.chunks_mut(size * outputs))
                    .find_map(|(rows, reduced)| map.by_block(reader, images, &rows, reduced))
            },
        )?;
        if let Some(row) = bad_row {
            x.check_row(row)?;
            return Err(Error::Overflow { row });
        }
        Ok(Array2::from_shape_vec((count, outputs), reduced).expect("the length is the product"))
    }
}

/// A reduction, laid out for the kernels.
struct Prepared<'a> {
    simd: Simd,
    frame: Frame,
    linear: Projector,
    /// The mean and the components, if there are few and nothing else.
    direct: Option<[Vec<f64>; 2]>,
    quadratic: Option<PreparedQuadratic<'a>>,
    expansion: Option<(&'a Expansion, Centres, DMatrix<f64>)>,
}

impl<'a> Prepared<'a> {
    fn new(reduction: &'a Reduction, simd: Simd) -> Self {
        let Reduction { mean, components, quadratic, expansion, .. } = reduction;
        let is_direct =
            reduction.outputs() == components.nrows() && components.nrows() <= MOST_DIRECT;
        Self {
            simd,
            frame: Frame::plain(
                mean.iter()
                    .enumerate()
                    .map(|(source, &shift)| Placement { source, scale: 1.0, shift })
                    .collect(),
            ),
            linear: Projector::new(&from_array(components.t()), &[]),
            direct: is_direct.then(|| [mean.to_vec(), components.iter().copied().collect()]),
            quadratic: quadratic.as_ref().map(PreparedQuadratic::new),
            expansion: expansion.as_ref().map(|expansion| {
                let all: Vec<usize> = (0..expansion.landmarks.nrows()).collect();
                (
                    expansion,
                    Cloud::new(from_array(expansion.landmarks.view())).centres(&all),
                    from_array(expansion.coefficients.t()),
                )
            }),
        }
    }

    /// Says whether the rows could be reduced where they lie. A value that is not finite spoils its output
    /// even under a coefficient of 0, and is then left for `by_block` to find.
    fn directly(&self, x: &Matrix<'_>, rows: &Range<usize>, to: &mut [f64]) -> bool {
        self.direct.as_ref().is_some_and(|[mean, components]| {
            x.project(self.simd, rows.clone(), mean, components, to)
                && sum(self.simd, to).is_finite()
        })
    }

    /// Reduces one block, or gives its first row that is not finite before or after.
    fn by_block(
        &self,
        reader: &mut FrameReader<'_>,
        images: &mut Block,
        rows: &Range<usize>,
        to: &mut [f64],
    ) -> Option<usize> {
        let (simd, outputs) = (self.simd, images.columns());
        reader.read(rows);
        let FrameReader { block, ahead, .. } = reader;
        self.linear.apply(simd, block, images, ahead);
        if let Some((Expansion { scales, offset, .. }, landmarks, coefficients)) = &self.expansion {
            let scaled =
                DMatrix::from_fn(rows.len(), scales.len(), |i, j| block.column(j)[i] * scales[j]);
            let values = cross_product(
                &landmarks.weights(simd, &Cloud::new(scaled), &(0..rows.len())),
                coefficients,
            );
            (0..outputs).for_each(|j| {
                images
                    .column_mut(j)
                    .copy_from_slice(values.column(j).add_scalar(offset[j]).as_slice())
            });
        }
        if let Some(quadratic) = &self.quadratic {
            quadratic.evaluate(simd, block, images.column_mut(outputs - 1), ahead);
        }
        if let Some(bad) =
            [&*block, &*images].iter().filter_map(|block| block.first_non_finite(simd)).min()
        {
            return Some(rows.start + bad);
        }
        if self.quadratic.as_ref().is_some_and(|quadratic| quadratic.form.log) {
            vectorize(
                simd,
                #[inline(always)]
                || {
                    images
                        .column_mut(outputs - 1)
                        .iter_mut()
                        .for_each(|q| *q = ln(q.max(LOG_FLOOR)))
                },
            );
        }
        for j in 0..outputs {
            to[j..]
                .iter_mut()
                .step_by(outputs)
                .zip(images.column(j))
                .for_each(|(to, &value)| *to = value);
        }
        None
    }
}

/// A quadratic form, laid out for the kernels.
struct PreparedQuadratic<'a> {
    form: &'a Quadratic,
    factor: Projector,
    /// What is taken out of the diagonal part, if there is one.
    removed: Option<Projector>,
}

impl<'a> PreparedQuadratic<'a> {
    fn new(form: &'a Quadratic) -> Self {
        let projector = |rows: &Array2<f64>| {
            Projector::new(&from_array(rows.t()), &(-rows.dot(&form.offset)).to_vec())
        };
        let removed = form.diagonal.as_ref().map(|diagonal| projector(&diagonal.removed));
        Self { form, factor: projector(&form.factor), removed }
    }

    /// Writes the form of each row of a block, from which the mean has been subtracted.
    fn evaluate(&self, simd: Simd, block: &Block, to: &mut [f64], ahead: &mut Lookahead) {
        self.factor.squared_norms(simd, block, to, ahead);
        let (Some(diagonal), Some(removed)) = (&self.form.diagonal, &self.removed) else {
            return;
        };
        // With z = scale u and orthonormal directions U, this adds up |z - UU'z|^2. Subtracting |U'z|^2
        // from |z|^2 would lose the digits of a small form.
        let mut along = Block::new(block.rows(), diagonal.removed.nrows());
        removed.apply(simd, block, &mut along, ahead);
        let residuals = &mut [0.0; BLOCK_ROWS][..to.len()];
        vectorize(
            simd,
            #[inline(always)]
            || {
                for (j, &scale) in diagonal.scales.iter().enumerate() {
                    if scale == 0.0 {
                        continue;
                    }
                    let offset = self.form.offset[j];
                    for (residual, value) in residuals.iter_mut().zip(block.column(j)) {
                        *residual = (value - offset) * scale;
                    }
                    for (k, removed) in diagonal.removed.column(j).iter().enumerate() {
                        let loading = removed / scale;
                        for (residual, along) in residuals.iter_mut().zip(along.column(k)) {
                            *residual -= loading * along;
                        }
                    }
                    for (to, residual) in to.iter_mut().zip(&*residuals) {
                        *to += residual * residual;
                    }
                }
            },
        );
    }
}
