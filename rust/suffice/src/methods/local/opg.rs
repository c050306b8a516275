//! The outer product of gradients.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::problem::{DEFAULT_ANCHORS, DEFAULT_MAX_DIMENSION, Local};
use super::refinement::{Gradients, Refinement, Step};
use crate::error::Result;
use crate::inference::{DimensionTest, Question};
use crate::model::Fit;
use crate::moments::Regression;
use crate::response::Needs;
use crate::setting::{Dimension, Subspace};
use crate::tolerances::DEFAULT_RANK_TOLERANCE;
use crate::verbs::{DimensionTesting, Method, Reducer};

/// The outer product of gradients: the leading eigenvectors of the mean of b b', where b is the
/// slope of a local linear regression of y, or of indicators of its slices, on z. It assumes
/// nothing about X.
#[derive(Clone, Debug, PartialEq, SmartDefault, Setters, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Opg {
    /// The number of directions.
    #[setters(into)]
    dimension: Dimension,
    /// What is estimated.
    subspace: Subspace,
    /// The most rows at which local fits are made, and the dimension is judged; the default is 400.
    #[default(DEFAULT_ANCHORS)]
    anchors: usize,
    /// The largest automatic dimension; the default is 4.
    #[default(DEFAULT_MAX_DIMENSION)]
    max_dimension: usize,
    /// A column is dropped if earlier ones explain it to within this share of its deviation.
    #[default(DEFAULT_RANK_TOLERANCE)]
    rank_tolerance: f64,
}

impl Method for Opg {
    type Details = Refinement;
    const NAME: &'static str = "OPG";

    fn needs(&self) -> Needs {
        self.subspace.needs()
    }

    fn estimate(&self, regression: &Regression<'_>) -> Result<Fit<Refinement>> {
        let local = Local::new(regression, self.anchors, self.max_dimension, self.rank_tolerance)?;
        Gradients::search(local)?.fit(self.dimension, Step::Gradients)
    }
}

impl Reducer for Opg {
    fn fixed_at(&self, fit: &Fit<Refinement>) -> Self {
        self.clone().dimension(fit.reduction.outputs())
    }
}

impl DimensionTesting for Opg {
    fn weigh(&self, regression: &Regression<'_>, question: Question) -> Result<DimensionTest> {
        let local = Local::new(regression, self.anchors, self.max_dimension, self.rank_tolerance)?;
        Gradients::search(local)?.dimension_test(question)
    }
}
