//! Principal fitted components (Cook 2007; Cook and Forzani 2008).

mod structured;

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2};

use self::structured::Structured;
use super::method::Method;
use super::moment::{MomentMethod, PfcKernel};
use super::rank_limited::{RankLimited, Scatter, checked_dimension};
use super::shrinkage::{Prepared, Shrinkage, Shrunk, ShrunkFit, UnitOf, rotation_test};
use crate::data::Data;
use crate::error::{Result, require};
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateTest, Dimension, DimensionRule, DimensionTest, Likelihood,
    QuadraticTest, Question, Rotations, Test, compare_likelihoods, test_mean_rank, test_quadratic,
};
use crate::moments::{
    Canonical, DEFAULT_RANK_TOLERANCE, Description, Regression, Survey, Whitened,
    check_rank_tolerance,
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
            let (whitened, canonical) =
                problem.whitened.as_ref().expect("an unstructured problem is whitened");
            let scale = ScaleBasis::varying(problem.regression.sample, None, execution)?;
            test_quadratic(problem.regression, whitened, canonical, &scale, problem.dimension()?)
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

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<PfcFit> {
        let if_shrunk = |shrunk: &Shrunk<'_>| {
            let ShrunkFit { reduction, dimension, held_out, description, warnings } =
                shrunk.fit(self.dimension, UnitOf::Errors)?;
            Ok(PfcFit {
                reduction,
                dimension,
                eigenvalues: shrunk
                    .explained
                    .component_div(&shrunk.unexplained)
                    .iter()
                    .copied()
                    .collect(),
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
            fit.warnings.extend(problem.regression.warnings_at(dimension));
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

/// The moments that serve every dimension.
struct Problem<'a> {
    settings: &'a Pfc,
    regression: &'a Regression<'a>,
    survey: Survey,
    /// Missing only for a structured Delta on wide data.
    whitened: Option<(Whitened, Canonical)>,
}

impl Problem<'_> {
    fn dimension(&self) -> Result<usize> {
        match checked_dimension(self.settings.dimension, self.survey.places.len(), self.regression)?
        {
            Some(dimension) => Ok(dimension),
            None => Ok(self
                .dimension_test(Question::automatic(self.regression.total()), Rotations::AUTOMATIC)?
                .dimension),
        }
    }

    /// `rotation` is the question if it falls to the rotation test.
    fn dimension_test(&self, question: Question, rotation: Question) -> Result<DimensionTest> {
        let (n, rank, basis_size) =
            (self.regression.total(), self.survey.places.len(), self.regression.design.size());
        // The rank of the mean function does not depend on the form of Delta, and the score test
        // does not need that form to be right. But it needs rows to whiten with.
        let unstructured = self.settings.covariance == Covariance::Unstructured;
        let can_score = unstructured || n >= (2 * rank + self.regression.fitted_count()) as f64;
        if let (DimensionRule::Default, Some((whitened, canonical)), true) =
            (question.rule, &self.whitened, can_score)
        {
            return test_mean_rank(self.regression, whitened, canonical, question);
        }
        if question.rule == DimensionRule::Default {
            return rotation_test(self.regression, &self.survey, rotation);
        }
        if let Covariance::Factor(_) = self.settings.covariance {
            return question.unsupported("a factor covariance");
        }
        let path: Result<Vec<_>> = (0..=rank.min(basis_size))
            .map(|dimension| self.likelihood(self.settings.covariance, dimension))
            .collect();
        compare_likelihoods(&path?, question)
    }

    fn likelihood(&self, covariance: Covariance, dimension: usize) -> Result<Likelihood> {
        Ok(self.fit(covariance, dimension)?.likelihood.expect("only a factor fit has none"))
    }

    fn fit(&self, covariance: Covariance, dimension: usize) -> Result<PfcFit> {
        self.regression.execution.checkpoint(0, 1)?;
        let solution = match (covariance, &self.whitened) {
            (Covariance::Unstructured, Some((whitened, canonical))) => {
                let model = RankLimited {
                    whitened: whitened.clone(),
                    canonical: canonical.clone(),
                    dimension,
                };
                Solution {
                    directions: model.directions(dimension.max(1)),
                    eigenvalues: canonical.eigenvalues(),
                    covariance: model.scatter(1.0),
                    maximum: Some((
                        model.log_determinant(),
                        model.parameters(self.regression.design.size()),
                    )),
                    iterations: 1,
                    warnings: Vec::from_iter(
                        self.regression.exact_fit_warning(whitened, canonical)?,
                    ),
                }
            }
            (Covariance::Isotropic, _) => {
                Structured::new(self.regression, &self.survey)?.isotropic(dimension)?
            }
            (Covariance::Factor(count), _) => {
                Structured::new(self.regression, &self.survey)?.factor(count, dimension)?
            }
            _ => Structured::new(self.regression, &self.survey)?.diagonal(dimension)?,
        };
        let places = &self.survey.places;
        Ok(PfcFit {
            reduction: Reduction::of_survey(&self.survey, solution.directions)?
                .restored(self.regression)?,
            dimension,
            eigenvalues: solution.eigenvalues.iter().copied().collect(),
            covariance: Some(solution.covariance),
            shrinkage: 0.0,
            held_out: None,
            likelihood: solution.maximum.map(|(log_determinant, parameters)| {
                let parameters = parameters + places.len() * self.regression.covariate_count();
                Likelihood::normal(
                    places.len(),
                    log_determinant,
                    parameters,
                    self.regression.total(),
                )
            }),
            iterations: solution.iterations,
            description: self.regression.describe(
                places,
                self.whitened.as_ref().map(|(whitened, _)| whitened.condition_number()),
            ),
            warnings: solution.warnings,
        })
    }
}

/// The estimates under one form of Delta, with directions in placed coordinates.
struct Solution {
    directions: DMatrix<f64>,
    eigenvalues: DVector<f64>,
    covariance: Scatter,
    /// The log determinant of Delta and the number of parameters, if they maximise a likelihood.
    maximum: Option<(f64, usize)>,
    iterations: usize,
    warnings: Vec<Warning>,
}
