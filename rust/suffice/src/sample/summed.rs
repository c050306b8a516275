//! Rows that are known only by their moments.

use std::borrow::Cow;

use super::cell::Cell;
use crate::response::{Plan, Treatment};
use crate::source::{Encoding, Schema, Term};

/// The mean and covariance of X in each class or slice, or those of (f(y), X) over all rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct SummedRows<'a> {
    pub cells: Vec<Cow<'a, Cell>>,
    /// The number of leading columns of a cell that are functions of y. If there are any, there is
    /// just one cell.
    pub functions: usize,
    /// A value of y for each cell, and how to treat it, if y alone decides the cell.
    pub y: Option<(Vec<f64>, Treatment)>,
    /// The slices or functions that the cells were made for, unless each value of y has its own.
    pub plan: Option<Plan>,
    /// The classes of y, if there are any and the cells do not show them.
    pub classes: Option<Vec<f64>>,
    /// Whether y has two values.
    pub is_binary: bool,
    /// The number of rows.
    pub rows: usize,
    /// The largest error of storing a value of each column of X.
    pub noise: Vec<f64>,
    /// False for covariance matrices that came without means.
    pub has_means: bool,
    pub column_names: &'a [String],
    pub encoding: Option<(&'a Encoding, Vec<Term>)>,
    pub class_names: &'a [String],
}

impl SummedRows<'_> {
    pub(crate) fn schema(&self) -> Schema<'_> {
        let encoding = self.encoding.as_ref().map(|(encoding, terms)| (*encoding, &terms[..]));
        Schema { names: self.column_names, encoding, ..Schema::unnamed("X") }
    }

    /// The number of columns of X.
    pub(crate) fn columns(&self) -> usize {
        self.noise.len()
    }
}
