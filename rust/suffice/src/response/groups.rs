//! Rows sorted into classes or slices.

use serde::{Deserialize, Serialize};

use crate::data::Rows;

/// A partition of the rows into non-empty groups, in increasing order of y.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Groups {
    /// The group of each row.
    pub labels: Vec<u32>,
    /// The greatest y of each group, which for a class is its value.
    pub bounds: Vec<f64>,
    /// The summed frequencies of each group.
    pub sizes: Vec<f64>,
}

impl Groups {
    /// Puts each row in the first group whose bound is not below its y.
    pub(crate) fn from_bounds(y: &[f64], rows: &Rows<'_>, bounds: Vec<f64>) -> Self {
        let inner = &bounds[..bounds.len() - 1];
        let labels: Vec<u32> =
            y.iter().map(|&value| inner.partition_point(|&bound| bound < value) as u32).collect();
        let mut sizes = vec![0.0; bounds.len()];
        labels
            .iter()
            .enumerate()
            .for_each(|(i, &label)| sizes[label as usize] += rows.frequency(i));
        Self { labels, bounds, sizes }
    }

    pub(crate) fn count(&self) -> usize {
        self.bounds.len()
    }
}

/// The distinct values in increasing order, if there are at most `limit`.
pub(crate) fn few_distinct(values: &[f64], limit: usize) -> Option<Vec<f64>> {
    let mut found: Vec<f64> = Vec::new();
    for &value in values {
        let place = found.partition_point(|&seen| seen < value);
        if found.get(place) != Some(&value) {
            if found.len() == limit {
                return None;
            }
            found.insert(place, value);
        }
    }
    Some(found)
}

/// The distinct values in increasing order.
pub(crate) fn distinct(values: &[f64]) -> Vec<f64> {
    few_distinct(values, 256).unwrap_or_else(|| {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.dedup();
        sorted
    })
}
