//! The moment methods. Each estimates a kernel matrix from moments of the whitened rows z and of y,
//! and takes its leading eigenvectors, or starts from them to search for a better subspace. This
//! file runs any of them, and `kernel` says what each must supply.

mod iht;
mod ire;
mod kernel;
mod lad;
mod phd;
mod save;
mod sir;
mod slice_moments;

use nalgebra::DVector;
use ndarray::{Array1, Array2};

pub use self::iht::Iht;
pub use self::ire::Ire;
pub(super) use self::kernel::{Analysis, Kernel, Setup, Spectrum};
pub use self::lad::{Core, Lad};
pub(crate) use self::lad::{MOST_DEFAULT_SLICES, default_slices};
pub(super) use self::phd::on_amounts;
pub use self::phd::{Hessians, Phd};
pub use self::save::{Dr, Save};
pub(super) use self::sir::PfcKernel;
pub use self::sir::{Pir, Sir};
use super::local::Refinement;
use super::method::Method;
use super::shrinkage::{Prepared, Shrinkage, Shrunk, ShrunkFit, UnitOf};
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateTest, Dimension, DimensionRule, DimensionTest, Hypotheses,
    KernelSpectrum, Likelihood, Question, Rotations, ladle, permutation_test,
};
use crate::moments::{Canonical, DEFAULT_RANK_TOLERANCE, Description, check_rank_tolerance};
use crate::optim::Convergence;
use crate::reduction::Reduction;
use crate::response::Sample;
use crate::warning::Warning;

/// The settings of a moment method. Name it as [`Sir`], [`Pir`], [`Save`], [`Dr`], [`Phd`], [`Iht`],
/// [`Ire`], [`Lad`] or [`Core`], or as one of the model-free methods such as [`Mave`](super::Mave), and use
/// it through [`Method`]. All are unchanged by invertible affine maps of X.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MomentMethod<K> {
    pub(crate) kernel: K,
    dimension: Dimension,
    rank_tolerance: f64,
}

/// A fitted moment method, or fitted principal components.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct MomentFit {
    /// The reduction. Except for principal components, its coordinates have unit variance, and without
    /// shrinkage they are uncorrelated. At dimension 0 it keeps the leading direction, with a warning.
    pub reduction: Reduction,
    /// The dimension d that was asked for or found.
    pub dimension: usize,
    /// The eigenvalues of the kernel, by decreasing size.
    pub eigenvalues: Array1<f64>,
    /// The likelihood of X given y, for LAD and CORE.
    pub likelihood: Option<Likelihood>,
    /// How their best search ended.
    pub convergence: Option<Convergence>,
    /// How the last stage of OPG or MAVE ended.
    pub refinement: Option<Refinement>,
    /// What SIR added to the diagonal of the correlation matrix.
    pub shrinkage: Option<f64>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) held_out: Option<Array2<f64>>,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl MomentFit {
    /// A fit with none of the results that only some methods have.
    pub(super) fn new(
        reduction: Reduction,
        dimension: usize,
        eigenvalues: &DVector<f64>,
        description: Description,
        warnings: Vec<Warning>,
    ) -> Self {
        Self {
            reduction,
            dimension,
            eigenvalues: eigenvalues.iter().copied().collect(),
            likelihood: None,
            convergence: None,
            refinement: None,
            shrinkage: None,
            held_out: None,
            description,
            warnings,
        }
    }
}

impl AsRef<Reduction> for MomentFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl<K: Default> Default for MomentMethod<K> {
    fn default() -> Self {
        Self {
            kernel: K::default(),
            dimension: Dimension::Auto,
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

/// What to make of a shrunk fit. Without it nothing is shrunk.
type IfShrunk<'a, T> = Option<&'a dyn Fn(&Shrunk<'_>) -> Result<T>>;

fn solve<K: Kernel, T>(
    method: &MomentMethod<K>,
    data: &Data<'_>,
    execution: &Execution<'_>,
    if_shrunk: IfShrunk<'_, T>,
    finish: impl FnOnce(&Setup<'_>, &dyn Analysis) -> Result<T>,
) -> Result<T> {
    check_rank_tolerance(method.rank_tolerance)?;
    let mut sample = if K::ADJUSTS {
        Sample::with_covariates(data, execution)?
    } else {
        Sample::new(data, execution)?
    };
    let regression = method.kernel.regression(&mut sample, execution)?.adjusted()?;
    let shrinkage =
        if_shrunk.and(method.kernel.clone().shrinkage().copied()).unwrap_or(Shrinkage::NONE);
    let (survey, whitened) = match shrinkage.prepare(&regression, method.rank_tolerance)? {
        Prepared::Whitened(tall) => *tall,
        Prepared::Shrunk(shrunk) => return if_shrunk.expect("nothing else is shrunk")(&shrunk),
    };
    let canonical = Canonical::new(&whitened, &regression)?;
    // Repeated rows can hide that there are too few, which this turns into an error.
    regression.exact_fit_warning(&whitened, &canonical)?;
    let setup = Setup { regression: &regression, survey, whitened, canonical };
    if let Some(kernel) = method.kernel.for_rank(&setup) {
        return solve(&MomentMethod { kernel, ..*method }, data, execution, if_shrunk, finish);
    }
    finish(&setup, &*method.kernel.analyse(&setup, method.dimension)?)
}

/// The fixed dimension, checked against the rank and the method's own limit.
fn within_limits(
    name: &'static str,
    dimension: Dimension,
    setup: &Setup<'_>,
    analysis: &dyn Analysis,
) -> Result<Option<usize>> {
    dimension.checked_as(
        name,
        &[(setup.rank(), "the rank of X")].into_iter().chain(analysis.limit()).collect::<Vec<_>>(),
    )
}

fn kernel_spectrum<K: Kernel>(
    setup: &Setup<'_>,
    analysis: &dyn Analysis,
) -> Result<KernelSpectrum> {
    let Spectrum { values, vectors } = analysis.spectrum(1)?;
    let sizes = if K::SIGNED { values.map(|value| value * value) } else { values };
    Ok(KernelSpectrum { sizes, directions: vectors, root: setup.whitened.whitening.root.clone() })
}

impl<K: Kernel> Method for MomentMethod<K> {
    type Fit = MomentFit;
    const NAME: &'static str = K::NAME;

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn settled(&self, fit: &MomentFit) -> Self {
        let mut method = self.clone().dimension(fit.reduction.outputs());
        if let (Some(setting), Some(amount)) = (method.kernel.shrinkage(), fit.shrinkage) {
            *setting = Shrinkage::Fixed(amount);
        }
        // A start for another dimension is allowed only while the dimension is automatic.
        if let Some(starts) = method.kernel.starts() {
            starts.directions.take_if(|given| given.nrows() != fit.reduction.outputs());
        }
        method
    }

    fn warnings(fit: &MomentFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<MomentFit> {
        let if_shrunk = |shrunk: &Shrunk<'_>| {
            let ShrunkFit { reduction, dimension, held_out, description, warnings } =
                shrunk.fit(self.dimension, UnitOf::Variance)?;
            Ok(MomentFit {
                shrinkage: Some(shrunk.amount),
                held_out: Some(held_out),
                ..MomentFit::new(reduction, dimension, &shrunk.explained, description, warnings)
            })
        };
        solve(self, data, execution, Some(&if_shrunk), |setup, analysis| {
            let Setup { regression, survey, whitened, canonical } = setup;
            let dimension = match within_limits("n_components", self.dimension, setup, analysis)? {
                Some(dimension) => dimension,
                None => analysis.dimension_test(Question::automatic(setup.total()))?.dimension,
            };
            let spectrum = analysis.spectrum(dimension.max(1))?;
            let directions =
                &whitened.whitening.matrix * spectrum.vectors.columns(0, dimension.max(1));
            let reduction =
                Reduction::of_whitened(survey, whitened, directions)?.restored(regression)?;
            let mut warnings = regression.warnings_at(dimension, survey)?;
            warnings.extend(regression.exact_fit_warning(whitened, canonical)?);

            let description =
                regression.describe(&whitened.places, Some(whitened.condition_number()));
            let mut fit =
                MomentFit::new(reduction, dimension, &spectrum.values, description, warnings);
            fit.shrinkage = self.kernel.clone().shrinkage().map(|_| 0.0);
            analysis.complete(&mut fit, self.dimension == Dimension::Auto)?;
            Ok(fit)
        })
    }

    fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        level: Option<f64>,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        let if_shrunk =
            |shrunk: &Shrunk<'_>| shrunk.dimension_test(Rotations::question(rule, level)?);
        solve(self, data, execution, Some(&if_shrunk), |setup, analysis| {
            let Setup { regression, whitened, .. } = setup;
            let question = Question::new(rule, level, setup.total())?;
            let refit = |data: &Data<'_>, execution: &Execution<'_>| {
                solve(self, data, execution, None, kernel_spectrum::<K>)
            };
            match rule {
                DimensionRule::Permutation(resampling) if K::HAS_PERMUTATION_TEST => {
                    permutation_test(
                        regression,
                        whitened,
                        &kernel_spectrum::<K>(setup, analysis)?,
                        question,
                        resampling,
                        refit,
                    )
                }
                DimensionRule::Ladle(resampling) if K::HAS_LADLE => ladle(
                    regression,
                    whitened,
                    &kernel_spectrum::<K>(setup, analysis)?,
                    question,
                    resampling,
                    refit,
                ),
                _ => analysis.dimension_test(question),
            }
        })
    }

    fn coordinate_test(
        &self,
        data: &Data<'_>,
        query: &CoordinateQuery,
        execution: &Execution<'_>,
    ) -> Result<CoordinateTest> {
        let if_shrunk = |_: &Shrunk<'_>| Err(Error::InvalidAfterShrinkage("the coordinate test"));
        solve(self, data, execution, Some(&if_shrunk), |setup, analysis| {
            if let Some(dimension) = query.dimension {
                require(dimension >= 1, "dimension", "at least 1", dimension)?;
                within_limits("dimension", dimension.into(), setup, analysis)?;
            }
            let hypotheses = Hypotheses::new(query, setup.regression, &setup.whitened)?;
            execution.enter("testing predictors", 0);
            let test = analysis.coordinate_test(
                &hypotheses,
                query,
                within_limits("n_components", self.dimension, setup, analysis)?,
            );
            test.unwrap_or(Err(Error::Unsupported {
                feature: "this coordinate test",
                method: K::NAME,
            }))
        })
    }
}
