//! Multivariate linear regression by maximum likelihood, with an envelope on the responses or on
//! the predictors. At full u both are least squares.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use super::coefficients::{Enveloped, coefficients};
use super::search::{Envelopes, Side};
use crate::error::{Error, Result};
use crate::inference::{DimensionTest, Question};
use crate::linalg::{scale_columns, scale_rows};
use crate::methods::starts::ExtraStarts;
use crate::model::{Fit, Likelihood, Reduction, Units, units_of};
use crate::moments::{FirstPass, Regression, WhitenedColumns};
use crate::optim::{Convergence, Optimum};
use crate::response::Needs;
use crate::setting::Dimension;
use crate::source::{Matrix, Schema};
use crate::tolerances::DEFAULT_RANK_TOLERANCE;
use crate::warning::Warning;

/// The results that are particular to an envelope regression. The fit's reduction has the mean of
/// X, and the coefficients as its components: a row for each response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EnvelopeDetails {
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
    /// How the best search ended.
    pub convergence: Convergence,
}

impl Fit<EnvelopeDetails> {
    /// Predicts every response for each row.
    ///
    /// # Errors
    /// As for [`Reduction::transform`].
    pub fn predict<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Array2<f64>> {
        Ok(self.reduction.transform(x)? + &self.response_mean)
    }
}

/// The settings of an envelope regression.
pub(super) struct EnvelopeRegression<'a> {
    pub enveloped: Enveloped,
    pub dimension: Dimension,
    pub starts: ExtraStarts<'a>,
    pub rank_tolerance: f64,
}

/// The two sets of columns on one sample, and the search among the enveloped ones.
struct Problem<'a> {
    first: &'a FirstPass<'a>,
    y: Side<'a>,
    enveloped: Side<'a>,
    other: Side<'a>,
    envelopes: Envelopes<'a>,
}

impl EnvelopeRegression<'_> {
    pub(super) fn fit(&self, regression: &Regression<'_>) -> Result<Fit<EnvelopeDetails>> {
        self.solve(regression, |mut problem| {
            let reason = match self.enveloped {
                Enveloped::Responses => "the number of responses that vary",
                Enveloped::Predictors => "the rank of X",
            };
            let limit = (problem.enveloped.whitened.rank(), reason);
            let u = match self.dimension.checked_as("`envelope_dimension`", &[limit])? {
                Some(u) => u,
                None => {
                    self.choose(&mut problem, Question::automatic(regression.total()))?.dimension
                }
            };
            self.estimates(problem, u)
        })
    }

    pub(super) fn dimension_test(
        &self,
        regression: &Regression<'_>,
        question: Question,
    ) -> Result<DimensionTest> {
        self.solve(regression, |mut problem| self.choose(&mut problem, question))
    }

    fn choose(&self, problem: &mut Problem<'_>, question: Question) -> Result<DimensionTest> {
        let Problem { first, y, envelopes, .. } = problem;
        envelopes.dimension_test(question, |likelihood| {
            self.own_likelihood(likelihood, *y, first.total())
        })
    }

    /// A predictor envelope models Y too, so Y's own likelihood joins that of X given Y.
    fn own_likelihood(&self, conditional: Likelihood, y: Side<'_>, n: f64) -> Likelihood {
        if self.enveloped == Enveloped::Responses {
            return conditional;
        }
        let q = y.whitened.rank();
        let marginal = Likelihood::normal(q, y.whitened.log_determinant(), q + q * (q + 1) / 2, n);
        Likelihood::new(
            conditional.log + marginal.log,
            conditional.parameters + marginal.parameters,
            n,
        )
    }

    fn solve<T>(
        &self,
        regression: &Regression<'_>,
        work: impl FnOnce(Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        // The tolerance decides the rank of y too.
        let Regression { sample, execution, .. } = *regression;
        let own = (self.rank_tolerance != DEFAULT_RANK_TOLERANCE)
            .then(|| Regression::on(&Needs::Multivariate, self.rank_tolerance, sample, execution))
            .transpose()?;
        let regression = own.as_ref().unwrap_or(regression);
        let WhitenedColumns { summary, whitened } =
            regression.responses.as_ref().ok_or(Error::ConstantResponse)?;
        let y = Side { argument: "y", summary, whitened };
        let first = &FirstPass::new(regression, self.rank_tolerance)?;
        if first.canonical.is_exact() {
            return Err(Error::NoResiduals);
        }
        // A dropped response would be predicted by its mean, which is right only if it is constant.
        let is_dropped = |&&j: &&usize| whitened.places.iter().all(|place| place.source != j);
        if let Some(&column) = summary.varying.iter().find(is_dropped) {
            let schema = sample.given_functions()?.map_or(Schema::unnamed("y"), |y| y.schema);
            return Err(Error::DependentResponse(schema.column(column)));
        }
        // The design's functions are the whitened responses, and then the constant.
        let y_with_x = first.whitened.cross.rows(0, whitened.rank());
        let (enveloped, other, correlations) = match self.enveloped {
            Enveloped::Responses => (y, Side::x(first), y_with_x.into_owned()),
            Enveloped::Predictors => (Side::x(first), y, y_with_x.transpose()),
        };
        let envelopes = Envelopes::new(
            regression,
            enveloped,
            &correlations,
            self.starts,
            self.dimension.fixed(),
        )?;
        work(Problem { first, y, enveloped, other, envelopes })
    }

    fn estimates(&self, problem: Problem<'_>, u: usize) -> Result<Fit<EnvelopeDetails>> {
        let Problem { first, y, enveloped, other, mut envelopes } = problem;
        let (n, p) = (first.total(), enveloped.whitened.rank());
        let likelihood = self.own_likelihood(envelopes.likelihood(u, u)?, y, n);
        let Optimum { basis, convergence, .. } = envelopes.optimum(u, u)?;
        let basis = envelopes.principal(&basis)?;
        let within = |basis| coefficients(self.enveloped, &envelopes, other.whitened, basis);
        let (slopes, variances) = within(&basis)?;
        let (_, least_squares) = within(&DMatrix::identity(p, p))?;

        // Back to the user's units, with a row per response and an entry for each dropped column.
        let of_responses = self.enveloped == Enveloped::Responses;
        let other_units = units_of(&other.whitened.places)
            .map(|unit| if of_responses { envelopes.unit / unit } else { unit / envelopes.unit });
        let spread = |matrix: DMatrix<f64>, fill: f64| {
            let matrix = if of_responses { matrix } else { matrix.transpose() };
            let mut all =
                Array2::from_elem((y.summary.means.len(), first.summary.means.len()), fill);
            for (i, response) in y.whitened.places.iter().enumerate() {
                for (j, predictor) in first.whitened.places.iter().enumerate() {
                    all[(response.source, predictor.source)] = matrix[(i, j)];
                }
            }
            all
        };
        let slopes = spread(scale_columns(slopes, &other_units), 0.0);
        let linear = Reduction::linear(first.summary.means.clone().into(), slopes)?
            .restored(first.regression)?;
        let errors = scale_columns(variances.map(|variance| (variance / n).sqrt()), &other_units);
        let response_mean = Array1::from(y.summary.means.clone());
        let places = &enveloped.whitened.places;
        let envelope = scale_rows(&envelopes.rotation * basis, &units_of(places));
        let details = EnvelopeDetails {
            intercept: &response_mean - (&linear.components() * &linear.mean()).sum_axis(Axis(1)),
            response_mean,
            standard_errors: spread(errors, 0.0),
            error_ratios: spread(variances.component_div(&least_squares).map(f64::sqrt), 1.0),
            envelope: Units { places, means: &enveloped.summary.means }
                .signed(envelope, &enveloped.whitened.deviations()),
            convergence,
        };
        let mut warnings = Vec::from_iter(convergence.warning());
        if u == 0 && self.dimension == Dimension::Auto {
            warnings.push(Warning::NoRegression);
        }
        let fit = Fit::new(linear, u, &DVector::zeros(0), first.describe(), warnings);
        Ok(Fit { likelihood: Some(likelihood), ..fit }.with(details))
    }
}
