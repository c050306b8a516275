//! What a fit is given.

use nalgebra::DMatrix;
use ndarray::{ArrayView1, Ix1};

use super::View;
use super::matrix::Matrix;

/// The response, and how to treat it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Response<'a> {
    /// Numbers: classes if there are at most 10 distinct values, otherwise continuous.
    Auto(View<'a, f64, Ix1>),
    /// Ordered numbers.
    Continuous(View<'a, f64, Ix1>),
    /// Numbers, each distinct value being a class.
    Classes(View<'a, f64, Ix1>),
    /// Codes of classes that have no order or size.
    Labels(View<'a, usize, Ix1>),
}

impl<'a> From<ArrayView1<'a, f64>> for Response<'a> {
    fn from(values: ArrayView1<'a, f64>) -> Self {
        Self::Auto(values)
    }
}

impl<'a> From<ArrayView1<'a, usize>> for Response<'a> {
    fn from(labels: ArrayView1<'a, usize>) -> Self {
        Self::Labels(labels)
    }
}

/// What made-up rows cannot show of the streamed ones that they stand for.
#[derive(Debug)]
pub(crate) struct Summed {
    /// How many there were.
    pub rows: usize,
    /// With u the standardised (y, X), entry k is the mean of u_k u u' over the columns from k on.
    pub third_moments: Vec<DMatrix<f64>>,
    /// Whether y has two values.
    pub is_binary: bool,
    /// Whether they have the right covariance for every value of f(y), and not only overall.
    pub is_grouped: bool,
}

impl Summed {
    /// The least share of a column's variance that one pass tells from rounding error.
    pub(crate) const RESOLUTION: f64 = 1e-13;
}

/// Predictors, response and weights. Nothing is copied or checked until a fit.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    pub(crate) x: Matrix<'a>,
    /// `None` if there is no response, or if `basis_values` stands for it.
    pub(crate) y: Option<Response<'a>>,
    pub(crate) weights: Option<View<'a, f64, Ix1>>,
    pub(crate) basis_values: Option<Matrix<'a>>,
    pub(crate) groups: Option<View<'a, usize, Ix1>>,
    pub(crate) covariates: Option<Matrix<'a>>,
    pub(crate) class_names: &'a [String],
    pub(crate) group_names: &'a [String],
    /// Edges of slices or knots of splines, to use in place of quantiles of y.
    pub(crate) breaks: Option<&'a [f64]>,
    /// Set if the rows are made up to have the moments of streamed ones.
    pub(crate) summed: Option<&'a Summed>,
    /// Whether the rows are made up, and only their covariance in each class is real.
    pub(crate) from_covariances: bool,
}

impl<'a> Data<'a> {
    /// One row of `x` for each entry of `y`. A view of `f64` is a [`Response::Auto`], and a view of
    /// `usize` is a [`Response::Labels`].
    pub fn new(x: impl Into<Matrix<'a>>, y: impl Into<Response<'a>>) -> Self {
        Self { y: Some(y.into()), ..Self::without_response(x) }
    }

    /// Predictors alone, which is all that principal components need.
    pub fn without_response(x: impl Into<Matrix<'a>>) -> Self {
        Self {
            x: x.into(),
            y: None,
            weights: None,
            basis_values: None,
            groups: None,
            covariates: None,
            class_names: &[],
            group_names: &[],
            breaks: None,
            summed: None,
            from_covariances: false,
        }
    }

    /// Data whose response is known only through its basis functions f(y), in the columns of `f`.
    ///
    /// Where a fit needs y itself, the distinct rows of `f` are classes if there are at most 10 of
    /// them, or at most one more than it has columns. Otherwise y is the first column that varies.
    pub fn precomputed(x: impl Into<Matrix<'a>>, f: impl Into<Matrix<'a>>) -> Self {
        Self { basis_values: Some(f.into().called("y")), ..Self::without_response(x) }
    }

    /// Several numeric responses, in the columns of `y`, for an envelope regression.
    pub fn multivariate(x: impl Into<Matrix<'a>>, y: impl Into<Matrix<'a>>) -> Self {
        Self::precomputed(x, y)
    }

    /// Uses the columns of `f` as f(y), in place of the basis in the method's settings.
    #[must_use]
    pub fn basis_values(mut self, f: impl Into<Matrix<'a>>) -> Self {
        self.basis_values = Some(f.into().called("the basis"));
        self
    }

    /// A code for each row's level of a categorical predictor. SIR and SAVE then reduce X within
    /// those levels, which is partial dimension reduction.
    #[must_use]
    pub fn groups(mut self, groups: ArrayView1<'a, usize>) -> Self {
        self.groups = Some(groups);
        self
    }

    /// Known confounders, in columns. PFC, SIR and `Screen` then work on the residuals of X and of
    /// f(y) on them, and a reduction needs them for new rows too.
    #[must_use]
    pub fn covariates(mut self, covariates: impl Into<Matrix<'a>>) -> Self {
        self.covariates = Some(covariates.into().called("covariates"));
        self
    }

    /// Fixes the edges between slices, or the knots of a spline, in increasing order. They replace the
    /// quantiles of y, and the count in the method's settings. A value on an edge is in the lower slice.
    #[must_use]
    pub fn breaks(mut self, breaks: &'a [f64]) -> Self {
        self.breaks = Some(breaks);
        self
    }

    /// A rank tolerance, raised to what one pass can resolve if there can be no second.
    pub(crate) fn resolved(&self, tolerance: f64) -> f64 {
        if self.summed.is_some() { tolerance.max(Summed::RESOLUTION.sqrt()) } else { tolerance }
    }

    /// Names the codes of the classes and of the groups, for errors.
    #[must_use]
    pub fn label_names(mut self, classes: &'a [String], groups: &'a [String]) -> Self {
        (self.class_names, self.group_names) = (classes, groups);
        self
    }

    /// Frequencies: a weight of 2 counts a row twice, and a weight of 0 leaves it out.
    #[must_use]
    pub fn weights(mut self, weights: ArrayView1<'a, f64>) -> Self {
        self.weights = Some(weights);
        self
    }
}
