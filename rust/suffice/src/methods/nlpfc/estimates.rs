//! From a finished iteration to the fitted model.

use ndarray::Array1;

use super::dimension::{UnshrunkState, likelihood};
use super::evidence::no_evidence;
use super::iteration::State;
use super::problem::Problem;
use super::reduction::{shrunk_reduction, unshrunk_reduction};
use super::settings::Errors;
use super::shrunk::ShrunkPfc;
use super::unshrunk::UnshrunkPfc;
use crate::error::Result;
use crate::inference::Likelihood;
use crate::methods::rank_limited::Scatter;
use crate::methods::shrinkage::Shrunk;
use crate::moments::{Description, Survey};
use crate::reduction::Reduction;
use crate::response::Design;
use crate::warning::Warning;

/// A fitted [`Nlpfc`](super::Nlpfc).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct NlpfcFit {
    /// L, and then the quadratic column unless the dimension equals the rank.
    pub reduction: Reduction,
    /// The number d of linear directions, which may be 0.
    pub dimension: usize,
    /// The min(rank, r) eigenvalues of the weighted fitted scatter, relative to the residual one.
    pub eigenvalues: Array1<f64>,
    /// Delta. With t errors it is a scatter, not a covariance. After shrinkage it is not formed.
    pub scatter: Option<Scatter>,
    /// What was added to the diagonal of the weighted correlation matrix.
    #[cfg_attr(feature = "serde", serde(default))]
    pub shrinkage: f64,
    /// The columns given which the errors are modelled: those in which one value holds half of the
    /// rows, and those in an equation that most rows satisfy.
    #[cfg_attr(feature = "serde", serde(default))]
    pub discrete_columns: Vec<usize>,
    /// The errors that were fitted. They are normal after a fallback, or if all columns are discrete.
    pub errors: Errors,
    /// The degrees of freedom: infinite for normal errors, and `None` for the per-row rule.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded::optional"))]
    pub nu: Option<f64>,
    /// c at each class or knot, or a single 1 if the scale is constant. Its geometric mean over the
    /// rows is 1.
    pub scale: Array1<f64>,
    /// The values of y between which log c is linear, if y is continuous and the scale varies.
    pub knots: Option<Array1<f64>>,
    /// The likelihood, which the per-row rule and a shrunk fit lack.
    pub likelihood: Option<Likelihood>,
    /// The penalised log likelihood after each iteration; empty if there is no likelihood.
    pub objective: Array1<f64>,
    /// Iterations of the fit that is returned.
    pub iterations: usize,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for NlpfcFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl NlpfcFit {
    /// The number of coordinates whose squares make up the distance q + |L - v(y)|^2.
    pub(crate) fn distance_columns(&self) -> usize {
        let continuous = self.description.rank - self.discrete_columns.len();
        if continuous > self.dimension { continuous } else { self.description.rank }
    }

    /// The parts of a fit that do not depend on how weighted PFC was solved.
    fn new<M>(
        problem: &Problem<'_>,
        state: &State<'_, M>,
        survey: &Survey,
        reduction: Reduction,
    ) -> Result<Self> {
        let (regression, errors) = (problem.regression, &state.errors);
        let is_discrete =
            |&j: &usize| problem.shapes.is_discrete[j] || state.assumptions.is_discrete[j];
        let discrete: Vec<usize> = (0..problem.places.len()).filter(is_discrete).collect();
        // Heavy tails resist a dominant value only in the continuous columns.
        let dominance = match errors.family.errors {
            Errors::Normal => regression.dominance_warning(survey)?,
            _ if discrete.is_empty() => None,
            _ => regression.dominance_warning(&survey.select(&discrete))?,
        };
        let basis = &errors.scale.basis;
        Ok(Self {
            dimension: reduction.components().nrows(),
            reduction,
            eigenvalues: Array1::zeros(0),
            scatter: None,
            shrinkage: 0.0,
            discrete_columns: discrete.iter().map(|&j| problem.places[j].source).collect(),
            errors: errors.family.errors,
            nu: (errors.family.errors != Errors::PerRow).then_some(errors.nu),
            scale: basis.coefficients(&errors.theta).into_iter().map(f64::exp).collect(),
            knots: match &basis.design {
                Design::Hats { knots, .. } => Some(knots.values().into()),
                _ => None,
            },
            likelihood: None,
            objective: state.objective.clone().into(),
            iterations: state.iterations,
            description: regression.describe(problem.places, None),
            warnings: state.warnings.iter().cloned().chain(dominance).collect(),
        })
    }

    pub(super) fn unshrunk(problem: &Problem<'_>, state: &UnshrunkState<'_>) -> Result<Self> {
        let UnshrunkPfc { first, model, .. } = &state.pfc;
        let mut fit =
            Self::new(problem, state, &first.survey, unshrunk_reduction(problem, state)?)?;
        fit.eigenvalues = model.canonical.eigenvalues().iter().copied().collect();
        fit.scatter = Some(model.scatter(state.errors.level));
        fit.likelihood = likelihood(state);
        fit.description.condition_number = Some(first.whitened.condition_number());
        if fit.dimension == 0 {
            // The distance from the other rows, so that a row's own weight has no say in it.
            let (rows, regression) = (&state.rows, problem.regression);
            let left_out = |row: usize| {
                let w = rows.weights[row] / regression.sample.rows.frequency(row);
                let leverage = w * rows.distances[row] / regression.total();
                rows.distances[row] / (1.0 - leverage).max(f64::EPSILON)
            };
            fit.warnings.extend(no_evidence(regression, rows, left_out, regression.total())?);
        }
        Ok(fit)
    }

    /// `plain` is the survey of the rows without weights, and `shrunk` the fit under the final weights.
    pub(super) fn shrunk(
        problem: &Problem<'_>,
        state: &State<'_, ShrunkPfc<'_>>,
        plain: &Survey,
        shrunk: &Shrunk<'_>,
    ) -> Result<Self> {
        let dimension = shrunk.dimension(problem.settings.dimension)?;
        let reduction =
            shrunk_reduction(problem, &state.assumptions.is_discrete, shrunk, dimension)?;
        let mut fit = Self::new(problem, state, plain, reduction)?;
        fit.eigenvalues = shrunk.eigenvalues();
        fit.shrinkage = shrunk.amount;
        if dimension == 0 {
            let (rows, distinct) = (&state.rows, state.pfc.z.rows.count() as f64);
            let distance = |row: usize| rows.distances[row];
            fit.warnings.extend(no_evidence(problem.regression, rows, distance, distinct)?);
        }
        Ok(fit)
    }
}
