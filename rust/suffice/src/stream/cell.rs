//! The central moments of some rows, and merging them (Chan, Golub and LeVeque 1979).

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::data::{Chunks, Frame, FrameReader, Matrix, Source, blocks, weights_of};
use crate::error::{Error, Result};
use crate::exec::{Execution, RESULTS_PER_THREAD};
use crate::linalg::kernels::{BLOCK_ROWS, Placement};
use crate::linalg::{scale_both, scale_columns, scale_rows, symmetric_eigen, weighted_products};
use crate::memory;
use crate::moments::{Extent, Pass, Probe, Survey, survey};
use crate::response::Design;

/// Moments of the columns u = (f, x), standardised so that no power of them overflows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cell {
    pub weight: f64,
    /// The mean is `origin + offset`. The origin is a value of the column, so a large one is exact.
    pub origin: DVector<f64>,
    offset: DVector<f64>,
    deviations: DVector<f64>,
    /// It is 0 for a constant column.
    correlation: DMatrix<f64>,
    /// Entry k is the mean of u_k u u' over the columns from k on.
    pub third: Vec<DMatrix<f64>>,
}

/// Some rows of a matrix.
pub(super) type Picked<'a> = (&'a Matrix<'a>, Option<&'a [usize]>);

impl Cell {
    /// `third` is the number of leading columns whose third moments are wanted.
    pub(super) fn new(
        f: Option<Picked<'_>>,
        x: Picked<'_>,
        weights: Option<&[f64]>,
        third: usize,
        execution: &Execution<'_>,
    ) -> Result<Self> {
        let x = Source::new(x.0, x.1);
        let (r, weight) = (
            f.map_or(0, |f| f.0.shape().1),
            weights.map_or(x.rows() as f64, |weights| weights.iter().sum()),
        );
        let width = r + x.columns();
        let zeros = || DVector::zeros(width);
        let mut cell = Self {
            weight,
            origin: zeros(),
            offset: zeros(),
            deviations: zeros(),
            correlation: DMatrix::zeros(width, width),
            third: Vec::new(),
        };
        let mut pass = Pass { x, design: &Design::Constant, weights, total: weight, execution };
        let f_source = f.map(|(matrix, selection)| Source::new(matrix, selection));
        let of_f = f_source.map(|f| cell.survey(&Pass { x: f, ..pass }, 0)).transpose()?.flatten();
        let design = f.zip(of_f.as_ref()).map(|((matrix, selection), survey)| Design::Columns {
            matrix: Box::new(matrix.clone()),
            selection,
            frame: Box::new(Frame::plain(survey.places.clone())),
        });
        pass.design = design.as_ref().unwrap_or(pass.design);
        let of_x = cell.survey(&pass, r)?;
        if let (Some(of_f), Some(of_x)) = (&of_f, &of_x) {
            let cross = of_x.moments.cross.rows(0, of_f.places.len()).into();
            let cross = scale_rows(cross, &of_f.moments.inverse_deviations());
            let cross = scale_columns(cross, &of_x.moments.inverse_deviations());
            for (j, b) in of_x.places.iter().enumerate() {
                for (i, a) in of_f.places.iter().enumerate() {
                    cell.correlation[(a.source, r + b.source)] = cross[(i, j)];
                    cell.correlation[(r + b.source, a.source)] = cross[(i, j)];
                }
            }
        }
        if third > 0 {
            let parts = [(f_source.zip(of_f), 0), (of_x.map(|survey| (x, survey)), r)];
            let parts: Vec<_> = parts
                .into_iter()
                .filter_map(|(part, start)| part.map(|(rows, survey)| (rows, survey, start)))
                .collect();
            cell.third = third_moments(&parts, &pass, width, third)?;
        }
        Ok(cell)
    }

    /// Fills in the columns of a pass, from `start` on. `None` if all of them are constant.
    fn survey(&mut self, pass: &Pass<'_>, start: usize) -> Result<Option<Survey>> {
        let survey = match survey(pass, Extent::Full) {
            Err(Error::ConstantColumns { .. }) => None,
            survey => Some(survey?),
        };
        let means = survey.as_ref().map_or_else(
            || Probe::new(pass.x, pass.execution).origins(),
            |survey| Ok(survey.means.clone()),
        )?;
        self.origin.rows_mut(start, means.len()).copy_from_slice(&means);
        if let Some(survey) = &survey {
            let (factors, at) =
                (survey.moments.inverse_deviations(), |place: &Placement| start + place.source);
            let correlation = scale_both(survey.moments.scatter.clone(), &factors);
            for (j, place) in survey.places.iter().enumerate() {
                self.origin[at(place)] = place.shift / place.scale;
                self.offset[at(place)] = survey.moments.mean[j] / place.scale;
                self.deviations[at(place)] = factors[j].recip() / place.scale;
                survey.places.iter().enumerate().for_each(|(i, other)| {
                    self.correlation[(at(other), at(place))] = correlation[(i, j)]
                });
            }
        }
        Ok(survey)
    }

    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        let (width, count) = (other.origin.len(), other.third.len());
        [&self.origin, &self.offset, &self.deviations].iter().all(|vector| vector.len() == width)
            && self.correlation.shape() == (width, width)
            && count <= width
            && self.third.iter().map(DMatrix::shape).eq((0..count).map(|k| (width - k, width - k)))
    }

    /// The root mean square of a column.
    pub(super) fn size(&self, column: usize) -> f64 {
        (self.origin[column] + self.offset[column]).hypot(self.deviations[column])
    }

    /// The same rows with some constant columns put first.
    pub(super) fn after(&self, constants: &[f64]) -> Self {
        let r = constants.len();
        let padded = |vector: &DVector<f64>| vector.clone().insert_rows(0, r, 0.0);
        Self {
            origin: DVector::from_vec([constants, self.origin.as_slice()].concat()),
            offset: padded(&self.offset),
            deviations: padded(&self.deviations),
            correlation: self.correlation.clone().insert_rows(0, r, 0.0).insert_columns(0, r, 0.0),
            ..self.clone()
        }
    }

    pub(super) fn merged(&self, other: &Self) -> Result<Self> {
        let weight = self.weight + other.weight;
        let (own, theirs) = (self.weight / weight, other.weight / weight);
        let gap = (&other.origin - &self.origin) + (&other.offset - &self.offset);
        let deviations = DVector::from_fn(gap.len(), |j, _| {
            (own.sqrt() * self.deviations[j])
                .hypot(theirs.sqrt() * other.deviations[j])
                .hypot((own * theirs).sqrt() * gap[j])
        });
        if !deviations.iter().all(|deviation| deviation.is_finite()) {
            return Err(Error::Range);
        }
        let standard = |values: &DVector<f64>| {
            values.zip_map(
                &deviations,
                |value, deviation| if deviation > 0.0 { value / deviation } else { 0.0 },
            )
        };
        let mut correlation = DMatrix::zeros(gap.len(), gap.len());
        let mut third: Vec<_> = self.third.iter().map(|moments| moments * 0.0).collect();
        for (part, share, shift) in
            [(self, own, standard(&gap) * -theirs), (other, theirs, standard(&gap) * own)]
        {
            let factors = standard(&part.deviations);
            let central = scale_both(part.correlation.clone(), &factors);
            let second = &central + &shift * shift.transpose();
            for (k, (sum, moments)) in third.iter_mut().zip(&part.third).enumerate() {
                let mixed = central.view_range(k.., k) * shift.rows_range(k..).transpose();
                let own = scale_both(moments * factors[k], &factors.rows_range(k..).into());
                *sum += (own + second.view_range(k.., k..) * shift[k] + &mixed + mixed.transpose())
                    * share;
            }
            correlation += second * share;
        }
        // The heavier part's origin is the nearer to the mean.
        let (nearer, moved) =
            if own >= theirs { (self, gap * theirs) } else { (other, gap * -own) };
        Ok(Self {
            weight,
            origin: nearer.origin.clone(),
            offset: &nearer.offset + moved,
            deviations,
            correlation,
            third,
        })
    }

    /// Rows about `reference` that have this mean and covariance, in columns, and their weights: the
    /// mean, and a pair of points on each principal axis.
    pub(super) fn rows(&self, reference: &DVector<f64>) -> Result<(DMatrix<f64>, Vec<f64>)> {
        let (values, vectors) = symmetric_eigen(&self.correlation)?;
        let rank = values.iter().filter(|&&value| value > 1e-14).count();
        // With a power of two, the weights add up exactly.
        let parts = (2 * rank + 1).next_power_of_two() as f64;
        let centre = (&self.origin - reference) + &self.offset;
        let rows = DMatrix::from_fn(centre.len(), 2 * rank + 1, |j, row| match row / 2 {
            axis if axis == rank => centre[j],
            axis => {
                let step =
                    (values[axis] * parts / 2.0).sqrt() * vectors[(j, axis)] * self.deviations[j];
                if row % 2 == 0 { centre[j] + step } else { centre[j] - step }
            }
        });
        let mut weights = vec![self.weight / parts; 2 * rank];
        weights.push(self.weight * (parts - 2.0 * rank as f64) / parts);
        Ok((rows, weights))
    }
}

/// Each part has its rows, their survey, and its first column in u.
fn third_moments(
    parts: &[(Source<'_>, Survey, usize)],
    pass: &Pass<'_>,
    width: usize,
    count: usize,
) -> Result<Vec<DMatrix<f64>>> {
    let Pass { x, weights, total, execution, .. } = *pass;
    let copies = (RESULTS_PER_THREAD * execution.thread_count() + 4) as f64;
    memory::require(copies * (count as f64 / 3.0 + 1.0) * (width as f64).powi(2), || {
        format!("the third moments of {width} columns")
    })?;
    let frames: Vec<_> = parts
        .iter()
        .map(|(_, survey, _)| {
            (Frame::plain(survey.places.clone()), survey.moments.inverse_deviations())
        })
        .collect();
    let simd = execution.instructions();
    execution.fold(
        Chunks::new(x.rows(), width * count).ranges(),
        || {
            parts
                .iter()
                .zip(&frames)
                .map(|((rows, ..), (frame, _))| FrameReader::new(*rows, frame, 0, simd))
                .collect::<Vec<_>>()
        },
        |readers, chunk| {
            let mut sums: Vec<_> =
                (0..count).map(|k| DMatrix::zeros(width - k, width - k)).collect();
            for rows in blocks(&chunk, BLOCK_ROWS) {
                let mut u = DMatrix::zeros(rows.len(), width);
                for ((reader, (_, survey, start)), (_, factors)) in
                    readers.iter_mut().zip(parts).zip(&frames)
                {
                    reader.read(&rows);
                    for (j, place) in survey.places.iter().enumerate() {
                        let standard = reader
                            .block
                            .column(j)
                            .iter()
                            .map(|value| (value - survey.moments.mean[j]) * factors[j]);
                        u.column_mut(start + place.source)
                            .iter_mut()
                            .zip(standard)
                            .for_each(|(to, value)| *to = value);
                    }
                }
                let shares = DVector::from_column_slice(weights_of(weights, &rows)) / total;
                for sum in &mut sums {
                    *sum += weighted_products(&u, &shares.component_mul(&u.column(0)));
                    u = u.remove_column(0);
                }
            }
            sums
        },
    )
}
