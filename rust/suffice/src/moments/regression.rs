//! The inverse regression of X on f(y), set up from a sample: what every method starts from.

use std::borrow::Cow;

use nalgebra::DMatrix;
use ndarray::{ArrayView1, Axis};

use super::covariates::{Adjusted, Covariates, adjust};
use super::design::design_of;
use super::group_means::group_centres;
use super::pass::Pass;
use super::probe::Probe;
use super::survey::Survey;
use super::whiten::{DEFAULT_RANK_TOLERANCE, Whitened};
use crate::data::{Centres, Matrix, blocks};
use crate::error::{Column, Error, Result};
use crate::exec::Execution;
use crate::linalg::kernels::{BLOCK_ROWS, Placement};
use crate::response::{
    Basis, Design, Functions, Groups, Products, Sample, cells, functions, knots_at, refuse_groups,
};
use crate::warning::Warning;

pub(crate) struct Regression<'a> {
    pub sample: &'a Sample<'a>,
    pub design: Design<'a>,
    pub execution: &'a Execution<'a>,
    /// Caveats about the basis.
    pub warnings: Vec<Warning>,
    /// The group that each function of the design belongs to.
    pub strata: Vec<usize>,
    pub covariates: Option<Covariates>,
    pub(super) centres: Option<Centres>,
    /// These two outlast the design, which covariates replace by its residuals.
    pub(super) slice_sizes: Option<Vec<f64>>,
    pub(super) breaks: Option<Vec<f64>>,
}

impl<'a> Regression<'a> {
    pub(crate) fn new(
        sample: &'a Sample<'a>,
        basis: Basis,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        basis.check()?;
        let mut regression =
            Self::on(functions(basis, sample)?, sample, DEFAULT_RANK_TOLERANCE, execution)?;
        let computed = sample.data.basis_values.is_none() && regression.design.groups().is_none();
        if let (Basis::Spline { knots, degree: 2.. }, true) = (basis, computed) {
            regression.breaks = Some(knots_at(sample, knots).values());
        }
        if matches!(basis, Basis::Polynomial(_)) && computed && sample.data.summed.is_none() {
            regression.warnings.extend(regression.leverage_warning());
        }
        Ok(regression)
    }

    /// The regression on the constant alone.
    pub(crate) fn on_constant(
        sample: &'a Sample<'a>,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        Self::of(Design::Constant, sample, execution).checked()
    }

    fn of(design: Design<'a>, sample: &'a Sample<'a>, execution: &'a Execution<'a>) -> Self {
        let (strata, slice_sizes) =
            (vec![0; design.width()], design.groups().map(|slices| slices.sizes.clone()));
        let breaks = match &design {
            Design::Hats { knots, .. } => Some(knots.values()),
            Design::Indicators(slices) if sample.classes.is_none() && sample.groups.is_none() => {
                Some(slices.edges().to_vec())
            }
            _ => None,
        };
        Self {
            sample,
            design,
            execution,
            warnings: Vec::new(),
            strata,
            covariates: None,
            centres: None,
            slice_sizes,
            breaks,
        }
    }

    /// The same regression within the sample's covariates, if it has any.
    pub(crate) fn adjusted(self) -> Result<Self> {
        let Self { sample, execution, .. } = self;
        let Some(given) = &sample.data.covariates else {
            return Ok(self);
        };
        if sample.groups.is_some() {
            return Err(Error::Unsupported {
                feature: "reduction within groups",
                method: "a fit with covariates. Add the groups' indicators to the covariates",
            });
        }
        let Some(Adjusted { covariates, centres, functions }) =
            adjust(sample, given, &self.design, execution)?
        else {
            return Ok(self);
        };
        let design =
            design_of(Functions::Computed(functions), sample, DEFAULT_RANK_TOLERANCE, execution)?;
        Self {
            slice_sizes: self.slice_sizes,
            breaks: self.breaks,
            warnings: self.warnings,
            covariates: Some(covariates),
            centres: Some(centres),
            ..Self::of(design, sample, execution)
        }
        .checked()
    }

    /// The regression on y itself.
    pub(crate) fn linear(sample: &'a Sample<'a>, execution: &'a Execution<'a>) -> Result<Self> {
        let y = ArrayView1::from(&*sample.y).insert_axis(Axis(1));
        Self::on(
            Functions::Computed(Matrix::from(y).called("y")),
            sample,
            DEFAULT_RANK_TOLERANCE,
            execution,
        )
    }

    /// The regression on the columns that the data gives as its basis.
    pub(crate) fn on_columns(
        sample: &'a Sample<'a>,
        tolerance: f64,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        let columns = sample
            .data
            .basis_values
            .as_ref()
            .expect("the caller has checked that there are columns");
        columns.check_shape(2)?;
        Self::on(Functions::Given(columns), sample, tolerance, execution)
    }

    /// The slices, with X centred within each, so that it is whitened by the pooled covariance.
    pub(crate) fn within_slices(
        sample: &'a Sample<'a>,
        slices: usize,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        Basis::Slices(slices).check()?;
        let (Functions::Indicators(groups), None) =
            (functions(Basis::Slices(slices), sample)?, &sample.groups)
        else {
            return Err(Error::Unsupported {
                feature: "a basis of functions or a reduction within groups",
                method: "CORE or CommonPC",
            });
        };
        let regression = Self::of(Design::Indicators(groups), sample, execution).checked()?;
        let centres = regression
            .design
            .groups()
            .map(|groups| group_centres(sample, groups, execution))
            .transpose()?;
        Ok(Self { centres, ..regression })
    }

    /// The regression on slices, which are made within each group if the sample has groups.
    pub(crate) fn sliced(
        sample: &'a Sample<'a>,
        slices: usize,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        let Some(groups) = &sample.groups else {
            return Self::new(sample, Basis::Slices(slices), execution);
        };
        Basis::Slices(slices).check()?;
        let (cells, strata) = cells(sample, groups, slices)?;
        if cells.count() == groups.count() {
            return Err(Error::Setting {
                name: "y",
                expected: "varying within some group",
                found: "constant in each".into(),
            });
        }
        let centres = Some(group_centres(sample, groups, execution)?);
        Self {
            strata,
            centres,
            ..Self::of(Design::Indicators(Cow::Owned(cells)), sample, execution)
        }
        .checked()
    }

    fn on(
        functions: Functions<'a>,
        sample: &'a Sample<'a>,
        tolerance: f64,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        refuse_groups(sample.data)?;
        if sample.data.from_covariances {
            return Err(Error::Unsupported {
                feature: "fitting covariance matrices",
                method: "methods other than CORE and CommonPC",
            });
        }
        Self::of(design_of(functions, sample, tolerance, execution)?, sample, execution).checked()
    }

    fn checked(self) -> Result<Self> {
        let (rows, basis_size) = (self.row_count(), self.spent());
        if rows < basis_size + 2 {
            return Err(Error::SaturatedBasis { rows, basis_size });
        }
        self.sample.rows.check_total(basis_size + 2)?;
        self.execution.enter("reading X", 0);
        if self.covariates.is_none() {
            Probe::new(self.sample.x(), self.execution).check_unselected()?;
        }
        Ok(self)
    }

    /// The number of groups, which is 1 unless the reduction is partial.
    pub(crate) fn group_count(&self) -> usize {
        self.sample.groups.as_ref().map_or(1, Groups::count)
    }

    pub(crate) fn covariate_count(&self) -> usize {
        self.covariates.as_ref().map_or(0, |covariates| covariates.places.len())
    }

    /// The number of functions that centring has taken out of X: the constant or groups, and covariates.
    pub(crate) fn fixed_count(&self) -> usize {
        self.group_count() + self.covariate_count()
    }

    /// Orthonormal values of those functions on each row.
    pub(crate) fn fixed_values(&self) -> Result<DMatrix<f64>> {
        let design = match (&self.centres, &self.sample.groups) {
            (Some(Centres::Fitted(centres)), _) => return Ok(centres.covariates.clone()),
            (_, Some(groups)) => Design::Indicators(Cow::Borrowed(groups)),
            _ => Design::Constant,
        };
        design.orthonormal_values(&self.sample.rows, self.execution)
    }

    /// The degrees of freedom that the mean of a column takes: the fixed functions, and f(y).
    pub(crate) fn fitted_count(&self) -> usize {
        self.fixed_count() + self.basis_size()
    }

    /// The same without the constant.
    pub(super) fn spent(&self) -> usize {
        self.fitted_count() - 1
    }

    /// The number r of independent functions beside those that centring has taken out of X.
    pub(crate) fn basis_size(&self) -> usize {
        self.design.rank() - self.group_count()
    }

    /// The mean of f times each function that centring has taken out: the constant, or the
    /// indicator of each group.
    pub(crate) fn fixed_sums(&self, whitened: &Whitened) -> DMatrix<f64> {
        let means = whitened.products.times(&self.design.constant());
        DMatrix::from_fn(means.len(), self.group_count(), |k, group| {
            if self.strata[k] == group { means[k] } else { 0.0 }
        })
    }

    /// Centring a group of m rows shrinks their squares by (m - 1)/m. Over many small groups that
    /// would bias a test, so this undoes it in sums over cells. Covariates do the like.
    pub(crate) fn restore_centring(&self, sums: Products) -> Products {
        match (sums, self.sample.groups.as_ref().filter(|groups| groups.count() > 1)) {
            (Products::Diagonal(sums), Some(groups)) => {
                Products::Diagonal(sums.map_with_location(|cell, _, sum| {
                    let size = groups.sizes[self.strata[cell]];
                    sum * size / (size - 1.0).max(1.0)
                }))
            }
            (sums, _) => sums.scaled(self.total() / (self.total() - self.covariate_count() as f64)),
        }
    }

    /// The classes or slices, for a method that can use no other basis.
    pub(crate) fn slices(&self, method: &'static str) -> Result<&Groups> {
        self.design.groups().ok_or(Error::Unsupported { feature: "a basis of functions", method })
    }

    /// The caveats of a linear fit of this dimension, before the method adds its own.
    pub(crate) fn warnings_at(&self, dimension: usize, survey: &Survey) -> Result<Vec<Warning>> {
        let no_evidence = (dimension == 0).then_some(Warning::NoEvidence);
        let dominance = self.dominance_warning(survey)?;
        Ok(self.warnings.iter().cloned().chain(dominance).chain(no_evidence).collect())
    }

    /// A placed column, as messages name it.
    pub(crate) fn column_name(&self, place: Placement) -> Column {
        self.sample.data.x.name(place.source)
    }

    /// A class or slice of the design, as messages name it.
    pub(crate) fn slice_name(&self, index: usize) -> String {
        let (sample, bound) =
            (self.sample, self.design.groups().map_or(0.0, |slices| slices.bounds[index]));
        let slice = if sample.classes.is_some() {
            format!("class {}", sample.class_name(bound))
        } else {
            format!("the slice that ends at y = {bound}")
        };
        if sample.groups.is_some() {
            format!("{slice} in group {}", sample.group_name(self.strata[index]))
        } else {
            slice
        }
    }

    /// What centring within groups, slices or covariates has taken out of the mean of each column.
    pub(crate) fn removed_means(&self) -> Option<Vec<f64>> {
        Some(match self.centres.as_ref()? {
            Centres::Groups(centres) => {
                centres.average(&self.sample.groups.as_ref().or(self.design.groups())?.sizes)
            }
            Centres::Fitted(centres) => centres.means.as_slice().to_vec(),
        })
    }

    pub(crate) fn total(&self) -> f64 {
        self.sample.rows.total()
    }

    /// The pass with the sample's own weights.
    pub(crate) fn pass(&self) -> Pass<'_> {
        let x = self.sample.x().less(self.centres.as_ref());
        Pass::new(x, &self.design, &self.sample.rows, self.execution)
    }

    /// The columns of a whitened design are orthonormal, so a row's leverage is |f|^2 / n.
    fn leverage_warning(&self) -> Option<Warning> {
        let count = self.sample.rows.count();
        let mut reader = self.design.reader(count, self.execution.instructions());
        let mut worst = (0, 0.0);
        for rows in blocks(&(0..count), BLOCK_ROWS) {
            reader.read(&rows);
            let lengths = rows.zip(reader.squared_lengths());
            worst = lengths.fold(worst, |worst, next| if next.1 > worst.1 { next } else { worst });
        }
        let leverage = worst.1 / self.total();
        (leverage > 0.9)
            .then(|| Warning::Leverage { row: self.sample.rows.original(worst.0), leverage })
    }
}
