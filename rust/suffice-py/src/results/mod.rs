//! The crate's results as dictionaries of numbers and arrays.

mod fits;
mod inference;

use ndarray::{Array1, Array2};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::Accumulator;

pub trait Report: Sized {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()>;

    fn report(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        let dictionary = PyDict::new(py);
        self.write(&dictionary)?;
        Ok(dictionary)
    }
}

impl Report for Accumulator {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("sample_size", self.sample_size())?;
        to.set_item("sums", self.to_bytes())
    }
}

pub struct RowWeights(pub Array1<f64>);

impl Report for RowWeights {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("weights", self.0.into_pyarray(to.py()))
    }
}

/// Values of y, and each column's fit at them.
pub struct Curves(pub Array1<f64>, pub Array2<f64>);

impl Report for Curves {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("values", self.0.into_pyarray(to.py()))?;
        to.set_item("fitted", self.1.into_pyarray(to.py()))
    }
}
