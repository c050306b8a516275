//! Sliced average variance estimation and directional regression.

use nalgebra::DMatrix;

use super::slice_moments::SliceMoments;
use super::{Analysis, Kernel, MomentFit, MomentMethod, Setup, Spectrum};
use crate::error::Result;
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateRule, CoordinateTest, Dimension, DimensionRule, DimensionTest,
    Hypotheses, Question, Test, score_tests,
};
use crate::linalg::{congruent, symmetric_eigen};
use crate::moments::{Product, Regression};
use crate::response::{Basis, Sample};
use crate::warning::Warning;

/// Sliced average variance estimation (Cook and Weisberg 1991): the kernel is the mean of
/// (I - C)^2 over the slices' covariances C of z. It finds symmetric dependence, but is weak on
/// trends. With [`Data::groups`](crate::Data::groups) it is partial SAVE.
pub type Save = MomentMethod<SaveKernel>;

/// Directional regression (Li and Wang 2007), whose kernel combines the means and the covariances
/// of the slices. It finds both trends and symmetric dependence.
pub type Dr = MomentMethod<DrKernel>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SaveKernel {
    pub(crate) slices: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DrKernel {
    pub(crate) slices: usize,
}

impl Default for SaveKernel {
    fn default() -> Self {
        Self { slices: 4 }
    }
}

impl Default for DrKernel {
    fn default() -> Self {
        Self { slices: 5 }
    }
}

impl Save {
    /// Sets the number of slices of a continuous y; the default is 4.
    #[must_use]
    pub fn slices(self, slices: usize) -> Self {
        Self { kernel: SaveKernel { slices }, ..self }
    }
}

impl Dr {
    /// Sets the number of slices of a continuous y; the default is 5.
    #[must_use]
    pub fn slices(self, slices: usize) -> Self {
        Self { kernel: DrKernel { slices }, ..self }
    }
}

impl Kernel for SaveKernel {
    const NAME: &'static str = "SAVE";

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        Regression::sliced(sample, self.slices, execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        let moments = SliceMoments::new(setup, Self::NAME)?;
        SecondMoments::boxed(setup, &moments.save(), moments, true)
    }
}

impl Kernel for DrKernel {
    const NAME: &'static str = "DR";

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        Regression::new(sample, Basis::Slices(self.slices), execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        let moments = SliceMoments::new(setup, Self::NAME)?;
        SecondMoments::boxed(setup, &moments.dr(), moments, false)
    }
}

struct SecondMoments<'a> {
    setup: &'a Setup<'a>,
    moments: SliceMoments<'a>,
    spectrum: Spectrum,
    is_save: bool,
}

impl<'a> SecondMoments<'a> {
    fn boxed(
        setup: &'a Setup<'a>,
        kernel: &DMatrix<f64>,
        moments: SliceMoments<'a>,
        is_save: bool,
    ) -> Result<Box<dyn Analysis + 'a>> {
        let (values, vectors) = symmetric_eigen(kernel)?;
        Ok(Box::new(Self { setup, moments, spectrum: Spectrum { values, vectors }, is_save }))
    }

    /// Shao, Cook and Weisberg (2007): (n/2) sum f |H'(I - C)H|^2. `blocks` gives each squared norm, and
    /// `products` is the covariance of the distinct entries of H'z z'H, or `None` for normal z.
    fn test(
        &self,
        blocks: impl Iterator<Item = f64>,
        k: usize,
        products: Option<DMatrix<f64>>,
    ) -> Test {
        let statistic = self.setup.total() / 2.0
            * blocks.zip(&self.moments.shares).map(|(square, share)| square * share).sum::<f64>();
        let contrasts = self.setup.regression.basis_size();
        match products {
            Some(covariance) => Test::weighted(statistic, &(covariance / 2.0), contrasts),
            None => Test::chi_square(statistic, (contrasts * k * (k + 1) / 2) as f64),
        }
    }

    /// The general tests compare each slice with its own group. The classical ones keep their
    /// published form, in which differences between groups, even chance ones, count too.
    fn deficits(&self, general: bool) -> Vec<DMatrix<f64>> {
        let mut deficits = self.moments.deficits.clone();
        if general {
            deficits
                .iter_mut()
                .zip(self.moments.group_deficits())
                .for_each(|(deficit, of_group)| *deficit -= of_group);
        }
        deficits
    }

    /// The chi-square test, joined by Bonferroni's rule to the score test. Both need only moments.
    fn normal_test(&self, question: Question) -> Result<DimensionTest> {
        let Setup { regression, whitened, .. } = self.setup;
        let (p, basis) = (self.setup.rank(), &symmetric_eigen(&self.moments.dr())?.1);
        let rotated: Vec<_> =
            self.moments.deficits.iter().map(|deficit| congruent(deficit, basis)).collect();
        let score_test = score_tests(regression, whitened, basis)?;
        question.sequential(p, |d| {
            let of_shapes = self.test(
                rotated.iter().map(|deficit| deficit.view_range(d.., d..).norm_squared()),
                p - d,
                None,
            );
            Ok(if d < regression.basis_size() { of_shapes.or(score_test(d)?) } else { of_shapes })
        })
    }

    fn test_predictors(&self, hypotheses: &Hypotheses, general: bool) -> Result<CoordinateTest> {
        let sets: Vec<_> =
            hypotheses.spans.iter().map(|span| Product::symmetric(span.clone(), None)).collect();
        let mut products = if general {
            self.setup.sweep(&hypotheses.bases).product_moments(&sets)?
        } else {
            Vec::new()
        }
        .into_iter();
        let deficits = self.deficits(general);
        hypotheses.answer(|index| {
            let basis = hypotheses.basis(index);
            let blocks = deficits.iter().map(|deficit| congruent(deficit, &basis).norm_squared());
            Ok(self.test(
                blocks,
                basis.ncols(),
                products.next().map(|moments| moments.covariance()),
            ))
        })
    }
}

impl Analysis for SecondMoments<'_> {
    fn spectrum(&self, _: usize) -> Result<Spectrum> {
        Ok(self.spectrum.clone())
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        let (n, p, basis) = (self.setup.total(), self.setup.rank(), &self.spectrum.vectors);
        let products = match (question.rule, self.is_save) {
            (DimensionRule::Default, _) if self.setup.is_summed() => {
                return self.normal_test(question);
            }
            (DimensionRule::Default, _) => return self.moments.shape_test(question, true),
            (DimensionRule::ChiSquare, true) => None,
            (DimensionRule::WeightedChiSquare, true) => Some(
                self.setup.sweep(basis).product_covariance(Product::symmetric(0..p, None))?
                    * (n / (n - 1.0)),
            ),
            _ => return question.unsupported(if self.is_save { "SAVE" } else { "DR" }),
        };
        let rotated: Vec<_> = self
            .deficits(products.is_some())
            .iter()
            .map(|deficit| congruent(deficit, basis))
            .collect();
        question.sequential(p, |d| {
            let blocks = rotated.iter().map(|deficit| deficit.view_range(d.., d..).norm_squared());
            Ok(self.test(blocks, p - d, products.as_ref().map(|all| Product::of_last(all, p - d))))
        })
    }

    fn coordinate_test(
        &self,
        hypotheses: &Hypotheses,
        query: &CoordinateQuery,
        _: Option<usize>,
    ) -> Option<Result<CoordinateTest>> {
        let available = self.is_save
            && query.dimension.is_none()
            && query.rule != CoordinateRule::LikelihoodRatio;
        available.then(|| self.test_predictors(hypotheses, query.rule == CoordinateRule::General))
    }

    fn complete(&self, fit: &mut MomentFit, automatic: bool) -> Result<()> {
        if self.setup.regression.group_count() > 1 {
            let directions = self.spectrum.vectors.columns(0, fit.dimension.max(1));
            let of_groups = self.moments.group_deficits();
            let part = |j: usize| {
                of_groups
                    .iter()
                    .zip(&self.moments.shares)
                    .map(|(deficit, share)| share * (deficit * directions.column(j)).norm_squared())
                    .sum::<f64>()
            };
            let direction =
                (0..directions.ncols()).find(|&j| part(j) > 0.5 * self.spectrum.values[j]);
            fit.warnings.extend(direction.map(|direction| Warning::UnequalGroups { direction }));
        }
        if automatic {
            fit.warnings.extend(self.moments.dimension_warning(fit.dimension)?);
        }
        Ok(())
    }
}
