//! Running the crate without the GIL, while still hearing Ctrl-C and showing progress.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use suffice::{Error, Execution, Progress, Simd};

/// Taking the GIL back can cost 5 ms if another Python thread is busy.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub fn to_exception(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn unknown(name: &str, value: &str) -> PyErr {
    PyValueError::new_err(format!("{name} cannot be '{value}'"))
}

/// `suffice._run.Run`.
#[derive(FromPyObject)]
pub struct Run {
    threads: Option<usize>,
    simd: Option<String>,
    on_progress: Option<Py<PyAny>>,
}

impl Run {
    pub fn detached<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Execution<'_>) -> suffice::Result<T> + Send,
    ) -> PyResult<T> {
        let simd = match &self.simd {
            Some(name) => Simd::available()
                .into_iter()
                .find(|simd| simd.name() == name)
                .ok_or_else(|| unknown("on this processor, SUFFICE_SIMD", name))?,
            None => Simd::default(),
        };
        let outcome = py.detach(|| {
            let (last_poll, last_stage, raised) =
                (Cell::new(Instant::now()), Cell::new(""), RefCell::new(None));
            // The crate calls this on the calling thread, the only one on which Python sees signals.
            let keep_going = |progress: Progress| {
                let new_stage = last_stage.replace(progress.stage) != progress.stage
                    && self.on_progress.is_some();
                if new_stage || last_poll.get().elapsed() >= POLL_INTERVAL {
                    raised.replace(Python::attach(|py| self.poll(py, progress)).err());
                    last_poll.set(Instant::now());
                }
                raised.borrow().is_none()
            };
            let execution = Execution::default().simd(simd).monitor(&keep_going);
            let execution = match self.threads {
                Some(threads) => execution.threads(threads),
                None => execution,
            };
            work(&execution).map_err(|error| raised.take().unwrap_or_else(|| to_exception(error)))
        });
        outcome.map_err(|exception| PyErr::take(py).unwrap_or(exception))
    }

    fn poll(&self, py: Python<'_>, progress: Progress) -> PyResult<()> {
        py.check_signals()?;
        if let Some(show) = &self.on_progress {
            show.call1(py, (progress.stage, progress.iteration, progress.done, progress.total))?;
        }
        Ok(())
    }
}
