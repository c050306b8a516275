//! Cutting a continuous y into slices.

use super::groups::Groups;
use crate::data::{Extremes, Rows, order_statistics};
use crate::error::{Error, Result, require};

/// At most `count` slices, as equal in size as ties allow. They depend on the order of y alone.
///
/// Equal values share a slice. A value that would overfill a slice counts as just one, and the other
/// values share the remaining slices, so a y that is mostly zero still has its non-zero part cut up.
pub(crate) fn slice(y: &[f64], rows: &Rows<'_>, count: usize) -> Result<Groups> {
    if 2.0 * count as f64 > rows.total() {
        return Err(Error::TooManySlices { slices: count, rows: rows.total() as usize });
    }
    if let Some(groups) = equal_slices(y, rows, count) {
        return Ok(groups);
    }
    let mut masses: Vec<(f64, f64)> =
        y.iter().enumerate().map(|(i, &value)| (value, rows.frequency(i))).collect();
    masses.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    masses.dedup_by(|later, earlier| {
        let tied = later.0 == earlier.0;
        if tied {
            earlier.1 += later.1;
        }
        tied
    });
    let sizes: Vec<f64> = masses.iter().map(|mass| mass.1).collect();
    Ok(Groups::from_bounds(
        y,
        rows,
        without_lone_rows(cut(&sizes, count), &sizes)
            .into_iter()
            .map(|last| masses[last].0)
            .collect(),
    ))
}

/// The slices between these edges that hold any row.
pub(super) fn between(y: &[f64], rows: &Rows<'_>, edges: &[f64]) -> Result<Groups> {
    let greatest = Extremes::of(y).greatest;
    let Groups { mut bounds, sizes, .. } =
        Groups::from_bounds(y, rows, [edges, &[greatest]].concat());
    let mut sizes = sizes.iter();
    bounds.retain(|_| sizes.next().is_some_and(|&size| size > 0.0));
    require(
        bounds.len() >= 2,
        "the slice edges",
        "within the range of y",
        format_args!("{edges:?}"),
    )?;
    Ok(Groups::from_bounds(y, rows, bounds))
}

/// The slices without a sort, if no tie stands in the way of equal sizes.
fn equal_slices(y: &[f64], rows: &Rows<'_>, count: usize) -> Option<Groups> {
    if count > rows.count() {
        return None;
    }
    let ends: Vec<f64> =
        (1..=count).map(|k| (rows.total() * k as f64 / count as f64).round()).collect();
    let last_ranks: Vec<f64> = ends.iter().map(|end| end - 1.0).collect();
    let groups = Groups::from_bounds(y, rows, order_statistics(y, rows.frequencies(), &last_ranks));
    let mut filled = 0.0;
    let exact = groups.sizes.iter().zip(&ends).all(|(size, &end)| {
        filled += size;
        filled == end
    });
    exact.then_some(groups)
}

/// The index of the last distinct value of each slice, given the size of every distinct value.
fn cut(sizes: &[f64], count: usize) -> Vec<usize> {
    if sizes.len() <= count {
        return (0..sizes.len()).collect();
    }
    // A value is heavy if it is at least the share of one slice, once heavier ones have had theirs.
    let mut descending = sizes.to_vec();
    descending.sort_unstable_by(|a, b| b.total_cmp(a));
    let (mut light_total, mut heavy_count) = (sizes.iter().sum::<f64>(), 0);
    while heavy_count + 1 < count
        && descending[heavy_count] * (count - heavy_count) as f64 >= light_total * NEARLY_ONE
    {
        light_total -= descending[heavy_count];
        heavy_count += 1;
    }
    let share = light_total / (count - heavy_count) as f64;

    // Measure each value in slices, a heavy one as exactly 1, and sort it by its midpoint.
    let mut position = 0.0;
    let mut place = |&size: &f64| {
        let length = (size / share).min(1.0);
        position += length;
        ((position - length / 2.0) * NEARLY_ONE) as usize
    };
    let slices: Vec<usize> = sizes.iter().map(&mut place).collect();
    (0..sizes.len()).filter(|&i| slices.get(i + 1) != Some(&slices[i])).collect()
}

/// Joins a slice of one row, which has no covariance, to the slice before it, or else after it.
fn without_lone_rows(mut lasts: Vec<usize>, sizes: &[f64]) -> Vec<usize> {
    let size = |lasts: &[usize], k: usize| {
        sizes[k.checked_sub(1).map_or(0, |before| lasts[before] + 1)..=lasts[k]].iter().sum::<f64>()
    };
    while let Some(lone) = (0..lasts.len()).find(|&k| lasts.len() > 2 && size(&lasts, k) <= 1.0) {
        lasts.remove(lone.saturating_sub(1));
    }
    lasts
}

/// Settles exact ties the same way whatever the rounding.
const NEARLY_ONE: f64 = 1.0 - 1e-10;
