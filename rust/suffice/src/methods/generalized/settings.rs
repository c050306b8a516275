//! The settings of generalized PFC.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::family::Family;
use crate::error::{Result, require};
use crate::moments::Regression;
use crate::response::Basis;
use crate::setting::Dimension;
use crate::tolerances::DEFAULT_RANK_TOLERANCE;

/// Columns that are independent given y, each from its own [`Family`], with natural parameters
///
/// ```text
/// eta_j(y) = mu_j + G_j V' f(y).
/// ```
///
/// The reduction is G'x, with the row of a normal column divided by its variance. Other rows of G
/// have a ridge |G_j|^2 / 2, which keeps them finite under separation. The automatic dimension is
/// the first minimum of BIC, discounted for overdispersed counts. With fewer than about two rows
/// per column it comes from the rotation test.
///
/// ```
/// use suffice::methods::{Family, GeneralizedPfc};
/// use suffice::{Data, Method};
///
/// let (x, y) = suffice::datasets::single_index(300, 5);
/// let signs = x.mapv(|value| f64::from(value > 0.0));
/// let method = GeneralizedPfc::default().families(vec![Family::Bernoulli]);
/// assert_eq!(method.fit(&Data::new(&signs, &y))?.dimension, 1);
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, SmartDefault, Setters, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GeneralizedPfc {
    /// The number of directions.
    #[setters(into)]
    pub(super) dimension: Dimension,
    /// The functions f(y).
    pub(super) basis: Basis,
    /// One family for all columns, or one for each. By default a column of 0 and 1 is Bernoulli,
    /// one of 0, 1 and 2 is a genotype, and any other is normal.
    #[setters(into)]
    pub(super) families: Option<Vec<Family>>,
    /// The family of each term, in a refit that holds them fixed.
    #[setters(skip)]
    #[serde(skip)]
    pub(super) of_terms: Option<Vec<Family>>,
    /// Lets binary columns depend on each other in pairs, and maximises their pseudo-likelihood.
    /// The dimension must then be given.
    pub(super) ising: bool,
    /// The fit stops when a round gains less than this for each value of X; the default is 1e-9.
    #[default(1e-9)]
    pub(super) tolerance: f64,
    /// The most rounds; the default is 500.
    #[default(500)]
    pub(super) max_iterations: usize,
    /// A column is dropped if earlier ones explain it to within this share of its deviation.
    #[default(DEFAULT_RANK_TOLERANCE)]
    pub(super) rank_tolerance: f64,
}

impl GeneralizedPfc {
    /// Checks the settings, and gives the family of each column.
    pub(super) fn families_of(&self, regression: &Regression<'_>) -> Result<Vec<Family>> {
        require(
            self.tolerance > 0.0 && self.tolerance < 1.0,
            "`tolerance`",
            "between 0 and 1",
            self.tolerance,
        )?;
        require(self.max_iterations >= 1, "`max_iterations`", "at least 1", self.max_iterations)?;
        if let Some(families) = &self.of_terms {
            return Ok(families.clone());
        }
        let x = regression.sample.x_in_memory(regression.method())?;
        let Some(declared) =
            self.families.as_deref().or(self.ising.then_some(&[Family::Bernoulli]))
        else {
            return Ok((0..x.columns()).map(|j| Family::guess(x, j)).collect());
        };
        let is_binary = declared.iter().all(|&family| family == Family::Bernoulli);
        require(is_binary || !self.ising, "`families`", "'bernoulli' in the Ising model", "not")?;
        Family::check_rows(declared, x)?;
        Family::of_terms(declared, x)
    }
}
