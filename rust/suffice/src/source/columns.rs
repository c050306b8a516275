//! Columns that are stored apart, as in a data frame.

use std::ops::Range;

use ndarray::Ix1;

use super::dense::View;
use super::row_source::{InMemory, Location, RowSource};
use crate::exec::Simd;
use crate::linalg::kernels::{Block, Lookahead, Picked, Placement, pack_column};

/// One column of a data frame.
#[derive(Clone, Copy, Debug)]
pub enum ColumnView<'a> {
    /// Double precision.
    F64(View<'a, f64, Ix1>),
    /// Single precision.
    F32(View<'a, f32, Ix1>),
}

impl ColumnView<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
        }
    }
}

impl RowSource for Vec<ColumnView<'_>> {
    fn size(&self) -> (usize, usize) {
        (self.first().map_or(0, ColumnView::len), self.len())
    }

    fn epsilon(&self, column: usize) -> f64 {
        match self[column] {
            ColumnView::F64(_) => f64::EPSILON,
            ColumnView::F32(_) => f32::EPSILON.into(),
        }
    }

    fn location(&self) -> Location<'_> {
        Location::InMemory(self)
    }
}

impl InMemory for Vec<ColumnView<'_>> {
    fn value(&self, row: usize, column: usize) -> f64 {
        match &self[column] {
            ColumnView::F64(values) => values[row],
            ColumnView::F32(values) => values[row].into(),
        }
    }

    fn pack(
        &self,
        simd: Simd,
        rows: &Picked<'_>,
        places: &[Placement],
        factors: &[f64],
        to: &mut Block,
    ) {
        for (j, &place) in places.iter().enumerate() {
            let to = to.column_mut(j);
            match self[place.source] {
                ColumnView::F64(values) => pack_column(simd, values, rows, place, factors, to),
                ColumnView::F32(values) => pack_column(simd, values, rows, place, factors, to),
            }
        }
    }

    fn locate(&self, rows: Range<usize>, places: &[Placement], ahead: &mut Lookahead) {
        for place in places {
            match self[place.source] {
                ColumnView::F64(values) => {
                    values.to_slice().map(|all| ahead.push(&all[rows.clone()]))
                }
                ColumnView::F32(values) => {
                    values.to_slice().map(|all| ahead.push(&all[rows.clone()]))
                }
            };
        }
    }
}
