//! The outer product of gradients, and minimum average variance estimation (Xia, Tong, Li and Zhu 2002).

use std::cell::Cell;

use nalgebra::{DMatrix, DVector};

use super::gradients::{Neighbourhood, RIDGE, gradient_matrix, neighbourhoods, ridge_solve};
use super::points::{Anchors, Points};
use super::{Estimate, Estimator, Local, Subspace, spectrum_of};
use crate::error::Result;
use crate::linalg::{
    add_product, congruent, orthonormal_columns, residuals, scale_columns, symmetric_eigen,
};
use crate::memory;
use crate::methods::moment::{MomentFit, MomentMethod, Spectrum};

const SEARCH_PASSES: usize = 6;

/// The outer product of gradients: the leading eigenvectors of the mean of b b', where b is the slope of a
/// local linear regression of y, or of indicators of its slices, on z. It assumes nothing about X.
pub type Opg = MomentMethod<Local<Gradients<false>>>;

/// Minimum average variance estimation: from [`Opg`]'s start, the directions on which local linear
/// regressions fit best.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Mave, Method, Subspace};
///
/// let fit = Mave::default().subspace(Subspace::Mean).fit(&Data::new(x.view(), y.view()))?;
/// assert_eq!(fit.dimension, 1);
/// # Ok::<(), suffice::Error>(())
/// ```
pub type Mave = MomentMethod<Local<Gradients<true>>>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gradients<const MAVE: bool> {
    subspace: Subspace,
}

/// How the last stage of [`Opg`] or [`Mave`] ended. Reaching its limit of 3 or 10 passes is no fault.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Refinement {
    /// The passes that it took.
    pub passes: usize,
    /// How far the last one moved the subspace, from 0 to 1.
    pub last_move: f64,
}

impl<const MAVE: bool> MomentMethod<Local<Gradients<MAVE>>> {
    /// Sets what is estimated; the default is the central subspace.
    #[must_use]
    pub fn subspace(mut self, subspace: Subspace) -> Self {
        self.kernel.estimator.subspace = subspace;
        self
    }
}

impl<const MAVE: bool> Estimator for Gradients<MAVE> {
    const NAME: &'static str = if MAVE { "MAVE" } else { "OPG" };
    const TEMPERS: bool = true;

    fn subspace(&self) -> Result<Subspace> {
        Ok(self.subspace)
    }

    /// Each pass narrows the kernel along the directions in which the last one found gradients.
    fn estimate(&self, points: &Points<'_>, anchors: usize) -> Result<Box<dyn Estimate>> {
        let (anchors, p, scale) =
            (points.anchors(anchors), points.z.ncols(), points.total().powf(1.0 / 6.0));
        let mut search =
            Spectrum { values: DVector::from_element(p, 1.0), vectors: DMatrix::identity(p, p) };
        for pass in 1..=SEARCH_PASSES {
            points.regression.execution.enter("searching", pass);
            // Without this root, the search loses a weak direction.
            let sizes = search.values.map(|value| value.max(1e-200).sqrt());
            let metric = scale_columns(
                search.vectors,
                &sizes.map(|size| scale * (size / sizes.sum()).sqrt()),
            );
            search =
                spectrum_of(&gradient_matrix(&neighbourhoods(points, &anchors, &metric, true)?))?;
        }
        Ok(Box::new(Searched { anchors, search, is_mave: MAVE, last: Cell::default() }))
    }
}

struct Searched {
    anchors: Anchors,
    search: Spectrum,
    is_mave: bool,
    last: Cell<Refinement>,
}

impl Searched {
    fn refine(&self, points: &Points<'_>, d: usize, is_mave: bool) -> Result<DMatrix<f64>> {
        let (n, mut basis) = (points.total(), self.search.vectors.columns(0, d).into_owned());
        let bandwidth = n.powf(-1.0 / (d + 4) as f64);
        for passes in 1..=if is_mave { 10 } else { 3 } {
            points.regression.execution.enter("refining", passes);
            let all = neighbourhoods(points, &self.anchors, &(&basis / bandwidth), !is_mave)?;
            let next = if is_mave {
                mave_step(&all, &mave_step(&all, &basis, bandwidth)?, bandwidth)?
            } else {
                spectrum_of(&gradient_matrix(&all))?.vectors.resize_horizontally(d, 0.0)
            };
            let last_move =
                residuals(std::mem::replace(&mut basis, next), &basis).norm() / (d as f64).sqrt();
            self.last.set(Refinement { passes, last_move });
            if last_move < 0.04 / n.sqrt() {
                break;
            }
        }
        Ok(basis)
    }
}

/// Fits each anchor's slopes b on B'z, and then the N that solves sum rho S N b b' = sum rho C b'.
fn mave_step(all: &[Neighbourhood], basis: &DMatrix<f64>, bandwidth: f64) -> Result<DMatrix<f64>> {
    let (p, d) = basis.shape();
    memory::require(4.0 * ((p * d) as f64).powi(2), || {
        format!("MAVE with {d} directions of {p} columns")
    })?;
    let (mut scatters, mut products, mut right) = (Vec::new(), Vec::new(), DMatrix::zeros(p, d));
    for Neighbourhood { mass, scatter, cross, trust, .. } in all {
        let slopes = ridge_solve(
            &basis.tr_mul(&(scatter * basis)),
            RIDGE * bandwidth * bandwidth / mass,
            &basis.tr_mul(cross),
        )?;
        let weighted = slopes.transpose() * *trust;
        right.gemm(1.0, cross, &weighted, 1.0);
        scatters.extend_from_slice(scatter.as_slice());
        products.extend_from_slice((slopes * weighted).as_slice());
    }
    let mut sums = DMatrix::zeros(p * p, d * d);
    add_product(
        &mut sums,
        &DMatrix::from_vec(p * p, all.len(), scatters),
        &DMatrix::from_row_slice(all.len(), d * d, &products),
    );
    let system =
        DMatrix::from_fn(p * d, p * d, |i, j| sums[(i % p + p * (j % p), i / p + d * (j / p))]);
    let size = system.diagonal().mean().max(1e-200);
    let right = right / size + basis * 1e-10;
    let solution = ridge_solve(
        &(system / size),
        1e-10,
        &DMatrix::from_column_slice(p * d, 1, right.as_slice()),
    )?;
    Ok(orthonormal_columns(&DMatrix::from_column_slice(p, d, solution.as_slice()), d))
}

impl Estimate for Searched {
    fn spectrum(&self, points: &Points<'_>, dimension: usize) -> Result<Spectrum> {
        // Only the span is estimated. The search's matrix orders the directions within it.
        let (Spectrum { values, vectors }, basis) =
            (&self.search, self.refine(points, dimension, self.is_mave)?);
        let rotation =
            symmetric_eigen(&congruent(&DMatrix::from_diagonal(values), &vectors.tr_mul(&basis)))?
                .1;
        Ok(Spectrum { values: values.clone(), vectors: basis * rotation })
    }

    fn candidate(&self, points: &Points<'_>, dimension: usize) -> Result<DMatrix<f64>> {
        self.refine(points, dimension, false)
    }

    fn complete(&self, fit: &mut MomentFit) {
        fit.refinement = Some(self.last.get());
    }
}
