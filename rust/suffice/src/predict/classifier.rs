//! A reducer and a rule for classes, fitted together.

use super::mixture::Mixture;
use super::predictive::{Predictive, no_inverse, training_rows};
use super::support::Support;
use crate::data::{Data, Response};
use crate::error::Result;
use crate::exec::Execution;
use crate::response::Sample;

/// How a [`Classifier`] predicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClassifierRule {
    /// Quadratic discriminant analysis on the reducer's output, which by default is (L, log q).
    #[default]
    Discriminant,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
}

/// A reducer followed by a rule that predicts a class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classifier<M> {
    /// The method of reduction.
    pub reducer: M,
    /// The rule.
    pub rule: ClassifierRule,
}

impl<M: Predictive> Classifier<M> {
    /// Fits both, with each distinct y as a class. The mixture's points are the classes.
    ///
    /// # Errors
    /// As for [`Method::fit`](crate::Method::fit), or if the reducer lacks the model that the
    /// rule needs.
    pub fn fit(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<(M::Fit, Mixture)> {
        let y = data.y.map(|y| {
            if let Response::Auto(values) | Response::Continuous(values) = y {
                Response::Classes(values)
            } else {
                y
            }
        });
        let data = &Data { y, ..data.clone() };
        if self.rule == ClassifierRule::Inverse {
            let (fit, mixture) = self.reducer.fit_inverse(data, execution)?;
            return Ok((fit, mixture.ok_or_else(no_inverse::<M>)?));
        }
        let (fit, sample) =
            (self.reducer.fit_with(data, execution)?, Sample::new(data, execution)?);
        let (support, reduced) = (
            Support::new(&sample, &[])?,
            training_rows(&self.reducer, &fit, &sample, execution)?.0,
        );
        let mixture = Mixture::normal(
            &sample,
            &support,
            (0..support.masses.len()).collect(),
            reduced.view(),
            1.0,
        )?;
        Ok((fit, mixture))
    }
}
