//! Fitted directions, their signs, and applying them to new rows.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::data::{Chunks, Frame, FrameReader, Matrix, Source, blocks};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::linalg::kernels::{BLOCK_ROWS, Block, Placement, Projector, ln, vectorize};
use crate::linalg::{Cloud, cross_product, from_array, scale_columns, scale_rows, to_array};
use crate::memory;
use crate::moments::{Regression, Standardised, Survey};

/// The quadratic form is raised to this before its logarithm is taken. Its typical size is p - d.
const LOG_FLOOR: f64 = 1e-12;

/// The last column of NLPFC's reduction: |factor (x - mean - offset)|^2, or its logarithm.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Quadratic {
    /// A triangular square root of the form, with a column per predictor.
    pub factor: Array2<f64>,
    /// What rounding took from the mean. It matters where a column has a large offset.
    pub offset: Array1<f64>,
    /// Whether the output is the logarithm of the form, floored at 1e-12.
    pub log: bool,
}

/// What known confounders g add to the linear columns: `effects (g - mean)`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Adjustment {
    /// The centre of the covariates.
    pub mean: Array1<f64>,
    /// A row for each direction, and a column for each covariate.
    pub effects: Array2<f64>,
}

/// The outputs of a kernel method: `coefficients k + offset`, where k has exp(-|u - l|^2 / 2) for each
/// landmark l, and u is x less the mean, times the scales.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Expansion {
    /// One for each column of X.
    pub scales: Array1<f64>,
    /// In rows.
    pub landmarks: Array2<f64>,
    /// A row for each output, and a column for each landmark.
    pub coefficients: Array2<f64>,
    /// One for each output.
    pub offset: Array1<f64>,
}

/// A map from a row x to `components (x - mean)`, followed by one quadratic column if it has one. A kernel
/// method has an [`Expansion`] instead.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "Unchecked")
)]
pub struct Reduction {
    mean: Array1<f64>,
    components: Array2<f64>,
    quadratic: Option<Quadratic>,
    adjustment: Option<Adjustment>,
    expansion: Option<Expansion>,
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
struct Unchecked {
    mean: Array1<f64>,
    components: Array2<f64>,
    // A missing key would otherwise be read as `None`.
    #[serde(deserialize_with = "Option::deserialize")]
    quadratic: Option<Quadratic>,
    #[serde(deserialize_with = "Option::deserialize")]
    adjustment: Option<Adjustment>,
    expansion: Option<Expansion>,
}

#[cfg(feature = "serde")]
impl TryFrom<Unchecked> for Reduction {
    type Error = Error;

    fn try_from(
        Unchecked { mean, components, quadratic, adjustment, expansion }: Unchecked,
    ) -> Result<Self> {
        if let Some(expansion) = expansion {
            return Self::expanded(mean, expansion);
        }
        let plain = Self::new(mean, components, quadratic)?;
        match adjustment {
            Some(adjustment) => plain.adjusted(adjustment),
            None => Ok(plain),
        }
    }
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
            Ok(Self { mean, components, quadratic, adjustment: None, expansion: None })
        } else {
            Err(Error::InconsistentReduction)
        }
    }

    /// Rebuilds the reduction of a kernel method.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn expanded(mean: Array1<f64>, expansion: Expansion) -> Result<Self> {
        let Expansion { scales, landmarks, coefficients, offset } = &expansion;
        let fits = [scales.len(), landmarks.ncols()] == [mean.len(); 2]
            && coefficients.dim() == (offset.len(), landmarks.nrows())
            && !coefficients.is_empty();
        if !fits
            || !mean
                .iter()
                .chain(scales)
                .chain(landmarks)
                .chain(coefficients)
                .chain(offset)
                .all(|value| value.is_finite())
        {
            return Err(Error::InconsistentReduction);
        }
        Ok(Self {
            components: Array2::zeros((0, mean.len())),
            mean,
            quadratic: None,
            adjustment: None,
            expansion: Some(expansion),
        })
    }

    /// The outputs of a kernel method, which has no components.
    pub fn expansion(&self) -> Option<&Expansion> {
        self.expansion.as_ref()
    }

    /// Gives a linear reduction its adjustment for covariates.
    ///
    /// # Errors
    /// If the shapes disagree, or a value is not finite.
    pub fn adjusted(self, adjustment: Adjustment) -> Result<Self> {
        let outputs =
            Self::new(adjustment.mean.clone(), adjustment.effects.clone(), None)?.outputs();
        if outputs != self.components.nrows() || self.quadratic.is_some() {
            return Err(Error::InconsistentReduction);
        }
        Ok(Self { adjustment: Some(adjustment), ..self })
    }

    /// Moves the centre of a linear reduction.
    pub(crate) fn shift(&mut self, by: &[f64]) {
        self.mean += &ArrayView1::from(by);
    }

    /// The reduction with these coefficients on the standardised columns.
    pub(crate) fn of_standardised(z: &Standardised<'_>, loadings: DMatrix<f64>) -> Result<Self> {
        let Survey { places, moments, means } = &z.survey;
        check_directions(&loadings)?;
        let directions = scale_rows(loadings, &z.deviations.map(f64::recip));
        Units { places, means }
            .reduction(&moments.mean, directions, &z.deviations, None)?
            .restored(z.regression)
    }

    /// A linear reduction of the rows as a regression reads them, made one of the user's rows.
    pub(crate) fn restored(mut self, regression: &Regression<'_>) -> Result<Self> {
        if let Some(means) = regression.removed_means() {
            self.shift(&means);
        }
        let Some(given) = &regression.sample.data.covariates else {
            return Ok(self);
        };
        let mut mean = Array1::zeros(given.shape().1);
        let mut effects = Array2::zeros((self.outputs(), mean.len()));
        if let Some(covariates) = &regression.covariates {
            let (sample, places) = (regression.sample, &covariates.places);
            let reduced = self.transform_with(sample.data.x.clone(), regression.execution)?;
            let reduced = DMatrix::from_fn(sample.rows.count(), reduced.ncols(), |i, j| {
                reduced[(sample.rows.original(i), j)]
            });
            effects = Units { places, means: &vec![0.0; mean.len()] }
                .coefficients(&cross_product(&covariates.influence, &reduced));
            places.iter().for_each(|place| mean[place.source] = place.shift / place.scale);
        }
        self.adjusted(Adjustment { mean, effects }).map_err(|_| Error::Range)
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

    /// What is subtracted for covariates, if the fit had any.
    pub fn adjustment(&self) -> Option<&Adjustment> {
        self.adjustment.as_ref()
    }

    /// The number of columns that `transform` gives.
    pub fn outputs(&self) -> usize {
        self.components.nrows()
            + usize::from(self.quadratic.is_some())
            + self.expansion.as_ref().map_or(0, |expansion| expansion.offset.len())
    }

    /// Reduces each row.
    ///
    /// # Errors
    /// If `x` is empty, has the wrong width or holds a value that is not finite, or if the fit had covariates.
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
        self.transform_adjusted(x, None::<Matrix<'_>>, execution)
    }

    /// Reduces each row, and subtracts what its covariates add.
    ///
    /// # Errors
    /// As for `transform`, or if the covariates are unusable or are not those of the fit.
    pub fn transform_adjusted<'a, 'b>(
        &self,
        x: impl Into<Matrix<'a>>,
        covariates: Option<impl Into<Matrix<'b>>>,
        execution: &Execution<'_>,
    ) -> Result<Array2<f64>> {
        let (x, covariates) = (x.into(), covariates.map(|given| given.into().called("covariates")));
        let found = covariates.as_ref().map_or(0, |given| given.shape().1);
        let expected = self.adjustment.as_ref().map_or(0, |adjustment| adjustment.mean.len());
        if found != expected {
            return Err(Error::CovariateWidth { found, expected });
        }
        let mut reduced = self.apply(&x, execution)?;
        if let (Some(given), Some(Adjustment { mean, effects })) =
            (covariates, self.adjustment.clone())
        {
            x.check_length("covariates", given.shape().0)?;
            reduced -= &Self::new(mean, effects, None)?.apply(&given, execution)?;
        }
        Ok(reduced)
    }

    fn apply(&self, x: &Matrix<'_>, execution: &Execution<'_>) -> Result<Array2<f64>> {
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
        let expansion = self.expansion.as_ref().map(|expansion| {
            let all: Vec<usize> = (0..expansion.landmarks.nrows()).collect();
            (
                expansion,
                Cloud::new(from_array(expansion.landmarks.view())).centres(&all),
                from_array(expansion.coefficients.t()),
            )
        });
        let (source, simd) = (Source::new(x, None), execution.instructions());
        let mut reduced = vec![0.0; count * outputs];
        let bad_row = execution.fold(
            Chunks::new(
                count,
                p + self.expansion.as_ref().map_or(0, |expansion| expansion.landmarks.nrows()),
            )
            .with_output(&mut reduced),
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
                    if let Some((Expansion { scales, offset, .. }, landmarks, coefficients)) =
                        &expansion
                    {
                        let scaled = DMatrix::from_fn(rows.len(), p, |i, j| {
                            reader.block.column(j)[i] * scales[j]
                        });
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

/// Directions that are made from correlations with f(y) vanish if those do.
pub(crate) fn check_directions(directions: &DMatrix<f64>) -> Result<()> {
    if directions.column_iter().all(|direction| direction.norm().is_normal()) {
        Ok(())
    } else {
        Err(Error::NoCorrelation)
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
        directions: DMatrix<f64>,
        deviations: &DVector<f64>,
    ) -> Array2<f64> {
        let signs = Self::signs(&scale_rows(directions.clone(), deviations));
        self.coefficients(&scale_columns(directions, &signs))
    }

    /// The sign of the largest entry in each column.
    pub(crate) fn signs(loadings: &DMatrix<f64>) -> DVector<f64> {
        DVector::from_fn(loadings.ncols(), |j, _| {
            // The margin keeps rounding from choosing between entries that are equal by symmetry.
            let nearly_largest = loadings.column(j).amax() * (1.0 - 1e-6);
            loadings
                .column(j)
                .iter()
                .find(|loading| loading.abs() >= nearly_largest)
                .map_or(1.0, |loading| loading.signum())
        })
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
