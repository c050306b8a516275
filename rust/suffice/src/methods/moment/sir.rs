//! Sliced and parametric inverse regression, and the tests that unstructured PFC shares with them.

use nalgebra::{DMatrix, DVector};

use super::{Analysis, Kernel, MomentMethod, Setup, Spectrum};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::inference::{
    CoordinateQuery, CoordinateRule, CoordinateTest, Dimension, DimensionRule, DimensionTest,
    Hypotheses, Likelihood, Question, Test, compare_likelihoods, test_mean_rank,
};
use crate::linalg::{
    cross_product, inverse_form, left_singular, orthonormal_columns, scale_columns, side_by_side,
};
use crate::methods::rank_limited::{basis_limit, mean_parameters, unstructured_parameters};
use crate::methods::shrinkage::Shrinkage;
use crate::moments::{Product, RESIDUAL_FLOOR, Regression};
use crate::response::{Basis, Sample};

/// Sliced inverse regression (Li 1991): the kernel is the covariance of the slice means of z. It
/// finds at most one direction fewer than there are slices, and misses symmetric dependence. With
/// [`Data::groups`](crate::Data::groups) it is partial SIR (Chiaromonte, Cook and Li 2002).
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Method, Sir};
///
/// let fit = Sir::default().slices(5).fit(&Data::new(x.view(), y.view()))?;
/// assert_eq!(fit.description.group_sizes, Some(vec![60.0; 5]));
/// # Ok::<(), suffice::Error>(())
/// ```
pub type Sir = MomentMethod<SirKernel>;

/// Parametric inverse regression (Bura and Cook 2001): the kernel is the covariance of the
/// regression of z on f(y). Unstructured PFC has the same directions.
pub type Pir = MomentMethod<PirKernel>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SirKernel {
    pub(crate) slices: usize,
    shrinkage: Shrinkage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PirKernel {
    pub(crate) basis: Basis,
}

impl Default for SirKernel {
    fn default() -> Self {
        Self { slices: 10, shrinkage: Shrinkage::Auto }
    }
}

impl Sir {
    /// Sets the number of slices of a continuous y; the default is 10.
    #[must_use]
    pub fn slices(self, slices: usize) -> Self {
        Self { kernel: SirKernel { slices, ..self.kernel }, ..self }
    }

    /// Sets the shrinkage, which by default is used only if there are few rows for the columns.
    #[must_use]
    pub fn shrinkage(self, shrinkage: Shrinkage) -> Self {
        Self { kernel: SirKernel { shrinkage, ..self.kernel }, ..self }
    }
}

impl Pir {
    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { kernel: PirKernel { basis }, ..self }
    }
}

/// PIR with PFC's shrinkage and covariates, for the tests that need no form of Delta.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PfcKernel {
    pub basis: Basis,
    pub shrinkage: Shrinkage,
}

impl MomentMethod<PfcKernel> {
    pub(crate) fn of(kernel: PfcKernel) -> Self {
        Self { kernel, ..Self::default() }
    }
}

impl Kernel for PfcKernel {
    const NAME: &'static str = "PFC";
    const ADJUSTS: bool = true;

    fn shrinkage(&mut self) -> Option<&mut Shrinkage> {
        Some(&mut self.shrinkage)
    }

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        Regression::new(sample, self.basis, execution)
    }

    fn analyse<'a>(
        &self,
        setup: &'a Setup<'a>,
        dimension: Dimension,
    ) -> Result<Box<dyn Analysis + 'a>> {
        PirKernel::default().analyse(setup, dimension)
    }
}

impl Kernel for SirKernel {
    const NAME: &'static str = "SIR";
    const ADJUSTS: bool = true;

    fn shrinkage(&mut self) -> Option<&mut Shrinkage> {
        Some(&mut self.shrinkage)
    }

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        Regression::sliced(sample, self.slices, execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        Ok(Box::new(InverseMeans { setup, sliced: true }))
    }
}

impl Kernel for PirKernel {
    const NAME: &'static str = "PIR";

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        Regression::new(sample, self.basis, execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        Ok(Box::new(InverseMeans { setup, sliced: false }))
    }
}

/// The kernel is CC', where C is the mean of z F'. Its eigenvalues rho are squared canonical correlations.
pub(super) struct InverseMeans<'a> {
    pub setup: &'a Setup<'a>,
    pub sliced: bool,
}

impl Analysis for InverseMeans<'_> {
    fn limit(&self) -> Option<(usize, &'static str)> {
        Some(basis_limit(self.setup.regression))
    }

    fn spectrum(&self, _: usize) -> Result<Spectrum> {
        let canonical = &self.setup.canonical;
        Ok(Spectrum {
            values: canonical.explained.clone().resize_vertically(self.setup.rank(), 0.0),
            vectors: canonical.directions.clone(),
        })
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        let Setup { regression, whitened, canonical, .. } = self.setup;
        let (n, p, r, largest) =
            (regression.total(), whitened.rank(), regression.basis_size(), canonical.count());
        match question.rule {
            DimensionRule::Default => test_mean_rank(regression, whitened, canonical, question),
            DimensionRule::ChiSquare => {
                // Li whitens by the total covariance, and Bura and Cook by the residual one.
                let values =
                    if self.sliced { canonical.explained.clone() } else { canonical.eigenvalues() };
                question.sequential(largest, |d| {
                    Ok(Test::chi_square(
                        (n - regression.covariate_count() as f64) * values.rows_range(d..).sum(),
                        ((p - d) * (r - d)) as f64,
                    ))
                })
            }
            DimensionRule::WeightedChiSquare | DimensionRule::Wald => self.bura_yang(question),
            DimensionRule::LikelihoodRatio | DimensionRule::Aic | DimensionRule::Bic => {
                let likelihood = |d| {
                    let parameters =
                        unstructured_parameters(p, r, d) + p * (regression.fixed_count() - 1);
                    Likelihood::normal(
                        p,
                        whitened.log_determinant() + canonical.log_unexplained(d),
                        parameters,
                        n,
                    )
                };
                compare_likelihoods(&(0..=largest).map(likelihood).collect::<Vec<_>>(), question)
            }
            _ => question.unsupported("SIR, PIR or PFC"),
        }
    }

    fn coordinate_test(
        &self,
        hypotheses: &Hypotheses,
        query: &CoordinateQuery,
        _: Option<usize>,
    ) -> Option<Result<CoordinateTest>> {
        Some(self.cook(hypotheses, query))
    }
}

impl InverseMeans<'_> {
    /// With E the residual of z on F whitened, and u the discarded block of its coefficients,
    /// sqrt(n) u has the covariance H of the products of the discarded parts of E and F.
    fn bura_yang(&self, question: Question) -> Result<DimensionTest> {
        let (setup, canonical) = (self.setup, &self.setup.canonical);
        let (functions, correlations) = setup.functions()?;
        let (p, r) = correlations.shape();
        let lengths = canonical
            .unexplained
            .clone()
            .resize_vertically(p, 1.0)
            .map(|share| share.sqrt().recip());
        let basis = scale_columns(orthonormal_columns(&canonical.directions, p), &lengths);
        let coefficients = cross_product(&basis, &correlations);
        let of_f = side_by_side(&-(&functions * coefficients.transpose()), &functions);
        let sweep = setup.sweep(&basis.resize_horizontally(p + r, 0.0)).plus_functions(of_f);
        let covariance = sweep.product_covariance(Product::crossed(0..p, p..p + r))?;
        question.sequential(canonical.count(), |d| {
            setup.regression.execution.checkpoint(d, canonical.count())?;
            let discarded: Vec<usize> = (d..r).flat_map(|k| k * p + d..(k + 1) * p).collect();
            let block = DVector::from_iterator(
                discarded.len(),
                discarded.iter().map(|&index| coefficients[index]),
            );
            let weights = covariance.select_columns(&discarded).select_rows(&discarded);
            if question.rule == DimensionRule::WeightedChiSquare {
                return Ok(Test::weighted(setup.total() * block.norm_squared(), &weights, 1));
            }
            let form = inverse_form(&weights, &block).ok_or(Error::Untestable(
                "the Wald test needs many more rows than columns times functions of y",
            ))?;
            Ok(Test::chi_square(setup.total() * form, discarded.len() as f64))
        })
    }

    /// Cook (2004): n times what the first d eigenvalues lose when the directions must avoid H.
    fn cook(&self, hypotheses: &Hypotheses, query: &CoordinateQuery) -> Result<CoordinateTest> {
        let (setup, canonical) = (self.setup, &self.setup.canonical);
        let (functions, correlations) = setup.functions()?;
        let (p, r) = correlations.shape();
        let kept = query.dimension.unwrap_or(r);
        let d = kept.min(p);
        // Each further group or covariate takes one degree of freedom from the rows.
        let centring =
            setup.total() / (setup.total() - (setup.regression.fixed_count() - 1) as f64);
        let covariances = if query.rule == CoordinateRule::General {
            residual_product_covariances(
                setup,
                hypotheses,
                functions.columns(0, kept).into(),
                correlations.columns(0, kept).into(),
            )?
        } else {
            Vec::new()
        };
        hypotheses.answer(|index| {
            let basis = hypotheses.basis(index);
            let (restricted, _) =
                left_singular(&(&correlations - &basis * cross_product(&basis, &correlations)))?;
            let restricted = restricted.rows(0, d).map(|value| value * value);
            let statistic =
                setup.total() * (canonical.explained.rows(0, d).sum() - restricted.sum()).max(0.0);
            Ok(match query.rule {
                CoordinateRule::General => {
                    Test::weighted(statistic, &(&covariances[index] * centring), 1)
                }
                CoordinateRule::Constrained => Test::weighted(
                    statistic,
                    &DMatrix::from_diagonal(
                        &canonical.unexplained.clone().resize_vertically(kept, 1.0),
                    ),
                    basis.ncols(),
                ),
                CoordinateRule::LikelihoodRatio => {
                    let gain = restricted.map(|share| (1.0 - share).max(RESIDUAL_FLOOR).ln()).sum()
                        - canonical.log_unexplained(d);
                    let rest = p - basis.ncols();
                    let df = (mean_parameters(p, r, d) - p)
                        - (mean_parameters(rest, r, d.min(rest)) - rest);
                    Test::chi_square(setup.total() * gain.max(0.0), df as f64)
                }
            })
        })
    }
}

/// For each hypothesis, the covariance of vec(H'z e'), where e = F - fitted'z.
pub(super) fn residual_product_covariances(
    setup: &Setup<'_>,
    hypotheses: &Hypotheses,
    functions: DMatrix<f64>,
    fitted: DMatrix<f64>,
) -> Result<Vec<DMatrix<f64>>> {
    let residuals = hypotheses.bases.ncols()..hypotheses.bases.ncols() + functions.ncols();
    let sets: Vec<_> = hypotheses
        .spans
        .iter()
        .map(|span| Product::crossed(span.clone(), residuals.clone()))
        .collect();
    let moments = setup
        .sweep(&side_by_side(&hypotheses.bases, &-fitted))
        .plus_functions(functions)
        .product_moments(&sets)?;
    Ok(moments.into_iter().map(|moments| moments.covariance()).collect())
}
