//! Slices or classes within each group, for partial reduction.

use super::groups::{Groups, distinct};
use super::sample::Sample;
use super::slices::slice;
use crate::error::{Error, Result};
use crate::memory;

/// The cells in order of group and then of y, and the group of each cell.
pub(crate) fn cells(
    sample: &Sample<'_>,
    groups: &Groups,
    slices: usize,
) -> Result<(Groups, Vec<usize>)> {
    if sample.data.breaks.is_some() {
        return Err(Error::Unsupported {
            feature: "a fixed set of slice edges",
            method: "reduction within groups",
        });
    }
    let mut cells =
        Groups { labels: vec![0; sample.y.len()], bounds: Vec::new(), sizes: Vec::new() };
    let mut strata = Vec::new();
    for (group, members) in groups.members().iter().enumerate() {
        let y: Vec<f64> = members.iter().map(|&row| sample.y[row]).collect();
        let rows = sample.rows.subset(members);
        let within = match sample.classes {
            Some(_) => Groups::from_bounds(&y, &rows, distinct(&y)),
            None => slice(&y, &rows, slices).map_err(|_| Error::SmallGroup {
                group: sample.group_name(group),
                rows: rows.total() as usize,
                slices,
            })?,
        };
        members
            .iter()
            .zip(&within.labels)
            .for_each(|(&row, label)| cells.labels[row] = strata.len() as u32 + label);
        strata.resize(strata.len() + within.count(), group);
        cells.bounds.extend(within.bounds);
        cells.sizes.extend(within.sizes);
    }
    memory::require(4.0 * strata.len() as f64 * groups.count() as f64, || {
        format!("a reduction within {} groups", groups.count())
    })?;
    Ok((cells, strata))
}
