//! The accuracy and rank rule: from rows to moments in coordinates with identity scatter.
//!
//! Squaring X squares its condition number. So if one pass is not trusted, the rows are whitened by
//! that pass's factor and summed again, which is as accurate as a QR factorisation of X. Rank is
//! decided only then: after one pass, exact dependence and real information look alike.

use nalgebra::{DMatrix, DVector};

use super::factor::Factor;
use super::pass::{Extent, Moments, Pass};
use super::probe::Probe;
use super::survey::{Survey, survey};
use crate::data::{Extremes, Frame, Source, Whitening};
use crate::error::{Error, Result, require};
use crate::linalg::kernels::{Placement, Projector};
use crate::linalg::{
    column_norms, cross_product, independent_columns, scale_columns, scale_rows, spectral_norm,
    symmetric_eigen,
};
use crate::response::Products;

/// A column is dropped if earlier ones explain it to within this share of its standard deviation.
pub(crate) const DEFAULT_RANK_TOLERANCE: f64 = 1e-12;

pub(crate) fn check_rank_tolerance(tolerance: f64) -> Result<()> {
    require(
        (DEFAULT_RANK_TOLERANCE..1.0).contains(&tolerance),
        "rank_tol",
        "at least 1e-12 and below 1",
        tolerance,
    )
}

/// Moments of z = W'(x - mean), whose weighted scatter is I. Here x is in placed coordinates.
#[derive(Clone)]
pub(crate) struct Whitened {
    pub places: Vec<Placement>,
    pub whitening: Whitening,
    pub mean: DVector<f64>,
    /// f z': a row per function.
    pub cross: DMatrix<f64>,
    /// f f'.
    pub products: Products,
    /// The rounding error of a variance of z.
    pub resolution: f64,
    /// Whether a pass must whiten the rows before it squares them.
    ill_conditioned: bool,
}

impl Whitened {
    fn new(frame: &Frame, moments: Moments, factor: Factor) -> Self {
        Self {
            places: frame.places().to_vec(),
            mean: frame.unwhiten(&moments.mean),
            cross: moments.cross * &factor.whitening.matrix,
            products: moments.products,
            resolution: factor.resolution,
            whitening: frame.followed_by(factor.whitening),
            ill_conditioned: frame.whitening().is_some(),
        }
    }

    pub(crate) fn rank(&self) -> usize {
        self.places.len()
    }

    /// A frame in which a pass with similar weights is accurate.
    pub(crate) fn frame(&self) -> Frame {
        let places = Frame::plain(self.places.clone()).places_around(&self.mean);
        if self.ill_conditioned {
            Frame::whitened(places, self.whitening.clone())
        } else {
            Frame::plain(places)
        }
    }

    /// The standard deviations of the placed columns.
    pub(crate) fn deviations(&self) -> DVector<f64> {
        column_norms(&self.whitening.root)
    }

    /// An estimate of the condition number of the centred, standardised columns.
    pub(crate) fn condition_number(&self) -> f64 {
        let deviations = self.deviations();
        let root = scale_columns(self.whitening.root.clone(), &deviations.map(f64::recip));
        (spectral_norm(&root)
            * spectral_norm(&scale_rows(self.whitening.matrix.clone(), &deviations)))
        .max(1.0)
    }

    /// The log determinant of the scatter, in the user's units.
    pub(crate) fn log_determinant(&self) -> f64 {
        self.whitening.log_determinant(&self.places)
    }

    /// That of the first `count` columns alone.
    pub(crate) fn log_determinant_of_first(&self, count: usize) -> f64 {
        self.whitening.log_determinant(&self.places[..count])
    }

    /// The same moments with the columns in this order. `survey` is the one that they came with.
    pub(crate) fn reordered(
        &self,
        pass: &Pass<'_>,
        survey: &Survey,
        order: &[usize],
    ) -> Result<Self> {
        if order.is_sorted() {
            return Ok(self.clone());
        }
        let Survey { places, moments, .. } = survey.select(order);
        settle_from(pass, Frame::plain(places), moments)?.ok_or(Error::Range)
    }

    /// The positions of the columns in the order in which X has them.
    pub(crate) fn order_of_x(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.rank()).collect();
        order.sort_by_key(|&j| self.places[j].source);
        order
    }

    /// The map from a placed row x to matrix'(x - mean).
    pub(super) fn centred_projector(&self, matrix: &DMatrix<f64>) -> Projector {
        Projector::new(matrix, (-matrix.tr_mul(&self.mean)).as_slice())
    }

    /// The largest relative error that rounding the placed columns leaves in a coordinate of z.
    pub(crate) fn rounding(&self) -> f64 {
        f64::EPSILON * self.largest_effect_of(&self.deviations())
    }

    /// The largest ratio of the noise of storing X to the spread in a direction. At 1 it is singular.
    pub(crate) fn noise_ratio(&self, x: Source<'_>, tolerance: f64) -> f64 {
        let noise = noise_levels(x, &self.places, &self.mean, &self.deviations(), tolerance);
        self.largest_effect_of(&noise)
    }

    fn largest_effect_of(&self, errors: &DVector<f64>) -> f64 {
        scale_rows(self.whitening.matrix.clone(), errors).amax()
    }
}

/// The size of each placed column's storage error, and at least `tolerance` deviations.
fn noise_levels(
    x: Source<'_>,
    places: &[Placement],
    mean: &DVector<f64>,
    deviations: &DVector<f64>,
    tolerance: f64,
) -> DVector<f64> {
    DVector::from_fn(places.len(), |j, _| {
        let root_mean_square = (places[j].shift + mean[j]).hypot(deviations[j]);
        let error = x.storage_error(places[j].source, places[j].scale, root_mean_square);
        // A column that spans only a few stored values is coarse, but the margin of 4 must not erase it.
        (4.0 * error).min((0.25 * deviations[j]).max(error)).max(tolerance * deviations[j])
    })
}

/// Whitens the columns that are neither constant nor explained by earlier ones, and returns their
/// survey too. `check_rank` may refuse a rank, or a lower bound on it.
pub(crate) fn whiten(
    pass: &Pass<'_>,
    tolerance: f64,
    check_rank: impl Fn(usize) -> Result<()>,
) -> Result<(Survey, Whitened)> {
    let batch = pass.x.rows().max(64);
    let mut survey = if pass.x.columns() <= 2 * batch {
        survey(pass, Extent::Full)?
    } else {
        thin_out(pass, tolerance, batch, &check_rank)?
    };
    let (kept, whitened) = independent(pass, &survey, tolerance)?;
    if kept.is_empty() {
        return Err(Error::ConstantColumns { argument: pass.x.matrix.argument() });
    }
    check_rank(kept.len())?;
    if kept.len() < survey.places.len() {
        survey = survey.select(&kept);
    }
    let whitened = match whitened {
        Some(whitened) => whitened,
        None => settle_from(pass, Frame::plain(survey.places.clone()), survey.moments.clone())?
            .ok_or(Error::Range)?,
    };
    Ok((survey, whitened))
}

/// Surveys many more columns than rows a batch at a time, so that no p x p matrix is formed.
fn thin_out(
    pass: &Pass<'_>,
    tolerance: f64,
    batch: usize,
    check_rank: impl Fn(usize) -> Result<()>,
) -> Result<Survey> {
    let all = survey(pass, Extent::Diagonal)?;
    let mut survey = all.select(&[]);
    for more in all.places.chunks(batch) {
        survey.places.extend_from_slice(more);
        survey.moments = pass.moments(&Frame::plain(survey.places.clone()), Extent::Full)?;
        survey = survey.select(&independent(pass, &survey, tolerance)?.0);
        check_rank(survey.places.len())?;
    }
    Ok(survey)
}

/// The positions of the independent columns, and their whitened moments if those came for free.
fn independent(
    pass: &Pass<'_>,
    survey: &Survey,
    tolerance: f64,
) -> Result<(Vec<usize>, Option<Whitened>)> {
    let Survey { places, moments, .. } = survey;
    let plain = Frame::plain(places.clone());
    let finish = |frame: &Frame, moments: &Moments| {
        let whitened = Whitened::new(frame, moments.clone(), Factor::trusted(moments)?);
        (whitened.noise_ratio(pass.x, tolerance) < 1.0)
            .then(|| ((0..places.len()).collect(), Some(whitened)))
    };
    if let Some(all) = finish(&plain, moments) {
        return Ok(all);
    }
    let frame = refined(&plain, moments).ok_or(Error::Range)?;
    let again = pass.moments(&frame, Extent::Full)?;
    if let Some(all) = finish(&frame, &again) {
        return Ok(all);
    }
    // A square root of the scatter in the placed coordinates, accurate to rounding error.
    let (values, vectors) = symmetric_eigen(&again.scatter)?;
    let first_root = &frame.whitening().expect("a refined frame whitens").root;
    let root =
        scale_rows(cross_product(&vectors, first_root), &values.map(|value| value.max(0.0).sqrt()));
    let deviations = moments.deviations();
    let noise = noise_levels(pass.x, places, &moments.mean, &deviations, tolerance);
    let kept = independent_columns(&scale_columns(root, &noise.map(f64::recip)));
    let storage_noise =
        noise_levels(pass.x, places, &moments.mean, &deviations, DEFAULT_RANK_TOLERANCE);
    let sample = Probe::new(pass.x.less(None), pass.execution)
        .rows(&pass.x.spaced(31).collect::<Vec<_>>())?;
    for j in (0..places.len()).filter(|j| kept.binary_search(j).is_err()) {
        check_not_swamped(pass, places[j], &sample, deviations[j], storage_noise[j])?;
    }
    Ok((kept, None))
}

/// Refuses to call a column dependent if an outlier has raised its noise to its usual spread.
fn check_not_swamped(
    pass: &Pass<'_>,
    place: Placement,
    sample: &DMatrix<f64>,
    deviation: f64,
    noise: f64,
) -> Result<()> {
    let mut sample: Vec<f64> =
        sample.column(place.source).iter().map(|&value| place.apply(value)).collect();
    sample.sort_unstable_by(f64::total_cmp);
    let spread = sample[3 * sample.len() / 4] - sample[sample.len() / 4];
    if !(spread > 0.0 && noise > 0.01 * spread && deviation > 100.0 * spread) {
        return Ok(());
    }
    let probe = Probe::new(pass.x.less(None), pass.execution);
    let Extremes { least, greatest } = probe.extremes(&[place.source])?[0];
    let value =
        if place.apply(least).abs() > place.apply(greatest).abs() { least } else { greatest };
    let row = pass.x.original(probe.find(place.source, value)?.unwrap_or(0));
    Err(Error::ExtremeOutlier { row, column: pass.x.matrix.name(place.source), value })
}

/// The frame centred and whitened by moments that were taken in `frame`.
fn refined(frame: &Frame, moments: &Moments) -> Option<Frame> {
    let whitening = frame.followed_by(Factor::ridged(moments)?.whitening);
    Some(Frame::whitened(frame.places_around(&frame.unwhiten(&moments.mean)), whitening))
}

/// Whitens all columns of the frame, or gives `None` if their scatter is singular.
pub(crate) fn settle(pass: &Pass<'_>, frame: Frame) -> Result<Option<Whitened>> {
    let moments = pass.moments(&frame, Extent::Full)?;
    settle_from(pass, frame, moments)
}

fn settle_from(
    pass: &Pass<'_>,
    mut frame: Frame,
    mut moments: Moments,
) -> Result<Option<Whitened>> {
    // Each round divides the condition number by about 1e7.
    for _ in 0..4 {
        if let Some(factor) = Factor::trusted(&moments) {
            return Ok(Some(Whitened::new(&frame, moments, factor)));
        }
        let Some(next) = refined(&frame, &moments) else { break };
        frame = next;
        moments = pass.moments(&frame, Extent::Full)?;
    }
    Ok(None)
}
