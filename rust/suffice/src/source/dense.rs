//! One array of numbers, with any strides.

use std::ops::Range;

use ndarray::{ArrayBase, CowRepr, Ix2, s};

use super::row_source::{InMemory, Location, RowSource};
use crate::exec::Simd;
use crate::linalg::kernels::{
    Block, Element, Lookahead, Picked, Placement, pack_rows, project_rows,
};

/// An array that is borrowed or owned.
pub(crate) type Dense<'a> = ArrayBase<CowRepr<'a, f64>, Ix2, f64>;

impl<T: Element, S: ndarray::Data<Elem = T> + Sync> RowSource for ArrayBase<S, Ix2, T> {
    fn size(&self) -> (usize, usize) {
        self.dim()
    }

    fn epsilon(&self, _: usize) -> f64 {
        T::EPSILON
    }

    fn location(&self) -> Location<'_> {
        Location::InMemory(self)
    }
}

impl<T: Element, S: ndarray::Data<Elem = T> + Sync> InMemory for ArrayBase<S, Ix2, T> {
    fn value(&self, row: usize, column: usize) -> f64 {
        self[(row, column)].widen()
    }

    fn pack(
        &self,
        simd: Simd,
        rows: &Picked<'_>,
        places: &[Placement],
        factors: &[f64],
        to: &mut Block,
    ) {
        pack_rows(simd, self.view(), rows, places, factors, to);
    }

    fn locate(&self, rows: Range<usize>, places: &[Placement], ahead: &mut Lookahead) {
        if let Some(run) = self.slice(s![rows.clone(), ..]).to_slice() {
            return ahead.push(run);
        }
        for place in places {
            if let Some(column) = self.column(place.source).to_slice() {
                ahead.push(&column[rows.clone()]);
            }
        }
    }

    fn project(&self, simd: Simd, rows: Range<usize>, map: [&[f64]; 2], to: &mut [f64]) -> bool {
        let [centre, directions] = map;
        let run = self.slice(s![rows, ..]).to_slice();
        run.is_some_and(|run| project_rows(simd, run, centre, directions, to))
    }
}
