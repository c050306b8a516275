//! Fitted directions, their signs, and applying them to new rows.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::data::{Chunks, Frame, FrameReader, Matrix, Source, blocks};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::linalg::kernels::{BLOCK_ROWS, Block, Placement, Projector, ln, vectorize};
use crate::linalg::{from_array, to_array};
use crate::memory;

/// The quadratic form is raised to this before its logarithm is taken. Its typical size is p - d.
const LOG_FLOOR: f64 = 1e-12;

/// The last column of NLPFC's reduction: |factor (x - mean - offset)|^2, or its logarithm.
#[derive(Clone, Debug, PartialEq)]
pub struct Quadratic {
    /// A triangular square root of the form, with a column per predictor.
    pub factor: Array2<f64>,
    /// What rounding took from the mean. It matters where a column has a large offset.
    pub offset: Array1<f64>,
    /// Whether the output is the logarithm of the form, floored at 1e-12.
    pub log: bool,
}

/// A map from a row x to `components (x - mean)`, followed by one quadratic column if it has one.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    mean: Array1<f64>,
    components: Array2<f64>,
    quadratic: Option<Quadratic>,
}

impl Reduction {
    /// Rebuilds a reduction from its arrays.
    ///
    /// # Errors
    /// If the shapes disagree, a value is not finite, or there would be no output column.
    pub fn new(
        mean: Array1<f64>,
        components: Array2<f64>,
        quadratic: Option<Quadratic>,
    ) -> Result<Self> {
        let p = mean.len();
        let fits = |vector: &Array1<f64>, matrix: &Array2<f64>| {
            vector.len() == p
                && matrix.ncols() == p
                && vector.iter().chain(matrix).all(|value| value.is_finite())
        };
        let quadratic_fits = quadratic
            .as_ref()
            .map_or(components.nrows() > 0, |form| fits(&form.offset, &form.factor));
        if fits(&mean, &components) && quadratic_fits {
            Ok(Self { mean, components, quadratic })
        } else {
            Err(Error::InconsistentReduction)
        }
    }

    /// Moves the centre of a linear reduction.
    pub(crate) fn shift(&mut self, by: &[f64]) {
        self.mean += &ArrayView1::from(by);
    }

    /// The centre of the predictors.
    pub fn mean(&self) -> ArrayView1<'_, f64> {
        self.mean.view()
    }

    /// The directions in rows, in the units of X. In each, the entry that is largest after
    /// multiplying by its column's standard deviation is positive.
    pub fn components(&self) -> ArrayView2<'_, f64> {
        self.components.view()
    }

    /// The quadratic part, if there is one.
    pub fn quadratic(&self) -> Option<&Quadratic> {
        self.quadratic.as_ref()
    }

    /// The number of columns that `transform` gives.
    pub fn outputs(&self) -> usize {
        self.components.nrows() + usize::from(self.quadratic.is_some())
    }

    /// Reduces each row.
    ///
    /// # Errors
    /// If `x` is empty, has the wrong width, or holds a value that is not finite.
    pub fn transform<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Array2<f64>> {
        self.transform_with(x, &Execution::default())
    }

    /// [`transform`](Self::transform), with control of threads and cancellation.
    ///
    /// # Errors
    /// As for `transform`.
    pub fn transform_with<'a>(
        &self,
        x: impl Into<Matrix<'a>>,
        execution: &Execution<'_>,
    ) -> Result<Array2<f64>> {
        let x = x.into();
        x.check_shape(1)?;
        let ((count, p), outputs) = (x.shape(), self.outputs());
        if p != self.mean.len() {
            return Err(Error::Width { found: p, expected: self.mean.len() });
        }
        memory::require(count as f64 * outputs as f64, || {
            format!("a result of {count} rows by {outputs} columns")
        })?;
        execution.enter("transforming", 0);
        let frame = Frame::plain(
            self.mean
                .iter()
                .enumerate()
                .map(|(source, &shift)| Placement { source, scale: 1.0, shift })
                .collect(),
        );
        let linear = Projector::new(&from_array(self.components.t()), &[]);
        let quadratic = self.quadratic.as_ref().map(|form| {
            let bias = -form.factor.dot(&form.offset);
            (Projector::new(&from_array(form.factor.t()), &bias.to_vec()), form.log)
        });
        let (source, simd) = (Source::new(&x, None), execution.instructions());
        let mut reduced = vec![0.0; count * outputs];
        let bad_row = execution.fold(
            Chunks::new(count, p).with_output(&mut reduced),
            || {
                (
                    FrameReader::narrow(source, &frame, 0, simd),
                    Block::new(count.min(BLOCK_ROWS), outputs),
                )
            },
            |(reader, images), (chunk, reduced)| {
                for (rows, reduced) in blocks(&chunk, reader.capacity())
                    .zip(reduced.chunks_mut(reader.capacity() * outputs))
                {
                    reader.read(&rows);
                    linear.apply(simd, &reader.block, images, &mut reader.ahead);
                    if let Some((form, _)) = &quadratic {
                        form.squared_norms(
                            simd,
                            &reader.block,
                            images.column_mut(outputs - 1),
                            &mut reader.ahead,
                        );
                    }
                    if let Some(bad) = [&reader.block, &*images]
                        .iter()
                        .filter_map(|block| block.first_non_finite(simd))
                        .min()
                    {
                        return Some(rows.start + bad);
                    }
                    if matches!(quadratic, Some((_, true))) {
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
                        reduced[j..]
                            .iter_mut()
                            .step_by(outputs)
                            .zip(images.column(j))
                            .for_each(|(to, &value)| *to = value);
                    }
                }
                None
            },
        )?;
        if let Some(row) = bad_row {
            x.check_row(row)?;
            return Err(Error::Overflow { row });
        }
        Ok(Array2::from_shape_vec((count, outputs), reduced).expect("the length is the product"))
    }
}

/// Takes results from the placed columns of a fit back to all columns, in the user's units.
pub(crate) struct Units<'a> {
    pub places: &'a [Placement],
    /// The mean of every column; a column that was not placed keeps this one.
    pub means: &'a [f64],
}

impl Units<'_> {
    /// Coefficients in columns become rows, with zeros for the columns that were not placed.
    pub(crate) fn coefficients(&self, matrix: &DMatrix<f64>) -> Array2<f64> {
        let mut rows = DMatrix::zeros(matrix.ncols(), self.means.len());
        for (place, coefficients) in self.places.iter().zip(matrix.row_iter()) {
            rows.set_column(place.source, &(coefficients.transpose() * place.scale));
        }
        to_array(&rows)
    }

    /// A point, and what rounding took from it.
    pub(crate) fn point(&self, point: &DVector<f64>) -> (Array1<f64>, Array1<f64>) {
        let (mut rounded, mut lost) =
            (Array1::from(self.means.to_vec()), Array1::zeros(self.means.len()));
        for (place, &value) in self.places.iter().zip(point) {
            let sum = place.shift + value;
            rounded[place.source] = sum / place.scale;
            lost[place.source] = ((place.shift - sum) + value) / place.scale;
        }
        (rounded, lost)
    }

    /// `coefficients`, signed by the rule of [`Reduction::components`].
    pub(crate) fn signed(
        &self,
        mut directions: DMatrix<f64>,
        deviations: &DVector<f64>,
    ) -> Array2<f64> {
        for mut direction in directions.column_iter_mut() {
            let loadings = direction.component_mul(deviations);
            // The margin keeps rounding from choosing between entries that are equal by symmetry.
            let nearly_largest = loadings.amax() * (1.0 - 1e-6);
            if loadings
                .iter()
                .find(|loading| loading.abs() >= nearly_largest)
                .is_some_and(|&loading| loading < 0.0)
            {
                direction.neg_mut();
            }
        }
        self.coefficients(&directions)
    }

    /// The reduction with these directions, signed.
    pub(crate) fn reduction(
        &self,
        centre: &DVector<f64>,
        directions: DMatrix<f64>,
        deviations: &DVector<f64>,
        quadratic: Option<Quadratic>,
    ) -> Result<Reduction> {
        Reduction::new(self.point(centre).0, self.signed(directions, deviations), quadratic)
            .map_err(|_| Error::Range)
    }
}

/// The size, in the user's units, of one unit of each placed column.
pub(crate) fn units_of(places: &[Placement]) -> DVector<f64> {
    DVector::from_iterator(places.len(), places.iter().map(|place| place.scale.recip()))
}
