//! Noticing a fit that degenerates.
//!
//! The t likelihood is unbounded if enough rows lie on one plane. Whatever the plane, the symptom is the
//! same: the other rows lose their weight, and Delta flattens onto the plane. The columns in the
//! plane's equation are then left almost no spread, given the other columns.
//!
//! Weighting outliers away shrinks Delta too, but only as far as the spread of the other rows. So each
//! column's conditional standard deviation is judged relative to its robust spread.

use nalgebra::DVector;

use super::problem::Assumptions;
use crate::moments::{ColumnShapes, positions_of};

/// A fit has collapsed if a column's relative spread is below this share of the least in plain PFC.
/// Rows off the plane then lie some 10,000 standard deviations from it.
const COLLAPSED: f64 = 1e-4;
/// A column takes part in a collapse if its relative spread is below this share of its own in plain PFC.
const INVOLVED: f64 = 1e-2;

pub(super) struct Guard<'a> {
    shapes: &'a ColumnShapes,
    /// The positions of the continuous columns.
    continuous: Vec<usize>,
    /// Their relative spreads in plain PFC, where one above 1 is due to outliers and counts as 1.
    first: DVector<f64>,
    /// Those last seen.
    last: DVector<f64>,
}

impl<'a> Guard<'a> {
    /// `deviations` are the conditional standard deviations of all columns in plain PFC.
    pub(super) fn new(
        shapes: &'a ColumnShapes,
        assumptions: &Assumptions,
        deviations: DVector<f64>,
    ) -> Self {
        let continuous = positions_of(&assumptions.is_discrete, false);
        let relative = deviations.component_div(&shapes.robust_spreads).select_rows(&continuous);
        Self { shapes, continuous, first: relative.map(|spread| spread.min(1.0)), last: relative }
    }

    /// Looks at the conditional standard deviations of a new fit.
    pub(super) fn sees_collapse(&mut self, deviations: DVector<f64>) -> bool {
        let relative = deviations.component_div(&self.shapes.robust_spreads);
        self.last = relative.select_rows(&self.continuous);
        self.last.min() < COLLAPSED * self.first.min()
    }

    /// The positions of the columns that have lost their spread.
    pub(super) fn collapsing_columns(&self) -> Vec<usize> {
        let involved = (0..self.last.len()).filter(|&k| self.last[k] < INVOLVED * self.first[k]);
        involved.map(|k| self.continuous[k]).collect()
    }

    /// The position of the column that has lost the most.
    pub(super) fn worst_column(&self) -> usize {
        self.continuous[self.last.component_div(&self.first).imin()]
    }
}
