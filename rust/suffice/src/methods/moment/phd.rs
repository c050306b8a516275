//! Principal Hessian directions, and the mean of r z z' that IHT also uses.

use nalgebra::{DMatrix, DVector};

use super::{Analysis, Kernel, MomentFit, MomentMethod, Setup, Spectrum};
use crate::data::{Response, Summed};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::inference::{Dimension, DimensionRule, DimensionTest, Question, Test, spread_test};
use crate::linalg::{congruent, eigen_by_size, orthonormal_columns, scale_rows, side_by_side};
use crate::moments::{Grouping, Product, Regression, Sweep, grouped_scatter};
use crate::response::Sample;
use crate::warning::Warning;

/// Principal Hessian directions (Li 1992): the kernel is the mean of r z z', and its eigenvalues
/// have signs. It finds the directions in which the mean of y is curved, and misses linear trends.
pub type Phd = MomentMethod<Hessians>;

/// What pHd takes as r.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hessians {
    /// The least-squares residual on z of the standardised y.
    #[default]
    Residual,
    /// y itself, centred and scaled to variance 1.
    Response,
}

impl Phd {
    /// Sets what is taken as r.
    #[must_use]
    pub fn kind(self, kernel: Hessians) -> Self {
        Self { kernel, ..self }
    }
}

impl Kernel for Hessians {
    const NAME: &'static str = "PHD";
    const SIGNED: bool = true;

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        on_amounts(sample, Self::NAME, execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        Ok(Box::new(Hessian::new(setup, *self)?))
    }
}

/// The regression on y as a number, which it is even if it has few values. Two classes count as 0 and 1.
pub(crate) fn on_amounts<'a>(
    sample: &'a mut Sample<'a>,
    method: &'static str,
    execution: &'a Execution<'a>,
) -> Result<Regression<'a>> {
    if let Some(classes) = sample.classes.take_if(|classes| classes.count() > 2)
        && !matches!(sample.data.y, Some(Response::Auto(_)))
    {
        return Err(Error::MethodNeedsNumbers { method, classes: classes.count() });
    }
    Regression::linear(sample, execution)
}

/// The mean of r z z'.
pub(super) struct Hessian<'a> {
    setup: &'a Setup<'a>,
    /// The coefficients on the design of the standardised y.
    response: DMatrix<f64>,
    /// b: the mean of z times the standardised y.
    pub slope: DVector<f64>,
    /// What r takes away from the standardised y: b for the residual, otherwise 0.
    removed: DMatrix<f64>,
    /// Whether r is zero, because y is a linear function of X.
    vanishes: bool,
    pub spectrum: Spectrum,
}

impl<'a> Hessian<'a> {
    pub(super) fn new(setup: &'a Setup<'a>, kind: Hessians) -> Result<Self> {
        let p = setup.rank();
        let (response, slope) = setup.functions()?;
        let (response, slope) = (&response * response[0].signum(), &slope * response[0].signum());
        let is_residual = kind == Hessians::Residual;
        let mut hessian = Self {
            setup,
            response,
            removed: &slope * f64::from(is_residual),
            vanishes: is_residual && setup.canonical.is_exact(),
            spectrum: Spectrum {
                values: DVector::zeros(p),
                vectors: orthonormal_columns(&slope, p),
            },
            slope: slope.column(0).into(),
        };
        if !hessian.vanishes {
            let (values, vectors) = eigen_by_size(&hessian.kernel()?)?;
            hessian.spectrum = Spectrum { values, vectors };
        }
        Ok(hessian)
    }

    fn kernel(&self) -> Result<DMatrix<f64>> {
        let (whitened, p) = (&self.setup.whitened, self.setup.rank());
        let Some(Summed { third_moments, .. }) = self.setup.regression.sample.data.summed else {
            let sums =
                grouped_scatter(&self.sweep(&DMatrix::identity(p, p)), Grouping::Signs, false)?;
            return Ok((&sums[0].scatter - &sums[1].scatter) / self.setup.total());
        };
        // r is a combination of the standardised columns u = (y, X), and so is z.
        let to_z = scale_rows(whitened.whitening.matrix.clone(), &whitened.deviations());
        let columns: Vec<usize> = whitened.places.iter().map(|place| 1 + place.source).collect();
        let slopes = &to_z * &self.removed;
        let of_x = columns
            .iter()
            .zip(&slopes)
            .filter(|_| third_moments.len() > 1)
            .map(|(&k, slope)| (k, -slope));
        let terms: Vec<(usize, f64)> = of_x.chain([(0, 1.0)]).collect();
        let moment = |mut at: [usize; 3]| {
            at.sort_unstable();
            third_moments[at[0]][(at[1] - at[0], at[2] - at[0])]
        };
        let entry = |i: usize, j: usize| {
            terms.iter().map(|&(k, factor)| factor * moment([k, columns[i], columns[j]])).sum()
        };
        Ok(congruent(&DMatrix::from_fn(p, p, entry), &to_z))
    }

    /// Reads these coordinates of z, and then r.
    pub(super) fn sweep(&self, coordinates: &DMatrix<f64>) -> Sweep<'a> {
        self.setup
            .sweep(&side_by_side(coordinates, &-&self.removed))
            .plus_functions(self.response.clone())
    }

    /// Do the last k eigenvalues of sum r w z z' differ, where w = 1/(p + |z|^2)? Heavy tails shift
    /// them all alike, so their own mean is taken out.
    fn shape_test(&self, question: Question) -> Result<DimensionTest> {
        let (p, basis) = (self.setup.rank(), &self.spectrum.vectors);
        self.setup.regression.execution.enter("choosing the dimension", 0);
        let sums = grouped_scatter(&self.sweep(basis), Grouping::Signs, true)?;
        let (values, _) = eigen_by_size(&(&sums[0].scatter - &sums[1].scatter))?;
        question.sequential(p, |d| {
            if d + 1 == p {
                return spread_test(&self.sweep(&basis.columns(d, 1).into()), 1);
            }
            let (k, rest) = ((p - d) as f64, values.rows_range(d..));
            let tail = (sums[0].tails[d] + sums[1].tails[d]).max(1e-30);
            Ok(Test::chi_square(
                k * (k + 2.0) / (2.0 * tail) * rest.add_scalar(-rest.mean()).norm_squared(),
                k * (k + 1.0) / 2.0 - 1.0,
            ))
        })
    }
}

impl Analysis for Hessian<'_> {
    fn complete(&self, fit: &mut MomentFit, automatic: bool) -> Result<()> {
        fit.warnings.extend((automatic && self.setup.is_summed()).then_some(Warning::NormalTheory));
        Ok(())
    }

    fn spectrum(&self, _: usize) -> Result<Spectrum> {
        // Two classes have no order, so which of them counts as 1 must not show.
        let sample = self.setup.regression.sample;
        let unordered =
            sample.classes.is_some() || sample.data.summed.is_some_and(|summed| summed.is_binary);
        let sign = if unordered && self.spectrum.values[0] < 0.0 { -1.0 } else { 1.0 };
        Ok(Spectrum {
            values: &self.spectrum.values * sign,
            vectors: self.spectrum.vectors.clone(),
        })
    }

    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        let (n, p, Spectrum { values, vectors }) =
            (self.setup.total(), self.setup.rank(), &self.spectrum);
        let variance = (1.0 - self.removed.norm_squared()) * n / (n - 1.0);
        let df = |d: usize| ((p - d) * (p - d + 1) / 2) as f64;
        let products =
            |times| self.sweep(vectors).product_covariance(Product::symmetric(0..p, times));
        let weights = match question.rule {
            _ if self.vanishes => {
                return question.sequential(p, |d| Ok(Test::chi_square(0.0, df(d))));
            }
            DimensionRule::Default if self.setup.is_summed() => None,
            DimensionRule::Default => return self.shape_test(question),
            DimensionRule::ChiSquare => None,
            DimensionRule::WeightedChiSquare => Some(products(Some(p))? / (2.0 * variance)),
            DimensionRule::Independence => Some(products(None)? / 2.0),
            _ => return question.unsupported("PHD"),
        };
        question.sequential(p, |d| {
            let statistic = n * values.rows_range(d..).norm_squared() / (2.0 * variance);
            Ok(weights.as_ref().map_or(Test::chi_square(statistic, df(d)), |all| {
                Test::weighted(statistic, &Product::of_last(all, p - d), 1)
            }))
        })
    }
}
