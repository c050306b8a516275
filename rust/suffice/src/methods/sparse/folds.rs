//! The folds of cross-validation, which the values in the rows decide.

use nalgebra::{DMatrix, DVector};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Binomial;

use crate::error::Result;
use crate::linalg::{
    cross_product, residuals, row_squares, scale_rows, side_by_side, triangular_factor,
};
use crate::moments::{Standardised, has_observations};

/// Some distinct rows of [Z, F, constant], or fewer rows with the same products.
pub(super) struct Fold {
    rows: DMatrix<f64>,
    /// The number of separate observations.
    pub count: usize,
}

impl Fold {
    /// Deals the rows out in the order of their lengths. That ignores y and the order in which rows
    /// and columns were given, and spreads outliers evenly. Copies of a row stay together, unless
    /// they coincide by chance: those are separate observations, and are split at random.
    pub(super) fn deal(
        z: &Standardised<'_>,
        dense: &DMatrix<f64>,
        count: usize,
    ) -> Result<Vec<Self>> {
        // Single precision makes lengths tie if only rounding parts them.
        let lengths =
            row_squares(dense).zip_map(&z.roots, |square, root| (square / (root * root)) as f32);
        let sample = z.regression.sample;
        let mut order = z.rows.sorted(sample);
        order.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
        let total = z.regression.total() as usize;
        let by_chance = total > order.len()
            && has_observations(sample, z.columns(), total, z.regression.execution)?;
        let copies = |row: usize| if by_chance { z.rows.frequencies[row].ceil() as u64 } else { 1 };
        let (mut hands, mut rng) =
            (vec![Vec::new(); count.min(total)], ChaCha8Rng::seed_from_u64(0));
        let count = hands.len();
        for (turn, &row) in order.iter().enumerate() {
            let mut left = copies(row);
            if left == 1 {
                hands[turn % count].push((row, 1));
                continue;
            }
            for (index, hand) in hands.iter_mut().enumerate() {
                let drawn = rng.sample(
                    Binomial::new(left, 1.0 / (count - index) as f64)
                        .expect("that is a probability"),
                );
                hand.extend((drawn > 0).then_some((row, drawn)));
                left -= drawn;
            }
        }
        let others = side_by_side(&z.functions, &z.fixed);
        let fold = |hand: &Vec<(usize, u64)>| {
            let members: Vec<usize> = hand.iter().map(|&(row, _)| row).collect();
            let roots = DVector::from_fn(hand.len(), |i, _| {
                (hand[i].1 as f64 / copies(hand[i].0) as f64).sqrt()
            });
            let rows = scale_rows(
                side_by_side(&dense.select_rows(&members), &others.select_rows(&members)),
                &roots,
            );
            let rows =
                if rows.nrows() > 2 * rows.ncols() { triangular_factor(&rows) } else { rows };
            Self { rows, count: hand.iter().map(|&(_, drawn)| drawn as usize).sum() }
        };
        Ok(hands.iter().filter(|hand| !hand.is_empty()).map(fold).collect())
    }

    /// The other folds, centred and scaled to a total weight of 1, and this one less the same centre.
    pub(super) fn split(folds: &[Self], held: usize) -> (DMatrix<f64>, DMatrix<f64>) {
        let others = || {
            folds.iter().enumerate().filter(|(index, _)| *index != held).map(|(_, fold)| &fold.rows)
        };
        let test = &folds[held].rows;
        let (height, last) = (others().map(DMatrix::nrows).sum(), test.ncols() - 1);
        let factor =
            others().map(|rows| rows.column(last).norm_squared()).sum::<f64>().sqrt().recip();
        let mut values = Vec::with_capacity(height * test.ncols());
        for j in 0..=last {
            others().for_each(|rows| {
                values.extend(rows.column(j).as_slice().iter().map(|value| value * factor))
            });
        }
        let training = DMatrix::from_vec(height, test.ncols(), values);
        let constant = training.columns(last, 1).into();
        let means = cross_product(&constant, &training);
        (residuals(training, &constant), test - test.column(last) * means)
    }
}
