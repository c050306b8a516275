//! Which cell each y belongs to, and how that is fixed from the first rows.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::response::{
    Basis, MOST_LARGE_SLICES, Needs, Plan, distinct, large_slice_count, slice_edges,
};
use crate::source::Rows;

/// More functions than this are not summed.
const MOST_FUNCTIONS: usize = 10_000;

/// A stream's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CellPlan {
    /// Slices have a cell each. Any other plan has one cell of (f(y), X).
    pub plan: Plan,
    /// If the number of slices waits for the sample size: the edges of 2 slices, of 3 and so on.
    /// The plan then has all of those edges.
    pub choices: Vec<Vec<f64>>,
}

impl CellPlan {
    pub(super) const GIVEN: Self = Self { plan: Plan::Given, choices: Vec::new() };

    /// The plan for a continuous y that is spread as this one is.
    pub(super) fn new(needs: &Needs, y: &[f64], rows: &Rows<'_>) -> Result<Self> {
        let Needs::Basis(basis) = needs else {
            let choices = (2..=MOST_LARGE_SLICES).map(|count| slice_edges(y, rows, count));
            let choices: Vec<_> = choices.collect::<Result<_>>()?;
            return Ok(Self { plan: Plan::Slices { edges: distinct(&choices.concat()) }, choices });
        };
        if let Basis::Fourier(_) = basis {
            return Err(Error::StreamedWaves);
        }
        let plan = Plan::new(basis, y, rows)?;
        let size = plan.size();
        if size > MOST_FUNCTIONS || (size >= y.len() && !needs.has_breaks()) {
            return Err(Error::BasisTooLarge { size, rows: y.len() });
        }
        Ok(Self { plan, choices: Vec::new() })
    }

    /// The plan to fit n rows of p columns by.
    pub(super) fn chosen(&self, n: f64, p: usize) -> Plan {
        match self.choices.get(large_slice_count(n, p) - 2) {
            Some(edges) => Plan::Slices { edges: edges.clone() },
            None => self.plan.clone(),
        }
    }
}

/// The key of the cell that a value of y belongs to. Without a plan each value has its own.
pub(super) fn cell_key(plan: Option<&Plan>, y: f64) -> f64 {
    match plan {
        None => y + 0.0,
        Some(Plan::Slices { edges }) => edges.partition_point(|&edge| edge < y) as f64,
        Some(_) => 0.0,
    }
}
