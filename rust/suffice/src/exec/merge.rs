//! Summaries of runs of rows that can be joined.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

/// A summary of some rows that can absorb the summary of later rows.
pub(crate) trait Merge {
    fn merge(&mut self, later: Self);
}

impl Merge for () {
    fn merge(&mut self, (): Self) {}
}

impl Merge for f64 {
    fn merge(&mut self, later: Self) {
        *self += later;
    }
}

impl Merge for DMatrix<f64> {
    fn merge(&mut self, later: Self) {
        *self += later;
    }
}

/// The first finding in row order.
impl<T> Merge for Option<T> {
    fn merge(&mut self, later: Self) {
        *self = self.take().or(later);
    }
}

impl<T: Merge> Merge for Vec<T> {
    fn merge(&mut self, later: Self) {
        for (sum, term) in self.iter_mut().zip(later) {
            sum.merge(term);
        }
    }
}

impl<T: Merge, const N: usize> Merge for [T; N] {
    fn merge(&mut self, later: Self) {
        for (sum, term) in self.iter_mut().zip(later) {
            sum.merge(term);
        }
    }
}

impl<A: Merge, B: Merge> Merge for (A, B) {
    fn merge(&mut self, later: Self) {
        self.0.merge(later.0);
        self.1.merge(later.1);
    }
}

/// Results joined in the order of their items.
#[derive(Serialize, Deserialize)]
pub(crate) struct InOrder<T>(pub Vec<T>);

impl<T> Merge for InOrder<T> {
    fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}
