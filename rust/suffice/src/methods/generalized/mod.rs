//! PFC for columns from exponential families (Cook and Li 2009).

mod family;
mod newton;

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;

pub use self::family::Family;
use self::newton::{Estimate, Problem};
use super::method::Method;
use super::rank_limited::{basis_limit, mean_parameters};
use super::shrinkage::rotation_test;
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{
    Dimension, DimensionRule, DimensionTest, Likelihood, Question, compare_likelihoods,
};
use crate::linalg::{cross_product, left_singular, scale_rows, side_by_side, symmetric_eigen};
use crate::memory;
use crate::moments::{
    DEFAULT_RANK_TOLERANCE, Description, Regression, Standardised, check_rank_tolerance,
    has_observations,
};
use crate::reduction::Reduction;
use crate::response::{Basis, Sample};
use crate::warning::Warning;

/// Columns that are independent given y, each from its own [`Family`], with natural parameters
///
/// ```text
/// eta_j(y) = mu_j + G_j V' f(y).
/// ```
///
/// The reduction is G'x, with the row of a normal column divided by its variance. Other rows of G
/// have a ridge |G_j|^2 / 2, which keeps them finite under separation. The automatic dimension is the
/// first minimum of BIC, discounted for overdispersed counts. With fewer than about two rows per
/// column it comes from the rotation test.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Family, GeneralizedPfc, Method};
///
/// let signs = x.mapv(|value| f64::from(value > 0.0));
/// let method = GeneralizedPfc::default().families(vec![Family::Bernoulli]);
/// assert_eq!(method.fit(&Data::new(signs.view(), y.view()))?.dimension, 1);
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GeneralizedPfc {
    dimension: Dimension,
    basis: Basis,
    families: Option<Vec<Family>>,
    ising: bool,
    tolerance: f64,
    max_iterations: usize,
    rank_tolerance: f64,
}

/// A fitted [`GeneralizedPfc`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct GeneralizedPfcFit {
    /// The reduction. At dimension 0 it keeps the leading direction, with a warning.
    pub reduction: Reduction,
    /// The dimension d that was asked for or found.
    pub dimension: usize,
    /// The mean information in a row about each coordinate of V'f(y), which orders the directions.
    pub eigenvalues: Array1<f64>,
    /// The family of every column.
    pub families: Vec<Family>,
    /// The likelihood without the ridge. The Ising model has none.
    pub likelihood: Option<Likelihood>,
    /// The rounds used.
    pub iterations: usize,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for GeneralizedPfcFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl Default for GeneralizedPfc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            basis: Basis::Auto,
            families: None,
            ising: false,
            tolerance: 1e-9,
            max_iterations: 500,
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl GeneralizedPfc {
    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Sets one family for all columns, or one for each. By default a column of 0 and 1 is Bernoulli,
    /// one of 0, 1 and 2 is a genotype, and any other is normal.
    #[must_use]
    pub fn families(self, families: Vec<Family>) -> Self {
        Self { families: Some(families), ..self }
    }

    /// Lets binary columns depend on each other in pairs, and maximises their pseudo-likelihood. The
    /// dimension must then be given.
    #[must_use]
    pub fn ising(self, ising: bool) -> Self {
        Self { ising, ..self }
    }

    /// Stops when a round gains less than this for each value of X; the default is 1e-9.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the most rounds; the default is 500.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    fn solve<T>(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
        finish: impl FnOnce(&Model<'_>) -> Result<T>,
    ) -> Result<T> {
        require(
            self.tolerance > 0.0 && self.tolerance < 1.0,
            "tol",
            "between 0 and 1",
            self.tolerance,
        )?;
        require(self.max_iterations >= 1, "max_iter", "at least 1", self.max_iterations)?;
        check_rank_tolerance(self.rank_tolerance)?;
        let sample = Sample::new(data, execution)?;
        let x = sample.x();
        x.matrix.check_at_hand(Self::NAME)?;
        let declared = self.families.as_deref().or(self.ising.then_some(&[Family::Bernoulli]));
        if let Some(families) = declared {
            let binary = families.iter().all(|&family| family == Family::Bernoulli);
            require(binary || !self.ising, "family", "'bernoulli' in the Ising model", "not")?;
            Family::check_rows(families, x)?;
        }
        let family = |j: usize| {
            declared.map_or_else(|| Family::guess(x, j), |families| families[j % families.len()])
        };
        let regression = Regression::new(&sample, self.basis, execution)?;
        let z = Standardised::independent(&regression, self.rank_tolerance)?;
        finish(&Model::new(self, &z, (0..x.columns()).map(family).collect())?)
    }
}

impl Method for GeneralizedPfc {
    type Fit = GeneralizedPfcFit;
    const NAME: &'static str = "GeneralizedPFC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn settled(&self, fit: &GeneralizedPfcFit) -> Self {
        self.clone().dimension(fit.reduction.outputs()).families(fit.families.clone())
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<GeneralizedPfcFit> {
        self.solve(data, execution, |model| {
            let limits = [
                basis_limit(model.z.regression),
                (model.starts.ncols(), "the rank of X's covariance with f(y)"),
            ];
            let dimension = match self.dimension.checked(&limits)? {
                Some(dimension) => dimension,
                None => {
                    model.dimension_test(Question::automatic(model.z.regression.total()))?.dimension
                }
            };
            model.fit(dimension)
        })
    }

    fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        level: Option<f64>,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        self.solve(data, execution, |model| {
            model.dimension_test(Question::new(rule, level, model.z.regression.total())?)
        })
    }
}

/// What serves every dimension.
struct Model<'a> {
    settings: &'a GeneralizedPfc,
    z: &'a Standardised<'a>,
    /// Of every column, dropped ones included.
    families: Vec<Family>,
    problem: Problem,
    /// The right singular vectors of Z'F, which start V.
    starts: DMatrix<f64>,
    /// The terms of the log likelihood that have no parameter.
    log_base: f64,
}

impl<'a> Model<'a> {
    fn new(
        settings: &'a GeneralizedPfc,
        z: &'a Standardised<'a>,
        families: Vec<Family>,
    ) -> Result<Self> {
        let (regression, places, m) = (z.regression, &z.survey.places, z.rows.count());
        let dense = z.dense(if settings.ising {
            4.0 + regression.execution.thread_count() as f64
        } else {
            1.0
        })?;
        let (p, r) = (places.len() as f64, z.functions.ncols() as f64);
        memory::require(
            p * (r + if settings.ising { p } else { r }) * (r + 4.0) + r.powi(4) / 4.0,
            || format!("Newton steps in {p} columns and {r} functions of y"),
        )?;
        let (sizes, starts) = left_singular(&cross_product(&z.functions, &dense))?;
        let rank = sizes.iter().filter(|&&size| size > 1e-12 * sizes[0]).count().max(1);
        let starts = starts.resize_horizontally(rank, 0.0);
        let (x, frequencies) =
            (regression.sample.x(), DVector::from_column_slice(&z.rows.frequencies));
        let (mut values, mut log_base) = (scale_rows(dense, &z.roots.map(f64::recip)), 0.0);
        for (j, (mut column, place)) in values.column_iter_mut().zip(places).enumerate() {
            let family = families[place.source];
            if family == Family::Normal {
                log_base -= regression.total() * (z.deviations[j].ln() - place.scale.ln());
            } else {
                column
                    .iter_mut()
                    .zip(&z.rows.firsts)
                    .for_each(|(value, &row)| *value = x.get(row, place.source));
            }
            log_base += column
                .iter()
                .zip(&frequencies)
                .map(|(&value, frequency)| frequency * family.log_base(value))
                .sum::<f64>();
        }
        let mut controls = DMatrix::from_element(m, 1, 1.0);
        if settings.ising {
            let means = frequencies.tr_mul(&values) / regression.total();
            controls = side_by_side(&controls, &(&values - &controls * means));
        }
        let problem = Problem {
            values,
            families: places.iter().map(|place| families[place.source]).collect(),
            frequencies,
            functions: scale_rows(z.functions.clone(), &z.roots.map(f64::recip)),
            controls,
            simd: regression.execution.instructions(),
        };
        Ok(Self { settings, z, families, problem, starts, log_base })
    }

    fn maximise(&self, dimension: usize) -> Result<(Estimate, usize, bool)> {
        let regression = self.z.regression;
        let least_gain = self.settings.tolerance * regression.total() * self.z.columns() as f64;
        self.problem.maximise(
            self.starts.columns(0, dimension).into(),
            (least_gain, self.settings.max_iterations),
            regression.execution,
        )
    }

    fn likelihood(&self, estimate: &Estimate) -> Likelihood {
        let (r, d) = estimate.combinations.shape();
        let variances =
            self.problem.families.iter().filter(|&&family| family == Family::Normal).count();
        let log = self.log_base + estimate.columns.iter().map(|column| column.loglik).sum::<f64>();
        Likelihood::new(
            log,
            mean_parameters(self.z.columns(), r, d) + variances,
            self.z.regression.total(),
        )
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        if self.settings.ising {
            return Err(Error::Setting {
                name: "n_components",
                expected: "a number in the Ising model, whose pseudo-likelihood cannot compare dimensions",
                found: "automatic".into(),
            });
        }
        let (largest, likelihood) =
            (self.starts.ncols(), |d| Ok(self.likelihood(&self.maximise(d)?.0)));
        match question.rule {
            DimensionRule::Default => self.default_test(question),
            DimensionRule::Aic | DimensionRule::Bic | DimensionRule::LikelihoodRatio => {
                compare_likelihoods(
                    &(0..=largest).map(likelihood).collect::<Result<Vec<_>>>()?,
                    question,
                )
            }
            _ => question.unsupported(GeneralizedPfc::NAME),
        }
    }

    fn default_test(&self, question: Question) -> Result<DimensionTest> {
        let (z, largest) = (self.z, self.starts.ncols());
        let (regression, p) = (z.regression, z.columns());
        if !has_observations(
            regression.sample,
            p,
            2 * p + regression.fitted_count(),
            regression.execution,
        )? {
            let test = rotation_test(regression, &z.survey, Question { level: 0.05, ..question })?;
            return Ok(DimensionTest { dimension: test.dimension.min(largest), ..test });
        }
        // Counts that vary more than Poisson ones gain that much more likelihood by chance.
        let excess = if self.problem.families.contains(&Family::Poisson) {
            self.problem.overdispersion(&self.maximise(largest)?.0, regression.execution)?
        } else {
            vec![1.0; p]
        };
        Question { rule: DimensionRule::Bic, ..question }.first_minimum(largest, |d| {
            let (estimate, ..) = self.maximise(d)?;
            let discount: f64 = estimate
                .columns
                .iter()
                .zip(&excess)
                .map(|(column, excess)| column.loglik * (1.0 - excess.recip()))
                .sum();
            Ok(self.likelihood(&estimate).bic + 2.0 * discount)
        })
    }

    fn fit(&self, dimension: usize) -> Result<GeneralizedPfcFit> {
        let (z, problem, d) = (self.z, &self.problem, dimension.max(1));
        let (regression, places) = (z.regression, &z.survey.places);
        let (estimate, iterations, converged) = self.maximise(d)?;
        let slopes = DMatrix::from_fn(places.len(), d, |j, k| {
            estimate.columns[j].coefficients[problem.controls.ncols() + k]
        });
        let weights = DVector::from_vec(problem.mean_weights(&estimate, regression.execution)?);
        let (eigenvalues, rotation) =
            symmetric_eigen(&cross_product(&slopes, &scale_rows(slopes.clone(), &weights)))?;
        let per_deviation = DVector::from_fn(places.len(), |j, _| match problem.families[j] {
            Family::Normal => estimate.columns[j].dispersion.recip(),
            _ => z.deviations[j] / places[j].scale,
        });
        let exact = estimate.columns.iter().position(|column| column.dispersion < 1e-12);
        let mut warnings = regression.warnings_at(dimension);
        warnings.extend((!converged).then_some(Warning::NotConverged { iterations }));
        warnings
            .extend(exact.map(|j| Warning::ExactFit { column: regression.column_name(places[j]) }));
        let at_dimension = if dimension == 0 { self.maximise(0)?.0 } else { estimate };
        Ok(GeneralizedPfcFit {
            reduction: Reduction::of_standardised(
                z,
                scale_rows(slopes * rotation, &per_deviation),
            )?,
            dimension,
            eigenvalues: eigenvalues.iter().copied().collect(),
            families: self.families.clone(),
            likelihood: (!self.settings.ising).then(|| self.likelihood(&at_dimension)),
            iterations,
            description: regression.describe(places, z.condition_number),
            warnings,
        })
    }
}
