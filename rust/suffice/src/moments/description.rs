//! What a fit reports about its data.

use super::regression::Regression;
use crate::linalg::kernels::Placement;

/// What a fit made of its data.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Description {
    /// The sample size n: the number of rows, or the sum of their weights.
    pub sample_size: f64,
    /// The values or codes of the classes in increasing order, or `None` for a continuous y.
    pub classes: Option<Vec<f64>>,
    /// The size of each class or slice, if f(y) is their indicators.
    pub group_sizes: Option<Vec<f64>>,
    /// The edges between the slices of a continuous y, or the knots of its spline.
    pub breaks: Option<Vec<f64>>,
    /// The number r of independent functions in f(y).
    pub basis_size: usize,
    /// The number of columns used.
    pub rank: usize,
    /// The columns that are constant or are explained by earlier ones. Their coefficients are 0.
    pub dropped_columns: Vec<usize>,
    /// An estimate of the condition number of the used columns, centred and standardised. It is
    /// `None` if their scatter matrix was never formed.
    pub condition_number: Option<f64>,
}

impl Regression<'_> {
    pub(crate) fn describe(
        &self,
        places: &[Placement],
        condition_number: Option<f64>,
    ) -> Description {
        let dropped = |j: &usize| places.binary_search_by_key(j, |place| place.source).is_err();
        Description {
            sample_size: self.total(),
            classes: self.sample.classes.as_ref().map(|classes| classes.bounds.clone()),
            group_sizes: self.slice_sizes.clone(),
            breaks: self.breaks.clone(),
            basis_size: self.basis_size(),
            rank: places.len(),
            dropped_columns: (0..self.sample.x().columns()).filter(dropped).collect(),
            condition_number,
        }
    }
}
