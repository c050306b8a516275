//! What a moment method supplies, and what it is given.

use nalgebra::{DMatrix, DVector};

use super::MomentFit;
use crate::error::Result;
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateTest, Dimension, DimensionTest, Hypotheses, Question,
};
use crate::methods::ExtraStarts;
use crate::methods::shrinkage::Shrinkage;
use crate::moments::{Canonical, Regression, Survey, Sweep, Whitened};
use crate::response::Sample;

/// The first pass, which every kernel starts from.
pub(crate) struct Setup<'a> {
    pub regression: &'a Regression<'a>,
    pub(super) survey: Survey,
    pub(super) whitened: Whitened,
    pub(super) canonical: Canonical,
}

impl Setup<'_> {
    pub(crate) fn sweep(&self, of_z: &DMatrix<f64>) -> Sweep<'_> {
        Sweep::new(self.regression.pass(), &self.whitened, of_z)
    }

    pub(super) fn is_summed(&self) -> bool {
        self.regression.sample.data.summed.is_some()
    }

    pub(crate) fn rank(&self) -> usize {
        self.whitened.rank()
    }

    pub(super) fn total(&self) -> f64 {
        self.regression.total()
    }

    /// Coefficients of the r centred orthonormal functions F, and the mean of z F'.
    pub(super) fn functions(&self) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
        let functions = self.canonical.functions(&self.whitened, self.regression)?;
        let correlations = self.whitened.cross.tr_mul(&functions);
        Ok((functions, correlations))
    }
}

/// Eigenvalues by decreasing size, and eigenvectors in whitened coordinates for those that need not be 0.
#[derive(Clone)]
pub(crate) struct Spectrum {
    pub values: DVector<f64>,
    pub vectors: DMatrix<f64>,
}

/// What is particular to one method's settings.
pub(crate) trait Kernel: Clone + Default + Sync {
    const NAME: &'static str;
    /// Whether the eigenvalues have signs, so that their squares measure their sizes.
    const SIGNED: bool = false;
    const HAS_PERMUTATION_TEST: bool = true;
    const HAS_LADLE: bool = true;

    /// Whether the method adjusts for covariates.
    const ADJUSTS: bool = false;

    /// The setting, if the method can shrink the covariance of X.
    fn shrinkage(&mut self) -> Option<&mut Shrinkage> {
        None
    }

    /// The setting, if the method searches.
    fn starts(&mut self) -> Option<&mut ExtraStarts> {
        None
    }

    /// Checks the settings, and chooses the functions of y.
    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>>;

    /// The settings to start again with, if the rank turns out to change a default.
    fn for_rank(&self, _: &Setup<'_>) -> Option<Self> {
        None
    }

    fn analyse<'a>(
        &self,
        setup: &'a Setup<'a>,
        dimension: Dimension,
    ) -> Result<Box<dyn Analysis + 'a>>;
}

/// A kernel's moments on one sample.
pub(crate) trait Analysis {
    /// The most directions that can be identified, and why, if the rank is not the only limit.
    fn limit(&self) -> Option<(usize, &'static str)> {
        None
    }

    /// The spectrum, which depends on the dimension for the methods that optimise.
    fn spectrum(&self, dimension: usize) -> Result<Spectrum>;

    fn dimension_test(&self, question: Question) -> Result<DimensionTest>;

    /// `None` if the method has no such test. `fitted` is the dimension in the method's settings.
    fn coordinate_test(
        &self,
        _: &Hypotheses,
        _: &CoordinateQuery,
        _fitted: Option<usize>,
    ) -> Option<Result<CoordinateTest>> {
        None
    }

    /// Adds the method's own results and caveats; `automatic` says whether the default rule chose the dimension.
    fn complete(&self, _: &mut MomentFit, _automatic: bool) -> Result<()> {
        Ok(())
    }
}
