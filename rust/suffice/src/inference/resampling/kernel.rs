//! The permutation test and the ladle: choosing the dimension by refitting a kernel.

use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, ArrayView1, s};
use rand::seq::SliceRandom;

use super::draws::{Resampling, SortedRows};
use crate::data::Data;
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::inference::{DimensionTest, Question, Test};
use crate::linalg::{cross_product, orthonormal_columns, polar_factor};
use crate::memory;
use crate::moments::{Regression, Sweep, Whitened};

/// A kernel's spectrum.
pub(crate) struct KernelSpectrum {
    /// The sizes l of all p eigenvalues, in decreasing order.
    pub sizes: DVector<f64>,
    /// Eigenvectors in whitened coordinates, for all eigenvalues that need not be zero.
    pub directions: DMatrix<f64>,
    /// The triangular root of the scatter that defines those coordinates.
    pub root: DMatrix<f64>,
}

/// The whitened rows in the kernel's eigenbasis, at the user's row numbers.
fn eigen_coordinates(
    regression: &Regression<'_>,
    whitened: &Whitened,
    spectrum: &KernelSpectrum,
) -> Result<Array2<f64>> {
    let (p, sample) = (whitened.rank(), regression.sample);
    let basis = orthonormal_columns(&spectrum.directions, p);
    let values = Sweep::new(regression.pass(), whitened, &basis).collect()?;
    let mut z = Array2::zeros((sample.data.x.shape().0, p));
    for (row, values) in values.chunks(p).enumerate() {
        z.row_mut(sample.rows.original(row)).assign(&ArrayView1::from(values));
    }
    Ok(z)
}

/// At dimension d, the rows of the last p - d coordinates are permuted as a block within each
/// group, and the sum of the eigenvalues after the first d is compared with its permuted values.
pub(crate) fn permutation_test(
    regression: &Regression<'_>,
    whitened: &Whitened,
    spectrum: &KernelSpectrum,
    question: Question,
    resampling: Resampling,
    refit: impl Fn(&Data<'_>, &Execution<'_>) -> Result<KernelSpectrum> + Sync,
) -> Result<DimensionTest> {
    let (sample, execution) = (regression.sample, regression.execution);
    if sample
        .rows
        .frequencies()
        .is_some_and(|frequencies| frequencies.iter().any(|&frequency| frequency != 1.0))
    {
        return Err(Error::Untestable(
            "permutation moves single rows, so weights must be 0 or 1. Repeat the rows instead",
        ));
    }
    let reachable = (resampling.resamples as f64 + 1.0) * question.level >= 1.0;
    require(
        reachable,
        "n_resamples",
        "at least 1/level - 1, or no p-value could reach the level",
        resampling.resamples,
    )?;
    let (z, rows) = (eigen_coordinates(regression, whitened, spectrum)?, SortedRows::new(sample));
    memory::require(z.len() as f64, || "a permuted copy of X".into())?;
    let group = |row: usize| sample.group_of(row);
    question.until_answered().sequential(spectrum.directions.ncols(), |d| {
        let tail = |spectrum: &KernelSpectrum| spectrum.sizes.iter().skip(d).sum::<f64>();
        let tails = resampling.run("permuting", sample, 1, execution, |rng, execution| {
            let mut donors = rows.order.clone();
            donors
                .chunk_by_mut(|&a, &b| group(a) == group(b))
                .for_each(|members| members.shuffle(rng));
            let mut permuted = z.clone();
            for (&row, &donor) in rows.order.iter().zip(&donors) {
                permuted
                    .slice_mut(s![sample.rows.original(row), d..])
                    .assign(&z.slice(s![sample.rows.original(donor), d..]));
            }
            Ok(tail(&refit(
                &Data { x: permuted.view().into(), ..sample.settled_data() },
                execution,
            )?))
        })?;
        let as_large =
            tails.iter().filter(|&&permuted| permuted >= tail(spectrum) * (1.0 - 1e-10)).count();
        Ok(Test {
            statistic: regression.total() * tail(spectrum),
            df: None,
            pvalue: (1 + as_large) as f64 / (1 + tails.len()) as f64,
        })
    })
}

/// Minimises f(k)/(1 + sum f) + l_(k+1)/(1 + l_1 + ... + l_(m+1)) over k = 0 to m, where f(k) is the
/// mean over resamples of 1 - |det(V_k' V*_k)|.
pub(crate) fn ladle(
    regression: &Regression<'_>,
    whitened: &Whitened,
    spectrum: &KernelSpectrum,
    question: Question,
    resampling: Resampling,
    refit: impl Fn(&Data<'_>, &Execution<'_>) -> Result<KernelSpectrum> + Sync,
) -> Result<DimensionTest> {
    let p = whitened.rank();
    if p == 1 {
        return Err(Error::Untestable(
            "the ladle chooses a dimension below the rank of X, which is 1",
        ));
    }
    let largest = if p <= 10 { p - 1 } else { (p as f64 / (p as f64).ln()) as usize }
        .min(spectrum.directions.ncols());
    let (z, rows) =
        (eigen_coordinates(regression, whitened, spectrum)?, SortedRows::new(regression.sample));
    let losses = resampling.run(
        "resampling",
        regression.sample,
        largest,
        regression.execution,
        |rng, execution| {
            let counts = rows.draw(rng);
            let refitted = refit(
                &Data { x: z.view().into(), ..regression.sample.settled_data() }
                    .weights(counts.view()),
                execution,
            )?;
            if refitted.root.ncols() < p {
                return Err(Error::Untestable(
                    "a resample has a lower rank than X. Drop columns that vary in only a few rows",
                ));
            }
            // The eigenvectors as they would be after whitening by the symmetric root, which turns z least.
            let vectors = cross_product(&polar_factor(&refitted.root)?, &refitted.directions);
            let loss = |k: usize| {
                if k <= vectors.ncols() {
                    1.0 - vectors.view((0, 0), (k, k)).determinant().abs()
                } else {
                    1.0
                }
            };
            Ok(DVector::from_fn(largest + 1, |k, _| loss(k)))
        },
    )?;
    let instability = losses.iter().sum::<DVector<f64>>() / losses.len() as f64;
    let sizes = spectrum.sizes.rows(0, largest + 1);
    Ok(question.minimising(
        (&instability / (1.0 + instability.sum()) + sizes / (1.0 + sizes.sum()))
            .as_slice()
            .to_vec(),
    ))
}
