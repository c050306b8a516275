//! The fit at one dimension: weighted PFC, distances, scale, tail and weights in turn, and the
//! simpler families to fall back on.

use nalgebra::DVector;

use super::rows::RowValues;
use super::scale::ScaleModel;
use super::{Errors, Nlpfc, Scale, hyperplane, tail};
use crate::error::{Column, Error, Result};
use crate::inference::{Test, score_test};
use crate::methods::rank_limited::RankLimited;
use crate::moments::{Canonical, Probe, Regression, Survey, Whitened, settle};
use crate::response::{Basis, Products, ScaleBasis};
use crate::warning::Warning;

/// From here up, t errors differ from normal ones by less than their own rounding.
const NORMAL_NU: f64 = 1e8;
/// With this many rows, the last model's distances are not measured just to confirm that a quickly falling
/// change is small enough.
const FORESIGHT_ROWS: f64 = 1e5;
/// The largest believable ratio of scales if most rows of X are repeats.
const WIDEST_DISCRETE_SCALE: f64 = 30.0;

/// What the caller wants from a fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The estimates.
    Estimate,
    /// The estimates and the score test.
    Test,
    /// The same, but a dimension that is plainly too small may be left half fitted.
    Choose,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct ErrorFamily {
    pub errors: Errors,
    pub scale: Scale,
}

/// The first pass and all else that serves every dimension.
pub(super) struct Problem<'a> {
    pub settings: &'a Nlpfc,
    pub regression: &'a Regression<'a>,
    pub survey: Survey,
    pub whitened: Whitened,
    canonical: Canonical,
    family: ErrorFamily,
    exact_fit: Option<Warning>,
    constant: ScaleModel<'a>,
    varying: Option<ScaleModel<'a>>,
}

/// Where an iteration stands.
pub(super) struct State {
    pub family: ErrorFamily,
    /// Weighted PFC, whose Delta is still to be multiplied by `level`.
    pub model: RankLimited,
    pub level: f64,
    /// The log scales, with mean 0 over the rows.
    pub theta: DVector<f64>,
    pub nu: f64,
    pub log_likelihood: f64,
    /// The objective J after each iteration.
    pub objective: Vec<f64>,
    pub iterations: usize,
    pub score: Option<Test>,
    /// The sum of w^2 q f f' behind the score.
    spread: Option<Products>,
    /// Each row's frequency times its final w.
    pub weights: Vec<f64>,
    pub warnings: Vec<Warning>,
}

enum Ending {
    Finished,
    OutOfIterations,
    /// With the column to blame, if it is known.
    Degenerate(Option<Column>),
}

impl<'a> Problem<'a> {
    pub(super) fn new(settings: &'a Nlpfc, regression: &'a Regression<'a>) -> Result<Self> {
        let (survey, whitened) = regression.whiten(settings.rank_tolerance)?;
        let canonical = Canonical::new(&whitened, regression)?;
        let exact_fit = regression.exact_fit_warning(&whitened, &canonical)?;
        let family = match settings.errors {
            // Reweighting needs residuals.
            _ if exact_fit.is_some() => {
                ErrorFamily { errors: Errors::Normal, scale: Scale::Constant }
            }
            Errors::PerRow => ErrorFamily { errors: Errors::PerRow, scale: Scale::Constant },
            Errors::FixedT(nu) if nu >= NORMAL_NU => {
                ErrorFamily { errors: Errors::Normal, scale: settings.scale }
            }
            errors => ErrorFamily { errors, scale: settings.scale },
        };
        let (sample, execution) = (regression.sample, regression.execution);
        let model = |basis: ScaleBasis<'a>| -> Result<_> {
            let sums = basis.design.sums(&sample.rows, execution)?;
            Ok(ScaleModel::new(basis, &sums, whitened.rank()))
        };
        let default_knots = (settings.basis == Basis::Auto).then_some(&regression.design);
        let varying = match settings.scale {
            Scale::Varying => Some(model(ScaleBasis::varying(sample, default_knots, execution)?)?),
            Scale::Constant => None,
        };
        let constant = model(ScaleBasis::constant())?;
        Ok(Self {
            settings,
            regression,
            survey,
            whitened,
            canonical,
            family,
            exact_fit,
            constant,
            varying,
        })
    }

    pub(super) fn rank(&self) -> usize {
        self.whitened.rank()
    }

    pub(super) fn largest_dimension(&self) -> usize {
        self.canonical.count()
    }

    pub(super) fn scale_model(&self, scale: Scale) -> &ScaleModel<'a> {
        self.varying.as_ref().filter(|_| scale == Scale::Varying).unwrap_or(&self.constant)
    }

    /// The least dimension that the first pass does not plainly reject, if errors were normal.
    pub(super) fn guess_dimension(&self) -> usize {
        let (p, r) = (self.rank(), self.regression.basis_size());
        let is_rejected = |&d: &usize| {
            let explained = self.canonical.unexplained.iter().skip(d).map(|share| 1.0 - share);
            is_far_out(self.regression.total() * explained.sum::<f64>(), (p - d) * (r - d))
        };
        // A score needs coordinates that are left over.
        (0..self.largest_dimension().min(p - 1)).take_while(is_rejected).count()
    }

    /// Whether the score test plainly rejects every lower dimension under this fit's weights. After a fallback
    /// that says nothing, as their own fits may keep t errors.
    pub(super) fn rules_out_lower(&self, state: &State) -> Result<bool> {
        let Some(spread) = state.spread.as_ref().filter(|_| state.family == self.family) else {
            return Ok(false);
        };
        let (p, r, fitted) = (self.rank(), self.regression.basis_size(), state.model.dimension);
        for d in 0..fitted {
            let spread = spread.clone().scaled((p - d) as f64 / (p - fitted) as f64);
            if !is_far_out(self.score(state, &spread, d)?.statistic, (p - d) * (r - d)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn score(&self, state: &State, spread: &Products, dimension: usize) -> Result<Test> {
        let RankLimited { whitened, canonical, .. } = &state.model;
        score_test(self.regression, whitened, &canonical.cross, spread, dimension)
    }

    /// Fits one dimension, with the first family for which a fit exists.
    pub(super) fn fit(&self, dimension: usize, purpose: Purpose) -> Result<State> {
        let mut family = self.family;
        let mut warnings: Vec<Warning> =
            self.regression.warnings.iter().chain(&self.exact_fit).cloned().collect();
        loop {
            let mut state = self.start(family, dimension);
            let mut rows = RowValues::new(self.regression, self.rank());
            let mut ending = self.iterate(&mut state, &mut rows, purpose)?;
            if family.errors != self.family.errors && self.scale_has_collapsed(&state)? {
                ending = Ending::Degenerate(None);
            }
            let iterations = state.iterations;
            let (warning, fallback) = match (ending, family.errors, family.scale) {
                (Ending::Finished, ..) => (None, None),
                (Ending::OutOfIterations, Errors::Normal | Errors::PerRow, _) => {
                    (Some(Warning::NotConverged { iterations }), None)
                }
                (Ending::OutOfIterations, ..) => {
                    (Some(Warning::SlowTails { iterations }), Some(family.scale))
                }
                (Ending::Degenerate(_), Errors::Normal, Scale::Constant) => {
                    return Err(Error::Range);
                }
                (Ending::Degenerate(_), Errors::Normal, _) => {
                    (Some(Warning::VanishingScale), Some(Scale::Constant))
                }
                (Ending::Degenerate(column), ..) => {
                    (Some(Warning::Unbounded { iterations, column }), Some(self.settings.scale))
                }
            };
            warnings.extend(warning);
            match fallback {
                Some(scale) => family = ErrorFamily { errors: Errors::Normal, scale },
                None => return Ok(State { warnings, weights: rows.weights, ..state }),
            }
        }
    }

    /// If most rows of X are repeats, the likelihood gains without bound by giving them no spread.
    /// Only the penalty then holds the scale up, and the other rows lose their say in the fit.
    fn scale_has_collapsed(&self, state: &State) -> Result<bool> {
        let (sample, half) = (self.regression.sample, (self.regression.total() / 2.0) as usize);
        Ok(state.theta.max() - state.theta.min() > WIDEST_DISCRETE_SCALE.ln()
            && Probe::new(sample.x(), self.regression.execution).distinct_rows(half + 1)? <= half)
    }

    fn start(&self, family: ErrorFamily, dimension: usize) -> State {
        let nu = match family.errors {
            Errors::T => tail::least_nu(self.regression.total(), self.rank(), dimension).max(4.0),
            Errors::FixedT(nu) => nu,
            Errors::Normal | Errors::PerRow => f64::INFINITY,
        };
        State {
            family,
            model: RankLimited {
                whitened: self.whitened.clone(),
                canonical: self.canonical.clone(),
                dimension,
            },
            level: 1.0,
            theta: DVector::zeros(self.scale_model(family.scale).basis.count()),
            nu,
            log_likelihood: f64::NAN,
            objective: Vec::new(),
            iterations: 0,
            score: None,
            spread: None,
            weights: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn iterate(
        &self,
        state: &mut State,
        rows: &mut RowValues<'_>,
        purpose: Purpose,
    ) -> Result<Ending> {
        let (regression, dimension) = (self.regression, state.model.dimension);
        let mut watch = Watch::default();
        for iteration in 1..=self.settings.max_iterations {
            regression.execution.enter("reweighting", iteration);
            state.iterations = iteration;
            if iteration > 1 {
                let Some(model) = self.weighted_pfc(rows, &state.model)? else {
                    return Ok(Ending::Degenerate(None));
                };
                state.model = model;
            }
            let earlier_distances = watch.is_due(iteration, state).then(|| rows.distances.clone());
            let spread = rows.measure(&state.model, purpose != Purpose::Estimate)?;
            let earlier_nu = state.nu;
            let change = self.reweight(rows, state)?;
            if !change.is_finite() {
                return Ok(Ending::Degenerate(None));
            }
            let tolerance = self.settings.tolerance.max(state.model.distance_rounding());
            let earlier_score = state.score;
            if purpose != Purpose::Estimate {
                let is_testable = dimension < self.largest_dimension();
                state.score =
                    is_testable.then(|| self.score(state, &spread, dimension)).transpose()?;
                state.spread = Some(spread);
            }
            let is_rejected = purpose == Purpose::Choose
                && change < 5e-3_f64.min(0.2 * watch.change)
                && earlier_score.zip(state.score).is_some_and(plainly_rejected);
            if change < tolerance || is_rejected {
                return Ok(Ending::Finished);
            }
            let is_foreseen = iteration > 2
                && regression.total() >= FORESIGHT_ROWS
                && change < 0.1 * watch.change
                && change * change / watch.change < tolerance;
            if is_foreseen && let Some(model) = self.weighted_pfc(rows, &state.model)? {
                // The weights carry the level, so the scatter that they give needs none.
                (state.model, state.level) = (model, 1.0);
                return Ok(Ending::Finished);
            }
            watch.record(iteration, change);
            // A rising nu may yet climb out of the range in which the likelihood is unbounded.
            if let Some(mut growth) = earlier_distances.filter(|_| state.nu <= earlier_nu) {
                growth
                    .iter_mut()
                    .zip(&rows.distances)
                    .for_each(|(earlier, now)| *earlier = now / earlier.max(f64::MIN_POSITIVE));
                // The per-row rule weights outlying rows as t errors would with nu = 0.
                let nu = if state.family.errors == Errors::PerRow { 0.0 } else { state.nu };
                let column = hyperplane::unbounded_along(regression, &self.survey, &growth, nu)?;
                if column.is_some() {
                    return Ok(Ending::Degenerate(column));
                }
            }
        }
        Ok(Ending::OutOfIterations)
    }

    /// The next model, or `None` if its residual scatter is singular.
    fn weighted_pfc(
        &self,
        rows: &RowValues<'_>,
        last: &RankLimited,
    ) -> Result<Option<RankLimited>> {
        let pass = rows.pass();
        // A user's tolerance picks the columns. Only the noise of storage, without the margin that
        // the rank rule adds, makes a fit singular. A column of mostly zeros has no such noise, and
        // shows by vanishing.
        let first = self.whitened.deviations();
        let is_regular = |whitened: &Whitened| {
            whitened.noise_ratio(pass.x, 1e-14) < 3.0
                && whitened.deviations().component_div(&first).min() > 1e-40
        };
        let Some(whitened) = settle(&pass, last.whitened.frame())?.filter(is_regular) else {
            return Ok(None);
        };
        let canonical = Canonical::new(&whitened, self.regression)
            .ok()
            .filter(|canonical| !canonical.is_exact());
        Ok(canonical.map(|canonical| RankLimited {
            whitened,
            canonical,
            dimension: last.dimension,
        }))
    }

    /// Updates the scale, the tail and the weights; returns the root mean square change in log w.
    fn reweight(&self, rows: &mut RowValues<'_>, state: &mut State) -> Result<f64> {
        let (n, p) = (self.regression.total(), self.rank() as f64);
        let log_likelihood = |misfit: f64, state: &State| {
            n * (tail::log_constant(state.nu, p)
                - (state.model.log_determinant() + p * state.level.ln()) / 2.0)
                - misfit / 2.0
        };
        match state.family {
            ErrorFamily { errors: Errors::PerRow, .. } => return rows.reweight_per_row(),
            // Plain PFC, whose distances average p.
            ErrorFamily { errors: Errors::Normal, scale: Scale::Constant } => {
                state.log_likelihood = log_likelihood(n * p, state);
                state.objective.push(state.log_likelihood);
                return Ok(0.0);
            }
            _ => {}
        }
        let scale = self.scale_model(state.family.scale);
        if state.iterations == 1 {
            state.theta.fill((rows.typical_distance() / p).ln());
        }
        scale.ascend(rows, &mut state.theta, state.nu)?;
        if state.family.errors == Errors::T {
            state.nu = tail::ascend(
                rows,
                state.nu,
                tail::least_nu(n, self.rank(), state.model.dimension),
                p,
            )?;
        }
        // Only c(y) Delta is identified: move the mean of eta into Delta.
        let mean = scale.mean(&state.theta);
        state.theta.add_scalar_mut(-mean);
        state.level = mean.exp();
        let (change, misfit) = rows.reweight(state.level, state.nu)?;
        state.log_likelihood = log_likelihood(misfit, state);
        state.objective.push(state.log_likelihood - scale.penalty(&state.theta));
        Ok(if state.log_likelihood.is_finite() { change } else { f64::NAN })
    }
}

/// Whether a statistic has settled so far out that finishing the fit cannot change the verdict.
fn plainly_rejected((earlier, test): (Test, Test)) -> bool {
    is_far_out(test.statistic, test.df.unwrap_or(0.0) as usize)
        && (test.statistic - earlier.statistic).abs() < 0.2 * test.statistic
}

fn is_far_out(chi_square: f64, freedom: usize) -> bool {
    chi_square > 10.0 * (freedom as f64 + 100.0)
}

/// Decides when to look for an unbounded likelihood: while the weights are not settling, at
/// intervals that grow, so that a healthy fit pays little or nothing.
#[derive(Default)]
struct Watch {
    change: f64,
    stalled: bool,
    next: usize,
}

impl Watch {
    fn record(&mut self, iteration: usize, change: f64) {
        self.stalled = iteration > 1 && change > 1e-3 && change > 0.2 * self.change;
        self.change = change;
    }

    fn is_due(&mut self, iteration: usize, state: &State) -> bool {
        let due = self.stalled && iteration >= self.next && state.family.errors != Errors::Normal;
        if due {
            self.next = iteration + 1 + iteration / 4;
        }
        due
    }
}
