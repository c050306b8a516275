//! Partitions that a Python object schedules, and the two calls that its workers make.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use suffice::{Error, Partitions};

use crate::arrays::MatrixArgument;
use crate::run::{Run, to_exception};

/// `suffice._dask.Partitions`.
#[derive(Debug, FromPyObject)]
pub struct Scheduled {
    heights: Vec<usize>,
    single_precision: Vec<bool>,
    rows_per_call: usize,
    run: Py<PyAny>,
}

impl Partitions for Scheduled {
    fn heights(&self) -> &[usize] {
        &self.heights
    }

    fn single_precision(&self) -> &[bool] {
        &self.single_precision
    }

    fn rows_per_call(&self) -> usize {
        self.rows_per_call
    }

    fn run(&self, requests: Vec<(usize, Vec<u8>)>) -> suffice::Result<Vec<u8>> {
        Python::attach(|py| {
            let requests: Vec<_> = requests
                .into_iter()
                .map(|(index, request)| (index, PyBytes::new(py, &request)))
                .collect();
            let reply = || Ok(self.run.call1(py, (requests,))?.extract::<&[u8]>(py)?.to_vec());
            // The exception waits on this thread until `Run::detached` takes it.
            reply().map_err(|exception: PyErr| {
                exception.restore(py);
                Error::Interrupted
            })
        })
    }
}

#[pyfunction]
pub fn serve<'py>(
    py: Python<'py>,
    request: &[u8],
    rows: MatrixArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyBytes>> {
    let rows = rows.view()?;
    Ok(PyBytes::new(py, &run.detached(py, |execution| suffice::serve(request, rows, execution))?))
}

#[pyfunction]
pub fn merge_replies<'py>(
    py: Python<'py>,
    replies: Vec<Bound<'py, PyBytes>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let replies: Vec<_> = replies.iter().map(PyBytesMethods::as_bytes).collect();
    Ok(PyBytes::new(py, &py.detach(|| suffice::merge_replies(&replies)).map_err(to_exception)?))
}
