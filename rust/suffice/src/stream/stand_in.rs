//! The made-up rows that stand in for an accumulator's, and putting a fit to them right.

use nalgebra::DVector;
use ndarray::{Array1, Array2, ArrayView1, s};

use super::accumulator::{Accumulator, Treatment};
use super::plan::{Needs, Plan};
use crate::data::{Data, Matrix, Response, Summed};
use crate::error::{Error, Result};
use crate::methods::default_slices;
use crate::moments::Description;
use crate::reduction::Reduction;
use crate::warning::Warning;

const MOST_DIGITS_LOST: f64 = 10.0;

/// The names of the columns of X and of the classes, for messages.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Names<'a> {
    pub columns: &'a [String],
    pub classes: &'a [String],
}

pub(super) struct StandIn<'a> {
    sums: &'a Accumulator,
    names: Names<'a>,
    summed: Summed,
    /// (f, x), less the reference.
    rows: Array2<f64>,
    reference: DVector<f64>,
    /// The number of columns of f.
    functions: usize,
    y: Array1<f64>,
    labels: Array1<usize>,
    weights: Array1<f64>,
}

impl<'a> StandIn<'a> {
    pub(super) fn new(sums: &'a Accumulator, names: Names<'a>) -> Result<Self> {
        let columns = sums.layout.map_or(0, |layout| layout.columns);
        let Some((_, first)) = sums.cells.first().filter(|_| sums.rows >= 2) else {
            return Err(Error::NoRows { argument: "X", rows: sums.rows, columns, least: 2 });
        };
        let (mut values, mut y, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for (key, cell) in &sums.cells {
            let (rows, shares) = cell.rows(&first.origin)?;
            values.extend_from_slice(rows.as_slice());
            weights.extend(shares);
            let edge = |edges: &[f64]| edges.get(*key as usize).copied().unwrap_or(sums.greatest);
            y.resize(
                weights.len(),
                if let Plan::Slices { edges, .. } = &sums.plan { edge(edges) } else { *key },
            );
        }
        if y.len() < 2 {
            return Err(Error::ConstantColumns { argument: "X" });
        }
        let summed = Summed {
            rows: sums.rows,
            third_moments: first.third.clone(),
            is_binary: sums.few_values.as_ref().is_some_and(|values| values.len() == 2),
            is_grouped: matches!(sums.plan, Plan::Values | Plan::Slices { .. }),
        };
        Ok(Self {
            sums,
            names,
            summed,
            rows: Array2::from_shape_vec((y.len(), first.origin.len()), values)
                .map_err(|cause| Error::Damaged(cause.to_string()))?,
            reference: first.origin.clone(),
            functions: first.origin.len() - columns,
            labels: y.iter().map(|&code| code as usize).collect(),
            y: y.into(),
            weights: weights.into(),
        })
    }

    pub(super) fn data(&self) -> Data<'_> {
        let x = Matrix::from(self.rows.slice(s![.., self.functions..]))
            .with_names(self.names.columns)
            .with_noise(&self.sums.noise);
        let data = match (self.sums.needs, &self.sums.plan) {
            (Needs::Nothing, _) => Data::without_response(x),
            (Needs::Amounts { .. }, _) => Data::new(x, Response::Continuous(self.rows.column(0))),
            (_, Plan::Slices { edges, choices }) => {
                let count = default_slices(self.sums.sample_size(), x.shape().1);
                Data::new(x, self.y.view()).breaks(choices.get(count - 2).unwrap_or(edges))
            }
            (_, Plan::Values) => match self.treatment() {
                Some(Treatment::Labels) => Data::new(x, self.labels.view()),
                Some(Treatment::Classes) => Data::new(x, Response::Classes(self.y.view())),
                Some(Treatment::Continuous) => Data::new(x, Response::Continuous(self.y.view())),
                _ => Data::new(x, self.y.view()),
            },
            _ => Data::precomputed(x, self.rows.slice(s![.., ..self.functions])),
        };
        Data {
            summed: Some(&self.summed),
            ..data.weights(self.weights.view()).label_names(self.names.classes, &[])
        }
    }

    fn treatment(&self) -> Option<Treatment> {
        self.sums.layout.and_then(|layout| layout.treatment)
    }

    /// What was taken from the columns of f.
    pub(super) fn reference_of_f(&self) -> ArrayView1<'_, f64> {
        self.reference.as_slice()[..self.functions].into()
    }

    /// Makes the parts of a fit to these rows describe the streamed ones.
    pub(super) fn correct(
        &self,
        reduction: &mut Reduction,
        description: &mut Description,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        let (sums, dropped) = (self.sums, &description.dropped_columns);
        reduction.shift(&self.reference.as_slice()[self.functions..]);
        if let Plan::Polynomial { degree, .. } = sums.plan
            && description.basis_size < degree.min(10)
        {
            return Err(Error::NeedsRows(
                "a polynomial basis on a y with outliers, or far from its first values,",
            ));
        }
        let varies =
            |j: &&usize| self.rows.column(self.functions + **j).iter().any(|&value| value != 0.0);
        let data = self.data();
        let columns: Vec<_> = dropped.iter().filter(varies).map(|&j| data.x.name(j)).collect();
        warnings.extend((!columns.is_empty()).then_some(Warning::DroppedInOnePass { columns }));
        // Third moments lose the cube of the condition number, where second ones lose its square.
        let power = if sums.needs == (Needs::Amounts { of_x: true }) { 3.0 } else { 2.0 };
        let condition = description
            .condition_number
            .filter(|&condition| power * condition.log10() > MOST_DIGITS_LOST);
        warnings.extend(condition.map(|condition| Warning::OnePass {
            condition,
            digits: (16.0 - power * condition.log10()).max(0.0) as usize,
        }));
        if !self.summed.is_grouped {
            let categorical = match (sums.needs, self.treatment()) {
                (_, None | Some(Treatment::Continuous)) => false,
                (Needs::Amounts { .. }, _) => self.summed.is_binary,
                _ => true,
            };
            description.classes = sums.few_values.clone().filter(|_| categorical);
            description.breaks = sums.plan.breaks().map(<[f64]>::to_vec);
        }
        Ok(())
    }
}
