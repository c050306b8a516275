//! Principal fitted components with an envelope.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2};

use super::search::Envelopes;
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{
    Dimension, DimensionRule, DimensionTest, Likelihood, Question, test_mean_rank,
};
use crate::linalg::{
    cross_product, inverse_cholesky, left_singular, scale_both, scale_columns, scale_rows, to_array,
};
use crate::methods::rank_limited::{Scatter, basis_limit};
use crate::methods::{ExtraStarts, Method};
use crate::moments::{
    Canonical, DEFAULT_RANK_TOLERANCE, Description, Regression, Survey, Whitened,
    check_rank_tolerance,
};
use crate::optim::Convergence;
use crate::reduction::{Reduction, Units, units_of};
use crate::response::{Basis, Sample};
use crate::warning::Warning;

/// PFC whose error covariance is Delta = G Omega G' + G0 Omega0 G0', where the envelope G has u
/// columns and holds the d directions in which the mean of X moves. If u is small, this needs far
/// fewer rows than PFC. It depends on the units of the columns.
///
/// [`Method::dimension_test`] weighs u. The automatic d is that of PFC, held between 1 and u.
#[derive(Clone, Debug, PartialEq)]
pub struct EnvelopePfc {
    dimension: Dimension,
    envelope_dimension: Dimension,
    pub(crate) basis: Basis,
    starts: ExtraStarts,
    rank_tolerance: f64,
}

/// A fitted [`EnvelopePfc`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct EnvelopePfcFit {
    /// The reduction, with alpha' Delta alpha = I. At dimension 0 it keeps one direction, with a warning.
    pub reduction: Reduction,
    /// The dimension d.
    pub dimension: usize,
    /// An orthonormal basis of the envelope, in u rows.
    pub envelope: Array2<f64>,
    /// The eigenvalues of the fitted covariance relative to the residual one, within the envelope.
    pub eigenvalues: Array1<f64>,
    /// Delta.
    pub covariance: Scatter,
    /// The likelihood of X given y.
    pub likelihood: Likelihood,
    /// How the best search ended.
    pub convergence: Convergence,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for EnvelopePfcFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl Default for EnvelopePfc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            envelope_dimension: Dimension::Auto,
            basis: Basis::Auto,
            starts: ExtraStarts::default(),
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

struct Problem<'a> {
    regression: &'a Regression<'a>,
    survey: Survey,
    whitened: Whitened,
    canonical: Canonical,
    envelopes: Envelopes<'a>,
}

impl EnvelopePfc {
    /// Sets the dimension u of the envelope.
    #[must_use]
    pub fn envelope_dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { envelope_dimension: dimension.into(), ..self }
    }

    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Adds starts to the search; given directions span an envelope.
    #[must_use]
    pub fn starts(self, starts: ExtraStarts) -> Self {
        Self { starts, ..self }
    }

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(Problem<'_>) -> Result<T>,
    ) -> Result<T> {
        check_rank_tolerance(self.rank_tolerance)?;
        let sample = Sample::new(data, execution)?;
        let regression = &Regression::new(&sample, self.basis, execution)?;
        let (survey, whitened) = regression.whiten(self.rank_tolerance)?;
        let canonical = Canonical::new(&whitened, regression)?;
        regression.refuse_exact_fit(&whitened, &canonical, Self::NAME)?;
        let envelopes = Envelopes::new(
            regression,
            &whitened,
            &canonical,
            &self.starts,
            self.envelope_dimension.fixed(),
        )?;
        finish(Problem { regression, survey, whitened, canonical, envelopes })
    }

    /// The dimensions u and d.
    fn dimensions(&self, problem: &mut Problem<'_>) -> Result<(usize, usize)> {
        let Problem { regression, whitened, canonical, envelopes, .. } = problem;
        let (rank, question) =
            ((whitened.rank(), "the rank of X"), Question::automatic(regression.total()));
        let u = self.envelope_dimension.checked_as("envelope_dim", &[rank])?;
        let d = self.dimension.checked(&[
            rank,
            basis_limit(regression),
            (u.unwrap_or(usize::MAX), "envelope_dim"),
        ])?;
        require(
            d != Some(0) || u.unwrap_or(0) == 0,
            "n_components",
            "at least 1 if envelope_dim is",
            0,
        )?;
        let u = match (u, d) {
            (_, Some(0)) => 0,
            (Some(u), _) => u,
            (None, d) => envelopes
                .dimension_test(question, |likelihood| likelihood)?
                .dimension
                .max(d.unwrap_or(0)),
        };
        let d = match d {
            Some(d) => d,
            None if u.min(canonical.count()) <= 1 => u.min(1),
            None => {
                test_mean_rank(regression, whitened, canonical, question)?.dimension.clamp(1, u)
            }
        };
        Ok((u, d))
    }
}

impl Method for EnvelopePfc {
    type Fit = EnvelopePfcFit;
    const NAME: &'static str = "EnvelopePFC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn warnings(fit: &EnvelopePfcFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<EnvelopePfcFit> {
        self.solve(data, execution, |mut problem| {
            let (u, d) = self.dimensions(&mut problem)?;
            let Problem { regression, survey, whitened, mut envelopes, .. } = problem;
            let (likelihood, optimum) =
                (envelopes.likelihood(u, d)?, envelopes.optimum(u.max(1), d.max(1))?);
            let basis = envelopes.principal(&optimum.basis)?;

            // Canonical correlations within the envelope: T'G'SGT = I, and T'G'CC'GT = diag(rho).
            let within = envelopes.variance_within(&basis);
            let whitening = inverse_cholesky(&within).ok_or(Error::Range)?;
            let (correlations, turn) = left_singular(&cross_product(
                &whitening,
                &cross_product(&basis, &envelopes.fitted),
            ))?;
            let (explained, coordinates) =
                (correlations.map(|value| value * value), whitening * turn.columns(0, d.max(1)));
            let lengths = explained
                .rows(0, d.max(1))
                .map(|share| if d > 0 { (1.0 - share).sqrt().recip() } else { 1.0 });
            let directions = scale_columns(
                &envelopes.rotation * (&basis * &coordinates),
                &(lengths / envelopes.unit),
            );

            // Delta = P S P + (I - P) S (I - P), less the fitted covariance.
            let envelope = &envelopes.rotation * basis.columns(0, u);
            let root =
                scale_columns(envelopes.rotation.clone(), &envelopes.variances.map(f64::sqrt));
            let inside = &envelope * cross_product(&envelope, &root);
            let outside = root - &inside;
            let signal = scale_columns(
                &envelopes.rotation * (&basis * (within * coordinates.columns(0, d))),
                &correlations.rows(0, d).into(),
            );
            let delta: DMatrix<f64> = &inside * inside.transpose() + &outside * outside.transpose()
                - &signal * signal.transpose();
            let deviations = delta.diagonal().map(f64::sqrt);

            let (places, scales) = (&whitened.places, units_of(&whitened.places));
            let units = Units { places, means: &survey.means };
            let mut warnings = regression.warnings_at(d, &survey)?;
            warnings.extend(optimum.convergence.warning());
            Ok(EnvelopePfcFit {
                reduction: Reduction::of_whitened(
                    &survey,
                    &whitened,
                    scale_rows(directions, &scales),
                )?,
                dimension: d,
                envelope: units.signed(scale_rows(envelope, &scales), &whitened.deviations()),
                eigenvalues: explained.iter().map(|share| share / (1.0 - share)).collect(),
                covariance: Scatter {
                    loadings: None,
                    correlation: Some(to_array(&scale_both(delta, &deviations.map(f64::recip)))),
                    deviations: deviations
                        .iter()
                        .map(|deviation| deviation * envelopes.unit)
                        .collect(),
                },
                likelihood,
                convergence: optimum.convergence,
                description: regression.describe(places, Some(whitened.condition_number())),
                warnings,
            })
        })
    }

    fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        level: Option<f64>,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        self.solve(data, execution, |mut problem| {
            problem.envelopes.dimension_test(
                Question::new(rule, level, problem.regression.total())?,
                |likelihood| likelihood,
            )
        })
    }
}
