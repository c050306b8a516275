//! Likelihood acquired directions and covariance reduction.
//!
//! Both minimise f(G) = sum f_k log det(G'C_k G), where C_k is the covariance of z in slice k. LAD
//! whitens z by the total covariance, and CORE by the pooled covariance within slices.

use std::cell::RefCell;

use nalgebra::DMatrix;

use super::slice_moments::SliceMoments;
use super::{Analysis, Kernel, MomentFit, MomentMethod, Setup, Spectrum};
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{
    Dimension, DimensionRule, DimensionTest, Likelihood, Question, compare_likelihoods,
};
use crate::linalg::{congruent, scale_rows, symmetric_eigen};
use crate::methods::ExtraStarts;
use crate::moments::Regression;
use crate::optim::{Candidates, LogDeterminants, Optimum, Preconditioning, Starts, best_optima};
use crate::reduction::units_of;
use crate::response::{Basis, Sample};
use crate::warning::Warning;

/// Likelihood acquired directions (Cook and Forzani 2009): the maximum likelihood reduction when X is
/// normal within each slice, with any mean and covariance. Every slice needs more rows than columns.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Lad, Method};
///
/// let fit = Lad::default().dimension(1).fit(&Data::new(x.view(), y.view()))?;
/// assert!(fit.convergence.is_some_and(|report| report.gradient_norm < 1e-7));
/// # Ok::<(), suffice::Error>(())
/// ```
pub type Lad = MomentMethod<LikelihoodKernel<false>>;

/// Covariance reduction (Cook and Forzani 2008): the directions in which the covariances of the
/// classes or slices differ, whatever their means. It also fits [`Covariances`](crate::Covariances),
/// for which the automatic dimension comes from BIC.
pub type Core = MomentMethod<LikelihoodKernel<true>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LikelihoodKernel<const FREE_MEANS: bool> {
    pub(crate) slices: Option<usize>,
    /// The rank of X, once it is known to be below the number of columns.
    rank: Option<usize>,
    shrinkage: f64,
    starts: ExtraStarts,
}

impl<const FREE_MEANS: bool> MomentMethod<LikelihoodKernel<FREE_MEANS>> {
    /// Sets the number of slices of a continuous y. The default is 5 for CORE. For LAD it is n/(10p)
    /// held between 4 and 10, and then lowered to n/(2p), or further if ties leave a slice under 1.5p
    /// rows, but not below 2.
    #[must_use]
    pub fn slices(mut self, slices: usize) -> Self {
        self.kernel.slices = Some(slices);
        self
    }

    /// Moves each slice's covariance this share of the way to the pooled one; 0.1 rescues small
    /// slices. The likelihood is then not a true one.
    #[must_use]
    pub fn shrinkage(mut self, shrinkage: f64) -> Self {
        self.kernel.shrinkage = shrinkage;
        self
    }

    /// Adds starts to the search.
    #[must_use]
    pub fn starts(mut self, starts: ExtraStarts) -> Self {
        self.kernel.starts = starts;
        self
    }
}

impl Core {
    pub(crate) const DEFAULT_SLICES: usize = 5;
}

pub(crate) const MOST_DEFAULT_SLICES: usize = 10;

pub(crate) fn default_slices(n: f64, p: usize) -> usize {
    let per_column = (n / p as f64) as usize;
    (per_column / 10).clamp(4, MOST_DEFAULT_SLICES).min(per_column / 2).max(2)
}

impl<const FREE_MEANS: bool> Kernel for LikelihoodKernel<FREE_MEANS> {
    const NAME: &'static str = if FREE_MEANS { "CORE" } else { "LAD" };
    const HAS_PERMUTATION_TEST: bool = false;
    const HAS_LADLE: bool = false;

    fn starts(&mut self) -> Option<&mut ExtraStarts> {
        Some(&mut self.starts)
    }

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        require(
            (0.0..=1.0).contains(&self.shrinkage),
            "shrinkage",
            "between 0 and 1",
            self.shrinkage,
        )?;
        if FREE_MEANS {
            return Regression::within_slices(
                sample,
                self.slices.unwrap_or(Core::DEFAULT_SLICES),
                execution,
            );
        }
        let (sample, p) = (&*sample, self.rank.unwrap_or(sample.x().columns()));
        let mut slices = self.slices.unwrap_or_else(|| default_slices(sample.rows.total(), p));
        loop {
            let regression = Regression::new(sample, Basis::Slices(slices), execution)?;
            // Ties in y make slices unequal, so the default goes on down until the smallest is usable.
            let too_small = regression
                .design
                .groups()
                .is_some_and(|groups| groups.sizes.iter().any(|&size| size < 1.5 * p as f64));
            if !too_small || slices <= 2 || self.slices.is_some() || sample.classes.is_some() {
                return Ok(regression);
            }
            slices -= 1;
        }
    }

    fn for_rank(&self, setup: &Setup<'_>) -> Option<Self> {
        let sample = setup.regression.sample;
        let chosen = !FREE_MEANS && self.slices.is_none() && sample.classes.is_none();
        (chosen && self.rank.is_none() && setup.rank() < sample.x().columns())
            .then(|| Self { rank: Some(setup.rank()), ..self.clone() })
    }

    fn analyse<'a>(
        &self,
        setup: &'a Setup<'a>,
        dimension: Dimension,
    ) -> Result<Box<dyn Analysis + 'a>> {
        let (regression, p) = (setup.regression, setup.rank());
        let moments = SliceMoments::new(setup, Self::NAME)?;
        let own = moments.covariances();
        let pooled: DMatrix<f64> =
            own.iter().zip(&moments.shares).map(|(covariance, &share)| covariance * share).sum();
        let covariances: Vec<_> = own
            .iter()
            .map(|covariance| covariance * (1.0 - self.shrinkage) + &pooled * self.shrinkage)
            .collect();
        let sizes = &moments.shares * setup.total();
        let mut guesses = Vec::new();
        for (slice, covariance) in covariances.iter().enumerate() {
            let (values, vectors) = symmetric_eigen(covariance)?;
            if values.min() < 1e-10 {
                regression.refuse_exact_fit(&setup.whitened, &setup.canonical, Self::NAME)?;
                let rank = values.iter().filter(|&&value| value >= 1e-10).count();
                return Err(Error::SingularSlice {
                    slice: regression.slice_name(slice),
                    rows: sizes[slice].round() as usize,
                    columns: p,
                    rank,
                    shrinkable: true,
                });
            }
            guesses.push(DMatrix::from_fn(p, p, |i, j| vectors[(i, p - 1 - j)]));
        }
        let kernels = if FREE_MEANS {
            vec![moments.save()]
        } else {
            vec![moments.dr(), moments.sir(), moments.save()]
        };
        for kernel in &kernels {
            guesses.push(symmetric_eigen(kernel)?.1);
        }
        let places = &setup.whitened.places;
        let units = units_of(places);
        let given = self.starts.converted(
            regression.sample.x().columns(),
            places,
            dimension.fixed(),
            |start| &setup.whitened.whitening.root * scale_rows(start, &units),
        )?;
        let small =
            (self.shrinkage == 0.0 && sizes.min() < 1.5 * p as f64).then(|| Warning::SmallSlice {
                slice: regression.slice_name(sizes.imin()),
                rows: sizes.min().round() as usize,
                columns: p,
            });
        Ok(Box::new(Search {
            setup,
            moments,
            covariances,
            guesses,
            given,
            ordering: kernels.into_iter().next().expect("there is a kernel"),
            random: (self.starts.random, self.starts.seed),
            free_means: FREE_MEANS,
            is_shrunk: self.shrinkage > 0.0,
            small,
            path: RefCell::new(vec![vec![Optimum::empty(p)]]),
        }))
    }
}

struct Search<'a> {
    setup: &'a Setup<'a>,
    moments: SliceMoments<'a>,
    covariances: Vec<DMatrix<f64>>,
    /// Bases whose first d columns are a start at dimension d.
    guesses: Vec<DMatrix<f64>>,
    given: Option<DMatrix<f64>>,
    /// The kernel whose eigenvectors within the fitted span are reported as the directions.
    ordering: DMatrix<f64>,
    random: (usize, u64),
    free_means: bool,
    is_shrunk: bool,
    small: Option<Warning>,
    /// The best optima of each dimension solved so far.
    path: RefCell<Vec<Vec<Optimum>>>,
}

impl Search<'_> {
    fn optimum(&self, dimension: usize) -> Result<Optimum> {
        let objective = LogDeterminants::new(
            &self.covariances,
            self.moments.shares.as_slice(),
            Preconditioning::Cholesky,
            self.setup.regression.execution.instructions(),
        );
        let mut path = self.path.borrow_mut();
        for d in path.len()..=dimension {
            let direct = self
                .guesses
                .iter()
                .map(|guess| guess.columns(0, d).into())
                .chain(self.given.clone().filter(|given| given.ncols() == d))
                .collect();
            let starts = Starts {
                dimension: d,
                direct,
                parents: &path[d - 1],
                candidates: Candidates::FirstAndLast,
                random: self.random,
            };
            let optima = best_optima(&objective, starts, self.setup.regression.execution)?;
            path.push(optima);
        }
        Ok(path[dimension][0].clone())
    }

    fn likelihood(&self, d: usize) -> Result<Likelihood> {
        let (p, h) = (self.setup.rank(), self.covariances.len());
        let means = match (self.free_means, self.setup.regression.sample.data.from_covariances) {
            (false, _) => p + (h - 1) * d,
            (true, false) => h * p,
            (true, true) => 0,
        };
        let parameters = means + p * (p + 1) / 2 + d * (p - d) + (h - 1) * d * (d + 1) / 2;
        let likelihood = Likelihood::normal(
            p,
            self.setup.whitened.log_determinant() + self.optimum(d)?.value,
            parameters,
            self.setup.total(),
        );
        Ok(Likelihood { is_true: !self.is_shrunk, ..likelihood })
    }
}

impl Analysis for Search<'_> {
    fn spectrum(&self, dimension: usize) -> Result<Spectrum> {
        let basis = self.optimum(dimension)?.basis;
        let (values, rotation) = symmetric_eigen(&congruent(&self.ordering, &basis))?;
        Ok(Spectrum { values, vectors: basis * rotation })
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        let has_rows =
            !self.setup.regression.sample.data.from_covariances && !self.setup.is_summed();
        match question.rule {
            DimensionRule::Default if has_rows => {
                self.moments.shape_test(question, !self.free_means)
            }
            _ if self.is_shrunk => Err(Error::Untestable(
                "with shrinkage the likelihood is not a true one. Give the dimension, or use the default rule on rows",
            )),
            DimensionRule::Default => Question { rule: DimensionRule::Bic, ..question }
                .first_minimum(self.setup.rank(), |d| Ok(self.likelihood(d)?.bic)),
            DimensionRule::LikelihoodRatio | DimensionRule::Aic | DimensionRule::Bic => {
                compare_likelihoods(
                    &(0..=self.setup.rank())
                        .map(|d| self.likelihood(d))
                        .collect::<Result<Vec<_>>>()?,
                    question,
                )
            }
            _ => question.unsupported("LAD or CORE"),
        }
    }

    fn complete(&self, fit: &mut MomentFit, automatic: bool) -> Result<()> {
        let convergence = self.optimum(fit.dimension.max(1))?.convergence;
        (fit.likelihood, fit.convergence) =
            (Some(self.likelihood(fit.dimension)?), Some(convergence));
        fit.warnings.extend(self.small.clone());
        fit.warnings.extend(convergence.warning());
        if automatic {
            fit.warnings.extend(self.moments.dimension_warning(fit.dimension)?);
        }
        Ok(())
    }
}
