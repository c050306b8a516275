//! Fitting.

use crate::error::Result;
use crate::exec::Execution;
use crate::model::Fit;
use crate::moments::Regression;
use crate::response::Needs;
use crate::sample::{Capabilities, Demands, Input};

/// The settings of a method. Each call that reads data fails, with an [`Error`](crate::Error) that
/// names the cause, if a setting or the data are unusable.
pub trait Method: Clone + Sync {
    /// The results that are particular to the method.
    type Details;
    /// The name in the literature.
    const NAME: &'static str;
    /// What it takes beside plain rows in memory.
    const TAKES: Capabilities = Capabilities::ROWS;

    /// What it wants of y.
    fn needs(&self) -> Needs;

    /// The method's own work, once the data have been checked. Call [`fit`](Self::fit) instead.
    fn estimate(&self, regression: &Regression<'_>) -> Result<Fit<Self::Details>>;

    /// Fits the method.
    fn fit(&self, data: &dyn Input) -> Result<Fit<Self::Details>> {
        self.fit_with(data, &Execution::default())
    }

    /// [`fit`](Self::fit), with control of threads and cancellation.
    fn fit_with(&self, data: &dyn Input, execution: &Execution<'_>) -> Result<Fit<Self::Details>> {
        prepared(self, data, execution, |regression| self.estimate(regression))
    }
}

/// Checks the data for a method, makes its functions of y, and does some work on those.
pub(crate) fn prepared<M: Method, T>(
    method: &M,
    data: &dyn Input,
    execution: &Execution<'_>,
    work: impl FnOnce(&Regression<'_>) -> Result<T>,
) -> Result<T> {
    let demands = Demands { method: M::NAME, needs: method.needs(), takes: M::TAKES };
    let sample = data.sample(&demands, execution)?;
    work(&Regression::new(&sample, execution)?)
}
