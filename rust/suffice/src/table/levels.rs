//! The levels of a categorical column.

use std::collections::BTreeMap;

use super::tally::LabelTally;
use crate::exec::Merge;
use crate::source::Level;
use crate::tolerances::ROUNDED_WEIGHT;

/// A term must mark at least this many rows. Rarer labels share one, and fewer gaps get none.
pub(super) const LEAST_ROWS: f64 = 5.0 * ROUNDED_WEIGHT;
/// A column with no more labels than this is never taken for identifiers, however few the rows.
const FEW_LABELS: usize = 10;

/// The number of labels, if most rows have one of their own, as with names or free text.
pub(super) fn count_if_mostly_unique(labels: &BTreeMap<String, LabelTally>) -> Option<usize> {
    let weights =
        || labels.iter().filter(|(label, _)| !label.is_empty()).map(|(_, rows)| rows.weight);
    let count = weights().count();
    (count > FEW_LABELS && 2.0 * count as f64 > weights().sum()).then_some(count)
}

/// The levels from the rarest to the commonest, with the rare labels pooled.
pub(super) fn levels_of(labels: &BTreeMap<String, LabelTally>, total: f64) -> Vec<Level> {
    let mut groups = Vec::new();
    let mut rare = (Vec::new(), LabelTally::NONE);
    for (label, &rows) in labels {
        if rows.weight >= LEAST_ROWS {
            groups.push((vec![label.clone()], rows));
        } else {
            rare.0.push(label.clone());
            rare.1.merge(rows);
        }
    }
    if !rare.0.is_empty() {
        groups.push(rare);
    }
    groups.sort_by(|(_, a), (_, b)| {
        let by_weight = a.weight.total_cmp(&b.weight);
        by_weight.then(a.companion.total_cmp(&b.companion)).then(a.first_row.cmp(&b.first_row))
    });
    groups.into_iter().map(|(labels, rows)| Level { labels, share: rows.weight / total }).collect()
}
