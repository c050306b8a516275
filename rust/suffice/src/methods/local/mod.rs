//! Methods that need the rows themselves, and assume little or nothing about the distribution of X.
//! None holds an n x n matrix. This file has what the linear ones share.

mod contour;
mod dimension;
mod fourier;
mod gradients;
mod mave;
mod nystrom;
mod points;
mod psvm;
mod wild;

use nalgebra::DMatrix;

pub use self::contour::Contour;
pub use self::fourier::{Fourier, FourierForm};
pub use self::mave::{Mave, Opg, Refinement};
pub use self::nystrom::{KernelFit, KernelPsvm, KernelSir, Nystrom};
use self::points::Points;
pub use self::psvm::{Loss, Psvm};
use super::moment::{Analysis, Kernel, MomentFit, MomentMethod, Setup, Spectrum, on_amounts};
use crate::error::{Result, require};
use crate::exec::Execution;
use crate::inference::{Dimension, DimensionRule, DimensionTest, Question};
use crate::linalg::{orthonormal_columns, symmetric_eigen};
use crate::memory;
use crate::moments::Regression;
use crate::response::{Basis, DistinctRows, Sample};

/// What a method estimates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subspace {
    /// The directions that carry all that X says about y.
    #[default]
    Central,
    /// Those that carry its mean. y must be numeric, or have two classes.
    Mean,
}

/// The settings that [`Opg`], [`Mave`], [`Contour`], [`Fourier`] and [`Psvm`] share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Local<E> {
    estimator: E,
    anchors: usize,
    most_directions: usize,
}

impl<E: Default> Default for Local<E> {
    fn default() -> Self {
        Self { estimator: E::default(), anchors: 400, most_directions: 4 }
    }
}

impl<E> MomentMethod<Local<E>> {
    /// Sets the most rows at which local fits are made, and the dimension is judged; the default is 400.
    #[must_use]
    pub fn anchors(mut self, anchors: usize) -> Self {
        self.kernel.anchors = anchors;
        self
    }

    /// Sets the largest automatic dimension; the default is 4.
    #[must_use]
    pub fn most_directions(mut self, most: usize) -> Self {
        self.kernel.most_directions = most;
        self
    }
}

/// What is particular to one of those methods.
trait Estimator: Clone + Default + Sync {
    const NAME: &'static str;

    /// Whether very heavy rows are lightened. One would set the bandwidth, and pin each local regression to
    /// its own noise. Only a method that assumes nothing about the distribution of X can do so.
    const TEMPERS: bool = false;

    /// Checks the settings, and says what is estimated.
    fn subspace(&self) -> Result<Subspace>;

    /// Refuses, before any work, so many rows that it would take too long.
    fn check_size(&self, _rows: usize) -> Result<()> {
        Ok(())
    }

    /// The number of slices, if the user has set it, and its default.
    fn slices(&self) -> (Option<usize>, usize) {
        (None, 10)
    }

    fn estimate(&self, points: &Points<'_>, anchors: usize) -> Result<Box<dyn Estimate>>;
}

/// A method's directions on one sample.
trait Estimate {
    fn spectrum(&self, points: &Points<'_>, dimension: usize) -> Result<Spectrum>;

    /// The directions by which a dimension is judged.
    fn candidate(&self, points: &Points<'_>, dimension: usize) -> Result<DMatrix<f64>> {
        Ok(self.spectrum(points, dimension)?.vectors.resize_horizontally(dimension, 0.0))
    }

    fn limit(&self) -> Option<(usize, &'static str)> {
        None
    }

    fn complete(&self, _: &mut MomentFit) {}
}

impl Estimate for Spectrum {
    fn spectrum(&self, _: &Points<'_>, _: usize) -> Result<Spectrum> {
        Ok(self.clone())
    }
}

fn spectrum_of(kernel: &DMatrix<f64>) -> Result<Spectrum> {
    symmetric_eigen(kernel).map(|(values, vectors)| Spectrum { values, vectors })
}

/// The regression on slices. A default number is lowered to what the rows allow.
fn on_slices<'a>(
    sample: &'a Sample<'a>,
    (given, default): (Option<usize>, usize),
    execution: &'a Execution<'a>,
) -> Result<Regression<'a>> {
    let count = given.unwrap_or(default.min(sample.rows.total() as usize / 2).max(2));
    Regression::new(sample, Basis::Slices(count), execution)
}

impl<E: Estimator> Kernel for Local<E> {
    const NAME: &'static str = E::NAME;
    const HAS_PERMUTATION_TEST: bool = false;
    const HAS_LADLE: bool = false;

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        require(self.anchors >= 2, "n_anchors", "at least 2", self.anchors)?;
        require(self.most_directions >= 1, "max_components", "at least 1", self.most_directions)?;
        require(
            sample.data.basis_values.is_none(),
            "y",
            "one column of numbers or labels",
            "a basis",
        )?;
        sample.data.x.check_at_hand(E::NAME)?;
        self.estimator.check_size(sample.rows.count())?;
        match self.estimator.subspace()? {
            Subspace::Central => on_slices(sample, self.estimator.slices(), execution),
            Subspace::Mean => on_amounts(sample, E::NAME, execution),
        }
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        let (regression, p) = (setup.regression, setup.rank());
        let n = regression.sample.rows.count();
        memory::require(n as f64 * (4 * p + 16) as f64, || format!("{} on {n} rows", E::NAME))?;
        let distinct = DistinctRows::new(regression.sample, regression.execution)?;
        let values = setup.sweep(&DMatrix::identity(p, p)).collect()?;
        let mut points = Points::new(regression, &distinct, |order| {
            DMatrix::from_fn(order.len(), p, |i, j| values[distinct.firsts[order[i]] * p + j])
        })?;
        drop(values);
        let tempering = if E::TEMPERS { points.temper() } else { None };
        let estimate = self.estimator.estimate(&points, self.anchors)?;
        Ok(Box::new(LocalAnalysis {
            points,
            tempering,
            estimate,
            anchors: self.anchors,
            most_directions: self.most_directions,
        }))
    }
}

struct LocalAnalysis<'a> {
    points: Points<'a>,
    /// Takes directions among the points to directions in z.
    tempering: Option<DMatrix<f64>>,
    estimate: Box<dyn Estimate>,
    anchors: usize,
    most_directions: usize,
}

impl Analysis for LocalAnalysis<'_> {
    fn limit(&self) -> Option<(usize, &'static str)> {
        self.estimate.limit()
    }

    fn spectrum(&self, dimension: usize) -> Result<Spectrum> {
        let mut spectrum = self.estimate.spectrum(&self.points, dimension)?;
        if let Some(root) = &self.tempering {
            let directions = root * &spectrum.vectors;
            spectrum.vectors = orthonormal_columns(&directions, directions.ncols());
        }
        Ok(spectrum)
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        if question.rule != DimensionRule::Default {
            return question.unsupported("the model-free methods");
        }
        let largest = self
            .most_directions
            .min(self.points.z.ncols())
            .min(self.limit().map_or(usize::MAX, |limit| limit.0));
        dimension::choose(&self.points, self.anchors, largest, question, |k| {
            self.estimate.candidate(&self.points, k)
        })
    }

    fn complete(&self, fit: &mut MomentFit, _: bool) -> Result<()> {
        self.estimate.complete(fit);
        Ok(())
    }
}
