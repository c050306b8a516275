//! PFC and SIR with lambda I added to the covariance of the standardised columns Z.
//!
//! The directions are combinations of the ridge regressions of Q, the orthonormal functions of y, on
//! Z. All follows from the eigenpairs (e, U) of ZZ' and from A = U'Q, with w = lambda / (e + lambda).

use nalgebra::{DMatrix, DVector};
use ndarray::{Array1, Array2};

use super::rank_limited::checked_dimension;
use crate::error::{Error, Result, require};
use crate::inference::{Dimension, DimensionTest, Question, Rotations};
use crate::linalg::{
    column_norms, cross_product, left_singular, orthonormal_columns, outer_eigen, residuals,
    row_squares, scale_columns, scale_rows, side_by_side, symmetric_eigen, triangular_factor,
};
use crate::memory;
use crate::moments::{
    Description, RESIDUAL_FLOOR, Regression, Standardised, Survey, Whitened, has_observations,
};
use crate::reduction::{Reduction, Units};
use crate::warning::Warning;

/// How much to add to the diagonal of the correlation matrix of X. Any positive amount leaves the
/// reduction free of units, but not of other linear maps of X.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Shrinkage {
    /// As `Always` if n - r - 1 is below twice the rank of X, and otherwise none. Here r is the
    /// size of the basis, and repeated rows count once.
    #[default]
    Auto,
    /// The amount of least leave-one-out error, whatever the shape of X.
    Always,
    /// This amount.
    Fixed(f64),
}

pub(super) enum Prepared<'a> {
    Whitened(Box<(Survey, Whitened)>),
    Shrunk(Box<Shrunk<'a>>),
}

impl Shrinkage {
    pub(super) const NONE: Self = Self::Fixed(0.0);

    /// The amount, unless it is to be chosen.
    pub(super) fn amount(self) -> Option<f64> {
        if let Self::Fixed(amount) = self { Some(amount) } else { None }
    }

    /// Whitens X, or shrinks it instead.
    pub(super) fn prepare<'a>(
        self,
        regression: &'a Regression<'a>,
        tolerance: f64,
    ) -> Result<Prepared<'a>> {
        let is_ample = |columns: usize, rank: usize| {
            let enough = 2 * rank + regression.fitted_count();
            Ok(self == Self::Auto
                && has_observations(regression.sample, columns, enough, regression.execution)?)
        };
        let (n, p) = (regression.sample.x().rows(), regression.sample.x().columns());
        memory::require(6.0 * (n.min(p) as f64).powi(2), || {
            format!("fitting {p} columns to {n} rows")
        })?;
        if self == Self::NONE || is_ample(p, p)? {
            return Ok(Prepared::Whitened(regression.whiten(tolerance)?.into()));
        }
        let amount = self.amount();
        if let Some(amount) = amount {
            require((0.0..=1e12).contains(&amount), "shrinkage", "between 0 and 1e12", amount)?;
        }
        let data = regression.sample.data;
        if data.x.partitions().is_some() || (data.summed.is_some() && amount.is_none()) {
            let tall = (self == Self::Auto).then(|| regression.whiten(tolerance)).transpose();
            return match tall {
                Ok(Some(tall)) if is_ample(tall.1.rank(), tall.1.rank())? => {
                    Ok(Prepared::Whitened(tall.into()))
                }
                Ok(_) | Err(Error::TooFewRows { .. }) => {
                    Err(Error::NeedsRows(if amount.is_some() {
                        "shrinkage"
                    } else {
                        "choosing the shrinkage, which is on by default below two rows per column,"
                    }))
                }
                Err(error) => Err(error),
            };
        }
        let ridge = Ridge::new(Standardised::new(regression)?)?;
        // Many columns may have a low rank. The eigenvalues bound it from below.
        let columns = ridge.z.columns();
        if is_ample(columns, ridge.values.len())? {
            match regression.whiten(tolerance) {
                Ok(tall) if is_ample(columns, tall.1.rank())? => {
                    return Ok(Prepared::Whitened(tall.into()));
                }
                Ok(_) | Err(Error::TooFewRows { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Prepared::Shrunk(Shrunk::new(ridge, amount)?.into()))
    }
}

/// The rotation test, for methods that do not shrink but cannot compare dimensions on few rows.
pub(super) fn rotation_test(
    regression: &Regression<'_>,
    survey: &Survey,
    question: Question,
) -> Result<DimensionTest> {
    Shrunk::of(Standardised::of(regression, survey.clone())?, None)?.dimension_test(question)
}

/// The ridge regressions of Q on Z, for every lambda.
struct Ridge<'a> {
    z: Standardised<'a>,
    values: DVector<f64>,
    vectors: DMatrix<f64>,
    /// A.
    overlap: DMatrix<f64>,
    /// Q - UA.
    outside: DMatrix<f64>,
    /// The squares of the entries of U.
    squares: DMatrix<f64>,
    /// One less each row's leverage without X, and with all of X.
    slack: [DVector<f64>; 2],
}

impl<'a> Ridge<'a> {
    fn new(z: Standardised<'a>) -> Result<Self> {
        let (values, vectors) = z.row_spectrum()?;
        let squares = vectors.map(|entry| entry * entry);
        // At full rank nothing lies outside, and its rounding error would swamp a small lambda.
        let deficient = f64::from(values.len() < z.freedom());
        let alone = row_squares(&z.fixed).map(|sum| (1.0 - sum).max(0.0));
        let with_x = (&alone - squares.column_sum()).map(|slack| deficient * slack.max(0.0));
        Ok(Self {
            overlap: cross_product(&vectors, &z.functions),
            outside: residuals(z.functions.clone(), &vectors) * deficient,
            slack: [alone, with_x],
            z,
            values,
            vectors,
            squares,
        })
    }

    /// w: the share of each eigenvector that the ridge regression leaves in the residual.
    fn residual_shares(&self, amount: f64) -> DVector<f64> {
        self.values.map(|value| amount / (value + amount))
    }

    /// Each row's residual when it is left out with all its copies, scaled to be its row of Q if X
    /// predicts nothing.
    fn left_out(&self, amount: f64) -> DMatrix<f64> {
        let (w, [alone, with_x]) = (self.residual_shares(amount), &self.slack);
        let factors = alone.zip_map(&(with_x + &self.squares * &w), |alone, slack| {
            if alone > 1e-10 { alone / slack.max(f64::MIN_POSITIVE) } else { 0.0 }
        });
        scale_rows(&self.outside + &self.vectors * scale_rows(self.overlap.clone(), &w), &factors)
    }

    /// The lambda that minimises the sum of log g over the eigenvalues g of the residuals' cross
    /// product. A g above 1 belongs to a function that X cannot predict, and counts a quarter.
    fn best_amount(&self) -> Result<f64> {
        let execution = self.z.regression.execution;
        execution.enter("choosing the shrinkage", 0);
        let mut best = (f64::INFINITY, 0.0);
        for (done, step) in (-24..=12).rev().enumerate() {
            execution.checkpoint(done, 37)?;
            let amount = self.values.mean() * 10_f64.powf(f64::from(step) / 4.0);
            let left_out = self.left_out(amount);
            let logs = symmetric_eigen(&cross_product(&left_out, &left_out))?
                .0
                .map(|g| g.max(RESIDUAL_FLOOR).ln());
            let loss: f64 = logs.iter().map(|&log| if log < 0.0 { log } else { 0.25 * log }).sum();
            if loss < best.0 - 1e-10 {
                best = (loss, amount);
            }
        }
        Ok(best.1)
    }
}

/// The fit at one lambda.
pub(super) struct Shrunk<'a> {
    ridge: Ridge<'a>,
    pub amount: f64,
    /// T: the eigenvectors of A' diag(1 - w) A.
    rotation: DMatrix<f64>,
    /// Its eigenvalues.
    pub explained: DVector<f64>,
    /// One less each.
    pub unexplained: DVector<f64>,
}

/// What a direction is scaled to.
#[derive(Clone, Copy)]
pub(super) enum UnitOf {
    /// The shrunk error covariance, as in PFC.
    Errors,
    /// The variance of the reduced coordinate, as in SIR.
    Variance,
}

pub(super) struct ShrunkFit {
    pub reduction: Reduction,
    pub dimension: usize,
    /// For each of the user's rows, its reduction by directions that were fitted without it.
    pub held_out: Array2<f64>,
    pub description: Description,
    pub warnings: Vec<Warning>,
}

impl<'a> Shrunk<'a> {
    /// The fit to these rows at this lambda, or else at the one of least leave-one-out error.
    pub(super) fn of(z: Standardised<'a>, amount: Option<f64>) -> Result<Self> {
        Self::new(Ridge::new(z)?, amount)
    }

    pub(super) fn standardised(&self) -> &Standardised<'a> {
        &self.ridge.z
    }

    /// The eigenvalues of the fitted covariance relative to the shrunk residual one.
    pub(super) fn eigenvalues(&self) -> Array1<f64> {
        self.explained.component_div(&self.unexplained).iter().copied().collect()
    }

    /// QT: the `count` orthonormal functions of y that Z predicts best.
    pub(super) fn leading_functions(&self, count: usize) -> DMatrix<f64> {
        &self.ridge.z.functions * self.rotation.columns(0, count)
    }

    fn new(ridge: Ridge<'a>, amount: Option<f64>) -> Result<Self> {
        let amount = amount.map_or_else(|| ridge.best_amount(), Ok)?;
        let gains = ridge.values.map(|value| (value / (value + amount)).sqrt());
        let fitted = scale_rows(ridge.overlap.clone(), &gains).transpose();
        let lost = scale_rows(ridge.overlap.clone(), &ridge.residual_shares(amount).map(f64::sqrt))
            .transpose();
        let lost = side_by_side(&lost, &triangular_factor(&ridge.outside).transpose());
        // The two have the same singular vectors. Shares near 1 are told apart by what they lose.
        let (r, count) = (fitted.nrows(), fitted.nrows().min(fitted.ncols()));
        let rotation = if fitted.norm_squared() < 0.5 {
            orthonormal_columns(&left_singular(&fitted)?.1, r)
        } else {
            left_singular(&lost)?.1.select_columns(&(0..r).rev().collect::<Vec<_>>())
        };
        let shares = |root: &DMatrix<f64>| {
            row_squares(&cross_product(&rotation, root)).resize_vertically(count, 0.0)
        };
        let (explained, unexplained) =
            (shares(&fitted), shares(&lost).map(|share| share.max(RESIDUAL_FLOOR)));
        Ok(Self { ridge, amount, rotation, explained, unexplained })
    }

    pub(super) fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        let Ridge { z, values, vectors, .. } = &self.ridge;
        if z.regression.sample.data.summed.is_some() {
            return Err(Error::NeedsRows(
                "choosing n_components after shrinkage, or from few rows,",
            ));
        }
        let mut slack = self.ridge.slack[0].clone();
        let (mut functions, mut spectrum) =
            (&z.functions * &self.rotation, (values.clone(), vectors.clone()));
        // Only rows of equal weight can be rotated into each other, so each distinct row counts once.
        if !z.has_equal_weights() {
            let centred =
                |matrix| z.unweighted_residuals(matrix, &DMatrix::zeros(z.rows.count(), 0));
            slack = z.unweighted_slack();
            functions = orthonormal_columns(&centred(functions), self.rotation.ncols());
            spectrum = outer_eigen(
                &centred(scale_columns(spectrum.1, &values.map(f64::sqrt))),
                z.freedom(),
                values.len(),
            )?;
        }
        Rotations {
            values: spectrum.0,
            vectors: spectrum.1,
            functions,
            freedom: z.freedom(),
            slack,
        }
        .test(question, z.regression.execution)
    }

    /// The dimension that was asked for, or else that of the rotation test.
    pub(super) fn dimension(&self, asked: Dimension) -> Result<usize> {
        match checked_dimension(asked, self.ridge.values.len(), self.ridge.z.regression)? {
            Some(dimension) => Ok(dimension),
            None => Ok(self.dimension_test(Rotations::AUTOMATIC)?.dimension),
        }
    }

    /// The directions as coefficients on Z, and the factor by which each is a multiple of the ridge
    /// regression of its function of y. There is one even at dimension 0.
    pub(super) fn directions(
        &self,
        dimension: usize,
        unit: UnitOf,
    ) -> Result<(DMatrix<f64>, DVector<f64>)> {
        let Ridge { z, values, vectors, overlap, .. } = &self.ridge;
        let count = dimension.max(1);
        let inverses = values.map(|value| (value + self.amount).recip());
        let dual = scale_rows(overlap * self.rotation.columns(0, count), &inverses);
        let lengths = match unit {
            UnitOf::Variance => column_norms(&scale_rows(dual.clone(), values)),
            UnitOf::Errors => DVector::from_fn(count, |j, _| {
                (self.explained[j] * if j < dimension { self.unexplained[j] } else { 1.0 }).sqrt()
            }),
        };
        let factors = lengths.map(f64::recip);
        z.regression.execution.enter("forming the directions", 0);
        Ok((z.cross(&(vectors * scale_columns(dual, &factors)))?, factors))
    }

    /// The caveat for a single column that is an exact function of y.
    pub(super) fn exact_fit_warning(&self) -> Result<Option<Warning>> {
        let Standardised { regression, survey, .. } = &self.ridge.z;
        let correlations = survey.moments.correlations(regression.design.rank())?;
        let (best, share) = row_squares(&correlations).argmax();
        let column = regression.column_name(survey.places[best]);
        Ok((share > 1.0 - 1e-12).then_some(Warning::ExactFit { column }))
    }

    pub(super) fn fit(&self, dimension: Dimension, unit: UnitOf) -> Result<ShrunkFit> {
        let z = &self.ridge.z;
        let regression = z.regression;
        let dimension = self.dimension(dimension)?;
        let (loadings, factors) = self.directions(dimension, unit)?;
        let count = loadings.ncols();
        let predictions = &z.functions - self.ridge.left_out(self.amount);
        let scores = scale_columns(
            predictions * self.rotation.columns(0, count),
            &factors.component_mul(&Units::signs(&loadings)),
        );
        let rows = &regression.sample.rows;
        let mut held_out = Array2::zeros((regression.sample.data.x.shape().0, count));
        for (row, &i) in z.rows.positions.iter().enumerate() {
            for j in 0..count {
                held_out[(rows.original(row), j)] = scores[(i, j)] / z.roots[i];
            }
        }
        let mut warnings = regression.warnings_at(dimension, &z.survey)?;
        warnings.extend(self.exact_fit_warning()?);
        Ok(ShrunkFit {
            reduction: Reduction::of_standardised(z, loadings)?,
            dimension,
            held_out,
            description: regression.describe(&z.survey.places, None),
            warnings,
        })
    }
}
