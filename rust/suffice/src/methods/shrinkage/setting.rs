//! Whether to shrink.

use serde::{Deserialize, Serialize};

use super::iterative::Iterative;
use super::ridge::Ridge;
use super::shrunk::{Shrunk, UnitOf};
use super::summed::shrink_sums;
use crate::error::{Error, Result, require};
use crate::inference::{DimensionTest, Question};
use crate::memory;
use crate::model::Fit;
use crate::moments::{FirstPass, Regression, Standardised, check_rank_tolerance};
use crate::setting::Dimension;

/// How much to add to the diagonal of the correlation matrix of X. Any positive amount leaves the
/// reduction free of units, but not of other linear maps of X.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "'auto', 'always' or a number")]
#[non_exhaustive]
pub enum Shrinkage {
    /// As `Always` if n - r - 1 is below twice the rank of X, and otherwise none. Here r is the
    /// size of the basis, and repeated rows count once.
    #[default]
    Auto,
    /// The amount of least leave-one-out error, whatever the shape of X.
    Always,
    /// This amount.
    #[serde(untagged)]
    Fixed(f64),
}

impl From<f64> for Shrinkage {
    fn from(amount: f64) -> Self {
        Self::Fixed(amount)
    }
}

pub(crate) enum Prepared<'a> {
    Unshrunk(Box<FirstPass<'a>>),
    Shrunk(Box<Shrunk<'a>>),
}

impl Shrinkage {
    /// No shrinkage, whatever the shape of X.
    pub const NONE: Self = Self::Fixed(0.0);

    /// The amount, unless it is to be chosen.
    pub(crate) fn amount(self) -> Result<Option<f64>> {
        let Self::Fixed(amount) = self else { return Ok(None) };
        require((0.0..=1e12).contains(&amount), "shrinkage", "between 0 and 1e12", amount)?;
        Ok(Some(amount))
    }

    /// The iterative problem, if X is sparse and the matrix that a direct fit would factor is too
    /// large.
    pub(crate) fn iterative<'a>(
        self,
        regression: &'a Regression<'a>,
    ) -> Result<Option<Iterative<'a>>> {
        if !regression.has_too_many_rows() {
            return Ok(None);
        }
        let p = regression.sample.columns();
        let is_unshrunk =
            self == Self::NONE || (self == Self::Auto && !regression.is_wide(p, p)?);
        if is_unshrunk && !regression.has_too_many_columns() {
            return Ok(None);
        }
        Iterative::new(Standardised::new(regression)?).map(Some)
    }

    /// The test of dimension that suits the shape of X. `unshrunk` gives that of a first pass.
    pub(crate) fn dimension_test(
        self,
        regression: &Regression<'_>,
        (question, tolerance): (Question, f64),
        unshrunk: impl FnOnce(&FirstPass<'_>) -> Result<DimensionTest>,
    ) -> Result<DimensionTest> {
        if let Some(iterative) = self.iterative(regression)? {
            return iterative.dimension_test(question);
        }
        match self.prepare(regression, tolerance)? {
            Prepared::Unshrunk(first) => unshrunk(&first),
            Prepared::Shrunk(shrunk) => shrunk.dimension_test(question),
        }
    }

    /// Whitens X, or shrinks it instead.
    pub(crate) fn prepare<'a>(
        self,
        regression: &'a Regression<'a>,
        tolerance: f64,
    ) -> Result<Prepared<'a>> {
        check_rank_tolerance(tolerance)?;
        let amount = self.amount()?;
        let (n, p) = (regression.profile().row_count(), regression.sample.columns());
        memory::reserve(6.0 * (n.min(p) as f64).powi(2), || {
            format!("fitting {p} columns to {n} rows")
        })?;
        let is_tall = |columns, rank| Ok(self == Self::Auto && !regression.is_wide(columns, rank)?);
        if self == Self::NONE || is_tall(p, p)? {
            return Ok(Prepared::Unshrunk(FirstPass::new(regression, tolerance)?.into()));
        }

        // Many columns may have a low rank. The eigenvalues of ZZ' bound it from below, if Z is at
        // hand.
        let in_memory = regression.sample.x_in_memory("shrinkage").is_ok();
        let ridge = in_memory.then(|| Ridge::new(Standardised::new(regression)?)).transpose()?;
        let columns = ridge.as_ref().map(|ridge| ridge.z.columns());
        let least_rank = ridge.as_ref().map_or(1, |ridge| ridge.values.len());
        if is_tall(columns.unwrap_or(1), least_rank)? {
            match FirstPass::new(regression, tolerance) {
                Ok(first) if is_tall(columns.unwrap_or(first.rank()), first.rank())? => {
                    return Ok(Prepared::Unshrunk(first.into()));
                }
                Ok(_) | Err(Error::TooFewRows { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        match (ridge, amount) {
            (Some(ridge), _) => Ok(Prepared::Shrunk(Shrunk::new(ridge, amount)?.into())),
            (None, Some(_)) => Err(Error::NeedsRows("shrinkage")),
            (None, None) => Err(Error::NeedsRows(
                "choosing the shrinkage, which is on by default below two rows per column,",
            )),
        }
    }

    /// The shrunk fit if there is to be one, and otherwise `unshrunk` of the first pass.
    pub(crate) fn fit<D>(
        self,
        regression: &Regression<'_>,
        (dimension, tolerance): (Dimension, f64),
        unit: UnitOf,
        unshrunk: impl FnOnce(FirstPass<'_>) -> Result<Fit<D>>,
        details: D,
    ) -> Result<Fit<D>> {
        if let (Some(_), Some(amount)) = (regression.sample.sums(), self.amount()?)
            && amount > 0.0
        {
            return Ok(shrink_sums(regression, dimension, amount, unit)?.with(details));
        }
        if let Some(iterative) = self.iterative(regression)? {
            return Ok(iterative.fit(dimension, self.amount()?, unit)?.with(details));
        }
        match self.prepare(regression, tolerance)? {
            Prepared::Unshrunk(first) => unshrunk(*first),
            Prepared::Shrunk(shrunk) => Ok(shrunk.fit(dimension, unit)?.with(details)),
        }
    }
}
