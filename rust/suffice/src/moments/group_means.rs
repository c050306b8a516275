//! The centres that a reduction within groups or slices takes out of X.

use std::borrow::Cow;

use super::pass::{Extent, Pass};
use super::probe::Probe;
use super::survey::{Survey, survey};
use crate::data::{Centres, GroupCentres};
use crate::error::Result;
use crate::exec::Execution;
use crate::memory;
use crate::response::{Design, Groups, Sample};

/// The mean of X in each group, from one pass.
pub(super) fn group_centres(
    sample: &Sample<'_>,
    groups: &Groups,
    execution: &Execution<'_>,
) -> Result<Centres> {
    memory::require(6.0 * groups.count() as f64 * sample.x().columns() as f64, || {
        format!("the means of {} groups", groups.count())
    })?;
    let mut firsts = vec![0; groups.count()];
    groups.labels.iter().enumerate().rev().for_each(|(row, &label)| firsts[label as usize] = row);
    let mut rows = firsts.clone();
    rows.sort_unstable();
    let positions: Vec<usize> =
        firsts.iter().map(|first| rows.partition_point(|row| row < first)).collect();
    let firsts = Probe::new(sample.x(), execution).rows(&rows)?.select_rows(&positions);
    let mut centres = GroupCentres::new(&groups.labels, &firsts);
    let pivots = Centres::Groups(GroupCentres::new(&groups.labels, &firsts));
    let (design, total) = (Design::Indicators(Cow::Borrowed(groups)), sample.rows.total());
    let pass = Pass::new(sample.x().less(Some(&pivots)), &design, &sample.rows, execution);
    let Survey { places, moments, .. } = survey(&pass, Extent::Diagonal)?;
    for (j, place) in places.iter().enumerate() {
        for (group, size) in groups.sizes.iter().enumerate() {
            let placed = moments.mean[j] + moments.cross[(group, j)] * total / size;
            centres.means[(group, place.source)] = (place.shift + placed) / place.scale;
        }
    }
    Ok(Centres::Groups(centres))
}
