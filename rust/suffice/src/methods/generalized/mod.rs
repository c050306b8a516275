//! PFC for columns from exponential families (Cook and Li 2009).

mod family;
mod model;
mod newton;

use ndarray::Array1;

pub use self::family::Family;
use self::model::Model;
use super::method::Method;
use super::rank_limited::basis_limit;
use crate::data::Data;
use crate::error::{Result, require};
use crate::exec::Execution;
use crate::inference::{Dimension, DimensionRule, DimensionTest, Likelihood, Question, Rotations};
use crate::moments::{
    DEFAULT_RANK_TOLERANCE, Description, Regression, Standardised, check_rank_tolerance,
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

    fn warnings(fit: &GeneralizedPfcFit) -> &[Warning] {
        &fit.warnings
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
                    model
                        .dimension_test(
                            Question::automatic(model.z.regression.total()),
                            Rotations::AUTOMATIC,
                        )?
                        .dimension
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
            model.dimension_test(
                Question::new(rule, level, model.z.regression.total())?,
                Rotations::question(rule, level)?,
            )
        })
    }
}
