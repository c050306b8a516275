//! What the linear methods here share: the whitened rows in memory, and the choice of dimension.

use nalgebra::DMatrix;

use super::dimension::choose_by_prediction;
use super::points::{Anchors, Points};
use crate::error::{Result, require};
use crate::inference::{DimensionTest, Question, Spectrum};
use crate::linalg::orthonormal_columns;
use crate::memory;
use crate::methods::spectral::{choose_dimension, spectral_fit};
use crate::model::Fit;
use crate::moments::{FirstPass, Regression};
use crate::response::{Basis, Needs};
use crate::sample::DistinctRows;
use crate::setting::{Count, Dimension, Limit, Subspace};

pub(super) const DEFAULT_ANCHORS: usize = 400;
pub(super) const DEFAULT_MAX_DIMENSION: usize = 4;
/// The slices of a continuous y, unless a method has a setting for them.
pub(super) const DEFAULT_SLICES: usize = 10;

impl Subspace {
    pub(super) fn needs(self) -> Needs {
        match self {
            Self::Central => Needs::SlicesUpTo(DEFAULT_SLICES),
            Self::Mean => Needs::Numeric { third_moments_of_x: false },
        }
    }
}

/// The given number of slices, or else a default that is lowered to what the rows allow.
pub(super) fn slices_or(count: Count, default: usize) -> Needs {
    count.fixed().map_or(Needs::SlicesUpTo(default), |count| Needs::Basis(Basis::Slices(count)))
}

/// The whitened rows of one sample.
pub(super) struct Local<'a> {
    first: FirstPass<'a>,
    pub points: Points<'a>,
    /// Takes directions among the points to directions in z, if weights have been capped.
    rewhitening: Option<DMatrix<f64>>,
    anchors: usize,
    max_dimension: usize,
    /// The method's own limit on the dimension.
    pub limit: Option<Limit>,
}

impl<'a> Local<'a> {
    pub(super) fn new(
        regression: &'a Regression<'a>,
        anchors: usize,
        max_dimension: usize,
        rank_tolerance: f64,
    ) -> Result<Self> {
        require(anchors >= 2, "`anchors`", "at least 2", anchors)?;
        require(max_dimension >= 1, "`max_dimension`", "at least 1", max_dimension)?;
        let first = FirstPass::new(regression, rank_tolerance)?;
        let (n, p) = (regression.sample.rows.count(), first.rank());
        memory::reserve(n as f64 * (4 * p + 16) as f64, || {
            format!("{} on {n} rows", regression.method())
        })?;
        let distinct = DistinctRows::new(regression.sample, regression.execution)?;
        let values = first.projection(&DMatrix::identity(p, p))?.collect()?;
        let points = Points::new(regression, &distinct, |order| {
            DMatrix::from_fn(order.len(), p, |i, j| values[distinct.firsts[order[i]] * p + j])
        })?;
        Ok(Self { first, points, rewhitening: None, anchors, max_dimension, limit: None })
    }

    /// Lightens very heavy rows. One would set the bandwidth, and pin each local regression to its
    /// own noise. Only a method that assumes nothing about the distribution of X can do so.
    pub(super) fn with_capped_weights(mut self) -> Self {
        self.rewhitening = self.points.cap_weights();
        self
    }

    pub(super) fn anchors(&self) -> Anchors {
        self.points.anchors(self.anchors)
    }

    /// `directions` gives those by which a dimension is judged.
    pub(super) fn dimension_test(
        &self,
        question: Question,
        directions: impl Fn(usize) -> Result<DMatrix<f64>>,
    ) -> Result<DimensionTest> {
        let own_limit = self.limit.map_or(usize::MAX, |(most, _)| most);
        let largest = self.max_dimension.min(self.points.z.ncols()).min(own_limit);
        choose_by_prediction(&self.points, self.anchors, largest, question, directions)
    }

    /// The dimension that was asked for, or else that of `dimension_test`.
    pub(super) fn dimension(
        &self,
        asked: Dimension,
        directions: impl Fn(usize) -> Result<DMatrix<f64>>,
    ) -> Result<usize> {
        choose_dimension(&self.first, asked, self.limit, |question| {
            self.dimension_test(question, directions)
        })
    }

    pub(super) fn fit(&self, dimension: usize, mut spectrum: Spectrum) -> Result<Fit> {
        if let Some(root) = &self.rewhitening {
            spectrum.vectors =
                orthonormal_columns(&(root * &spectrum.vectors), spectrum.vectors.ncols());
        }
        spectral_fit(&self.first, dimension, &spectrum)
    }
}
