//! The mean and covariance of z in each slice, the kernels made from them, and their default test.

use nalgebra::{DMatrix, DVector};

use super::Setup;
use crate::error::{Error, Result};
use crate::inference::{DimensionTest, Question, Test, score_tests, spread_test};
use crate::linalg::{congruent, scale_columns, symmetric_eigen};
use crate::moments::{GroupScatter, Grouping, grouped_scatter};
use crate::response::Groups;
use crate::warning::Warning;

/// A dimension of 0 comes with a warning if the spread of X changes with y at this p-value.
const SPREAD_LEVEL: f64 = 1e-4;

pub(super) struct SliceMoments<'a> {
    setup: &'a Setup<'a>,
    slices: &'a Groups,
    /// Each slice's share f of the rows.
    pub shares: DVector<f64>,
    /// The means m, in columns.
    means: DMatrix<f64>,
    /// I - C for each slice's covariance C.
    pub deficits: Vec<DMatrix<f64>>,
}

impl<'a> SliceMoments<'a> {
    pub(super) fn new(setup: &'a Setup<'a>, method: &'static str) -> Result<Self> {
        let regression = setup.regression;
        let slices = regression.slices(method)?;
        if let Some(lone) = slices.sizes.iter().position(|&size| size <= 1.0) {
            return Err(Error::LoneRow { slice: regression.slice_name(lone), method });
        }
        let shares = DVector::from_iterator(
            slices.count(),
            slices.sizes.iter().map(|size| size / setup.total()),
        );
        let means = scale_columns(setup.whitened.cross.transpose(), &shares.map(f64::recip));
        let identity = DMatrix::identity(setup.rank(), setup.rank());
        let sums = grouped_scatter(&setup.sweep(&identity), Grouping::Slices, false)?;
        let deficit = |(j, sums): (usize, GroupScatter)| {
            &identity - sums.scatter / slices.sizes[j]
                + means.column(j) * means.column(j).transpose()
        };
        let deficits = sums.into_iter().enumerate().map(deficit).collect();
        Ok(Self { setup, slices, shares, means, deficits })
    }

    /// The covariances C.
    pub(super) fn covariances(&self) -> Vec<DMatrix<f64>> {
        self.deficits
            .iter()
            .map(|deficit| DMatrix::identity(deficit.nrows(), deficit.ncols()) - deficit)
            .collect()
    }

    /// sum f m m'.
    pub(super) fn sir(&self) -> DMatrix<f64> {
        scale_columns(self.means.clone(), &self.shares) * self.means.transpose()
    }

    /// sum f (I - C)^2.
    pub(super) fn save(&self) -> DMatrix<f64> {
        self.deficits
            .iter()
            .zip(&self.shares)
            .map(|(deficit, &share)| deficit * deficit * share)
            .sum()
    }

    /// 2 [sum f (C + m m' - I)^2 + SIR^2 + trace(SIR) SIR].
    pub(super) fn dr(&self) -> DMatrix<f64> {
        let square = |j: usize| {
            let excess =
                self.means.column(j) * self.means.column(j).transpose() - &self.deficits[j];
            &excess * &excess * self.shares[j]
        };
        let sir = self.sir();
        ((0..self.shares.len()).map(square).sum::<DMatrix<f64>>()
            + &sir * &sir
            + sir.trace() * &sir)
            * 2.0
    }

    /// The caveat for a dimension that the default rule chose: that streamed rows had a weaker test, or
    /// that it is 0 although the length of z differs between slices.
    pub(super) fn dimension_warning(&self, dimension: usize) -> Result<Option<Warning>> {
        if self.setup.is_summed() {
            return Ok(Some(Warning::NormalTheory));
        }
        if dimension > 0 || self.setup.regression.sample.data.from_covariances {
            return Ok(None);
        }
        let pvalue =
            self.spread_test(DMatrix::identity(self.setup.rank(), self.setup.rank()))?.pvalue;
        Ok((pvalue < SPREAD_LEVEL).then_some(Warning::Spread { pvalue }))
    }

    /// Whether the length of these coordinates of z differs between slices.
    fn spread_test(&self, coordinates: DMatrix<f64>) -> Result<Test> {
        let (k, functions) = (coordinates.ncols(), self.setup.functions()?.0);
        spread_test(
            &self
                .setup
                .sweep(&coordinates.resize_horizontally(k + functions.ncols(), 0.0))
                .plus_functions(functions),
            k,
        )
    }

    /// Do the slices differ, in the last k directions, by more than a multiple of I?
    ///
    /// With heavy tails every direction's variance changes with y, so a test of constant variance
    /// would choose d = p. This one compares the slice means B of z z'/(p + |z|^2) apart from their
    /// traces. `with_means` joins it by Bonferroni's rule to the score test of the means.
    pub(super) fn shape_test(&self, question: Question, with_means: bool) -> Result<DimensionTest> {
        let (setup, regression, p) = (self.setup, self.setup.regression, self.setup.rank());
        // Centring biases each group's share of the statistic a little, and many groups add that up.
        let df = (regression.basis_size() * p * (p + 1) / 2) as f64;
        if regression.group_count() > 1
            && setup.total() / (self.shares.len() as f64) < df.sqrt() / 2.0
        {
            return Err(Error::Untestable(
                "the groups are too many and too small to choose the dimension. Give n_components, or use SIR",
            ));
        }
        regression.execution.enter("choosing the dimension", 0);
        let dr_basis = symmetric_eigen(&self.dr())?.1;
        let sums = grouped_scatter(&setup.sweep(&dr_basis), Grouping::Slices, true)?;
        let precisions = |d: usize| -> Vec<f64> {
            let k = (p - d) as f64;
            sums.iter()
                .zip(&self.slices.sizes)
                .map(|(sums, size)| size * size * k * (k + 2.0) / (2.0 * sums.tails[d].max(1e-30)))
                .collect()
        };
        let shapes: Vec<_> =
            sums.iter().zip(&self.slices.sizes).map(|(sums, &size)| &sums.scatter / size).collect();
        let mut kernel = congruent(&self.sir(), &dr_basis) * setup.total();
        for (contrast, precision) in
            self.contrasts(&shapes, &precisions(0), 0).iter().zip(precisions(0))
        {
            kernel += contrast * contrast * (2.0 * precision);
        }
        let rotation = symmetric_eigen(&kernel)?.1;
        let shapes: Vec<_> = shapes.iter().map(|shape| congruent(shape, &rotation)).collect();
        let basis = dr_basis * rotation;
        let score_test =
            with_means.then(|| score_tests(regression, &setup.whitened, &basis)).transpose()?;
        question.sequential(p, |d| {
            let k = p - d;
            let of_shapes = if k == 1 {
                self.spread_test(basis.columns(d, 1).into())?
            } else {
                let anisotropy = |contrast: &DMatrix<f64>| {
                    contrast.norm_squared() - contrast.trace().powi(2) / k as f64
                };
                let statistic: f64 = self
                    .contrasts(&shapes, &precisions(d), d)
                    .iter()
                    .zip(precisions(d))
                    .map(|(contrast, precision)| precision * anisotropy(contrast))
                    .sum();
                Test::chi_square(
                    statistic.max(0.0),
                    (regression.basis_size() * (k * (k + 1) / 2 - 1)) as f64,
                )
            };
            let Some(score_test) = score_test.as_ref().filter(|_| d < regression.basis_size())
            else {
                return Ok(of_shapes);
            };
            Ok(of_shapes.or(score_test(d)?))
        })
    }

    /// I less the covariance of z in each slice's group. It is zero without groups.
    pub(super) fn group_deficits(&self) -> Vec<DMatrix<f64>> {
        let seconds: Vec<_> = self
            .deficits
            .iter()
            .zip(self.means.column_iter())
            .map(|(deficit, mean)| deficit - mean * mean.transpose())
            .collect();
        self.contrasts(&seconds, self.shares.as_slice(), 0)
            .iter()
            .zip(&seconds)
            .map(|(contrast, second)| second - contrast)
            .collect()
    }

    /// The part of each shape after the first d directions, less the weighted mean in its group.
    fn contrasts(
        &self,
        shapes: &[DMatrix<f64>],
        precisions: &[f64],
        d: usize,
    ) -> Vec<DMatrix<f64>> {
        let strata = &self.setup.regression.strata;
        let indices: Vec<usize> = (0..shapes.len()).collect();
        let within = |members: &[usize]| {
            let total: f64 = members.iter().map(|&j| precisions[j]).sum();
            let mean: DMatrix<f64> = members
                .iter()
                .map(|&j| shapes[j].view_range(d.., d..) * (precisions[j] / total))
                .sum();
            members.iter().map(|&j| shapes[j].view_range(d.., d..) - &mean).collect::<Vec<_>>()
        };
        indices.chunk_by(|&a, &b| strata[a] == strata[b]).flat_map(within).collect()
    }
}
