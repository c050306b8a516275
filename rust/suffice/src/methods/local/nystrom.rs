//! Kernel SIR and kernel PSVM, on the Nystrom features of a few landmarks.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;

use super::on_slices;
use super::points::Points;
use super::psvm::{Loss, cut_limit, hinge_normals, squared_normals};
use super::wild::restandardise;
use crate::data::{Chunks, Data, blocks};
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::Dimension;
use crate::linalg::kernels::BLOCK_ROWS;
use crate::linalg::{
    Centres, Cloud, add_outer_products, add_product, cross_product, left_singular, row_squares,
    scale_columns, scale_rows, symmetric_eigen, to_array,
};
use crate::memory;
use crate::methods::Method;
use crate::moments::{DEFAULT_RANK_TOLERANCE, Description, Standardised, check_rank_tolerance};
use crate::reduction::{Expansion, Reduction, Units, check_directions};
use crate::response::Sample;
use crate::simd::Simd;
use crate::warning::Warning;

const GAMMAS: [f64; 3] = [1.0 / 16.0, 0.25, 1.0];
/// A narrow kernel follows the steps of F better, but its leading function is the rougher for it, as a few
/// landmarks cannot cover the space. So it must explain this share more than a wider one.
const NARROWER_MUST_GAIN: f64 = 0.1;
/// For the same reason, the width is chosen as if there were no more rows than this.
const MOST_TUNING_ROWS: f64 = 2000.0;

/// SIR on smooth functions of the standardised columns: those spanned by exp(-gamma |x - l|^2 / p) for
/// some landmarks l among the rows. Its outputs are not linear in X. The dimension must be given; the
/// default is 1.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, KernelSir, Method};
///
/// let fit = KernelSir::default().fit(&Data::new(x.view(), y.view()))?;
/// assert_eq!(fit.reduction.transform(x.view())?.dim(), (x.nrows(), 1));
/// # Ok::<(), suffice::Error>(())
/// ```
pub type KernelSir = Nystrom<false>;

/// [`Psvm`](super::Psvm) on the functions of [`KernelSir`].
pub type KernelPsvm = Nystrom<true>;

/// The settings of [`KernelSir`] and [`KernelPsvm`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nystrom<const PSVM: bool> {
    dimension: Dimension,
    slices: Option<usize>,
    landmarks: usize,
    gamma: Option<f64>,
    ridge: Option<f64>,
    loss: Loss,
    rank_tolerance: f64,
}

/// A fitted [`KernelSir`] or [`KernelPsvm`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct KernelFit {
    /// The reduction, which has an [`Expansion`] and no linear components.
    pub reduction: Reduction,
    /// The eigenvalues of the kernel matrix that need not be 0.
    pub eigenvalues: Array1<f64>,
    /// The gamma that was given or chosen.
    pub gamma: f64,
    /// The ridge that was given or chosen, as a share of the features' total variance.
    pub ridge: f64,
    /// What was made of the data.
    pub description: Description,
    /// Caveats, which a program should show to its user.
    pub warnings: Vec<Warning>,
}

impl AsRef<Reduction> for KernelFit {
    fn as_ref(&self) -> &Reduction {
        &self.reduction
    }
}

impl<const PSVM: bool> Default for Nystrom<PSVM> {
    fn default() -> Self {
        Self {
            dimension: 1.into(),
            slices: None,
            landmarks: 200,
            gamma: None,
            ridge: None,
            loss: Loss::default(),
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl KernelPsvm {
    /// Sets the loss.
    #[must_use]
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }
}

impl<const PSVM: bool> Nystrom<PSVM> {
    /// Sets the number of slices of a continuous y; the default is 10.
    #[must_use]
    pub fn slices(self, slices: usize) -> Self {
        Self { slices: Some(slices), ..self }
    }

    /// Sets the most landmarks; the default is 200.
    #[must_use]
    pub fn landmarks(self, landmarks: usize) -> Self {
        Self { landmarks, ..self }
    }

    /// Fixes gamma, or with `None` chooses among 1/16, 1/4 and 1 by generalised cross-validation.
    #[must_use]
    pub fn gamma(self, gamma: Option<f64>) -> Self {
        Self { gamma, ..self }
    }

    /// Fixes the ridge as a share of the features' total variance, or with `None` chooses it likewise.
    #[must_use]
    pub fn ridge(self, ridge: Option<f64>) -> Self {
        Self { ridge, ..self }
    }

    fn check(&self) -> Result<usize> {
        check_rank_tolerance(self.rank_tolerance)?;
        self.loss.check()?;
        require(self.landmarks >= 2, "n_landmarks", "at least 2", self.landmarks)?;
        for (name, value) in [("gamma", self.gamma), ("ridge", self.ridge)] {
            value.map_or(Ok(()), |value| {
                require(
                    (1e-10..=1e6).contains(&value),
                    name,
                    "'auto', or between 1e-10 and 1e6",
                    value,
                )
            })?;
        }
        let dimension = self.dimension.fixed().unwrap_or(0);
        require(
            dimension >= 1,
            "n_components",
            "a positive number for a kernel method",
            "automatic or 0",
        )?;
        Ok(dimension)
    }

    /// The features of least GCV, and their ridge.
    fn tune(&self, points: &Points<'_>) -> Result<(Features, f64)> {
        let (landmarks, separate) = (points.anchors(self.landmarks).rows, points.total());
        let size = (landmarks.len() as f64).powi(2);
        memory::require(20.0 * size, || format!("a kernel on {} landmarks", landmarks.len()))?;
        let ridges = self.ridge.map_or_else(
            || (2..=14).map(|step| 10_f64.powf(f64::from(step) / -2.0)).collect(),
            |ridge| vec![ridge],
        );
        let mut best: Option<(f64, Features)> = None;
        for (turn, &gamma) in
            self.gamma.as_ref().map_or(&GAMMAS[..], std::slice::from_ref).iter().enumerate()
        {
            points.regression.execution.enter("choosing the kernel", turn + 1);
            let features = Features::new(points, &landmarks, gamma)?;
            let (error, _) = features.least_error(&ridges, separate.min(MOST_TUNING_ROWS));
            if best.as_ref().is_none_or(|(least, _)| {
                error < least - NARROWER_MUST_GAIN * (1.0 - least).max(1e-9)
            }) {
                best = Some((error, features));
            }
        }
        let (_, features) = best.expect("there is a gamma");
        let (_, mut ridge) = features.least_error(&ridges, separate);
        if PSVM
            && matches!(self.loss, Loss::Hinge(_))
            && points.has_classes()
            && self.ridge.is_none()
        {
            // The hinge rests on the rows of the smallest class, which are fewer than the error counted.
            let shares = points.shares();
            ridge = ridge.max(0.3 * (shares.min().recip() - shares.len() as f64) / separate);
        }
        Ok((features, ridge))
    }
}

impl<const PSVM: bool> Method for Nystrom<PSVM> {
    type Fit = KernelFit;
    const NAME: &'static str = if PSVM { "PSVM" } else { "KernelSIR" };

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn settled(&self, fit: &KernelFit) -> Self {
        self.gamma(Some(fit.gamma)).ridge(Some(fit.ridge))
    }

    fn warnings(fit: &KernelFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<KernelFit> {
        let d = self.check()?;
        require(data.basis_values.is_none(), "y", "one column of numbers or labels", "a basis")?;
        let sample = Sample::new(data, execution)?;
        let regression = on_slices(&sample, (self.slices, 10), execution)?;
        let z = Standardised::independent(&regression, self.rank_tolerance)?;
        let mut dense = scale_rows(z.dense(4.0)?, &z.roots.map(f64::recip));
        let (centres, deviations) = restandardise(&mut dense, &z.rows.frequencies);
        let points = Points::new(&regression, &z.rows, move |order| dense.select_rows(order))?;
        let (features, ridge) = self.tune(&points)?;
        self.dimension.checked(&[
            cut_limit(&points),
            (features.variances.len(), "the number of features that the landmarks give"),
        ])?;

        let lengths = features
            .variances
            .map(|variance| (variance + ridge * features.variances.sum()).sqrt().recip());
        let (map, offset) =
            (scale_columns(features.map.clone(), &lengths), features.mean.component_mul(&lengths));
        let sums = scale_columns(features.slice_sums.clone(), &lengths);
        let (normals, warning) = match (PSVM, self.loss) {
            (false, _) => {
                (scale_rows(sums, &points.shares().map(|share| share.sqrt().recip())), None)
            }
            (true, Loss::Squared) => (squared_normals(&points, &sums), None),
            (true, Loss::Hinge(cost)) => {
                hinge_normals(&points, &features.values(&points, &map, &offset)?, cost)?
            }
        };
        let (roots, vectors) = left_singular(&normals.transpose())?;
        let vectors = vectors.resize_horizontally(d, 0.0);
        let (coefficients, offset) = (map * &vectors, -vectors.tr_mul(&offset));
        check_directions(&coefficients)?;
        let mut at_landmarks = features.kernel(execution.instructions()) * &coefficients;
        at_landmarks.row_iter_mut().for_each(|mut row| row += offset.transpose());
        let signs = Units::signs(&at_landmarks);

        let units = Units { places: &z.survey.places, means: &z.survey.means };
        let (mean, lost) =
            units.point(&(&z.survey.moments.mean + centres.component_mul(&z.deviations)));
        let factors = DMatrix::from_fn(z.columns(), 1, |j, _| {
            features.scale / (z.deviations[j] * deviations[j])
        });
        let scales = units.coefficients(&factors).row(0).to_owned();
        let mut landmarks = ndarray::Array2::zeros((features.landmarks.nrows(), scales.len()));
        for ((i, j), value) in to_array(&features.landmarks).indexed_iter() {
            let column = z.survey.places[j].source;
            landmarks[(i, column)] = value + lost[column] * scales[column];
        }
        let expansion = Expansion {
            scales,
            landmarks,
            coefficients: to_array(&scale_columns(coefficients, &signs).transpose()),
            offset: offset.component_mul(&signs).iter().copied().collect(),
        };
        Ok(KernelFit {
            reduction: Reduction::expanded(mean, expansion).map_err(|_| Error::Range)?,
            eigenvalues: roots.iter().take(cut_limit(&points).0).map(|root| root * root).collect(),
            gamma: features.gamma,
            ridge,
            description: regression.describe(&z.survey.places, z.condition_number),
            warnings: warning.into_iter().collect(),
        })
    }
}

/// The principal components phi of the Nystrom features at one gamma.
struct Features {
    gamma: f64,
    /// The factor on the standardised columns that makes the kernel exp(-|a - b|^2 / 2).
    scale: f64,
    /// In those coordinates.
    landmarks: DMatrix<f64>,
    centres: Centres,
    cloud: Cloud,
    /// phi is a row's kernel values times this, less `mean`.
    map: DMatrix<f64>,
    mean: DVector<f64>,
    variances: DVector<f64>,
    /// The mean of phi times each slice's indicator, in rows.
    slice_sums: DMatrix<f64>,
    /// The squared covariance of each phi with F.
    relevance: DVector<f64>,
}

impl Features {
    fn new(points: &Points<'_>, landmarks: &[usize], gamma: f64) -> Result<Self> {
        let (execution, h) = (points.regression.execution, points.slices.len());
        let (scale, simd) =
            ((2.0 * gamma / points.z.ncols() as f64).sqrt(), execution.instructions());
        let (cloud, chosen) =
            (Cloud::new(&points.z * scale), points.z.select_rows(landmarks) * scale);
        let centres = cloud.centres(landmarks);
        let kernel = centres.weights(simd, &Cloud::new(chosen.clone()), &(0..landmarks.len()));
        let (values, vectors) = symmetric_eigen(&kernel)?;
        let k = values.iter().filter(|&&value| value > 1e-10 * values[0]).count();
        let whitening = scale_columns(
            vectors.resize_horizontally(k, 0.0),
            &values.map(|value| value.sqrt().recip()),
        )
        .transpose();
        // Near the mean, so that centring afterwards loses nothing.
        let origin = &whitening * kernel.column_mean();
        let (slices, roots) =
            (&points.slices, points.weights.map(|weight| (weight / points.total()).sqrt()));
        let [mut second, sums] = execution.fold(
            Chunks::new(points.count(), k).ranges(),
            || (),
            |(), chunk| {
                let (mut second, mut sums) = (DMatrix::zeros(k, k), DMatrix::zeros(k, h));
                for rows in blocks(&chunk, BLOCK_ROWS) {
                    let mut block =
                        DMatrix::from_vec(k, rows.len(), (-&origin).as_slice().repeat(rows.len()));
                    add_product(&mut block, &whitening, &centres.weights(simd, &cloud, &rows));
                    for (mut column, row) in block.column_iter_mut().zip(rows) {
                        column *= roots[row];
                        sums.column_mut(slices.partition_point(|slice| slice.end <= row))
                            .axpy(roots[row], &column, 1.0);
                    }
                    add_outer_products(&mut second, &block);
                }
                [second, sums]
            },
        )?;
        let mean = sums.column_sum();
        second.ger(-1.0, &mean, &mean, 1.0);
        let (variances, rotation) = symmetric_eigen(&second)?;
        let count = variances.iter().filter(|&&variance| variance > 1e-14 * variances[0]).count();
        let rotation = rotation.resize_horizontally(count, 0.0);
        let slice_sums = cross_product(&(sums - &mean * points.shares().transpose()), &rotation);
        Ok(Self {
            gamma,
            scale,
            landmarks: chosen,
            centres,
            cloud,
            map: cross_product(&whitening, &rotation),
            mean: rotation.tr_mul(&(origin + mean)),
            variances: variances.resize_vertically(count, 0.0),
            relevance: row_squares(&cross_product(&slice_sums, &points.central_response())),
            slice_sums,
        })
    }

    fn kernel(&self, simd: Simd) -> DMatrix<f64> {
        self.centres.weights(
            simd,
            &Cloud::new(self.landmarks.clone()),
            &(0..self.landmarks.nrows()),
        )
    }

    /// The least generalised cross-validation error of the ridge regression of F on n rows, and its ridge.
    /// Degrees of freedom count 1.4 times, which guards against too little smoothing.
    fn least_error(&self, ridges: &[f64], n: f64) -> (f64, f64) {
        let error = |&ridge: &f64| {
            let e = ridge * self.variances.sum();
            let freedom = 1.0 - (1.0 + 1.4 * self.variances.map(|l| l / (l + e)).sum()) / n;
            let left =
                1.0 - self.relevance.dot(&self.variances.map(|l| (l + 2.0 * e) / (l + e).powi(2)));
            (if freedom > 0.0 { left.max(1e-14) / (freedom * freedom) } else { f64::MAX }, ridge)
        };
        ridges.iter().map(error).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a ridge")
    }

    /// Every row's kernel values times `map`, less `offset`.
    fn values(
        &self,
        points: &Points<'_>,
        map: &DMatrix<f64>,
        offset: &DVector<f64>,
    ) -> Result<DMatrix<f64>> {
        let (n, k, execution) = (points.count(), map.ncols(), points.regression.execution);
        memory::require(1.1 * n as f64 * k as f64, || {
            format!("the hinge loss on {k} features of {n} rows (the squared loss keeps none)")
        })?;
        let mut values = DMatrix::zeros(n, k);
        let fill = |rows: Range<usize>| {
            execution.checkpoint(rows.start, n)?;
            let block = cross_product(
                &self.centres.weights(execution.instructions(), &self.cloud, &rows),
                map,
            );
            (0..k).for_each(|j| {
                values
                    .view_range_mut(rows.clone(), j)
                    .copy_from(&block.column(j).add_scalar(-offset[j]))
            });
            Ok(())
        };
        blocks(&(0..n), BLOCK_ROWS).try_for_each(fill)?;
        Ok(values)
    }
}
