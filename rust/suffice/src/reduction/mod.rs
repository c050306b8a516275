//! A fitted map from rows to their reduction.

mod apply;
mod units;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

pub(crate) use self::units::{Units, check_directions, units_of};
use crate::data::Matrix;
use crate::error::{Error, Result};
use crate::exec::Execution;

/// The last column of NLPFC's reduction: |factor u|^2 plus any diagonal part, or the logarithm of that.
/// Here u = x - mean - offset.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Quadratic {
    /// A square root of the form, with a column per predictor.
    pub factor: Array2<f64>,
    /// What rounding took from the mean. It matters where a column has a large offset.
    pub offset: Array1<f64>,
    /// Whether the output is the logarithm of the form, floored at 1e-12.
    pub log: bool,
    /// The part of a shrunk fit that takes the place of a square factor.
    pub diagonal: Option<Diagonal>,
}

/// The sum of (scale u)^2 over the columns, less |removed u|^2. The rows of `removed` are orthonormal
/// once each column is divided by its scale.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Diagonal {
    /// One for each predictor.
    pub scales: Array1<f64>,
    /// A row for each direction that is taken out, and a column per predictor.
    pub removed: Array2<f64>,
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
        let quadratic_fits = match &quadratic {
            Some(Quadratic { factor, offset, diagonal, .. }) => {
                fits(offset, factor)
                    && diagonal.as_ref().is_none_or(|part| fits(&part.scales, &part.removed))
            }
            None => components.nrows() > 0,
        };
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
}
