//! A user's matrix, in whatever layout and precision it has.

use std::ops::Range;

use ndarray::{Array2, ArrayBase, ArrayView2, CowRepr, Ix1, Ix2, s};

use super::{Partitions, View};
use crate::error::{Column, Error, Result, require};
use crate::linalg::kernels::{
    Block, Lookahead, Picked, Placement, pack_column, pack_rows, project_rows,
};
use crate::simd::Simd;

/// One column of a data frame.
#[derive(Clone, Copy, Debug)]
pub enum ColumnView<'a> {
    /// Double precision.
    F64(View<'a, f64, Ix1>),
    /// Single precision.
    F32(View<'a, f32, Ix1>),
}

impl ColumnView<'_> {
    fn len(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
        }
    }
}

/// Rows of predictors, read where they lie: an `f64` or `f32` view with any strides, or separate
/// columns. All sums are taken in `f64`.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    storage: Storage<'a>,
    argument: &'static str,
    names: &'a [String],
    /// For made-up rows, the storage error of each column of the real ones.
    noise: &'a [f64],
}

#[derive(Clone, Debug)]
enum Storage<'a> {
    F64(ArrayBase<CowRepr<'a, f64>, Ix2, f64>),
    F32(View<'a, f32, Ix2>),
    Columns(Vec<ColumnView<'a>>),
    Partitioned(&'a dyn Partitions),
}

/// Readers run inside a job, or after `check_at_hand`.
const ELSEWHERE: &str = "partitions are read by their workers";

impl<'a> From<ArrayView2<'a, f64>> for Matrix<'a> {
    fn from(view: ArrayView2<'a, f64>) -> Self {
        Self::of(Storage::F64(view.into()))
    }
}

impl From<Array2<f64>> for Matrix<'_> {
    fn from(array: Array2<f64>) -> Self {
        Self::of(Storage::F64(array.into()))
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Matrix<'a> {
    fn from(view: ArrayView2<'a, f32>) -> Self {
        Self::of(Storage::F32(view))
    }
}

impl<'a> Matrix<'a> {
    fn of(storage: Storage<'a>) -> Self {
        Self { storage, argument: "X", names: &[], noise: &[] }
    }

    /// A matrix whose columns are stored apart, as in a data frame.
    ///
    /// # Errors
    /// If the columns differ in length.
    pub fn from_columns(columns: Vec<ColumnView<'a>>) -> Result<Self> {
        let equal = columns.windows(2).all(|pair| pair[0].len() == pair[1].len());
        require(equal, "the length of the columns", "the same for all", "not")?;
        Ok(Self::of(Storage::Columns(columns)))
    }

    /// A matrix whose rows are held by workers. Methods that need the rows in memory refuse it.
    pub fn partitioned(partitions: &'a dyn Partitions) -> Self {
        Self::of(Storage::Partitioned(partitions))
    }

    pub(crate) fn partitions(&self) -> Option<&'a dyn Partitions> {
        if let Storage::Partitioned(partitions) = self.storage { Some(partitions) } else { None }
    }

    /// Checks that the rows are in memory; `purpose` is what needs them.
    pub(crate) fn check_at_hand(&self, purpose: &'static str) -> Result<()> {
        self.partitions().map_or(Ok(()), |_| Err(Error::NeedsRows(purpose)))
    }

    /// Names the columns, for errors and warnings.
    #[must_use]
    pub fn with_names(mut self, names: &'a [String]) -> Self {
        self.names = names;
        self
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        match &self.storage {
            Storage::F64(values) => values.dim(),
            Storage::F32(values) => values.dim(),
            Storage::Partitioned(rows) => {
                (rows.heights().iter().sum(), rows.single_precision().len())
            }
            Storage::Columns(columns) => {
                (columns.first().map_or(0, ColumnView::len), columns.len())
            }
        }
    }

    pub(crate) fn with_noise(mut self, noise: &'a [f64]) -> Self {
        self.noise = noise;
        self
    }

    pub(super) fn noise(&self, column: usize) -> f64 {
        self.noise.get(column).copied().unwrap_or(0.0)
    }

    pub(crate) fn called(mut self, argument: &'static str) -> Self {
        self.argument = argument;
        self
    }

    pub(crate) fn argument(&self) -> &'static str {
        self.argument
    }

    pub(crate) fn name(&self, index: usize) -> Column {
        Column { index, name: self.names.get(index).cloned() }
    }

    pub(crate) fn check_shape(&self, least: usize) -> Result<()> {
        let (argument, (rows, columns)) = (self.argument, self.shape());
        if columns == 0 {
            return Err(Error::NoColumns { argument, rows });
        }
        if rows < least { Err(Error::NoRows { argument, rows, columns, least }) } else { Ok(()) }
    }

    /// Checks that another argument has one entry per row.
    pub(crate) fn check_length(&self, argument: &'static str, length: usize) -> Result<()> {
        let (rows, columns) = self.shape();
        if length == rows { Ok(()) } else { Err(Error::Length { argument, length, rows, columns }) }
    }

    /// Names the first value of this row that is NaN or infinite.
    pub(crate) fn check_row(&self, row: usize) -> Result<()> {
        self.check_values(row, (0..self.shape().1).map(|j| self.get(row, j)))
    }

    /// `check_row`, given the row's values.
    pub(crate) fn check_values(&self, row: usize, values: impl Iterator<Item = f64>) -> Result<()> {
        match values.enumerate().find(|(_, value)| !value.is_finite()) {
            Some((j, value)) => Err(Error::NotFinite {
                argument: self.argument,
                value,
                row,
                column: Some(self.name(j)),
            }),
            None => Ok(()),
        }
    }

    fn column(&self, index: usize) -> ColumnView<'_> {
        match &self.storage {
            Storage::F64(values) => ColumnView::F64(values.column(index)),
            Storage::F32(values) => ColumnView::F32(values.column(index)),
            Storage::Columns(columns) => columns[index],
            Storage::Partitioned(_) => unreachable!("{ELSEWHERE}"),
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match self.column(column) {
            ColumnView::F64(values) => values[row],
            ColumnView::F32(values) => values[row].into(),
        }
    }

    /// The relative precision in which a column is stored.
    pub(crate) fn epsilon(&self, column: usize) -> f64 {
        let single = self.partitions().map_or_else(
            || matches!(self.column(column), ColumnView::F32(_)),
            |rows| rows.single_precision()[column],
        );
        if single { f32::EPSILON.into() } else { f64::EPSILON }
    }

    pub(super) fn pack(
        &self,
        simd: Simd,
        rows: &Picked<'_>,
        places: &[Placement],
        factors: &[f64],
        to: &mut Block,
    ) {
        match &self.storage {
            Storage::F64(values) => pack_rows(simd, values.view(), rows, places, factors, to),
            Storage::F32(values) => pack_rows(simd, values.view(), rows, places, factors, to),
            Storage::Partitioned(_) => unreachable!("{ELSEWHERE}"),
            Storage::Columns(columns) => {
                for (j, &place) in places.iter().enumerate() {
                    match columns[place.source] {
                        ColumnView::F64(values) => {
                            pack_column(simd, values, rows, place, factors, to.column_mut(j))
                        }
                        ColumnView::F32(values) => {
                            pack_column(simd, values, rows, place, factors, to.column_mut(j))
                        }
                    }
                }
            }
        }
    }

    /// `project_rows` on these rows, if they lie together. Says whether it was done.
    pub(crate) fn project(
        &self,
        simd: Simd,
        rows: Range<usize>,
        centre: &[f64],
        directions: &[f64],
        to: &mut [f64],
    ) -> bool {
        match &self.storage {
            Storage::F64(values) => values
                .slice(s![rows, ..])
                .to_slice()
                .is_some_and(|run| project_rows(simd, run, centre, directions, to)),
            Storage::F32(values) => values
                .slice(s![rows, ..])
                .to_slice()
                .is_some_and(|run| project_rows(simd, run, centre, directions, to)),
            _ => false,
        }
    }

    /// Notes where these rows lie, if they lie together or column by column.
    pub(super) fn locate(&self, rows: Range<usize>, places: &[Placement], ahead: &mut Lookahead) {
        let together = match &self.storage {
            Storage::F64(values) => {
                values.slice(s![rows.clone(), ..]).to_slice().map(|run| ahead.push(run))
            }
            Storage::F32(values) => {
                values.slice(s![rows.clone(), ..]).to_slice().map(|run| ahead.push(run))
            }
            Storage::Columns(_) | Storage::Partitioned(_) => None,
        };
        if together.is_none() {
            for place in places {
                match self.column(place.source) {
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
}
