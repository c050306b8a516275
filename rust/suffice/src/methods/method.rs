//! What every method can do.

use crate::data::Data;
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::inference::{
    Bootstrap, CoordinateQuery, CoordinateTest, Dimension, DimensionRule, DimensionTest,
    Resampling, bootstrap,
};
use crate::reduction::Reduction;
use crate::warning::Warning;

/// The settings of a method. Each call that reads data fails, with an [`Error`] that names the
/// cause, if a setting or the data are unusable or if the method lacks the test that is asked for.
pub trait Method: Clone + Sync {
    /// The fitted type.
    type Fit: AsRef<Reduction>;

    /// The name in the literature.
    const NAME: &'static str;

    /// Whether each direction is identified on its own, and has unit length. Otherwise only their span is.
    const FINDS_AXES: bool = false;

    /// Sets the number of linear directions.
    #[must_use]
    fn dimension(self, dimension: impl Into<Dimension>) -> Self;

    /// Drops a column if earlier ones explain it to within this share of its standard deviation.
    /// The default, and the least allowed, is 1e-12.
    #[must_use]
    fn rank_tolerance(self, tolerance: f64) -> Self;

    /// These settings with the choices that a fit made held fixed: at least its number of directions.
    #[must_use]
    fn settled(&self, fit: &Self::Fit) -> Self {
        self.clone().dimension(fit.as_ref().components().nrows())
    }

    /// The caveats of a fit, which a program should show to its user.
    fn warnings(_fit: &Self::Fit) -> &[Warning] {
        &[]
    }

    /// Fits the method.
    fn fit(&self, data: &Data<'_>) -> Result<Self::Fit> {
        self.fit_with(data, &Execution::default())
    }

    /// [`fit`](Self::fit), with control of threads and cancellation.
    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<Self::Fit>;

    /// Weighs every dimension that the method can identify, whatever dimension is set. The default
    /// `level` is min(0.05, 10/n), or 0.05 for the permutation test.
    fn dimension_test(
        &self,
        _data: &Data<'_>,
        _rule: DimensionRule,
        _level: Option<f64>,
        _execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        Err(Error::Unsupported { feature: "a test of dimension", method: Self::NAME })
    }

    /// Tests whether some predictors can be dropped, given the others.
    fn coordinate_test(
        &self,
        _data: &Data<'_>,
        _query: &CoordinateQuery,
        _execution: &Execution<'_>,
    ) -> Result<CoordinateTest> {
        Err(Error::Unsupported { feature: "a coordinate test", method: Self::NAME })
    }

    /// Refits the directions to resamples of the rows. An automatic dimension or shrinkage is chosen
    /// once, on the data themselves. `confidence` is a share, such as 0.95.
    fn bootstrap(
        &self,
        data: &Data<'_>,
        resampling: Resampling,
        confidence: f64,
        execution: &Execution<'_>,
    ) -> Result<Bootstrap> {
        let fit = self.fit_with(data, execution)?;
        let method = self.settled(&fit);
        let spread = bootstrap(
            data,
            (fit.as_ref(), Self::FINDS_AXES),
            resampling,
            confidence,
            execution,
            |data, execution| Ok(method.fit_with(data, execution)?.as_ref().clone()),
        )?;
        Ok(Bootstrap { warnings: Self::warnings(&fit).to_vec(), ..spread })
    }
}
