//! The two steps that end most fits: choosing the dimension, and taking leading eigenvectors.

use crate::error::Result;
use crate::inference::{DimensionTest, Question, Spectrum};
use crate::model::{Fit, Reduction};
use crate::moments::FirstPass;
use crate::setting::{Dimension, Limit};

/// The given dimension, checked against the rank and the method's own limit, or else the test's
/// choice.
pub(crate) fn choose_dimension(
    first: &FirstPass<'_>,
    asked: Dimension,
    limit: Option<Limit>,
    test: impl FnOnce(Question) -> Result<DimensionTest>,
) -> Result<usize> {
    let limits = Vec::from_iter([(first.rank(), "the rank of X")].into_iter().chain(limit));
    match asked.checked(&limits)? {
        Some(dimension) => Ok(dimension),
        None => Ok(test(Question::automatic(first.total()))?.dimension),
    }
}

/// The fit whose directions are the leading vectors of a spectrum, so that its coordinates are
/// uncorrelated and have unit variance.
pub(crate) fn spectral_fit(
    first: &FirstPass<'_>,
    dimension: usize,
    spectrum: &Spectrum,
) -> Result<Fit> {
    let directions =
        &first.whitened.whitening.matrix * spectrum.vectors.columns(0, dimension.max(1));
    let reduction = Reduction::of_first_pass(first, directions)?;
    let mut warnings = first.regression.warnings_at(dimension, &first.summary)?;
    warnings.extend(first.exact_fit_warning());
    Ok(Fit::new(reduction, dimension, &spectrum.values, first.describe(), warnings))
}
