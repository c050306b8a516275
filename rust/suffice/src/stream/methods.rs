//! The methods that need only moments.

use super::accumulator::Accumulator;
use super::plan::Needs;
use super::stand_in::{Names, StandIn};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::methods::{
    Core, Dr, EnvelopePfc, EnvelopeRegression, EnvelopeRegressionFit, Hessians, Lad, Method, Pc,
    Pfc, Phd, Pir, Save, Sir,
};
use crate::response::Basis;

/// A method that can be fitted to chunks of rows, each read once.
///
/// The fit equals that of all rows in memory with the same slices or knots, but for three things. Columns
/// are resolved only to 3e-7 of their deviation. Shrinkage must be given as a number. And the automatic
/// dimension comes from BIC with a smooth basis, and from tests that assume normal predictors for SAVE, DR,
/// pHd, LAD and CORE, which warn of that.
pub trait Streaming {
    /// The fitted type.
    type Fit;

    /// An empty accumulator for these settings. The dimension may change before the fit.
    fn accumulator(&self) -> Accumulator;

    /// Fits the rows that have been added so far.
    ///
    /// # Errors
    /// As for a fit in memory, or if the accumulator was made for other slices or another basis.
    fn fit_moments(&self, sums: &Accumulator, execution: &Execution<'_>) -> Result<Self::Fit> {
        self.fit_named(sums, &[], &[], execution)
    }

    /// [`fit_moments`](Self::fit_moments), with names of the columns and of the classes for messages.
    ///
    /// # Errors
    /// As for `fit_moments`.
    fn fit_named(
        &self,
        sums: &Accumulator,
        columns: &[String],
        classes: &[String],
        execution: &Execution<'_>,
    ) -> Result<Self::Fit>;
}

fn stand_in<'a>(
    method: &impl Streaming,
    sums: &'a Accumulator,
    names: Names<'a>,
) -> Result<StandIn<'a>> {
    if method.accumulator().needs == sums.needs {
        StandIn::new(sums, names)
    } else {
        Err(Error::DifferentPlans)
    }
}

macro_rules! streaming_reducers {
    ($($method:ty: $needs:expr;)*) => {$(
        impl Streaming for $method {
            type Fit = <Self as Method>::Fit;

            fn accumulator(&self) -> Accumulator {
                let needs: fn(&Self) -> Needs = $needs;
                Accumulator::new(needs(self))
            }

            fn fit_named(
                &self,
                sums: &Accumulator,
                columns: &[String],
                classes: &[String],
                execution: &Execution<'_>,
            ) -> Result<Self::Fit> {
                let stand_in = stand_in(self, sums, Names { columns, classes })?;
                let mut fit = self.fit_with(&stand_in.data(), execution)?;
                stand_in.correct(&mut fit.reduction, &mut fit.description, &mut fit.warnings)?;
                Ok(fit)
            }
        }
    )*};
}

fn slices(count: usize) -> Needs {
    Needs::Basis(Basis::Slices(count))
}

streaming_reducers! {
    Pc: |_| Needs::Nothing;
    Pfc: |method| Needs::Basis(method.basis);
    Pir: |method| Needs::Basis(method.kernel.basis);
    EnvelopePfc: |method| Needs::Basis(method.basis);
    Sir: |method| slices(method.kernel.slices);
    Save: |method| slices(method.kernel.slices);
    Dr: |method| slices(method.kernel.slices);
    Lad: |method| method.kernel.slices.map_or(Needs::DefaultSlices, slices);
    Core: |method| slices(method.kernel.slices.unwrap_or(Core::DEFAULT_SLICES));
    Phd: |method| Needs::Amounts { of_x: method.kernel == Hessians::Residual };
}

impl Streaming for EnvelopeRegression {
    type Fit = EnvelopeRegressionFit;

    fn accumulator(&self) -> Accumulator {
        Accumulator::new(Needs::Columns)
    }

    fn fit_named(
        &self,
        sums: &Accumulator,
        columns: &[String],
        classes: &[String],
        execution: &Execution<'_>,
    ) -> Result<Self::Fit> {
        let stand_in = stand_in(self, sums, Names { columns, classes })?;
        let mut fit = self.fit_with(&stand_in.data(), execution)?;
        stand_in.correct(&mut fit.linear, &mut fit.description, &mut fit.warnings)?;
        fit.response_mean += &stand_in.reference_of_f();
        fit.intercept = &fit.response_mean - fit.linear.components().dot(&fit.linear.mean());
        Ok(fit)
    }
}
