//! Slices or classes within each group, for partial reduction.

use super::checked::Sample;
use crate::error::{Error, Result};
use crate::memory;
use crate::response::{Groups, distinct, slice_edges};

/// The cells in order of group and then of y, and the group of each cell.
pub(crate) fn slices_within(
    sample: &Sample<'_>,
    groups: &Groups,
    slices: usize,
) -> Result<(Groups, Vec<usize>)> {
    let mut cells =
        Groups { labels: vec![0; sample.y.len()], bounds: Vec::new(), sizes: Vec::new() };
    let mut strata = Vec::new();
    for (group, members) in groups.members().iter().enumerate() {
        let y: Vec<f64> = members.iter().map(|&row| sample.y[row]).collect();
        let rows = sample.rows.subset(members);
        let within = match sample.classes {
            Some(_) => Groups::from_bounds(&y, &rows, distinct(&y)),
            None => {
                let edges = slice_edges(&y, &rows, slices).map_err(|_| Error::SmallGroup {
                    group: sample.group_name(group),
                    rows: rows.total() as usize,
                    slices,
                })?;
                Groups::between(&y, &rows, &edges)
            }
        };
        for (&row, label) in members.iter().zip(&within.labels) {
            cells.labels[row] = strata.len() as u32 + label;
        }
        strata.resize(strata.len() + within.count(), group);
        cells.bounds.extend(within.bounds);
        cells.sizes.extend(within.sizes);
    }
    memory::reserve(4.0 * strata.len() as f64 * groups.count() as f64, || {
        format!("a reduction within {} groups", groups.count())
    })?;
    Ok((cells, strata))
}
