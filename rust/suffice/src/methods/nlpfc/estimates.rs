//! From a finished iteration to the fitted model, in the user's units.

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;

use super::iteration::{Problem, State};
use super::{Errors, QuadraticForm};
use crate::error::Result;
use crate::inference::Likelihood;
use crate::linalg::{scale_columns, triangular_factor};
use crate::methods::rank_limited::Scatter;
use crate::moments::Description;
use crate::reduction::{Quadratic, Reduction, Units};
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
    /// Delta. With t errors it is a scatter, not a covariance.
    pub scatter: Scatter,
    /// The errors that were fitted, which are normal after a fallback.
    pub errors: Errors,
    /// The degrees of freedom: infinite for normal errors, and `None` for the per-row rule.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded::optional"))]
    pub nu: Option<f64>,
    /// c at each class or knot, or a single 1 if the scale is constant. Its geometric mean over the
    /// rows is 1.
    pub scale: Array1<f64>,
    /// The values of y between which log c is linear, if y is continuous and the scale varies.
    pub knots: Option<Array1<f64>>,
    /// The likelihood, which the per-row rule lacks.
    pub likelihood: Option<Likelihood>,
    /// The penalised log likelihood after each iteration; empty for the per-row rule.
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

impl State {
    pub(super) fn likelihood(&self, problem: &Problem<'_>) -> Option<Likelihood> {
        let extra = self.theta.len() - 1 + usize::from(self.family.errors == Errors::T);
        let parameters = self.model.parameters(problem.regression.design.size()) + extra;
        (self.family.errors != Errors::PerRow)
            .then(|| Likelihood::new(self.log_likelihood, parameters, problem.regression.total()))
    }

    pub(super) fn into_fit(self, problem: &Problem<'_>) -> Result<NlpfcFit> {
        let (model, scale) = (&self.model, &problem.scale_model(self.family.scale).basis);
        let units = Units { places: &model.whitened.places, means: &problem.survey.means };
        let centre = self.centre(problem);
        let dominance = match self.family.errors {
            Errors::Normal => problem.regression.dominance_warning(&problem.survey)?,
            _ => None,
        };
        let quadratic = (model.dimension < problem.rank()).then(|| Quadratic {
            factor: units.coefficients(&self.quadratic_factor(problem.settings.quadratic)),
            offset: units.point(&centre).1,
            log: problem.settings.quadratic == QuadraticForm::Log,
        });
        let directions = model.directions(model.dimension) / self.level.sqrt();
        Ok(NlpfcFit {
            reduction: units.reduction(
                &centre,
                directions,
                &problem.whitened.deviations(),
                quadratic,
            )?,
            dimension: model.dimension,
            eigenvalues: model.canonical.eigenvalues().iter().copied().collect(),
            scatter: model.scatter(self.level),
            errors: self.family.errors,
            nu: (self.family.errors != Errors::PerRow).then_some(self.nu),
            scale: scale.coefficients(&self.theta).into_iter().map(f64::exp).collect(),
            knots: if let Design::Hats { knots, .. } = &scale.design {
                Some(knots.values().into())
            } else {
                None
            },
            likelihood: self.likelihood(problem),
            iterations: self.iterations,
            description: problem
                .regression
                .describe(&model.whitened.places, Some(problem.whitened.condition_number())),
            objective: self.objective.into(),
            warnings: self.warnings.into_iter().chain(dominance).collect(),
        })
    }

    /// mu: the fitted centre at the unweighted mean of f, in placed coordinates.
    fn centre(&self, problem: &Problem<'_>) -> DVector<f64> {
        let model = &self.model;
        let mean_of_f = problem.whitened.products.times(&problem.regression.design.constant());
        let fitted = model.canonical.coefficients.columns(0, model.dimension).tr_mul(&mean_of_f);
        &model.whitened.mean
            + model.whitened.whitening.root.tr_mul(&(model.leading(model.dimension) * fitted))
    }

    /// A triangular A for which the form is |A'(x - mu)|^2: a sum of squares, never a difference.
    fn quadratic_factor(&self, form: QuadraticForm) -> DMatrix<f64> {
        let model = &self.model;
        let (whitening, leading) =
            (&model.whitened.whitening.matrix, model.leading(model.dimension));
        let kept = |share: f64| {
            if form == QuadraticForm::Mahalanobis { share.sqrt().recip() } else { 0.0 }
        };
        let changes =
            model.canonical.unexplained.rows(0, model.dimension).map(|share| kept(share) - 1.0);
        let square =
            whitening + scale_columns(whitening * &leading, &changes) * leading.transpose();
        triangular_factor(&square.transpose()).transpose() / self.level.sqrt()
    }
}
