//! Each row's whitened length and leading coordinates, for passes that look at single rows.

use std::ops::Range;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::whitened::Whitened;
use crate::exec::Simd;
use crate::linalg::kernels::{BLOCK_ROWS, Block, Projector, vectorize};
use crate::source::{Frame, FrameReader, LocalSource};

/// The maps from a row to |z|^2 and to U'z, for orthonormal directions U of the whitened row z.
#[derive(Serialize, Deserialize)]
pub(crate) struct Coordinates {
    frame: Frame,
    /// The first coordinates of z, if they are kept apart, and the others.
    first: Option<Projector>,
    others: Projector,
    leading: Projector,
}

impl Coordinates {
    pub(crate) fn new(whitened: &Whitened, directions: &DMatrix<f64>) -> Self {
        Self::split(whitened, 0, directions)
    }

    /// `new`, with the squares of the first `count` coordinates of z summed apart from the others.
    pub(crate) fn split(whitened: &Whitened, count: usize, directions: &DMatrix<f64>) -> Self {
        let matrix = &whitened.whitening.matrix;
        let part = |columns: Range<usize>| {
            whitened.centred_projector(&matrix.columns_range(columns).into())
        };
        Self {
            frame: Frame::plain(whitened.places.clone()),
            first: (count > 0).then(|| part(0..count)),
            others: part(count..whitened.rank()),
            leading: whitened.centred_projector(&(matrix * directions)),
        }
    }

    pub(crate) fn reader<'a>(&'a self, x: LocalSource<'a>, simd: Simd) -> CoordinateReader<'a> {
        let leading = Block::new(x.rows().min(BLOCK_ROWS), self.leading.outputs());
        CoordinateReader {
            coordinates: self,
            x: FrameReader::new(x, &self.frame, 0, simd),
            simd,
            leading,
            first_lengths: Vec::new(),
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
    /// The sum of squares of the coordinates that are kept apart, if any are.
    pub first_lengths: Vec<f64>,
    /// That of the others, less the squares of the coordinates removed so far.
    pub remainder: Vec<f64>,
}

impl CoordinateReader<'_> {
    pub(crate) fn read(&mut self, rows: &Range<usize>) {
        let Self { coordinates, x, simd, leading, first_lengths, remainder } = self;
        x.read(rows);
        if let Some(first) = &coordinates.first {
            first_lengths.resize(rows.len(), 0.0);
            first.squared_norms(*simd, &x.block, first_lengths, &mut x.ahead);
        }
        remainder.resize(rows.len(), 0.0);
        coordinates.others.squared_norms(*simd, &x.block, remainder, &mut x.ahead);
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
