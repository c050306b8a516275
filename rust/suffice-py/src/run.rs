//! Running the crate without the GIL, while still hearing Ctrl-C and showing progress.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use suffice::exec::{Execution, Progress, Simd};

use crate::errors::{exception, to_exception};

/// Taking the GIL back can cost 5 ms if another Python thread is busy.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Python's `Run`.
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
            Some(name) => {
                Simd::available().into_iter().find(|simd| simd.name() == name).ok_or_else(|| {
                    exception(
                        "SettingError",
                        format!("on this processor, SUFFICE_SIMD cannot be '{name}'"),
                    )
                })?
            }
            None => Simd::default(),
        };
        let (outcome, raised) = py.detach(|| {
            let last_poll = Cell::new(Instant::now());
            let last_stage = Cell::new("");
            let raised = RefCell::new(None);
            // The crate calls this on the calling thread, the only one on which Python sees
            // signals.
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
            (work(&execution), raised.take())
        });
        // Partitions leave their exception on the thread, and the monitor leaves its own in
        // `raised`.
        outcome.map_err(|error| PyErr::take(py).or(raised).unwrap_or_else(|| to_exception(error)))
    }

    fn poll(&self, py: Python<'_>, progress: Progress) -> PyResult<()> {
        py.check_signals()?;
        if let Some(show) = &self.on_progress {
            show.call1(py, (progress.stage, progress.iteration, progress.done, progress.total))?;
        }
        Ok(())
    }
}
