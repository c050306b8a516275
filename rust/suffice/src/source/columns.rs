//! Columns that are stored apart, as in a data frame.

use std::collections::HashMap;
use std::ops::Range;

use ndarray::{ArrayView1, Ix1};

use super::numbers::{Numbers, View, with_view};
use super::row_source::{InMemory, Location, RowSource};
use crate::exec::Simd;
use crate::linalg::kernels::{Block, Element, Lookahead, Picked, Placement, pack_column};

/// One column of a data frame. A view of numbers converts to it with `into`, and so does a
/// reference to [`Categories`].
#[derive(Clone, Debug)]
pub enum ColumnView<'a> {
    /// Numbers, in which NaN is a gap.
    Numbers(Numbers<'a, Ix1>),
    /// A categorical column.
    Labels {
        /// Each row's position in `labels`. A negative one is a gap.
        codes: View<'a, i32, Ix1>,
        /// The labels, in any order. Spaces around one do not count, and a blank one is a gap.
        labels: &'a [String],
    },
}

impl<'a, T> From<ArrayView1<'a, T>> for ColumnView<'a>
where
    Numbers<'a, Ix1>: From<ArrayView1<'a, T>>,
{
    fn from(values: ArrayView1<'a, T>) -> Self {
        Self::Numbers(values.into())
    }
}

/// A categorical column that is collected from each row's label, or `None` for a gap.
#[derive(Clone, Debug, Default)]
pub struct Categories {
    codes: Vec<i32>,
    labels: Vec<String>,
}

impl<'a> FromIterator<Option<&'a str>> for Categories {
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(rows: I) -> Self {
        let mut labels = Vec::new();
        let mut known = HashMap::new();
        let mut code_of = |label: &'a str| {
            *known.entry(label).or_insert_with(|| {
                labels.push(label.to_owned());
                labels.len() as i32 - 1
            })
        };
        let codes = rows.into_iter().map(|label| label.map_or(-1, &mut code_of)).collect();
        Self { codes, labels }
    }
}

impl<'a> From<&'a Categories> for ColumnView<'a> {
    fn from(column: &'a Categories) -> Self {
        Self::Labels { codes: (&column.codes).into(), labels: &column.labels }
    }
}

impl ColumnView<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => with_view!(numbers, values => values.len()),
            Self::Labels { codes, .. } => codes.len(),
        }
    }

    /// Whether every code has a label.
    pub(super) fn is_complete(&self) -> bool {
        let Self::Labels { codes, labels } = self else { return true };
        i64::from(codes.fold(-1, |most, &code| code.max(most))) < labels.len() as i64
    }

    /// The numbers, or the codes of the labels.
    fn numbers(&self) -> Numbers<'_, Ix1> {
        match self {
            Self::Numbers(numbers) => numbers.clone(),
            Self::Labels { codes, .. } => Numbers::I32(*codes),
        }
    }
}

fn epsilon_of<T: Element>(_: &ArrayView1<'_, T>) -> f64 {
    T::EPSILON
}

impl RowSource for Vec<ColumnView<'_>> {
    fn size(&self) -> (usize, usize) {
        (self.first().map_or(0, ColumnView::len), self.len())
    }

    fn epsilon(&self, column: usize) -> f64 {
        with_view!(self[column].numbers(), values => epsilon_of(&values))
    }

    fn first_categorical(&self) -> Option<usize> {
        self.iter().position(|column| matches!(column, ColumnView::Labels { .. }))
    }

    fn location(&self) -> Location<'_> {
        Location::InMemory(self)
    }
}

impl InMemory for Vec<ColumnView<'_>> {
    fn value(&self, row: usize, column: usize) -> f64 {
        match &self[column] {
            ColumnView::Numbers(numbers) => with_view!(numbers, values => values[row].widen()),
            ColumnView::Labels { codes, .. } => codes[row].into(),
        }
    }

    fn labels(&self, column: usize) -> Option<&[String]> {
        if let ColumnView::Labels { labels, .. } = self[column] { Some(labels) } else { None }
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
            let numbers = self[place.source].numbers();
            with_view!(numbers, values => pack_column(simd, values, rows, place, factors, to));
        }
    }

    fn locate(&self, rows: Range<usize>, places: &[Placement], ahead: &mut Lookahead) {
        for place in places {
            with_view!(self[place.source].numbers(), values => {
                if let Some(all) = values.to_slice() {
                    ahead.push(&all[rows.clone()]);
                }
            });
        }
    }
}
