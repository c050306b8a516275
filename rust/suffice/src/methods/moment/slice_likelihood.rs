//! The normal likelihood of X within slices, which LAD and CORE maximise.
//!
//! Both minimise f(G) = sum f_k log det(G'C_k G), where C_k is the covariance of z in slice k. LAD
//! whitens z by the total covariance, and CORE by the pooled covariance within slices.

use nalgebra::DMatrix;

use super::slice_moments::SliceMoments;
use crate::error::{Error, Result, require};
use crate::inference::{DimensionRule, DimensionTest, Question, Spectrum, compare_likelihoods};
use crate::linalg::{congruent, scale_rows, symmetric_eigen};
use crate::methods::spectral::{choose_dimension, spectral_fit};
use crate::methods::starts::ExtraStarts;
use crate::model::{Fit, Likelihood, units_of};
use crate::moments::FirstPass;
use crate::optim::{
    Candidates, Convergence, LogDeterminants, Optimum, Preconditioning, Starts, best_optima,
};
use crate::response::LEAST_ROWS_PER_COLUMN;
use crate::setting::Dimension;
use crate::tolerances::SINGULAR_VARIANCE;
use crate::warning::Warning;

/// What the model says of the slices' means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Means {
    /// They differ only in the fitted directions, as in LAD.
    InSubspace,
    /// Nothing, as in CORE.
    Free,
}

pub(super) struct SliceLikelihood<'a> {
    first: &'a FirstPass<'a>,
    moments: SliceMoments<'a>,
    means: Means,
    is_shrunk: bool,
    covariances: Vec<DMatrix<f64>>,
    /// Bases whose first d columns are a start at dimension d.
    guesses: Vec<DMatrix<f64>>,
    given: Option<DMatrix<f64>>,
    random: (usize, u64),
    /// The matrix whose eigenvectors within the fitted span are reported as the directions.
    ordering: DMatrix<f64>,
    /// The best optima of each dimension solved so far.
    path: Vec<Vec<Optimum>>,
}

impl<'a> SliceLikelihood<'a> {
    /// `dimension` is that of any given start, if it is known.
    pub(super) fn new(
        first: &'a FirstPass<'a>,
        means: Means,
        shrinkage: f64,
        starts: ExtraStarts<'_>,
        dimension: Dimension,
    ) -> Result<Self> {
        require((0.0..=1.0).contains(&shrinkage), "shrinkage", "between 0 and 1", shrinkage)?;
        let FirstPass { regression, whitened, .. } = first;
        let p = first.rank();
        let moments = SliceMoments::new(first)?;
        let own = moments.covariances();
        let pooled: DMatrix<f64> =
            own.iter().zip(&moments.shares).map(|(covariance, &share)| covariance * share).sum();
        let covariances: Vec<_> = own
            .iter()
            .map(|covariance| covariance * (1.0 - shrinkage) + &pooled * shrinkage)
            .collect();
        let sizes = &moments.shares * first.total();
        let mut guesses = Vec::new();
        for (slice, covariance) in covariances.iter().enumerate() {
            let (values, vectors) = symmetric_eigen(covariance)?;
            if values.min() < SINGULAR_VARIANCE {
                first.refuse_exact_fit()?;
                let rank = values.iter().filter(|&&value| value >= SINGULAR_VARIANCE).count();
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
        let mut candidates = match means {
            Means::Free => vec![moments.save()],
            Means::InSubspace => vec![moments.dr(), moments.sir(), moments.save()],
        };
        for candidate in &candidates {
            guesses.push(symmetric_eigen(candidate)?.1);
        }
        let to_z =
            |start| &whitened.whitening.root * scale_rows(start, &units_of(&whitened.places));
        Ok(Self {
            first,
            moments,
            means,
            is_shrunk: shrinkage > 0.0,
            covariances,
            guesses,
            given: starts.converted(
                regression.sample.columns(),
                &whitened.places,
                dimension.fixed(),
                to_z,
            )?,
            random: starts.random,
            ordering: candidates.swap_remove(0),
            path: vec![vec![Optimum::empty(p)]],
        })
    }

    fn optimum(&mut self, dimension: usize) -> Result<Optimum> {
        let objective = LogDeterminants::new(
            &self.covariances,
            self.moments.shares.as_slice(),
            Preconditioning::Cholesky,
            self.first.regression.execution.instructions(),
        );
        let path = &mut self.path;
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
            let optima = best_optima(&objective, starts, self.first.regression.execution)?;
            path.push(optima);
        }
        Ok(path[dimension][0].clone())
    }

    fn likelihood(&mut self, d: usize) -> Result<Likelihood> {
        let (p, h) = (self.first.rank(), self.covariances.len());
        let has_means = self.first.regression.sample.sums().is_none_or(|sums| sums.has_means);
        let of_means = match self.means {
            Means::InSubspace => p + (h - 1) * d,
            Means::Free if has_means => h * p,
            Means::Free => 0,
        };
        let parameters = of_means + p * (p + 1) / 2 + d * (p - d) + (h - 1) * d * (d + 1) / 2;
        let log_determinant = self.first.whitened.log_determinant() + self.optimum(d)?.value;
        let likelihood = Likelihood::normal(p, log_determinant, parameters, self.first.total());
        Ok(Likelihood { is_true: !self.is_shrunk, ..likelihood })
    }

    pub(super) fn dimension_test(&mut self, question: Question) -> Result<DimensionTest> {
        let p = self.first.rank();
        match question.rule {
            DimensionRule::Auto if self.first.has_rows() => {
                self.moments.shape_test(question, self.means == Means::InSubspace)
            }
            _ if self.is_shrunk => Err(Error::Untestable(
                "with shrinkage the likelihood is not a true one. Give the dimension, or use the default rule on rows",
            )),
            DimensionRule::Auto => {
                question.by_bic().first_minimum(p, |d| Ok(self.likelihood(d)?.bic))
            }
            _ => {
                let path: Result<Vec<_>> = (0..=p).map(|d| self.likelihood(d)).collect();
                compare_likelihoods(&path?, question)
            }
        }
    }

    pub(super) fn fit(&mut self, asked: Dimension) -> Result<Fit<Convergence>> {
        let first = self.first;
        let dimension =
            choose_dimension(first, asked, None, |question| self.dimension_test(question))?;
        let Optimum { basis, convergence, .. } = self.optimum(dimension.max(1))?;
        let (values, rotation) = symmetric_eigen(&congruent(&self.ordering, &basis))?;
        let mut fit =
            spectral_fit(first, dimension, &Spectrum { values, vectors: basis * rotation })?;
        fit.likelihood = Some(self.likelihood(dimension)?);

        let (smallest, share) = self.moments.shares.argmin();
        let rows = share * first.total();
        if !self.is_shrunk && rows < LEAST_ROWS_PER_COLUMN * first.rank() as f64 {
            let slice = first.regression.slice_name(smallest);
            fit.warnings.push(Warning::SmallSlice {
                slice,
                rows: rows.round() as usize,
                columns: first.rank(),
            });
        }
        fit.warnings.extend(convergence.warning());
        if asked == Dimension::Auto {
            fit.warnings.extend(self.moments.dimension_warning(dimension)?);
        }
        Ok(fit.with(convergence))
    }
}
