//! A user's matrix, in whatever layout and precision it has.

use ndarray::{Array2, ArrayView2, Ix2, ShapeBuilder};

use super::columns::ColumnView;
use super::dense::{Dense, View};
use super::row_source::{Partitions, RowSource};
use super::schema::Schema;
use super::view::Source;
use crate::error::{Error, Result, require};
use crate::exec::Execution;

/// Rows of predictors, read where they lie: an `f64` or `f32` array with any strides, separate
/// columns, or partitions. All sums are taken in `f64`.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    storage: Storage<'a>,
    pub(crate) schema: Schema<'a>,
}

#[derive(Clone, Debug)]
enum Storage<'a> {
    F64(Dense<'a>),
    F32(View<'a, f32, Ix2>),
    Columns(Vec<ColumnView<'a>>),
    Partitioned(&'a dyn Partitions),
}

impl<'a> From<ArrayView2<'a, f64>> for Matrix<'a> {
    fn from(view: ArrayView2<'a, f64>) -> Self {
        Self::of(Storage::F64(view.into()))
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Matrix<'a> {
    fn from(view: ArrayView2<'a, f32>) -> Self {
        Self::of(Storage::F32(view))
    }
}

impl From<Array2<f64>> for Matrix<'_> {
    fn from(array: Array2<f64>) -> Self {
        Self::of(Storage::F64(array.into()))
    }
}

impl<'a, T> From<&'a Array2<T>> for Matrix<'a>
where
    ArrayView2<'a, T>: Into<Self>,
{
    fn from(array: &'a Array2<T>) -> Self {
        array.view().into()
    }
}

impl<'a> Matrix<'a> {
    fn of(storage: Storage<'a>) -> Self {
        Self { storage, schema: Schema::unnamed("X") }
    }

    /// A matrix in a plain slice of `f64` or `f32`, as any linear algebra crate can give. Entry (i,
    /// j) is `values[i * strides.0 + j * strides.1]`, so rows that follow each other have
    /// `(columns, 1)`.
    ///
    /// # Errors
    /// If the slice is too short.
    pub fn from_slice<T>(
        values: &'a [T],
        shape: (usize, usize),
        strides: (usize, usize),
    ) -> Result<Self>
    where
        ArrayView2<'a, T>: Into<Self>,
    {
        match ArrayView2::from_shape(shape.strides(strides), values) {
            Ok(view) => Ok(view.into()),
            Err(_) => Err(Error::setting("the slice", "long enough for its shape", values.len())),
        }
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

    /// Names the columns, for errors and warnings.
    #[must_use]
    pub fn with_names(mut self, names: &'a [String]) -> Self {
        self.schema.names = names;
        self
    }

    /// Gives each column's relative precision, for values that were widened from a coarser type
    /// such as half precision. Columns are then not told apart by their rounding errors.
    #[must_use]
    pub fn with_precisions(mut self, precisions: &'a [f64]) -> Self {
        self.schema.precisions = precisions;
        self
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.row_source().size()
    }

    /// Checks that no value is NaN or infinite. Fits and transforms do that by themselves.
    ///
    /// # Errors
    /// Naming the first such value, or if there are no rows in memory.
    pub fn check_finite(&self, execution: &Execution<'_>) -> Result<()> {
        self.check_shape(1)?;
        self.all_rows().in_memory("checking values")?.finite_extremes(execution).map(drop)
    }

    fn row_source(&self) -> &dyn RowSource {
        match &self.storage {
            Storage::F64(values) => values,
            Storage::F32(values) => values,
            Storage::Columns(columns) => columns,
            Storage::Partitioned(partitions) => partitions,
        }
    }

    pub(crate) fn all_rows(&self) -> Source<'_> {
        Source::new(self.row_source(), self.schema)
    }

    pub(crate) fn called(mut self, argument: &'static str) -> Self {
        self.schema.argument = argument;
        self
    }

    /// Checks that there is a column, and at least this many rows.
    pub(crate) fn check_shape(&self, least: usize) -> Result<()> {
        let argument = self.schema.argument;
        match self.shape() {
            (rows, 0) => Err(Error::NoColumns { argument, rows }),
            (rows, columns) if rows < least => {
                Err(Error::NoRows { argument, rows, columns, least })
            }
            _ => Ok(()),
        }
    }

    /// Checks that another argument has one entry per row.
    pub(crate) fn check_length(&self, argument: &'static str, length: usize) -> Result<()> {
        let (rows, columns) = self.shape();
        if length == rows { Ok(()) } else { Err(Error::Length { argument, length, rows, columns }) }
    }
}
