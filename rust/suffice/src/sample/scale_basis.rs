//! The functions g(y) on which the logarithm of NLPFC's scale is linear.

use std::borrow::Cow;

use nalgebra::{DMatrix, DVector};

use super::checked::Sample;
use crate::error::Result;
use crate::exec::Execution;
use crate::memory;
use crate::response::{Design, Knots, Products};
use crate::tolerances::ROUNDED_WEIGHT;

/// A smaller class takes the average of the others' log scales.
const LEAST_CLASS_SIZE: f64 = 5.0;

/// K functions that sum to 1: hats on the default knots, or an indicator per large class.
pub(crate) struct ScaleBasis<'a> {
    pub design: Design<'a>,
    /// The functions of the design that have a parameter of their own. Each other one is shared
    /// equally among all parameters.
    own: Vec<usize>,
}

impl<'a> ScaleBasis<'a> {
    pub(crate) fn constant() -> Self {
        Self { design: Design::Constant, own: vec![0] }
    }

    /// `default_knots` is the design of f(y) if that is the automatic one, whose knots g shares.
    pub(crate) fn varying(
        sample: &'a Sample<'a>,
        default_knots: Option<&Design<'a>>,
        execution: &Execution<'_>,
    ) -> Result<Self> {
        if let Some(classes) = &sample.classes {
            let own: Vec<usize> = (0..classes.count())
                .filter(|&k| classes.sizes[k] >= LEAST_CLASS_SIZE * ROUNDED_WEIGHT)
                .collect();
            memory::reserve(4.0 * (own.len() as f64).powi(2), || {
                format!("a scale for each of {} classes", own.len())
            })?;
            return Ok(if own.len() < 2 {
                Self::constant()
            } else {
                Self { design: Design::Indicators(Cow::Borrowed(classes)), own }
            });
        }
        let design = match default_knots {
            Some(Design::Hats { knots, y, rank }) => {
                Design::Hats { knots: knots.clone(), y, rank: *rank }
            }
            _ => {
                let knots = Knots::at_quantiles(
                    &sample.y,
                    sample.rows.frequencies(),
                    sample.rows.total(),
                    Knots::DEFAULT_COUNT,
                );
                Design::hats(knots, &sample.y, execution)?
            }
        };
        Ok(Self { own: (0..design.width()).collect(), design })
    }

    /// The number K of parameters.
    pub(crate) fn count(&self) -> usize {
        self.own.len()
    }

    /// The coefficients on the design that give g'theta.
    pub(crate) fn coefficients(&self, theta: &DVector<f64>) -> Vec<f64> {
        let mut coefficients = vec![theta.mean(); self.design.width()];
        for (&k, &value) in self.own.iter().zip(theta) {
            coefficients[k] = value;
        }
        coefficients
    }

    /// A sum against the design, as the sum against g.
    pub(crate) fn sums(&self, sums: &[f64]) -> DVector<f64> {
        let shared = self.shared(sums) / self.count() as f64;
        DVector::from_iterator(self.count(), self.own.iter().map(|&k| sums[k] + shared))
    }

    /// A sum of products of the design, as the sum of g g'.
    pub(crate) fn products(&self, products: &Products) -> DMatrix<f64> {
        match products {
            Products::Full(sums) => sums.clone(),
            Products::Diagonal(sums) => {
                let shared = self.shared(sums.as_slice()) / (self.count() as f64).powi(2);
                DMatrix::from_diagonal(&sums.select_rows(&self.own)).add_scalar(shared)
            }
        }
    }

    fn shared(&self, sums: &[f64]) -> f64 {
        sums.iter()
            .enumerate()
            .filter(|(k, _)| self.own.binary_search(k).is_err())
            .map(|(_, sum)| sum)
            .sum()
    }
}
