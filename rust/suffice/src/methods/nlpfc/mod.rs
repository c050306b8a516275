//! Non-linear principal fitted components (the model of Bura and Forzani).

mod estimates;
mod hyperplane;
mod iteration;
mod measure;
mod rows;
mod scale;
mod tail;

use std::mem::discriminant;

use ndarray::Array1;

pub use self::estimates::NlpfcFit;
pub(crate) use self::hyperplane::CountOffPlane;
use self::iteration::{Problem, Purpose, State};
pub(crate) use self::measure::Measure;
use super::rank_limited::checked_dimension;
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{
    Dimension, DimensionRule, DimensionTest, Likelihood, QuadraticTest, Question,
    compare_likelihoods, default_level,
};
use crate::methods::{Method, Pfc};
use crate::moments::{DEFAULT_RANK_TOLERANCE, Regression, check_rank_tolerance};
use crate::response::{Basis, Sample};
use crate::warning::Warning;

/// The distribution of X about its centre.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Errors {
    /// Student's t, with estimated degrees of freedom.
    #[default]
    T,
    /// Student's t with these degrees of freedom; from 1e8 up they are normal errors.
    FixedT(f64),
    /// Normal.
    Normal,
    /// The paper's rule: one scale per row, floored at a tenth of the median. It has no likelihood.
    PerRow,
}

/// Whether the scatter of X changes with y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// log c(y) has a value per class, or is linear between five quantiles of y.
    #[default]
    Varying,
    /// c(y) = 1.
    Constant,
}

/// The last column of the reduction. Given L, all three carry the same information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub enum QuadraticForm {
    /// log q, with q floored at 1e-12.
    #[default]
    Log,
    /// q.
    Residual,
    /// q + |L|^2, the squared Mahalanobis distance from mu.
    Mahalanobis,
}

/// Non-linear principal fitted components. The model is
///
/// ```text
/// X | y  ~  t_nu(mu + Delta alpha b' f(y), c(y) Delta),    alpha' Delta alpha = I,
/// ```
///
/// under which L = alpha'(x - mu) and q = (x - mu)' Delta^-1 (x - mu) - |L|^2 are sufficient for y.
/// The fit maximises the likelihood, with a light penalty that holds c(y) to its average, by
/// alternating weighted PFC with updates of c and nu.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Method, Nlpfc};
///
/// let fit = Nlpfc::default().fit(&Data::new(x.view(), y.view()))?;
/// let reduced = fit.reduction.transform(x.view())?;
/// assert_eq!(reduced.ncols(), fit.dimension + 1);
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nlpfc {
    dimension: Dimension,
    pub(crate) basis: Basis,
    errors: Errors,
    scale: Scale,
    pub(crate) quadratic: QuadraticForm,
    max_iterations: usize,
    tolerance: f64,
    rank_tolerance: f64,
}

impl Default for Nlpfc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            basis: Basis::Auto,
            errors: Errors::T,
            scale: Scale::Varying,
            quadratic: QuadraticForm::Log,
            max_iterations: 200,
            tolerance: 1e-6,
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl Nlpfc {
    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Sets the distribution of the errors.
    #[must_use]
    pub fn errors(self, errors: Errors) -> Self {
        Self { errors, ..self }
    }

    /// Sets whether the scale changes with y. The per-row rule ignores this.
    #[must_use]
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// Sets the form of the last column.
    #[must_use]
    pub fn quadratic(self, quadratic: QuadraticForm) -> Self {
        Self { quadratic, ..self }
    }

    /// Sets the most iterations of one fit; the default is 200.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Stops when the root mean square change in the rows' log weights is below this; the default
    /// is 1e-6.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Tests whether the quadratic term adds to plain PFC at the dimension of this model.
    ///
    /// # Errors
    /// As for [`fit`](Method::fit), or if the dimension equals the rank.
    pub fn quadratic_test(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<QuadraticTest> {
        self.check()?;
        let dimension = match self.dimension {
            Dimension::Fixed(dimension) => dimension,
            Dimension::Auto => self.fit_with(data, execution)?.dimension,
        };
        Pfc::default()
            .dimension(dimension)
            .basis(self.basis)
            .rank_tolerance(self.rank_tolerance)
            .quadratic_test(data, execution)
    }

    /// Fits the model, and also gives each row's final weight w, which is small for an outlying row
    /// and 0 for one that was left out.
    ///
    /// # Errors
    /// As for [`fit`](Method::fit).
    pub fn fit_with_weights(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(NlpfcFit, Array1<f64>)> {
        self.solve(data, execution, |problem| {
            let (state, rows) = (self.chosen(problem)?, &problem.regression.sample.rows);
            let mut weights = Array1::zeros(data.x.shape().0);
            state.weights.iter().enumerate().for_each(|(row, weight)| {
                weights[rows.original(row)] = weight / rows.frequency(row)
            });
            Ok((state.into_fit(problem)?, weights))
        })
    }

    /// The fit at the given dimension, or at the first that the score test does not reject.
    fn chosen(&self, problem: &Problem<'_>) -> Result<State> {
        if let Some(dimension) =
            checked_dimension(self.dimension, problem.rank(), problem.regression)?
        {
            return problem.fit(dimension, Purpose::Estimate);
        }
        let level = default_level(problem.regression.total());
        // The fit at a guess usually shows that the dimensions below it need no fits of their own.
        let mut state = problem.fit(problem.guess_dimension(), Purpose::Choose)?;
        if state.model.dimension > 0 && !problem.rules_out_lower(&state)? {
            drop(state);
            state = problem.fit(0, Purpose::Choose)?;
        }
        while state.score.is_some_and(|test| test.pvalue <= level) {
            let next = state.model.dimension + 1;
            drop(state);
            state = problem.fit(next, Purpose::Choose)?;
        }
        Ok(state)
    }

    fn check(&self) -> Result<()> {
        if let Errors::FixedT(nu) = self.errors {
            require(nu >= 1e-3, "nu", "a positive number, at least 0.001", nu)?;
        }
        require(self.max_iterations >= 1, "max_iter", "at least 1", self.max_iterations)?;
        require(
            self.tolerance > 0.0 && self.tolerance.is_finite(),
            "tol",
            "positive and finite",
            self.tolerance,
        )?;
        check_rank_tolerance(self.rank_tolerance)?;
        self.basis.check()
    }

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(&Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check()?;
        let sample = Sample::new(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?;
        finish(&Problem::new(self, &regression)?)
    }
}

impl Method for Nlpfc {
    type Fit = NlpfcFit;
    const NAME: &'static str = "NLPFC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn warnings(fit: &NlpfcFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<NlpfcFit> {
        self.solve(data, execution, |problem| self.chosen(problem)?.into_fit(problem))
    }

    fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        level: Option<f64>,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        self.solve(data, execution, |problem| {
            let question = Question::new(rule, level, problem.regression.total())?;
            let (largest, mut warnings) = (problem.largest_dimension(), Vec::<Warning>::new());
            let mut fit = |dimension: usize, purpose: Purpose| {
                let state = problem.fit(dimension, purpose)?;
                for warning in &state.warnings {
                    if warnings.iter().all(|known| discriminant(known) != discriminant(warning)) {
                        warnings.push(warning.clone());
                    }
                }
                Ok(state)
            };
            let test = match rule {
                DimensionRule::Default => question.sequential(largest, |dimension| {
                    Ok(fit(dimension, Purpose::Test)?.score.expect("a tested fit has a score"))
                }),
                DimensionRule::LikelihoodRatio | DimensionRule::Aic | DimensionRule::Bic => {
                    let fits = (0..=largest).map(|dimension| fit(dimension, Purpose::Estimate));
                    let fits: Vec<State> = fits.collect::<Result<_>>()?;
                    compare_likelihoods(&nested_likelihoods(problem, &fits)?, question)
                }
                _ => question.unsupported(Self::NAME),
            }?;
            Ok(DimensionTest { warnings, ..test })
        })
    }
}

fn nested_likelihoods(problem: &Problem<'_>, fits: &[State]) -> Result<Vec<Likelihood>> {
    if fits.iter().any(|fit| fit.family != fits[0].family) {
        return Err(Error::Untestable(
            "only some dimensions fall back to normal errors, so their likelihoods are not nested",
        ));
    }
    let path: Option<_> = fits.iter().map(|fit| fit.likelihood(problem)).collect();
    path.ok_or(Error::Untestable("the per-row rule has no likelihood"))
}
