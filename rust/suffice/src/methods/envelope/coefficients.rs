//! The coefficients of an envelope regression, and their asymptotic variances.

use nalgebra::DMatrix;

use super::search::Envelopes;
use crate::error::{Error, Result};
use crate::linalg::{
    cholesky, cross_product, graded_left_singular, invert_upper, orthonormal_columns, row_squares,
    scale_rows, triangular_factor,
};
use crate::moments::Whitened;
use crate::tolerances::SINGULAR_VARIANCE;

/// Which variables of a regression are enveloped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Enveloped {
    Responses,
    Predictors,
}

/// The coefficients G eta, with a row per enveloped column, and n times their variances.
///
/// Each variance has a part from estimating eta with G known, and a part from estimating G. With
/// P = G'SG, R = G'(S - CC')G, and (w, g) each eigenpair of S outside the envelope, the second is
/// the sum of g^2 eta'(P/w + w R^-1 - 2I)^-1 eta. So no Kronecker product is needed.
pub(super) fn coefficients(
    enveloped: Enveloped,
    envelopes: &Envelopes<'_>,
    other: &Whitened,
    basis: &DMatrix<f64>,
) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
    let (p, u) = basis.shape();
    let r = other.places.len();
    if u == 0 {
        return Ok((DMatrix::zeros(p, r), DMatrix::zeros(p, r)));
    }
    let total = envelopes.variance_within(basis);
    let loadings = cross_product(basis, &envelopes.fitted);
    let residual = &total - &loadings * loadings.transpose();
    // A close fit leaves these matrices ill-conditioned, but their factors are still usable.
    let inverse_root = |matrix: &DMatrix<f64>| {
        cholesky(matrix).map(|root| invert_upper(&root)).ok_or(Error::NotPositiveDefinite)
    };
    let total_root = inverse_root(&total)?;
    let residual_root = inverse_root(&residual)?;
    let envelope = &envelopes.rotation * basis;
    let (eta, mut variances) = if enveloped == Enveloped::Responses {
        let noise = row_squares(&(&envelope * invert_upper(&residual_root).transpose()));
        (
            &loadings * other.whitening.matrix.transpose(),
            noise * row_squares(&other.whitening.matrix).transpose(),
        )
    } else {
        let explained = cross_product(&total_root, &loadings) * &other.whitening.root;
        let noise =
            row_squares(&other.whitening.root.transpose()) - row_squares(&explained.transpose());
        (&total_root * explained, row_squares(&(&envelope * &total_root)) * noise.transpose())
    };
    if u < p {
        let outside: DMatrix<f64> = orthonormal_columns(basis, p).columns_range(u..).into();
        let root =
            triangular_factor(&scale_rows(outside.clone(), &envelopes.variances.map(f64::sqrt)));
        let (deviations, turn) = graded_left_singular(&root.transpose());
        let precision = &residual_root * residual_root.transpose();
        for (deviation, direction) in
            deviations.iter().zip((&envelopes.rotation * (outside * turn)).column_iter())
        {
            let w = deviation * deviation;
            // The ridge matters only where the envelope is not identified, and its variance is
            // huge.
            let information =
                &total / w + &precision * w - DMatrix::identity(u, u) * (2.0 - SINGULAR_VARIANCE);
            let scaled = cross_product(&inverse_root(&information)?, &eta);
            variances.ger(
                1.0,
                &direction.component_mul(&direction),
                &row_squares(&scaled.transpose()),
                1.0,
            );
        }
    }
    Ok((envelope * eta, variances))
}
