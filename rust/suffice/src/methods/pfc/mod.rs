//! Principal fitted components (Cook 2007; Cook and Forzani 2008).

mod problem;
mod structured;

use ndarray::{Array1, Array2};

use self::problem::Problem;
use super::method::Method;
use super::moment::{MomentMethod, PfcKernel};
use super::rank_limited::Scatter;
use super::shrinkage::{Prepared, Shrinkage, Shrunk, ShrunkFit, UnitOf};
use crate::data::Data;
use crate::error::{Result, require};
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateTest, Dimension, DimensionRule, DimensionTest, Likelihood,
    QuadraticTest, Question, Rotations, Test, test_quadratic,
};
use crate::moments::{
    Canonical, DEFAULT_RANK_TOLERANCE, Description, Regression, check_rank_tolerance,
};
use crate::reduction::Reduction;
use crate::response::{Basis, Sample, ScaleBasis};
use crate::warning::Warning;

/// The form of the error covariance Delta.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Covariance {
    /// Any positive definite matrix. The reduction is then unchanged by affine maps of X.
    #[default]
    Unstructured,
    /// Columns that are independent given y. It works with more columns than rows.
    Diagonal,
    /// Independent columns with one variance. It works with more columns than rows, and depends on
    /// their units.
    Isotropic,
    /// LL' + Psi with a diagonal Psi, for this many unknown confounders. The directions nearly cancel them.
    Factor(Dimension),
}

/// Principal fitted components: the maximum likelihood reduction alpha'(x - mu) under
///
/// ```text
/// X | y  ~  Normal(mu + Delta alpha b' f(y), Delta),    alpha' Delta alpha = I.
/// ```
///
/// The automatic dimension comes from the score test. With fewer than about two rows per column it
/// comes from the rotation test. The fit adjusts for
/// [`Data::covariates`].
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Basis, Data, Method, Pfc};
///
/// let fit = Pfc::default().dimension(1).basis(Basis::Polynomial(2)).fit(&Data::new(x.view(), y.view()))?;
/// assert_eq!(fit.reduction.transform(x.view())?.dim(), (x.nrows(), 1));
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pfc {
    dimension: Dimension,
    pub(crate) basis: Basis,
    covariance: Covariance,
    shrinkage: Shrinkage,
    rank_tolerance: f64,
}

/// A fitted [`Pfc`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PfcFit {
    /// The reduction. At dimension 0 it keeps the leading direction, with a warning.
    pub reduction: Reduction,
    /// The dimension d that was asked for or found.
    pub dimension: usize,
    /// The min(rank, r) eigenvalues of the fitted covariance: relative to the residual covariance if
    /// Delta is unstructured, as they are if it is isotropic, and otherwise relative to Delta.
    pub eigenvalues: Array1<f64>,
    /// The error covariance Delta. After shrinkage it is not formed.
    pub covariance: Option<Scatter>,
    /// The likelihood at dimension d. A shrunk or a factor fit maximises none.
    pub likelihood: Option<Likelihood>,
    /// What was added to the diagonal of the correlation matrix.
    pub shrinkage: f64,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) held_out: Option<Array2<f64>>,
    /// Iterations used; only a diagonal or a factor Delta needs more than one.
    pub iterations: usize,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for PfcFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

/// Likelihood ratio tests between the forms of Delta.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StructureTest {
    /// The dimension at which the forms are compared.
    pub dimension: usize,
    /// An isotropic Delta within a diagonal one.
    pub isotropic_in_diagonal: Test,
    /// A diagonal Delta within an unstructured one.
    pub diagonal_in_unstructured: Test,
    /// An isotropic Delta within an unstructured one.
    pub isotropic_in_unstructured: Test,
}

impl Default for Pfc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            basis: Basis::Auto,
            covariance: Covariance::Unstructured,
            shrinkage: Shrinkage::Auto,
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl Pfc {
    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Sets the form of Delta.
    #[must_use]
    pub fn covariance(self, covariance: Covariance) -> Self {
        Self { covariance, ..self }
    }

    /// Sets the shrinkage of an unstructured Delta, which by default is used only if there are few rows
    /// for the columns.
    #[must_use]
    pub fn shrinkage(self, shrinkage: Shrinkage) -> Self {
        Self { shrinkage, ..self }
    }

    /// Tests whether NLPFC's quadratic term adds to the unstructured fit at this dimension.
    ///
    /// # Errors
    /// As for [`fit`](Method::fit), or if the dimension equals the rank.
    pub fn quadratic_test(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<QuadraticTest> {
        self.solve_plainly(data, execution, |problem| {
            let (whitened, _) =
                problem.whitened.as_ref().expect("an unstructured problem is whitened");
            let scale = ScaleBasis::varying(problem.regression.sample, None, execution)?;
            test_quadratic(
                problem.regression,
                &problem.survey,
                whitened,
                &scale,
                problem.dimension()?,
            )
        })
    }

    /// Tests each form of Delta within the larger ones, at this dimension. It assumes normal errors.
    ///
    /// # Errors
    /// As for an unstructured fit.
    pub fn structure_test(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<StructureTest> {
        self.solve_plainly(data, execution, |problem| {
            let dimension = problem.dimension()?;
            let likelihood = |covariance| problem.likelihood(covariance, dimension);
            let (isotropic, diagonal, unstructured) = (
                likelihood(Covariance::Isotropic)?,
                likelihood(Covariance::Diagonal)?,
                likelihood(Covariance::Unstructured)?,
            );
            Ok(StructureTest {
                dimension,
                isotropic_in_diagonal: isotropic.test_within(&diagonal),
                diagonal_in_unstructured: diagonal.test_within(&unstructured),
                isotropic_in_unstructured: isotropic.test_within(&unstructured),
            })
        })
    }

    /// The method with the same directions as an unstructured fit, for tests that need no form of Delta.
    fn unstructured(&self) -> MomentMethod<PfcKernel> {
        MomentMethod::of(PfcKernel { basis: self.basis, shrinkage: self.shrinkage })
            .rank_tolerance(self.rank_tolerance)
    }

    /// `solve` with an unstructured Delta and no shrinkage.
    fn solve_plainly<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(&Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        let plain = self.covariance(Covariance::Unstructured).shrinkage(Shrinkage::NONE);
        plain.solve(data, execution, |_| unreachable!("nothing is shrunk"), finish)
    }

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        if_shrunk: impl FnOnce(&Shrunk<'_>) -> Result<T>,
        finish: impl FnOnce(&Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        check_rank_tolerance(self.rank_tolerance)?;
        let sample = Sample::with_covariates(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?.adjusted()?;
        let (survey, whitened) = if self.covariance == Covariance::Unstructured {
            match self.shrinkage.prepare(&regression, self.rank_tolerance)? {
                Prepared::Whitened(tall) => (tall.0, Some(tall.1)),
                Prepared::Shrunk(shrunk) => return if_shrunk(&shrunk),
            }
        } else {
            let unshrunk = [Shrinkage::Auto, Shrinkage::NONE].contains(&self.shrinkage);
            require(
                unshrunk,
                "shrinkage",
                "'auto' or 0 unless the covariance is unstructured",
                "positive",
            )?;
            regression.whiten_if_tall(self.rank_tolerance)?
        };
        let whitened = match whitened {
            Some(whitened) => Some(
                Canonical::new(&whitened, &regression).map(|canonical| (whitened, canonical))?,
            ),
            None => None,
        };
        finish(&Problem { settings: self, regression: &regression, survey, whitened })
    }
}

impl Method for Pfc {
    type Fit = PfcFit;
    const NAME: &'static str = "PFC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn settled(&self, fit: &PfcFit) -> Self {
        let loadings = fit.covariance.as_ref().and_then(|scatter| scatter.loadings.as_ref());
        let covariance = loadings
            .map_or(self.covariance, |loadings| Covariance::Factor(loadings.ncols().into()));
        self.dimension(fit.reduction.outputs())
            .covariance(covariance)
            .shrinkage(Shrinkage::Fixed(fit.shrinkage))
    }

    fn warnings(fit: &PfcFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<PfcFit> {
        let if_shrunk = |shrunk: &Shrunk<'_>| {
            let ShrunkFit { reduction, dimension, held_out, description, warnings } =
                shrunk.fit(self.dimension, UnitOf::Errors)?;
            Ok(PfcFit {
                reduction,
                dimension,
                eigenvalues: shrunk.eigenvalues(),
                covariance: None,
                likelihood: None,
                shrinkage: shrunk.amount,
                held_out: Some(held_out),
                iterations: 1,
                description,
                warnings,
            })
        };
        self.solve(data, execution, if_shrunk, |problem| {
            let dimension = problem.dimension()?;
            let mut fit = problem.fit(self.covariance, dimension)?;
            fit.warnings.extend(problem.regression.warnings_at(dimension, &problem.survey)?);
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
        use DimensionRule::{Aic, Bic, Default, LikelihoodRatio};
        if !matches!(rule, Default | LikelihoodRatio | Aic | Bic) {
            return self.unstructured().dimension_test(data, rule, level, execution);
        }
        let if_shrunk =
            |shrunk: &Shrunk<'_>| shrunk.dimension_test(Rotations::question(rule, level)?);
        self.solve(data, execution, if_shrunk, |problem| {
            problem.dimension_test(
                Question::new(rule, level, problem.regression.total())?,
                Rotations::question(rule, level)?,
            )
        })
    }

    fn coordinate_test(
        &self,
        data: &Data<'_>,
        query: &CoordinateQuery,
        execution: &Execution<'_>,
    ) -> Result<CoordinateTest> {
        self.unstructured().coordinate_test(data, query, execution)
    }
}
