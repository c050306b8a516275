//! Telling discrete columns from continuous ones.
//!
//! A column is discrete if one value holds at least half of the rows: a 0/1 column, or one that is
//! mostly zeros. Its median absolute deviation is 0, so a robust fit would take every other value
//! for an outlier.

use nalgebra::DVector;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::regression::Regression;
use crate::error::Result;
use crate::linalg::kernels::{BLOCK_ROWS, Placement, dot, vectorize};
use crate::pass::{Job, Lookup, Part};
use crate::source::{Chunks, Frame, FrameReader, Rows, blocks, weights_of};
use crate::tolerances::ROUNDED_WEIGHT;

/// Only values that repeat in a sample of this many rows are counted in all rows, so continuous
/// data cost no pass.
const SAMPLED_ROWS: usize = 64;
/// A value that holds half of the rows is drawn fewer times than this with probability 4e-11.
const LEAST_REPEATS: usize = 8;

/// What the values of each placed column are like.
pub(crate) struct ColumnShapes {
    pub is_discrete: Vec<bool>,
    /// A spread that outliers do not move: the median distance of the sampled values from their
    /// median, without those that equal it.
    pub robust_spreads: DVector<f64>,
}

impl ColumnShapes {
    pub(crate) fn new(regression: &Regression<'_>, places: &[Placement]) -> Result<Self> {
        let lookup = Lookup::new(regression.sample.x()?, regression.execution);
        let sample = lookup.rows(&draw_rows(&regression.sample.rows))?;
        let mut robust_spreads = DVector::zeros(places.len());
        let mut candidates = Vec::new();
        let mut counter = CountValues { columns: Vec::new(), values: Vec::new() };
        for (position, place) in places.iter().enumerate() {
            let mut values: Vec<f64> = sample.column(place.source).iter().copied().collect();
            values.sort_unstable_by(f64::total_cmp);
            robust_spreads[position] = robust_spread(&values, place.scale);
            let ties = values.chunk_by(|a, b| a == b);
            let repeated: Vec<f64> =
                ties.filter(|tied| tied.len() >= LEAST_REPEATS).map(|tied| tied[0]).collect();
            if !repeated.is_empty() {
                candidates.push(position);
                counter.columns.push(place.source);
                counter.values.push(repeated);
            }
        }

        let mut is_discrete = vec![false; places.len()];
        if !candidates.is_empty() {
            // The margin allows for the rounding of fractional weights.
            let half = 0.5 * ROUNDED_WEIGHT * regression.total();
            for (position, counts) in candidates.into_iter().zip(regression.pass()?.run(&counter)?)
            {
                is_discrete[position] = counts.iter().any(|&count| count >= half);
            }
        }
        Ok(Self { is_discrete, robust_spreads })
    }
}

/// The positions at which `flags` holds this value.
pub(crate) fn positions_of(flags: &[bool], value: bool) -> Vec<usize> {
    (0..flags.len()).filter(|&j| flags[j] == value).collect()
}

/// The positions of the discrete columns, and then those of the others.
pub(crate) fn discrete_first(is_discrete: &[bool]) -> Vec<usize> {
    [positions_of(is_discrete, true), positions_of(is_discrete, false)].concat()
}

/// Rows drawn in proportion to their frequencies, with replacement, in increasing order.
fn draw_rows(rows: &Rows<'_>) -> Vec<usize> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut ranks: Vec<f64> =
        (0..SAMPLED_ROWS).map(|_| rng.random::<f64>() * rows.total()).collect();
    ranks.sort_unstable_by(f64::total_cmp);
    let Some(frequencies) = rows.frequencies() else {
        return ranks.iter().map(|&rank| rank as usize).collect();
    };
    let mut drawn = Vec::new();
    let mut row = 0;
    let mut cumulative = frequencies[0];
    for rank in ranks {
        while cumulative <= rank && row + 1 < frequencies.len() {
            row += 1;
            cumulative += frequencies[row];
        }
        drawn.push(row);
    }
    drawn
}

fn robust_spread(sorted: &[f64], scale: f64) -> f64 {
    let median = sorted[sorted.len() / 2] * scale;
    let distances = sorted.iter().map(|value| (value * scale - median).abs());
    let mut distances: Vec<f64> = distances.filter(|&distance| distance > 0.0).collect();
    if distances.is_empty() {
        return 0.0;
    }
    let middle = distances.len() / 2;
    *distances.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// For each of some columns, the summed frequency of each of some values.
#[derive(Serialize, Deserialize)]
pub(crate) struct CountValues {
    columns: Vec<usize>,
    values: Vec<Vec<f64>>,
}

impl Job for CountValues {
    const NAME: &'static str = "counts";
    type Sums = Vec<Vec<f64>>;

    fn run(&self, Part { pass, x, .. }: Part<'_>) -> Result<Self::Sums> {
        let frame = Frame::as_stored(self.columns.iter().copied());
        let simd = pass.execution.instructions();
        pass.execution.fold(
            Chunks::new(x.rows(), frame.width()).ranges(),
            || (FrameReader::narrow(x, &frame, 0, simd), [0.0; BLOCK_ROWS]),
            |(reader, matches), chunk| {
                let mut counts: Self::Sums =
                    self.values.iter().map(|values| vec![0.0; values.len()]).collect();
                for rows in blocks(&chunk, reader.capacity()) {
                    reader.read(&rows);
                    let matches = &mut matches[..rows.len()];
                    for (j, values) in self.values.iter().enumerate() {
                        for (count, &value) in counts[j].iter_mut().zip(values) {
                            vectorize(
                                simd,
                                #[inline(always)]
                                || {
                                    for (to, &x) in matches.iter_mut().zip(reader.block.column(j)) {
                                        *to = if x == value { 1.0 } else { 0.0 };
                                    }
                                },
                            );
                            *count += dot(simd, weights_of(pass.weights, &rows), matches);
                        }
                    }
                }
                counts
            },
        )
    }
}
