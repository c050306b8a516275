//! Screening columns one at a time, with control of the false discovery rate.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, s};

use super::factors::Factors;
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{Dimension, PermutedShares, f_statistic, f_tail};
use crate::linalg::{row_squares, scale_rows};
use crate::moments::{Description, Extent, Regression, Standardised, Survey, survey};
use crate::reduction::Reduction;
use crate::response::{Basis, Sample};
use crate::warning::Warning;

/// The F tail is checked by permutation if there are at most this many values of f(y).
const MOST_PERMUTED: f64 = 1e5;

/// An F test of each column's regression on f(y), followed by Benjamini and Hochberg's rule. It
/// adjusts for [`Data::covariates`], and misses a column that matters only jointly with others.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Screen};
///
/// let fit = Screen::default().fdr(0.01).fit(&Data::new(x.view(), y.view()))?;
/// assert!(fit.support.contains(&0));
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Screen {
    fdr: f64,
    basis: Basis,
    factors: Dimension,
}

/// A fitted [`Screen`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ScreenFit {
    /// The columns that pass, in increasing order. There may be none.
    pub support: Vec<usize>,
    /// Each column's F statistic, which is 0 for a dropped one.
    pub statistics: Array1<f64>,
    /// The degrees of freedom of their numerator and denominator.
    pub df: (f64, f64),
    /// Each column's p-value.
    pub pvalues: Array1<f64>,
    /// The least false discovery rate at which each column passes.
    pub qvalues: Array1<f64>,
    /// Whether the F distribution proved too light for these columns, so that permutations of y set the q-values.
    pub permuted: bool,
    /// The number of hidden factors that were adjusted for.
    pub factors: usize,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl Default for Screen {
    fn default() -> Self {
        Self { fdr: 0.1, basis: Basis::Auto, factors: Dimension::Fixed(0) }
    }
}

impl Screen {
    /// Sets the false discovery rate; the default is 0.1.
    #[must_use]
    pub fn fdr(self, fdr: f64) -> Self {
        Self { fdr, ..self }
    }

    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Adjusts for this many hidden factors; the default is 0. That assumes that few columns respond
    /// to y, and is slightly liberal.
    #[must_use]
    pub fn factors(self, factors: impl Into<Dimension>) -> Self {
        Self { factors: factors.into(), ..self }
    }

    /// Tests every column.
    ///
    /// # Errors
    /// If a setting or the data are unusable.
    pub fn fit(&self, data: &Data<'_>) -> Result<ScreenFit> {
        self.fit_with(data, &Execution::default())
    }

    /// [`fit`](Self::fit), with control of threads and cancellation.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<ScreenFit> {
        require(self.fdr > 0.0 && self.fdr <= 1.0, "fdr", "above 0 and at most 1", self.fdr)?;
        data.x.check_at_hand("Screen")?;
        let sample = Sample::with_covariates(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?.adjusted()?;
        let survey = survey(&regression.pass(), Extent::Diagonal)?;
        if self.factors == Dimension::Fixed(0) {
            return self.test(&regression, &survey);
        }
        let factors = Factors::fit(&regression, &survey, self.factors)?;
        let count = factors.loadings.ncols();
        let covariates = with_scores(data, &regression, &survey, factors.weights())?;
        let data =
            if count == 0 { data.clone() } else { data.clone().covariates(covariates.view()) };
        let mut fit = self.factors(0).fit_with(&data, execution)?;
        fit.warnings.extend(factors.warning);
        Ok(ScreenFit { factors: count, ..fit })
    }

    fn test(&self, regression: &Regression<'_>, survey: &Survey) -> Result<ScreenFit> {
        let (p, r) = (regression.sample.x().columns(), regression.basis_size() as f64);
        let df = (r, regression.total() - regression.fixed_count() as f64 - r);
        let (mut statistics, mut pvalues, mut qvalues) =
            (Array1::zeros(p), Array1::ones(p), Array1::ones(p));
        let statistic = |share: f64| f_statistic(share, df.0, df.1);
        let tail = |share: f64| f_tail(statistic(share), df.0, df.1);
        let whole =
            |frequencies: &[f64]| frequencies.iter().all(|frequency| frequency.fract() == 0.0);
        let permutable = regression.total() * r <= MOST_PERMUTED
            && regression.sample.rows.frequencies().is_none_or(whole);
        let permuted =
            match permutable.then(|| Standardised::of(regression, survey.clone())).transpose() {
                Ok(Some(z)) => Some(PermutedShares::new(&z, 1.5 * r / (r + df.1))?),
                Ok(None) | Err(Error::SaturatedBasis { .. }) => None,
                Err(error) => return Err(error),
            }
            .filter(|permuted| permuted.is_heavier_than(tail));
        let mut calibrated = pvalues.clone();
        for (place, &share) in survey
            .places
            .iter()
            .zip(&row_squares(&survey.moments.correlations(regression.design.rank())?))
        {
            (statistics[place.source], pvalues[place.source]) = (statistic(share), tail(share));
            calibrated[place.source] = permuted
                .as_ref()
                .map_or(0.0, |permuted| permuted.tail(share))
                .max(pvalues[place.source]);
        }
        let mut order: Vec<usize> = survey.places.iter().map(|place| place.source).collect();
        order.sort_by(|&a, &b| calibrated[a].total_cmp(&calibrated[b]));
        let mut least = 1.0_f64;
        for (rank, &j) in order.iter().enumerate().rev() {
            least = least.min(calibrated[j] * order.len() as f64 / (rank + 1) as f64);
            qvalues[j] = least;
        }
        order.retain(|&j| qvalues[j] <= self.fdr);
        order.sort_unstable();
        let mut warnings = regression.warnings.clone();
        warnings
            .extend(order.is_empty().then_some(Warning::NothingScreened { fdr: self.fdr, least }));
        let description = regression.describe(&survey.places, None);
        Ok(ScreenFit {
            support: order,
            statistics,
            df,
            pvalues,
            qvalues,
            permuted: permuted.is_some(),
            factors: 0,
            description,
            warnings,
        })
    }
}

/// The independent known covariates, followed by the standardised columns times `weights`.
fn with_scores(
    data: &Data<'_>,
    regression: &Regression<'_>,
    survey: &Survey,
    weights: DMatrix<f64>,
) -> Result<Array2<f64>> {
    let known = regression.covariate_count();
    let mut all = Array2::zeros((data.x.shape().0, known + weights.ncols()));
    if let (Some(covariates), Some(independent)) = (&data.covariates, &regression.covariates) {
        all.slice_mut(s![.., ..known])
            .indexed_iter_mut()
            .for_each(|((i, j), value)| *value = covariates.get(i, independent.places[j].source));
    }
    if weights.ncols() > 0 {
        let directions = scale_rows(weights, &survey.moments.inverse_deviations());
        let reduction = Reduction::of_survey(survey, directions)?;
        let scores = reduction.restored(regression)?.transform_adjusted(
            data.x.clone(),
            data.covariates.clone(),
            regression.execution,
        )?;
        all.slice_mut(s![.., known..]).assign(&scores);
    }
    Ok(all)
}
