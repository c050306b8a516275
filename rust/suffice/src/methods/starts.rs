//! Extra starts for the methods that search the Grassmannian.

use nalgebra::DMatrix;
use ndarray::Array2;

use crate::error::{Result, require};
use crate::linalg::kernels::Placement;
use crate::linalg::{column_norms, left_singular, scale_columns};

/// Starts to try beside the deterministic ones, which are not certain to find the best optimum.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtraStarts {
    /// The number of random starts at each dimension.
    pub random: usize,
    /// Their seed.
    pub seed: u64,
    /// Directions in rows, in the units of X. They start the search at their own dimension.
    pub directions: Option<Array2<f64>>,
}

impl ExtraStarts {
    /// The given directions in the solver's coordinates; `convert` takes them there from the used
    /// columns. They must number `dimension` if that is known.
    pub(super) fn converted(
        &self,
        columns: usize,
        places: &[Placement],
        dimension: Option<usize>,
        convert: impl Fn(DMatrix<f64>) -> DMatrix<f64>,
    ) -> Result<Option<DMatrix<f64>>> {
        let Some(directions) = &self.directions else {
            return Ok(None);
        };
        let (count, width) = directions.dim();
        let fits = width == columns
            && (1..=places.len()).contains(&count)
            && dimension.is_none_or(|dimension| dimension == count);
        require(
            fits,
            "init",
            "a row for each direction to be found, with an entry for each column",
            format_args!("{count} x {width}"),
        )?;
        let start = convert(DMatrix::from_fn(places.len(), count, |j, k| {
            directions[(k, places[j].source)]
        }));
        let start = scale_columns(start.clone(), &column_norms(&start).map(f64::recip));
        require(
            left_singular(&start).is_ok_and(|(values, _)| values.min() > 1e-12),
            "init",
            "finite and linearly independent",
            "not",
        )?;
        Ok(Some(start))
    }
}
