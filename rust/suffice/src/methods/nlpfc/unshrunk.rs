//! Weighted PFC without shrinkage: steps 1 and 2 of an iteration, and the likelihood.
//!
//! With discrete columns, a row's residual is from the regression on them that leaves the row out.
//! Otherwise the mean of a rare level would move onto whichever of its rows has the most weight, which
//! would give that row more weight still.
//!
//! The likelihood is that of the continuous columns given y and the discrete ones, times a normal
//! likelihood for the discrete columns given the same v(y). With normal errors and a constant scale
//! the product is PFC's likelihood.

use nalgebra::{DMatrix, DVector};

use super::iteration::{Refit, WeightedPfc};
use super::measure::Measure;
use super::rows::RowValues;
use super::tail;
use crate::error::Result;
use crate::inference::Likelihood;
use crate::linalg::kernels::sum;
use crate::linalg::{
    cross_product, left_singular, orthonormal_columns, row_squares, scale_columns, side_by_side,
};
use crate::methods::rank_limited::RankLimited;
use crate::moments::{
    Canonical, Conditional, DiscreteSplit, Pass, RESIDUAL_FLOOR, Regression, Survey, Whitened,
    settle,
};
use crate::response::Products;

/// A scatter is singular if storage noise is this many times its least spread. The rank rule, which
/// picks the columns, asks for a margin that a reweighted fit need not keep.
const SINGULAR_NOISE_RATIO: f64 = 3.0;
/// The least noise of a column, in its standard deviations.
const LEAST_NOISE: f64 = 1e-14;

/// Plain PFC, from which the fit at every dimension starts.
pub(super) struct FirstPass<'a> {
    pub regression: &'a Regression<'a>,
    pub survey: Survey,
    pub whitened: Whitened,
    pub canonical: Canonical,
}

pub(super) struct UnshrunkPfc<'a> {
    pub first: &'a FirstPass<'a>,
    pub model: RankLimited,
    pub conditional: Conditional,
    is_discrete: Vec<bool>,
    /// The discrete columns in the first pass.
    first_split: Option<DiscreteSplit>,
    /// One less each row's leverage on them there.
    first_unexplained: Vec<f64>,
    is_tested: bool,
    /// The sum of w^2 q f f' for the score test, if step 2 could take it on the way.
    pub spread: Option<Products>,
}

impl<'a> UnshrunkPfc<'a> {
    /// `is_tested` says whether the score test will be wanted.
    pub(super) fn new(
        first: &'a FirstPass<'a>,
        dimension: usize,
        is_discrete: &[bool],
        is_tested: bool,
    ) -> Result<Self> {
        let FirstPass { whitened, canonical, .. } = first;
        Ok(Self {
            first,
            model: RankLimited {
                whitened: whitened.clone(),
                canonical: canonical.clone(),
                dimension,
            },
            conditional: Conditional::new(whitened, canonical, dimension, is_discrete)?,
            is_discrete: is_discrete.to_vec(),
            first_split: DiscreteSplit::new(whitened, is_discrete),
            first_unexplained: Vec::new(),
            is_tested,
            spread: None,
        })
    }

    /// One less each row's leverage in the weighted regression on the constant and the discrete columns.
    /// A row of frequency 2 is two rows, of which only one counts here.
    fn one_less_leverages(&self, split: &DiscreteSplit, weights: &[f64]) -> Result<Vec<f64>> {
        let regression = self.first.regression;
        let mut values = vec![0.0; weights.len()];
        let job = Measure(split.distances(&self.model.whitened));
        regression.pass().run_with(&job, &[], &mut values)?;
        let of_constant = sum(regression.execution.instructions(), weights).recip();
        let per_distance = regression.total().recip();
        for (row, (value, weight)) in values.iter_mut().zip(weights).enumerate() {
            let own_weight = weight / regression.sample.rows.frequency(row).max(1.0);
            *value = 1.0 - own_weight * (of_constant + *value * per_distance);
        }
        Ok(values)
    }

    /// The greatest normal log likelihood of the discrete columns, without weights, given v(y).
    fn discrete_log_likelihood(&self, split: &DiscreteSplit) -> Result<f64> {
        let FirstPass { regression, whitened, .. } = self.first;
        let mut log_determinant = split.log_determinant(whitened);
        if self.model.dimension > 0 {
            // In terms of orthonormal functions of y: the constant, and then v(y).
            let root = whitened.products.inverse_root(regression.design.rank())?;
            let v = self.model.canonical.coefficients.column_iter().take(self.model.dimension);
            let v: Vec<_> = v.map(|function| whitened.products.times(&function.into())).collect();
            let sums = side_by_side(&regression.fixed_sums(whitened), &DMatrix::from_columns(&v));
            let functions = orthonormal_columns(&root.orthonormalise(sums), 1 + v.len());
            let cross = root.orthonormalise(&whitened.cross * &split.discrete);
            let (correlations, _) = left_singular(&cross_product(&functions, &cross))?;
            let unexplained = correlations.map(|r| (1.0 - r * r).max(RESIDUAL_FLOOR));
            log_determinant += unexplained.map(f64::ln).sum();
        }
        Ok(Likelihood::normal(split.discrete.ncols(), log_determinant, 0, regression.total()).log)
    }
}

impl WeightedPfc for UnshrunkPfc<'_> {
    fn refit(&mut self, weights: &[f64]) -> Result<Refit> {
        let regression = self.first.regression;
        let pass = Pass { weights: Some(weights), ..regression.pass() };
        let Some(whitened) = settle(&pass, self.model.whitened.frame())? else {
            return Ok(Refit::Singular);
        };
        let is_regular = whitened.noise_ratio(pass.x, LEAST_NOISE) < SINGULAR_NOISE_RATIO;
        let canonical = match Canonical::new(&whitened, regression) {
            Ok(canonical) if is_regular && !canonical.is_exact() => canonical,
            _ => return Ok(Refit::Singular),
        };
        let dimension = self.model.dimension;
        self.conditional = Conditional::new(&whitened, &canonical, dimension, &self.is_discrete)?;
        self.model = RankLimited { whitened, canonical, dimension };
        Ok(Refit::Done)
    }

    fn measure_distances(&mut self, rows: &mut RowValues<'_>) -> Result<()> {
        let regression = self.first.regression;
        let sums_spread = self.is_tested && self.conditional.split.is_none();
        let weights = if sums_spread { &rows.weights[..] } else { &[] };
        let job = Measure(self.conditional.distances(&self.model.whitened));
        let spread = regression.pass().run_with(&job, weights, &mut rows.distances)?;
        self.spread = sums_spread.then_some(spread);

        rows.columns = self.conditional.columns() as f64;
        rows.least_nu = tail::least_nu(regression.total(), rows.columns, self.model.dimension);

        if let Some(split) = &self.conditional.split {
            let unexplained = self.one_less_leverages(split, &rows.weights)?;
            if self.first_unexplained.is_empty() {
                self.first_unexplained.clone_from(&unexplained);
            }
            rows.fitted_distances.clone_from(&rows.distances);
            // Leaving a row out divides its residual by one less its leverage.
            for (distance, unexplained) in rows.distances.iter_mut().zip(unexplained) {
                *distance /= unexplained.max(f64::EPSILON).powi(2);
            }
            rows.studentise(&self.first_unexplained);
        }
        Ok(())
    }

    fn log_likelihood_terms(&self) -> Result<Option<f64>> {
        let of_continuous = -self.first.regression.total() * self.conditional.log_determinant / 2.0;
        let of_discrete = match &self.first_split {
            Some(split) => self.discrete_log_likelihood(split)?,
            None => 0.0,
        };
        Ok(Some(of_continuous + of_discrete))
    }

    /// One over the root of the diagonal of Delta^-1 = W (I + U diag(lambda) U') W'.
    fn conditional_deviations(&self) -> DVector<f64> {
        let RankLimited { whitened, canonical, dimension } = &self.model;
        let whitening = &whitened.whitening.matrix;
        let roots = canonical.eigenvalues().rows(0, *dimension).map(f64::sqrt);
        let of_y = whitening * scale_columns(self.model.leading(*dimension), &roots);
        (row_squares(whitening) + row_squares(&of_y)).map(|precision| precision.sqrt().recip())
    }

    fn distance_rounding(&self) -> f64 {
        self.model.distance_rounding()
    }
}
