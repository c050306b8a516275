//! Iterative Hessian transformation.

use nalgebra::{DMatrix, DVector};

use super::phd::{Hessian, Hessians, on_amounts};
use super::{Analysis, Kernel, MomentMethod, Setup, Spectrum};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::inference::{Dimension, DimensionRule, DimensionTest, Question, Test};
use crate::linalg::kernels::Block;
use crate::linalg::{graded_left_singular, scale_columns, scale_rows};
use crate::moments::Regression;
use crate::response::Sample;

/// Iterative Hessian transformation (Cook and Li 2002). With r the standardised y, b the mean of
/// r z and H the mean of r z z', the kernel is BB' for B = (b, Hb, ..., H^(p-1) b). It finds the
/// directions of the mean of y, provided that y has a linear trend in them.
pub type Iht = MomentMethod<IhtKernel>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IhtKernel {
    scale_columns: bool,
}

impl Iht {
    /// Scales each column of B to unit length, as R's `itdr` does. That magnifies columns of pure
    /// noise, so it is off by default.
    #[must_use]
    pub fn scale_columns(self, scale_columns: bool) -> Self {
        Self { kernel: IhtKernel { scale_columns }, ..self }
    }
}

impl Kernel for IhtKernel {
    const NAME: &'static str = "IHT";
    const HAS_PERMUTATION_TEST: bool = false;

    fn regression<'a>(
        &self,
        sample: &'a mut Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Regression<'a>> {
        on_amounts(sample, Self::NAME, execution)
    }

    fn analyse<'a>(&self, setup: &'a Setup<'a>, _: Dimension) -> Result<Box<dyn Analysis + 'a>> {
        let hessian = Hessian::new(setup, Hessians::Response)?;
        let slope = hessian.spectrum.vectors.tr_mul(&hessian.slope);
        Ok(Box::new(Krylov { setup, hessian, slope, scale_columns: self.scale_columns }))
    }
}

/// All vectors here are in the eigenbasis of H, where multiplying by H is entrywise.
struct Krylov<'a> {
    setup: &'a Setup<'a>,
    hessian: Hessian<'a>,
    slope: DVector<f64>,
    scale_columns: bool,
}

/// An orthonormal vector q of the Krylov space, and the length g that it had before scaling.
struct Step {
    direction: DVector<f64>,
    length: f64,
}

impl Analysis for Krylov<'_> {
    fn spectrum(&self, _: usize) -> Result<Spectrum> {
        let (p, Spectrum { values, vectors }) = (self.setup.rank(), &self.hessian.spectrum);
        let mut powers = DMatrix::zeros(p, p);
        let mut power = self.slope.clone();
        for mut column in powers.column_iter_mut() {
            if self.scale_columns {
                power /= power.norm().max(f64::MIN_POSITIVE);
            }
            if power.amax() > 1e140 {
                return Err(Error::KrylovOverflow(p));
            }
            column.copy_from(&power);
            power.component_mul_assign(values);
        }
        // An eigenvalue of H above 1 makes its row dwarf all the others. A hint of I keeps the
        // problem regular where b is exactly 0, as in a balanced design.
        let (singular, left) = graded_left_singular(&(powers + DMatrix::identity(p, p) * 1e-100));
        Ok(Spectrum { values: singular.map(|value| value * value), vectors: vectors * left })
    }

    /// Tests whether each new Krylov vector leaves the span of the earlier ones by more than its noise.
    fn dimension_test(&self, question: Question) -> Result<DimensionTest> {
        if question.rule != DimensionRule::Default {
            return question.unsupported("IHT");
        }
        let (n, p, curvatures) =
            (self.setup.total(), self.setup.rank(), &self.hessian.spectrum.values);
        let (sweep, slope) = (self.hessian.sweep(&self.hessian.spectrum.vectors), &self.slope);
        let mut steps: Vec<Step> = Vec::new();
        question.until_answered().sequential(p, |d| {
            self.setup.regression.execution.enter("choosing the dimension", d + 1);
            let mut next = steps
                .last()
                .map_or_else(|| slope.clone(), |step| step.direction.component_mul(curvatures));
            // Twice, because the second time removes the rounding error of the first.
            for step in steps.iter().chain(&steps) {
                next.axpy(-step.direction.dot(&next), &step.direction, 1.0);
            }
            let noise = sweep
                .moments(&[p], |_, columns, terms| {
                    write_influence(columns, slope, curvatures, &steps, terms)
                })?
                .remove(0)
                .second;
            let length = next.norm();
            steps.push(Step { direction: next / length.max(f64::MIN_POSITIVE), length });
            Ok(match d {
                0 => Test::chi_square(
                    n * p as f64 * length * length / noise.trace().max(f64::MIN_POSITIVE),
                    p as f64,
                ),
                _ => Test::weighted(n * length * length, &noise, 1),
            })
        })
    }
}

/// Writes each row's influence u on the next Krylov vector; before any step that is r z.
///
/// With e_0 = 0 and e_1 = (r - b'z) z/|b|, and P projecting off q_1 to q_d:
/// u = P[(r q'z - b'q - z'Hq) z + (H - q'Hq) e_d - g_d e_(d-1)] for q = q_d, and e_(d+1) = u/g_(d+1).
fn write_influence(
    columns: &Block,
    slope: &DVector<f64>,
    curvatures: &DVector<f64>,
    steps: &[Step],
    terms: &mut Block,
) {
    let (rows, p) = (columns.rows(), slope.len());
    let z = DMatrix::from_iterator(rows, p, (0..p).flat_map(|j| columns.column(j)).copied());
    let r = DVector::from_column_slice(columns.column(p));
    let times_z = |factors: &DVector<f64>| scale_rows(z.clone(), factors);
    let mut influence = times_z(&if steps.is_empty() { r.clone() } else { &r - &z * slope });
    let mut earlier = DMatrix::zeros(rows, p);
    for (d, Step { direction, length }) in steps.iter().enumerate() {
        let (current, image) = (influence / *length, direction.component_mul(curvatures));
        let factors =
            (r.component_mul(&(&z * direction)) - &z * &image).add_scalar(-slope.dot(direction));
        influence = times_z(&factors)
            + scale_columns(current.clone(), &curvatures.add_scalar(-direction.dot(&image)))
            - earlier * *length;
        for step in &steps[..=d] {
            influence.ger(-1.0, &(&influence * &step.direction), &step.direction, 1.0);
        }
        earlier = current;
    }
    influence
        .column_iter()
        .enumerate()
        .for_each(|(j, column)| terms.column_mut(j).copy_from_slice(column.as_slice()));
}
