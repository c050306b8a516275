//! Principal fitted components (Cook 2007; Cook and Forzani 2008).

mod structured;

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;

use self::structured::Structured;
use super::method::Method;
use super::moment::Pir;
use super::rank_limited::{RankLimited, Scatter, checked_dimension};
use crate::data::Data;
use crate::error::Result;
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateTest, Dimension, DimensionRule, DimensionTest, Likelihood,
    QuadraticTest, Question, Test, compare_likelihoods, score_tests, test_quadratic,
};
use crate::moments::{
    Canonical, DEFAULT_RANK_TOLERANCE, Description, Regression, Survey, Whitened,
    check_rank_tolerance,
};
use crate::reduction::{Reduction, Units};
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
}

/// Principal fitted components: the maximum likelihood reduction alpha'(x - mu) under
///
/// ```text
/// X | y  ~  Normal(mu + Delta alpha b' f(y), Delta),    alpha' Delta alpha = I.
/// ```
///
/// The automatic dimension comes from the score test, or from BIC if Delta is structured and there
/// are fewer than about two rows per column.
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
    rank_tolerance: f64,
}

/// A fitted [`Pfc`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PfcFit {
    /// The reduction. At dimension 0 it keeps the leading direction, with a warning.
    pub reduction: Reduction,
    /// The dimension d that was asked for or found.
    pub dimension: usize,
    /// The min(rank, r) eigenvalues of the fitted covariance: relative to the residual covariance if
    /// Delta is unstructured, relative to Delta if it is diagonal, and as they are if it is isotropic.
    pub eigenvalues: Array1<f64>,
    /// The error covariance Delta.
    pub covariance: Scatter,
    /// The likelihood at dimension d.
    pub likelihood: Likelihood,
    /// Iterations used; only a diagonal Delta needs more than one.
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

    /// Tests whether NLPFC's quadratic term adds to the unstructured fit at this dimension.
    ///
    /// # Errors
    /// As for [`fit`](Method::fit), or if the dimension equals the rank.
    pub fn quadratic_test(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<QuadraticTest> {
        self.covariance(Covariance::Unstructured).solve(data, execution, |problem| {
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
        self.covariance(Covariance::Unstructured).solve(data, execution, |problem| {
            let dimension = problem.dimension()?;
            let likelihood =
                |covariance| problem.fit(covariance, dimension).map(|fit| fit.likelihood);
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
    fn unstructured(&self) -> Pir {
        Pir::default().basis(self.basis).rank_tolerance(self.rank_tolerance)
    }

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(&Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        check_rank_tolerance(self.rank_tolerance)?;
        let sample = Sample::new(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?;
        let (survey, whitened) = if self.covariance == Covariance::Unstructured {
            regression
                .whiten(self.rank_tolerance)
                .map(|(survey, whitened)| (survey, Some(whitened)))?
        } else {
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

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<PfcFit> {
        self.solve(data, execution, |problem| {
            let dimension = problem.dimension()?;
            let mut fit = problem.fit(self.covariance, dimension)?;
            fit.warnings.extend(problem.regression.warnings.iter().cloned());
            fit.warnings.extend((dimension == 0).then_some(Warning::NoEvidence));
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
        self.solve(data, execution, |problem| {
            problem.dimension_test(Question::new(rule, level, problem.regression.total())?)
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
            None => {
                Ok(self.dimension_test(Question::automatic(self.regression.total()))?.dimension)
            }
        }
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        let (n, rank, basis_size) =
            (self.regression.total(), self.survey.places.len(), self.regression.design.size());
        // The rank of the mean function does not depend on the form of Delta, and the score test
        // does not need that form to be right. But it needs rows to whiten with.
        let unstructured = self.settings.covariance == Covariance::Unstructured;
        let can_score = unstructured || n >= (2 * rank + basis_size + 1) as f64;
        if let (DimensionRule::Default, Some((whitened, canonical)), true) =
            (question.rule, &self.whitened, can_score)
        {
            return question.sequential(
                canonical.count(),
                score_tests(self.regression, whitened, &canonical.directions)?,
            );
        }
        let path: Result<Vec<_>> = (0..=rank.min(basis_size))
            .map(|dimension| Ok(self.fit(self.settings.covariance, dimension)?.likelihood))
            .collect();
        compare_likelihoods(&path?, question)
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
                    log_determinant: model.log_determinant(),
                    parameters: model.parameters(self.regression.design.size()),
                    iterations: 1,
                    warnings: Vec::from_iter(
                        self.regression.exact_fit_warning(whitened, canonical)?,
                    ),
                }
            }
            (Covariance::Isotropic, _) => {
                Structured::new(self.regression, &self.survey)?.isotropic(dimension)?
            }
            _ => Structured::new(self.regression, &self.survey)?.diagonal(dimension)?,
        };
        let Survey { places, moments, means } = &self.survey;

        let deviations = moments.variances().map(f64::sqrt);
        Ok(PfcFit {
            reduction: Units { places, means }.reduction(
                &moments.mean,
                solution.directions,
                &deviations,
                None,
            )?,
            dimension,
            eigenvalues: solution.eigenvalues.iter().copied().collect(),
            covariance: solution.covariance,
            likelihood: Likelihood::normal(
                places.len(),
                solution.log_determinant,
                solution.parameters,
                self.regression.total(),
            ),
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
    log_determinant: f64,
    parameters: usize,
    iterations: usize,
    warnings: Vec<Warning>,
}
