//! Partitions that a Python object schedules.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use suffice::{Error, Partitions};

/// Python's `Partitions`.
#[derive(Debug, FromPyObject)]
pub struct Scheduled {
    heights: Vec<usize>,
    single_precision: Vec<bool>,
    categorical: Vec<usize>,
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

    fn first_categorical(&self) -> Option<usize> {
        self.categorical.first().copied()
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
