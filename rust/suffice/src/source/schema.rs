//! What is known of a matrix and its columns, apart from their values.

use crate::error::{Column, Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Schema<'a> {
    /// The matrix, as messages name it.
    pub argument: &'static str,
    /// Empty if the columns have no names.
    pub names: &'a [String],
    /// The relative precision of each column, if its values were rounded before they were stored.
    pub precisions: &'a [f64],
}

impl Schema<'_> {
    pub(crate) const fn unnamed(argument: &'static str) -> Self {
        Self { argument, names: &[], precisions: &[] }
    }

    pub(crate) fn column(&self, index: usize) -> Column {
        Column { index, name: self.names.get(index).cloned() }
    }

    /// Names the first of a row's values that is NaN or infinite.
    pub(crate) fn check_finite(&self, row: usize, values: impl Iterator<Item = f64>) -> Result<()> {
        let Some((index, value)) = values.enumerate().find(|(_, value)| !value.is_finite()) else {
            return Ok(());
        };
        let column = Some(self.column(index));
        Err(Error::NotFinite { argument: self.argument, value, row, column })
    }
}
