//! PFC without shrinkage on one sample: its dimension, and its fit under each form of Delta.

use nalgebra::{DMatrix, DVector};

use super::structured::Structured;
use super::{Covariance, Pfc, PfcFit};
use crate::error::Result;
use crate::inference::{
    DimensionRule, DimensionTest, Likelihood, Question, Rotations, compare_likelihoods,
    test_mean_rank,
};
use crate::methods::rank_limited::{RankLimited, Scatter, checked_dimension};
use crate::methods::shrinkage::rotation_test;
use crate::moments::{Canonical, Regression, Survey, Whitened};
use crate::reduction::Reduction;
use crate::warning::Warning;

/// The moments that serve every dimension.
pub(super) struct Problem<'a> {
    pub settings: &'a Pfc,
    pub regression: &'a Regression<'a>,
    pub survey: Survey,
    /// Missing only for a structured Delta on wide data.
    pub whitened: Option<(Whitened, Canonical)>,
}

impl Problem<'_> {
    pub(super) fn dimension(&self) -> Result<usize> {
        match checked_dimension(self.settings.dimension, self.survey.places.len(), self.regression)?
        {
            Some(dimension) => Ok(dimension),
            None => Ok(self
                .dimension_test(Question::automatic(self.regression.total()), Rotations::AUTOMATIC)?
                .dimension),
        }
    }

    /// `rotation` is the question if it falls to the rotation test.
    pub(super) fn dimension_test(
        &self,
        question: Question,
        rotation: Question,
    ) -> Result<DimensionTest> {
        let (n, rank, basis_size) =
            (self.regression.total(), self.survey.places.len(), self.regression.design.size());
        // The rank of the mean function does not depend on the form of Delta, and the score test
        // does not need that form to be right. But it needs rows to whiten with.
        let unstructured = self.settings.covariance == Covariance::Unstructured;
        let can_score = unstructured || n >= (2 * rank + self.regression.fitted_count()) as f64;
        if let (DimensionRule::Default, Some((whitened, canonical)), true) =
            (question.rule, &self.whitened, can_score)
        {
            return test_mean_rank(self.regression, whitened, canonical, question);
        }
        if question.rule == DimensionRule::Default {
            return rotation_test(self.regression, &self.survey, rotation);
        }
        if let Covariance::Factor(_) = self.settings.covariance {
            return question.unsupported("a factor covariance");
        }
        let path: Result<Vec<_>> = (0..=rank.min(basis_size))
            .map(|dimension| self.likelihood(self.settings.covariance, dimension))
            .collect();
        compare_likelihoods(&path?, question)
    }

    pub(super) fn likelihood(
        &self,
        covariance: Covariance,
        dimension: usize,
    ) -> Result<Likelihood> {
        Ok(self.fit(covariance, dimension)?.likelihood.expect("only a factor fit has none"))
    }

    pub(super) fn fit(&self, covariance: Covariance, dimension: usize) -> Result<PfcFit> {
        self.regression.execution.checkpoint(0, 1)?;
        let solution = match (covariance, &self.whitened) {
            (Covariance::Unstructured, Some((whitened, canonical))) => {
                let model = RankLimited {
                    whitened: whitened.clone(),
                    canonical: canonical.clone(),
                    dimension,
                };
                Solution {
                    directions: model.directions(dimension.max(1)),
                    eigenvalues: canonical.eigenvalues(),
                    covariance: model.scatter(1.0),
                    maximum: Some((
                        model.log_determinant(),
                        model.parameters(self.regression.design.size()),
                    )),
                    iterations: 1,
                    warnings: Vec::from_iter(
                        self.regression.exact_fit_warning(whitened, canonical)?,
                    ),
                }
            }
            (Covariance::Isotropic, _) => {
                Structured::new(self.regression, &self.survey)?.isotropic(dimension)?
            }
            (Covariance::Factor(count), _) => {
                Structured::new(self.regression, &self.survey)?.factor(count, dimension)?
            }
            _ => Structured::new(self.regression, &self.survey)?.diagonal(dimension)?,
        };
        let places = &self.survey.places;
        Ok(PfcFit {
            reduction: Reduction::of_survey(&self.survey, solution.directions)?
                .restored(self.regression)?,
            dimension,
            eigenvalues: solution.eigenvalues.iter().copied().collect(),
            covariance: Some(solution.covariance),
            shrinkage: 0.0,
            held_out: None,
            likelihood: solution.maximum.map(|(log_determinant, parameters)| {
                let parameters = parameters + places.len() * self.regression.covariate_count();
                Likelihood::normal(
                    places.len(),
                    log_determinant,
                    parameters,
                    self.regression.total(),
                )
            }),
            iterations: solution.iterations,
            description: self.regression.describe(
                places,
                self.whitened.as_ref().map(|(whitened, _)| whitened.condition_number()),
            ),
            warnings: solution.warnings,
        })
    }
}

/// The estimates under one form of Delta, with directions in placed coordinates.
pub(super) struct Solution {
    pub directions: DMatrix<f64>,
    pub eigenvalues: DVector<f64>,
    pub covariance: Scatter,
    /// The log determinant of Delta and the number of parameters, if they maximise a likelihood.
    pub maximum: Option<(f64, usize)>,
    pub iterations: usize,
    pub warnings: Vec<Warning>,
}
