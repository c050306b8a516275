//! Principal fitted components (Cook 2007; Cook and Forzani 2008).

mod structured;

use std::f64::consts::TAU;

use ndarray::Array1;

use self::structured::Structured;
use super::rank_limited::{RankLimited, Scatter, checked_dimension};
use crate::data::Data;
use crate::error::Result;
use crate::exec::Execution;
use crate::inference::{
    Dimension, DimensionRule, DimensionTest, Likelihood, QuadraticTest, compare_likelihoods,
    default_level, score_tests, test_quadratic,
};
use crate::moments::{
    Canonical, DEFAULT_RANK_TOLERANCE, Description, Extent, Regression, Survey, Whitened,
    check_rank_tolerance, survey, whiten,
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
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Basis, Data, Pfc};
///
/// let fit = Pfc::default().dimension(1).basis(Basis::Polynomial(2)).fit(&Data::new(x.view(), y.view()))?;
/// assert_eq!(fit.reduction.transform(x.view())?.dim(), (x.nrows(), 1));
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pfc {
    dimension: Dimension,
    basis: Basis,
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
    /// Sets the dimension. The automatic one comes from the score test, or from BIC if Delta is
    /// structured and there are fewer than about two rows per column.
    #[must_use]
    pub fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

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

    /// Drops a column if earlier ones explain it to within this share of its standard deviation.
    /// The default, and the least allowed, is 1e-12.
    #[must_use]
    pub fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    /// Fits the model.
    ///
    /// # Errors
    /// If a setting or the data are unusable; the [`Error`](crate::Error) names the cause.
    pub fn fit(&self, data: &Data<'_>) -> Result<PfcFit> {
        self.fit_with(data, &Execution::default())
    }

    /// [`fit`](Self::fit), with control of threads and cancellation.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<PfcFit> {
        self.solve(data, execution, |problem| {
            let dimension = problem.dimension()?;
            let mut fit = problem.fit(dimension)?;
            fit.warnings.extend(problem.regression.warnings.iter().cloned());
            fit.warnings.extend((dimension == 0).then_some(Warning::NoEvidence));
            Ok(fit)
        })
    }

    /// Weighs every dimension from 0 to min(rank, r), whatever dimension is set.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        self.solve(data, execution, |problem| problem.dimension_test(rule))
    }

    /// Tests whether NLPFC's quadratic term adds to the unstructured fit at this dimension.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), or if the dimension equals the rank.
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

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(&Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        self.basis.check()?;
        check_rank_tolerance(self.rank_tolerance)?;
        let sample = Sample::new(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?;
        let (survey, whitened) = if self.covariance == Covariance::Unstructured {
            regression
                .whiten(self.rank_tolerance)
                .map(|(survey, whitened)| (survey, Some(whitened)))?
        } else {
            self.survey_structured(&regression)?
        };
        let whitened = match whitened {
            Some(whitened) => Some(
                Canonical::new(&whitened, &regression.design)
                    .map(|canonical| (whitened, canonical))?,
            ),
            None => None,
        };
        finish(&Problem { settings: self, regression: &regression, survey, whitened })
    }

    /// With too few rows every column is a combination of others, so dependence means nothing and
    /// all columns that vary are kept.
    fn survey_structured(&self, regression: &Regression<'_>) -> Result<(Survey, Option<Whitened>)> {
        let (pass, x) = (regression.pass(), regression.sample.x());
        let enough = |columns: usize| columns + regression.design.size() + 1;
        let is_tall = |columns: usize| x.distinct_rows(enough(columns)) == enough(columns);
        if x.rows() < enough(x.columns()) || !is_tall(x.columns()) {
            let wide = survey(&pass, Extent::Diagonal)?;
            if x.rows() < enough(wide.places.len()) || !is_tall(wide.places.len()) {
                return Ok((wide, None));
            }
        }
        whiten(&pass, self.rank_tolerance, |_| Ok(()))
            .map(|(survey, whitened)| (survey, Some(whitened)))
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
        match checked_dimension(
            self.settings.dimension,
            self.survey.places.len(),
            &self.regression.design,
        )? {
            Some(dimension) => Ok(dimension),
            None => Ok(self.dimension_test(DimensionRule::Default)?.dimension),
        }
    }

    fn dimension_test(&self, rule: DimensionRule) -> Result<DimensionTest> {
        let (n, rank, basis_size) =
            (self.regression.total(), self.survey.places.len(), self.regression.design.size());
        // The rank of the mean function does not depend on the form of Delta, and the score test
        // does not need that form to be right. But it needs rows to whiten with.
        let unstructured = self.settings.covariance == Covariance::Unstructured;
        let can_score = unstructured || n >= (2 * rank + basis_size + 1) as f64;
        if let (DimensionRule::Default, Some((whitened, canonical)), true) =
            (rule, &self.whitened, can_score)
        {
            return Ok(DimensionTest::sequential(
                "score test",
                score_tests(self.regression, whitened, canonical)?,
                default_level(n),
            ));
        }
        let path: Result<Vec<_>> = (0..=rank.min(basis_size))
            .map(|dimension| Ok(self.fit(dimension)?.likelihood))
            .collect();
        Ok(compare_likelihoods(&path?, rule, n))
    }

    fn fit(&self, dimension: usize) -> Result<PfcFit> {
        self.regression.execution.checkpoint(0, 1)?;
        let solution = match (self.settings.covariance, &self.whitened) {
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
        let (n, p) = (self.regression.total(), places.len() as f64);
        let log_likelihood = -n / 2.0 * (p * (1.0 + TAU.ln()) + solution.log_determinant);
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
            likelihood: Likelihood::new(log_likelihood, solution.parameters, n),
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
    directions: nalgebra::DMatrix<f64>,
    eigenvalues: nalgebra::DVector<f64>,
    covariance: Scatter,
    log_determinant: f64,
    parameters: usize,
    iterations: usize,
    warnings: Vec<Warning>,
}
