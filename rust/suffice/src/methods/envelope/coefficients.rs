//! The coefficients of an envelope regression, and their asymptotic variances.

use nalgebra::DMatrix;

use super::search::Envelopes;
use crate::error::{Error, Result};
use crate::linalg::kernels::Placement;
use crate::linalg::{
    cholesky, cross_product, graded_left_singular, invert_upper, orthonormal_columns, row_squares,
    scale_rows, triangular_factor,
};
use crate::moments::{Probe, Regression};
use crate::response::Design;

/// The variables that are not enveloped.
pub(super) struct Other {
    pub places: Vec<Placement>,
    pub means: Vec<f64>,
    /// T, for which T' times the centred placed columns is F; and its inverse.
    to_functions: DMatrix<f64>,
    from_functions: DMatrix<f64>,
    pub log_determinant: f64,
}

impl Other {
    pub(super) fn new(regression: &Regression<'_>, functions: &DMatrix<f64>) -> Result<Self> {
        let Design::Columns { matrix, frame, .. } = &regression.design else {
            unreachable!("the design was made from columns")
        };
        let (places, whitening) =
            (frame.places().to_vec(), frame.whitening().expect("a design's columns are whitened"));
        // F is an orthogonal turn of the whitened columns, up to rounding.
        let turn = functions.rows(0, places.len());
        let mut means =
            Probe::new(regression.sample.rows.of(matrix), regression.execution).origins()?;
        places.iter().for_each(|place| means[place.source] = place.shift / place.scale);
        Ok(Self {
            to_functions: &whitening.matrix * turn,
            from_functions: turn.tr_mul(&whitening.root),
            log_determinant: whitening.log_determinant(&places),
            places,
            means,
        })
    }
}

/// The coefficients G eta, with a row per enveloped column, and n times their variances.
///
/// Each variance has a part from estimating eta with G known, and a part from estimating G. With
/// P = G'SG, R = G'(S - CC')G, and (w, g) each eigenpair of S outside the envelope, the second is
/// the sum of g^2 eta'(P/w + w R^-1 - 2I)^-1 eta. So no Kronecker product is needed.
pub(super) fn coefficients(
    of_responses: bool,
    envelopes: &Envelopes<'_>,
    other: &Other,
    basis: &DMatrix<f64>,
) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
    let ((p, u), r) = (basis.shape(), other.places.len());
    if u == 0 {
        return Ok((DMatrix::zeros(p, r), DMatrix::zeros(p, r)));
    }
    let (total, loadings) =
        (envelopes.variance_within(basis), cross_product(basis, &envelopes.fitted));
    let residual = &total - &loadings * loadings.transpose();
    // A close fit leaves these matrices ill-conditioned, but their factors are still usable.
    let inverse_root = |matrix: &DMatrix<f64>| {
        cholesky(matrix).map(|root| invert_upper(&root)).ok_or(Error::NotPositiveDefinite)
    };
    let (total_root, residual_root) = (inverse_root(&total)?, inverse_root(&residual)?);
    let envelope = &envelopes.rotation * basis;
    let (eta, mut variances) = if of_responses {
        let noise = row_squares(&(&envelope * invert_upper(&residual_root).transpose()));
        (
            &loadings * other.to_functions.transpose(),
            noise * row_squares(&other.to_functions).transpose(),
        )
    } else {
        let explained = cross_product(&total_root, &loadings) * &other.from_functions;
        let noise =
            row_squares(&other.from_functions.transpose()) - row_squares(&explained.transpose());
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
            // The ridge matters only where the envelope is not identified, and its variance is huge.
            let information = &total / w + &precision * w - DMatrix::identity(u, u) * (2.0 - 1e-10);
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
