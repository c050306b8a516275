//! What every fit returns.

use std::ops::Deref;

use nalgebra::DVector;
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::likelihood::Likelihood;
use super::reduction::Reduction;
use crate::moments::Description;
use crate::warning::Warning;

/// A fitted method. The results that are particular to the method are in `details`, whose fields
/// can also be read as if they were the fit's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit<Details = ()> {
    /// The map from new rows. At dimension 0 a linear one keeps its leading direction, with a
    /// warning.
    pub reduction: Reduction,
    /// The dimension d that was asked for or found.
    pub dimension: usize,
    /// The eigenvalues that order the directions, by decreasing size. Each method says which they
    /// are.
    pub eigenvalues: Array1<f64>,
    /// What was added to the diagonal of the correlation matrix of X.
    pub shrinkage: f64,
    /// The likelihood, if the fit maximises one.
    pub likelihood: Option<Likelihood>,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
    /// The method's own results.
    pub details: Details,
    /// For each of the user's rows, its reduction by directions that were fitted without it, if
    /// those come for free.
    #[serde(skip)]
    pub(crate) held_out: Option<Array2<f64>>,
}

impl Fit {
    /// A fit with no shrinkage, likelihood or details.
    pub(crate) fn new(
        reduction: Reduction,
        dimension: usize,
        eigenvalues: &DVector<f64>,
        description: Description,
        warnings: Vec<Warning>,
    ) -> Self {
        Self {
            reduction,
            dimension,
            eigenvalues: eigenvalues.as_slice().to_vec().into(),
            shrinkage: 0.0,
            likelihood: None,
            description,
            warnings,
            details: (),
            held_out: None,
        }
    }

    /// The same fit, with the results that are particular to its method.
    pub(crate) fn with<Details>(self, details: Details) -> Fit<Details> {
        self.map(|()| details)
    }
}

impl<Details> Fit<Details> {
    /// The same fit, with its own results in another form.
    pub(crate) fn map<Other>(self, convert: impl FnOnce(Details) -> Other) -> Fit<Other> {
        Fit {
            reduction: self.reduction,
            dimension: self.dimension,
            eigenvalues: self.eigenvalues,
            shrinkage: self.shrinkage,
            likelihood: self.likelihood,
            description: self.description,
            warnings: self.warnings,
            details: convert(self.details),
            held_out: self.held_out,
        }
    }
}

impl<Details> Deref for Fit<Details> {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.details
    }
}
