//! Multivariate linear regression with an envelope on the responses or on the predictors.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, Axis};

use super::coefficients::{Other, coefficients};
use super::search::Envelopes;
use crate::data::{Data, Matrix};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::inference::{Dimension, DimensionRule, DimensionTest, Likelihood, Question};
use crate::linalg::{scale_columns, scale_rows};
use crate::methods::ExtraStarts;
use crate::moments::{
    Canonical, DEFAULT_RANK_TOLERANCE, Description, Probe, Regression, Survey, Whitened,
    check_rank_tolerance,
};
use crate::optim::Convergence;
use crate::reduction::{Reduction, Units, units_of};
use crate::response::Sample;
use crate::warning::Warning;

/// Linear regression of several responses Y on X, by maximum likelihood under an envelope model.
///
/// A response envelope (Cook, Li and Chiaromonte 2010) finds the u combinations of Y that respond to
/// X and are uncorrelated with the rest. A predictor envelope (Cook, Helland and Su 2013) does the
/// same for X; partial least squares estimates that subspace too. At full u both are least squares.
///
/// ```
/// # let (data, _) = suffice::doctest_data();
/// use suffice::ndarray::s;
/// use suffice::{Data, EnvelopeRegression};
///
/// let (x, y) = (data.slice(s![.., ..2]), data.slice(s![.., 2..]));
/// let fit = EnvelopeRegression::of_responses().dimension(1).fit(&Data::multivariate(x, y))?;
/// assert_eq!(fit.predict(x)?.dim(), y.dim());
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct EnvelopeRegression {
    of_responses: bool,
    dimension: Dimension,
    starts: ExtraStarts,
    rank_tolerance: f64,
}

/// A fitted [`EnvelopeRegression`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct EnvelopeRegressionFit {
    /// The mean of X, and the coefficients as its components: a row for each response.
    pub linear: Reduction,
    /// The mean of Y.
    pub response_mean: Array1<f64>,
    /// The prediction at x = 0.
    pub intercept: Array1<f64>,
    /// Asymptotic standard errors of the coefficients, for normal errors and a known u.
    pub standard_errors: Array2<f64>,
    /// Those over the standard errors of least squares: below 1 where the envelope gains.
    pub error_ratios: Array2<f64>,
    /// An orthonormal basis of the envelope, in u rows.
    pub envelope: Array2<f64>,
    /// The likelihood of Y given X for a response envelope, and of both for a predictor envelope.
    pub likelihood: Likelihood,
    /// How the best search ended.
    pub convergence: Convergence,
    /// What was made of X. Its `basis_size` is the number of responses that vary.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl EnvelopeRegressionFit {
    /// Predicts every response for each row.
    ///
    /// # Errors
    /// As for [`Reduction::transform`].
    pub fn predict<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Array2<f64>> {
        Ok(self.linear.transform(x)? + &self.response_mean)
    }
}

/// The regression of the enveloped columns on the others.
struct Problem<'a> {
    regression: &'a Regression<'a>,
    survey: Survey,
    whitened: Whitened,
    envelopes: Envelopes<'a>,
    other: Other,
}

impl EnvelopeRegression {
    /// The response envelope.
    pub fn of_responses() -> Self {
        Self {
            of_responses: true,
            dimension: Dimension::Auto,
            starts: ExtraStarts::default(),
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }

    /// The predictor envelope.
    pub fn of_predictors() -> Self {
        Self { of_responses: false, ..Self::of_responses() }
    }

    /// Sets the dimension u of the envelope. At 0 every coefficient is 0.
    #[must_use]
    pub fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    /// Adds starts to the search; given directions span an envelope.
    #[must_use]
    pub fn starts(self, starts: ExtraStarts) -> Self {
        Self { starts, ..self }
    }

    /// As [`Method::rank_tolerance`](crate::Method::rank_tolerance).
    #[must_use]
    pub fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    /// Fits [`Data::multivariate`].
    ///
    /// # Errors
    /// If a setting or the data are unusable; the [`Error`] names the cause.
    pub fn fit(&self, data: &Data<'_>) -> Result<EnvelopeRegressionFit> {
        self.fit_with(data, &Execution::default())
    }

    /// [`fit`](Self::fit), with control of threads and cancellation.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn fit_with(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<EnvelopeRegressionFit> {
        self.solve(data, execution, |mut problem| {
            let limit = (
                problem.whitened.rank(),
                if self.of_responses {
                    "the number of responses that vary"
                } else {
                    "the rank of X"
                },
            );
            let u = match self.dimension.checked_as("envelope_dim", &[limit])? {
                Some(u) => u,
                None => {
                    let question = Question::automatic(problem.regression.total());
                    self.choose(&mut problem, question)?.dimension
                }
            };
            self.estimates(problem, u)
        })
    }

    /// Weighs each dimension u, whatever dimension is set.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit).
    pub fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        level: Option<f64>,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        self.solve(data, execution, |mut problem| {
            let question = Question::new(rule, level, problem.regression.total())?;
            self.choose(&mut problem, question)
        })
    }

    fn choose(&self, problem: &mut Problem<'_>, question: Question) -> Result<DimensionTest> {
        let (n, other) = (problem.regression.total(), &problem.other);
        problem
            .envelopes
            .dimension_test(question, |likelihood| self.own_likelihood(likelihood, other, n))
    }

    /// A predictor envelope models Y too, so Y's own likelihood joins that of X given Y.
    fn own_likelihood(&self, conditional: Likelihood, other: &Other, n: f64) -> Likelihood {
        if self.of_responses {
            return conditional;
        }
        let q = other.places.len();
        let marginal = Likelihood::normal(q, other.log_determinant, q + q * (q + 1) / 2, n);
        Likelihood::new(
            conditional.log + marginal.log,
            conditional.parameters + marginal.parameters,
            n,
        )
    }

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        check_rank_tolerance(self.rank_tolerance)?;
        let Some(y) = data.basis_values.clone() else {
            return Err(Error::Setting {
                name: "y",
                expected: "a matrix, as in Data::multivariate",
                found: "not".into(),
            });
        };
        y.check_at_hand("y")?;
        data.x.check_shape(2)?;
        data.x.check_length("y", y.shape().0)?;
        let data = &if self.of_responses {
            Data { x: y.clone(), basis_values: Some(data.x.clone()), ..data.clone() }
        } else {
            data.clone()
        };
        let in_users_terms = |error| match error {
            Error::ConstantColumns { argument: "y" } => Error::ConstantResponse,
            Error::TooFewRows { rows, rank, basis_size } => {
                Error::TooFewForEnvelope { rows, rank: rank + basis_size }
            }
            Error::SaturatedBasis { rows, basis_size } => {
                Error::TooFewForEnvelope { rows, rank: basis_size + 1 }
            }
            other => other,
        };
        let sample = Sample::without_response(data)?;
        let regression = &Regression::on_columns(&sample, self.rank_tolerance, execution)
            .map_err(in_users_terms)?;
        let (survey, whitened) = regression.whiten(self.rank_tolerance).map_err(in_users_terms)?;
        let canonical = Canonical::new(&whitened, regression)?;
        if canonical.is_exact() {
            return Err(Error::NoResiduals);
        }
        let envelopes = Envelopes::new(
            regression,
            &whitened,
            &canonical,
            &self.starts,
            self.dimension.fixed(),
        )?;
        let other = Other::new(regression, &envelopes.functions)?;

        // A dropped response would be predicted by its mean, which is right only if it is constant.
        let used = if self.of_responses { &whitened.places } else { &other.places };
        let dropped: Vec<usize> =
            (0..y.shape().1).filter(|&j| used.iter().all(|place| place.source != j)).collect();
        let ranges = Probe::new(sample.rows.of(&y), execution).extremes(&dropped)?;
        if let Some((&column, _)) =
            dropped.iter().zip(ranges).find(|(_, range)| range.least < range.greatest)
        {
            return Err(Error::DependentResponse(y.name(column)));
        }
        finish(Problem { regression, survey, whitened, envelopes, other })
    }

    fn estimates(&self, problem: Problem<'_>, u: usize) -> Result<EnvelopeRegressionFit> {
        let Problem { regression, survey, whitened, mut envelopes, other } = problem;
        let (n, p) = (regression.total(), whitened.rank());
        let (likelihood, optimum) = (envelopes.likelihood(u, u)?, envelopes.optimum(u, u)?);
        let basis = envelopes.principal(&optimum.basis)?;
        let within = |basis| coefficients(self.of_responses, &envelopes, &other, basis);
        let (coefficients, variances) = within(&basis)?;
        let (_, least_squares) = within(&DMatrix::identity(p, p))?;

        // Back to the user's units, with a row per response and zeros for dropped columns.
        let other_units = units_of(&other.places).map(|unit| {
            if self.of_responses { envelopes.unit / unit } else { unit / envelopes.unit }
        });
        let (enveloped, rest) = (survey.means.len(), other.means.len());
        let spread = |matrix: DMatrix<f64>, fill: f64| {
            let mut all = Array2::from_elem((enveloped, rest), fill);
            for (i, j) in (0..p).flat_map(|i| (0..other.places.len()).map(move |j| (i, j))) {
                all[(whitened.places[i].source, other.places[j].source)] = matrix[(i, j)];
            }
            if self.of_responses {
                all
            } else {
                all.reversed_axes().as_standard_layout().into_owned()
            }
        };
        let (x_means, y_means, x_places) = if self.of_responses {
            (&other.means, &survey.means, &other.places)
        } else {
            (&survey.means, &other.means, &whitened.places)
        };
        let linear = Reduction::new(
            x_means.clone().into(),
            spread(scale_columns(coefficients, &other_units), 0.0),
            None,
        )
        .map_err(|_| Error::Range)?;
        let response_mean = Array1::from(y_means.clone());
        let units = Units { places: &whitened.places, means: &survey.means };
        let mut warnings = Vec::from_iter(optimum.convergence.warning());
        warnings
            .extend((u == 0 && self.dimension == Dimension::Auto).then_some(Warning::NoRegression));
        Ok(EnvelopeRegressionFit {
            intercept: &response_mean - (&linear.components() * &linear.mean()).sum_axis(Axis(1)),
            linear,
            response_mean,
            standard_errors: spread(
                scale_columns(variances.map(|variance| (variance / n).sqrt()), &other_units),
                0.0,
            ),
            error_ratios: spread(variances.component_div(&least_squares).map(f64::sqrt), 1.0),
            envelope: units.signed(
                scale_rows(&envelopes.rotation * basis, &units_of(&whitened.places)),
                &whitened.deviations(),
            ),
            likelihood: self.own_likelihood(likelihood, &other, n),
            convergence: optimum.convergence,
            description: Description {
                basis_size: p + other.places.len() - x_places.len(),
                rank: x_places.len(),
                dropped_columns: (0..x_means.len())
                    .filter(|&j| x_places.iter().all(|place| place.source != j))
                    .collect(),
                ..regression
                    .describe(&[], (!self.of_responses).then(|| whitened.condition_number()))
            },
            warnings,
        })
    }
}
