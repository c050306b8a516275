//! Accumulators as format 1 saved them: in postcard's bytes, where fields and variants count by
//! position.

use serde::Deserialize;

use super::accumulator::{Accumulator, Layout};
use super::balance::Balance;
use super::cells::CellPlan;
use crate::error::{Error, Result};
use crate::response::{Knots, Needs, Plan};
use crate::sample::Cell;

#[derive(Deserialize)]
struct Saved {
    needs: Needs,
    layout: Option<Layout>,
    plan: SavedPlan,
    balance: Option<Balance>,
    cells: Vec<(f64, Cell)>,
    rows: usize,
    few_values: Option<Vec<f64>>,
    _greatest_y: f64,
    noise: Vec<f64>,
}

#[derive(Deserialize)]
enum SavedPlan {
    Values,
    Slices { edges: Vec<f64>, choices: Vec<Vec<f64>> },
    Spline { knots: Vec<f64>, degree: usize },
    Polynomial { centre: f64, half_range: f64, degree: usize },
    Given,
}

impl Accumulator {
    /// Reads an accumulator that version 0.1.0 wrote with `to_bytes`, for a method with these
    /// [`needs`](crate::Method::needs). Save one through serde from now on.
    ///
    /// # Errors
    /// If these are not the bytes of an accumulator.
    pub fn from_format_1(bytes: &[u8], needs: Needs) -> Result<Self> {
        let saved: Saved =
            postcard::from_bytes(bytes).map_err(|cause| Error::Damaged(cause.to_string()))?;
        let of = |plan| Some(CellPlan { plan, choices: Vec::new() });
        let plan = match saved.plan {
            SavedPlan::Values => None,
            SavedPlan::Slices { edges, choices } => {
                Some(CellPlan { plan: Plan::Slices { edges }, choices })
            }
            SavedPlan::Spline { knots, degree } if knots.len() >= 2 => {
                of(Plan::Spline { knots: Knots::given(&knots), degree })
            }
            SavedPlan::Spline { .. } => return Err(Error::Damaged("a spline lacks knots".into())),
            SavedPlan::Polynomial { centre, half_range, degree } => {
                of(Plan::Polynomial { centre, half_range, degree })
            }
            SavedPlan::Given => of(Plan::Given),
        };
        // Given edges and knots came with the data, and were no part of the saved needs.
        let needs = if needs.has_breaks() { needs } else { saved.needs };
        let Saved { layout, balance, cells, rows, few_values, noise, .. } = saved;
        // These rows were counted by their weights, so each stands for that many of weight 1.
        let weight_norm = cells.iter().map(|(_, cell)| cell.weight).sum::<f64>().sqrt();
        let sums = Self {
            layout,
            plan,
            balance,
            cells,
            rows,
            few_values,
            noise,
            weight_norm,
            ..Self::new(needs)
        };
        sums.check_shapes().map(|()| sums)
    }
}
