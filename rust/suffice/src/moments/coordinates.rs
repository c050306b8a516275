//! Each row's whitened length and leading coordinates, for passes that look at single rows.

use std::ops::Range;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::whiten::Whitened;
use crate::data::{Frame, FrameReader, Source};
use crate::linalg::kernels::{BLOCK_ROWS, Block, Projector, vectorize};
use crate::linalg::product;
use crate::simd::Simd;

/// The maps from a row to |z|^2 and to U'z, for orthonormal directions U of the whitened row z.
#[derive(Serialize, Deserialize)]
pub(crate) struct Coordinates {
    frame: Frame,
    all: Projector,
    leading: Projector,
}

impl Coordinates {
    pub(crate) fn new(whitened: &Whitened, directions: &DMatrix<f64>) -> Self {
        Self::of(whitened, &whitened.whitening.matrix, directions)
    }

    /// `new`, with |N'z|^2 in place of |z|^2 for an orthonormal `basis` N.
    pub(crate) fn within(
        whitened: &Whitened,
        basis: &DMatrix<f64>,
        directions: &DMatrix<f64>,
    ) -> Self {
        Self::of(whitened, &product(&whitened.whitening.matrix, basis), directions)
    }

    /// Only the squared length of the centred columns at these positions, times their own `whitening`.
    pub(crate) fn of_columns(
        whitened: &Whitened,
        positions: &[usize],
        whitening: &DMatrix<f64>,
    ) -> Self {
        let bias = -whitening.tr_mul(&whitened.mean.select_rows(positions));
        Self {
            frame: Frame::plain(positions.iter().map(|&j| whitened.places[j]).collect()),
            all: Projector::new(whitening, bias.as_slice()),
            leading: Projector::new(&DMatrix::zeros(positions.len(), 0), &[]),
        }
    }

    fn of(whitened: &Whitened, all: &DMatrix<f64>, directions: &DMatrix<f64>) -> Self {
        Self {
            frame: Frame::plain(whitened.places.clone()),
            all: whitened.centred_projector(all),
            leading: whitened.centred_projector(&(&whitened.whitening.matrix * directions)),
        }
    }

    pub(crate) fn reader<'a>(&'a self, x: Source<'a>, simd: Simd) -> CoordinateReader<'a> {
        let leading = Block::new(x.rows().min(BLOCK_ROWS), self.leading.outputs());
        CoordinateReader {
            coordinates: self,
            x: FrameReader::new(x, &self.frame, 0, simd),
            simd,
            leading,
            remainder: Vec::new(),
        }
    }
}

pub(crate) struct CoordinateReader<'a> {
    coordinates: &'a Coordinates,
    x: FrameReader<'a>,
    simd: Simd,
    /// U'z for the rows last read.
    pub leading: Block,
    /// |z|^2, less the squares of the coordinates removed so far.
    pub remainder: Vec<f64>,
}

impl CoordinateReader<'_> {
    pub(crate) fn read(&mut self, rows: &Range<usize>) {
        let Self { coordinates, x, simd, leading, remainder } = self;
        x.read(rows);
        remainder.resize(rows.len(), 0.0);
        coordinates.all.squared_norms(*simd, &x.block, remainder, &mut x.ahead);
        coordinates.leading.apply(*simd, &x.block, leading, &mut x.ahead);
    }

    /// Takes one leading coordinate out of `remainder`.
    pub(crate) fn remove(&mut self, index: usize) {
        vectorize(
            self.simd,
            #[inline(always)]
            || {
                for (rest, value) in self.remainder.iter_mut().zip(self.leading.column(index)) {
                    *rest = (*rest - value * value).max(0.0);
                }
            },
        );
    }
}
