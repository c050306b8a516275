//! Sparse PFC: a group lasso chooses the columns, and PFC on those gives the directions.

mod folds;
mod path;

use std::ops::{Range, RangeInclusive};

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2};

use self::folds::Fold;
use super::method::Method;
use super::rank_limited::checked_dimension;
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{Dimension, f_statistic, f_tail};
use crate::linalg::{scale_columns, to_array};
use crate::moments::{
    DEFAULT_RANK_TOLERANCE, Description, RESIDUAL_FLOOR, Regression, Standardised,
    check_rank_tolerance,
};
use crate::optim::GroupLasso;
use crate::reduction::Reduction;
use crate::response::{Basis, Sample};
use crate::warning::Warning;

const PATH_RATIO: f64 = 0.93;
const PATH_LENGTH: usize = 64;
/// The path goes on this far if it has yet to choose as many columns as there are directions.
const LONGEST_PATH: usize = 250;

/// PFC on a few columns, chosen by a group lasso of orthonormal functions F of y on the
/// standardised columns Z:
///
/// ```text
/// minimise |F - ZB|^2 / (2n) + penalty * (the sum of the lengths of B's rows).
/// ```
///
/// The penalty, and an automatic dimension, minimise the cross-validated error of the unpenalised
/// refit. With [`Basis::Slices`] this is sparse SIR.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Method, SparsePfc};
///
/// let fit = SparsePfc::default().dimension(1).fit(&Data::new(x.view(), y.view()))?;
/// assert!(fit.support.contains(&0));
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SparsePfc {
    dimension: Dimension,
    basis: Basis,
    penalty: Option<f64>,
    folds: usize,
    tolerance: f64,
    rank_tolerance: f64,
}

/// A fitted [`SparsePfc`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SparsePfcFit {
    /// The reduction, whose coefficients are 0 off the support.
    pub reduction: Reduction,
    /// The dimension d that was asked for or found.
    pub dimension: usize,
    /// The chosen columns, in increasing order.
    pub support: Vec<usize>,
    /// The eigenvalues of PFC on those.
    pub eigenvalues: Array1<f64>,
    /// The penalty that chose them.
    pub penalty: f64,
    /// The penalties that every fold reached. Empty if nothing was left to cross-validate.
    pub penalties: Array1<f64>,
    /// The cross-validated share of F's variance that is left, in a row for each of those and a
    /// column for each dimension from 1.
    pub errors: Array2<f64>,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for SparsePfcFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl Default for SparsePfc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            basis: Basis::Auto,
            penalty: None,
            folds: 5,
            tolerance: 1e-4,
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl SparsePfc {
    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Fixes the penalty, or with `None` leaves it to cross-validation. At 1 no column is chosen.
    #[must_use]
    pub fn penalty(self, penalty: Option<f64>) -> Self {
        Self { penalty, ..self }
    }

    /// Sets the number of folds; the default is 5.
    #[must_use]
    pub fn folds(self, folds: usize) -> Self {
        Self { folds, ..self }
    }

    /// Sets the duality gap at which the lasso stops, as a share of |F|^2 / n; the default is 1e-4.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    fn check(&self) -> Result<()> {
        check_rank_tolerance(self.rank_tolerance)?;
        require(self.folds >= 2, "n_folds", "at least 2", self.folds)?;
        require(
            (1e-12..1.0).contains(&self.tolerance),
            "tol",
            "at least 1e-12 and below 1",
            self.tolerance,
        )?;
        self.penalty.map_or(Ok(()), |penalty| {
            require(
                penalty > 0.0 && penalty.is_finite(),
                "penalty",
                "'auto' or a positive number",
                penalty,
            )
        })
    }
}

impl Method for SparsePfc {
    type Fit = SparsePfcFit;
    const NAME: &'static str = "SparsePFC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn warnings(fit: &SparsePfcFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<SparsePfcFit> {
        self.check()?;
        let sample = Sample::new(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?;
        let z = Standardised::new(&regression)?;
        let asked = checked_dimension(self.dimension, z.columns().min(z.freedom()), &regression)?;
        let dense = z.dense(2.0 + execution.thread_count().min(self.folds) as f64)?;
        let folds = Fold::deal(&z, &dense, self.folds)?;
        let rows: usize = folds.iter().map(|fold| fold.count).sum();
        let lasso = GroupLasso::new(dense, &z.functions);
        let largest = lasso.largest_penalty();
        if largest < 1e-14 {
            return Err(Error::NoCorrelation);
        }
        let path = (0..LONGEST_PATH).map(|step| largest * PATH_RATIO.powi(step as i32));
        let (penalties, tried): (Vec<f64>, _) = match self.penalty {
            Some(last) => (
                path.take_while(|&penalty| penalty > last).chain([last]).collect(),
                LONGEST_PATH + 1,
            ),
            None => (path.collect(), PATH_LENGTH),
        };
        let errors = if self.penalty.is_some() && asked.is_some() {
            DMatrix::zeros(0, z.functions.ncols())
        } else {
            self.cross_validate(&z, &folds, &penalties[..tried.min(penalties.len())])?
        };

        let candidates = match self.penalty {
            Some(_) => errors.nrows().saturating_sub(1)..errors.nrows(),
            None => 0..errors.nrows(),
        };
        let dimensions = asked.map_or(1..=errors.ncols(), |d| d.max(1)..=d.max(1));
        let best = least_error(&errors, candidates, dimensions);
        let (step, found) = best.unwrap_or((0, 1));
        let (least, step) =
            (asked.unwrap_or(1).max(1), self.penalty.map_or(step, |_| penalties.len() - 1));

        execution.enter("choosing columns", 0);
        let mut refits = Vec::new();
        self.walk((lasso, rows), &penalties, execution, |refit| {
            let enough = refits.len() >= step && refit.columns.len() >= least;
            refits.push(refit);
            !enough
        })?;
        // Twice the log of the held-out likelihood ratio against no columns. On noise, some penalty often gains a little.
        let gain = |(step, d): (usize, usize)| {
            (rows * errors.ncols()) as f64 * (1.0 - errors[(step, d - 1)])
        };
        let has_evidence = self.penalty.is_some()
            || stands_out(&z, rows, largest)
            || best.is_some_and(|best| gain(best) > 2.0 * 20_f64.ln());
        let reached = refits.len().saturating_sub(1);
        let size = refits.last().map_or(0, |refit| refit.columns.len());
        let Some(refit) =
            refits.pop().filter(|_| size >= least && (self.penalty.is_none() || reached == step))
        else {
            return Err(match self.penalty {
                Some(penalty) => Error::UnusablePenalty { penalty, least, most: rows / 2 },
                None => Error::DimensionTooLarge {
                    name: "n_components",
                    asked: least,
                    maximum: size,
                    reason: "the rank of X on the columns that the lasso can choose",
                },
            });
        };
        let dimension = asked.unwrap_or(if has_evidence { found.min(size) } else { 0 });

        let unexplained = refit.correlations.map(|value| (1.0 - value * value).max(RESIDUAL_FLOOR));
        let lengths = DVector::from_fn(dimension.max(1), |j, _| {
            if j < dimension { unexplained[j].sqrt().recip() } else { 1.0 }
        });
        let chosen = scale_columns(refit.directions.columns(0, lengths.len()).into(), &lengths);
        let mut loadings = DMatrix::zeros(z.columns(), lengths.len());
        refit.columns.iter().zip(chosen.row_iter()).for_each(|(&j, row)| loadings.set_row(j, &row));
        let source = |j: usize| z.survey.places[j].source;
        let mut warnings = regression.warnings_at(dimension, &z.survey)?;
        warnings.extend(
            (!refit.converged)
                .then_some(Warning::NotConverged { iterations: GroupLasso::MOST_SWEEPS }),
        );
        warnings.extend((unexplained[0] < 1e-12).then(|| Warning::ExactFit {
            column: data.x.name(source(loadings.column(0).iamax())),
        }));
        Ok(SparsePfcFit {
            reduction: Reduction::of_standardised(&z, loadings)?,
            dimension,
            support: refit.columns.iter().map(|&j| source(j)).collect(),
            eigenvalues: refit
                .correlations
                .iter()
                .zip(&unexplained)
                .map(|(value, left)| value * value / left)
                .collect(),
            penalty: penalties[reached],
            penalties: penalties[..errors.nrows()].iter().copied().collect(),
            errors: to_array(&errors),
            description: regression.describe(&z.survey.places, None),
            warnings,
        })
    }
}

/// The step of the path and the dimension, among these, that have the least error.
fn least_error(
    errors: &DMatrix<f64>,
    steps: Range<usize>,
    dimensions: RangeInclusive<usize>,
) -> Option<(usize, usize)> {
    let error = |(step, d): (usize, usize)| errors[(step, d - 1)];
    // The margin sends a tie to the larger penalty, and then to the smaller dimension.
    steps
        .flat_map(|step| dimensions.clone().map(move |d| (step, d)))
        .reduce(|best, next| if error(next) < error(best) - 1e-10 { next } else { best })
}

/// Whether the largest correlation of a column with F is far beyond chance. With very few rows the
/// folds can show little, so that is evidence too.
fn stands_out(z: &Standardised<'_>, rows: usize, correlation: f64) -> bool {
    let r = z.functions.ncols();
    let (r, spare) = (r as f64, (rows - z.fixed.ncols()).saturating_sub(r).max(1) as f64);
    z.columns() as f64 * f_tail(f_statistic(correlation * correlation, r, spare), r, spare) < 1e-3
}
