//! Rows that workers hold, in partitions.

use super::row_source::{Location, Partitions, RowSource};

impl RowSource for &dyn Partitions {
    fn size(&self) -> (usize, usize) {
        (self.heights().iter().sum(), self.single_precision().len())
    }

    fn epsilon(&self, column: usize) -> f64 {
        if self.single_precision()[column] { f32::EPSILON.into() } else { f64::EPSILON }
    }

    fn first_categorical(&self) -> Option<usize> {
        Partitions::first_categorical(*self)
    }

    fn location(&self) -> Location<'_> {
        Location::Partitioned(*self)
    }
}
