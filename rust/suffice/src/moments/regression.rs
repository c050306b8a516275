//! The inverse regression of X on f(y), set up from a sample: what every method starts from.

use super::canonical::Canonical;
use super::pass::Pass;
use super::survey::Survey;
use super::whiten::{DEFAULT_RANK_TOLERANCE, Whitened, whiten};
use crate::data::{Frame, Rows, Source, blocks};
use crate::error::{Error, Result};
use crate::exec::Execution;
use crate::linalg::kernels::{BLOCK_ROWS, Placement};
use crate::response::{Basis, Design, Functions, Sample, functions};
use crate::warning::Warning;

/// What a fit made of its data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The sample size n: the number of rows, or the sum of their weights.
    pub sample_size: f64,
    /// The values or codes of the classes in increasing order, or `None` for a continuous y.
    pub classes: Option<Vec<f64>>,
    /// The size of each class or slice, if f(y) is their indicators.
    pub group_sizes: Option<Vec<f64>>,
    /// The number r of independent functions in f(y).
    pub basis_size: usize,
    /// The number of columns used.
    pub rank: usize,
    /// The columns that are constant or are explained by earlier ones. Their coefficients are 0.
    pub dropped_columns: Vec<usize>,
    /// An estimate of the condition number of the used columns, centred and standardised. It is
    /// `None` if their scatter matrix was never formed.
    pub condition_number: Option<f64>,
}

pub(crate) struct Regression<'a> {
    pub sample: &'a Sample<'a>,
    pub design: Design<'a>,
    pub execution: &'a Execution<'a>,
    /// Caveats about the basis.
    pub warnings: Vec<Warning>,
}

impl<'a> Regression<'a> {
    pub(crate) fn new(
        sample: &'a Sample<'a>,
        basis: Basis,
        execution: &'a Execution<'a>,
    ) -> Result<Self> {
        let design = design_of(functions(basis, sample)?, sample, execution)?;
        let mut regression = Self { sample, design, execution, warnings: Vec::new() };
        let (rows, basis_size) = (sample.rows.count(), regression.design.size());
        if rows < basis_size + 2 {
            return Err(Error::SaturatedBasis { rows, basis_size });
        }
        sample.rows.check_total(basis_size + 2)?;
        if matches!(basis, Basis::Polynomial(_))
            && sample.basis_values.is_none()
            && regression.design.groups().is_none()
        {
            regression.warnings.extend(regression.leverage_warning());
        }
        execution.enter("reading X", 0);
        Ok(regression)
    }

    pub(crate) fn total(&self) -> f64 {
        self.sample.rows.total()
    }

    /// The pass with the sample's own weights.
    pub(crate) fn pass(&self) -> Pass<'_> {
        let weights = self.sample.rows.frequencies();
        Pass {
            x: self.sample.x(),
            design: &self.design,
            weights,
            total: self.total(),
            execution: self.execution,
        }
    }

    /// Whitens X, refusing so few rows that a perfect fit is automatic.
    pub(crate) fn whiten(&self, tolerance: f64) -> Result<(Survey, Whitened)> {
        let (x, basis_size) = (self.sample.x(), self.design.size());
        whiten(&self.pass(), tolerance, |rank| {
            let least = rank + basis_size + 1;
            if x.rows() < least {
                return Err(Error::TooFewRows { rows: x.rows(), rank, basis_size });
            }
            self.sample.rows.check_total(least)
        })
    }

    /// Says which column is behind a singular Sres, or fails if repeated rows are the cause.
    pub(crate) fn exact_fit_warning(
        &self,
        whitened: &Whitened,
        canonical: &Canonical,
    ) -> Result<Option<Warning>> {
        if !canonical.is_exact() {
            return Ok(None);
        }
        let (x, rank, basis_size) = (self.sample.x(), whitened.rank(), self.design.size());
        let rows = x.distinct_rows(rank + basis_size + 1);
        if rows <= rank + basis_size {
            return Err(Error::TooFewRows { rows, rank, basis_size });
        }
        let loadings = (&whitened.whitening.matrix * canonical.directions.column(0))
            .component_mul(&whitened.deviations());
        Ok(Some(Warning::ExactFit {
            column: x.matrix.name(whitened.places[loadings.iamax()].source),
        }))
    }

    pub(crate) fn describe(
        &self,
        places: &[Placement],
        condition_number: Option<f64>,
    ) -> Description {
        let dropped = |j: &usize| places.binary_search_by_key(j, |place| place.source).is_err();
        Description {
            sample_size: self.total(),
            classes: self.sample.classes.as_ref().map(|classes| classes.bounds.clone()),
            group_sizes: self.design.groups().map(|groups| groups.sizes.clone()),
            basis_size: self.design.size(),
            rank: places.len(),
            dropped_columns: (0..self.sample.x().columns()).filter(dropped).collect(),
            condition_number,
        }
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

/// Makes functions ready for passes. Free columns get the accuracy and rank rule that X gets.
fn design_of<'a>(
    functions: Functions<'a>,
    sample: &'a Sample<'a>,
    execution: &Execution<'_>,
) -> Result<Design<'a>> {
    let (matrix, rows): (_, Option<&Rows<'_>>) = match functions {
        Functions::Indicators(groups) => return Ok(Design::Indicators(groups)),
        Functions::Hats(knots) => return Design::hats(knots, &sample.y, execution),
        Functions::Computed(matrix) => (Box::new(matrix), None),
        Functions::Given(matrix) => (Box::new(matrix.clone()), Some(&sample.rows)),
    };
    let x = rows.map_or(Source::new(&matrix, None), |rows| rows.of(&matrix));
    x.check_unselected(execution)?;
    let pass = Pass {
        x,
        design: &Design::Constant,
        weights: sample.rows.frequencies(),
        total: sample.rows.total(),
        execution,
    };
    let (_, whitened) = whiten(&pass, DEFAULT_RANK_TOLERANCE, |_| Ok(()))?;
    let frame = Box::new(Frame::whitened(whitened.frame().places().to_vec(), whitened.whitening));
    Ok(Design::Columns { matrix, rows, frame })
}
