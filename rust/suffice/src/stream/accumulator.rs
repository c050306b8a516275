//! Adding chunks, and merging.

use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::balance::Balance;
use super::cell::Cell;
use super::plan::{Needs, Plan};
use crate::data::{Data, Matrix, Response, Rows};
use crate::error::{Error, Result, require};
use crate::exec::Execution;
use crate::memory;
use crate::moments::Probe;
use crate::response::{Groups, MOST_AUTOMATIC_CLASSES, distinct, few_distinct, read_response};

/// Slices and knots wait for this many distinct values of y, however small the first chunks are.
const LEAST_PLANNED_VALUES: usize = 100;

/// The moments of all chunks so far. [`Streaming::accumulator`](super::Streaming::accumulator) makes one.
///
/// A class may first appear in any chunk. For a continuous y, the edges of slices or the knots come from
/// [`Data::breaks`], or else from the first chunks that together have 100 values of y. Accumulators that are to
/// merge need the same breaks, or must start as [`emptied`](Self::emptied) copies of one that has them.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::ndarray::s;
/// use suffice::{Data, Execution, Sir, Streaming};
///
/// let (method, execution) = (Sir::default(), Execution::default());
/// let mut first = method.accumulator();
/// first.add(&Data::new(x.slice(s![..200, ..]), y.slice(s![..200])), &execution)?;
/// let mut second = first.emptied();
/// second.add(&Data::new(x.slice(s![200.., ..]), y.slice(s![200..])), &execution)?;
/// first.merge(&second)?;
/// assert_eq!(method.fit_moments(&first, &execution)?.dimension, 1);
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accumulator {
    pub(super) needs: Needs,
    /// Set by the first row.
    pub(super) layout: Option<Layout>,
    pub(super) plan: Plan,
    balance: Option<Balance>,
    /// In the order of their keys.
    pub(super) cells: Vec<(f64, Cell)>,
    pub(super) rows: usize,
    /// The values of y while it has few enough to be classes.
    pub(super) few_values: Option<Vec<f64>>,
    pub(super) greatest: f64,
    /// The largest error of storing a value of each column.
    pub(super) noise: Vec<f64>,
}

/// What every chunk must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Layout {
    pub columns: usize,
    pub functions: Option<usize>,
    pub treatment: Option<Treatment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Treatment {
    Auto,
    Continuous,
    Classes,
    Labels,
}

impl Accumulator {
    pub(super) fn new(needs: Needs) -> Self {
        Self {
            needs,
            layout: None,
            plan: Plan::Values,
            balance: None,
            cells: Vec::new(),
            rows: 0,
            few_values: Some(Vec::new()),
            greatest: f64::MIN,
            noise: Vec::new(),
        }
    }

    /// An accumulator with no rows, and with this one's slices or knots.
    #[must_use]
    pub fn emptied(&self) -> Self {
        let mut balance = self.balance.clone();
        balance.iter_mut().for_each(Balance::clear);
        Self { layout: self.layout, plan: self.plan.clone(), balance, ..Self::new(self.needs) }
    }

    /// The number of rows so far, or the sum of their weights.
    pub fn sample_size(&self) -> f64 {
        self.cells.iter().map(|(_, cell)| cell.weight).sum()
    }

    /// A compact form, for [`from_bytes`](Self::from_bytes).
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("every sequence here knows its length")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// If these are not the bytes of an accumulator.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let sums: Self =
            postcard::from_bytes(bytes).map_err(|cause| Error::Damaged(cause.to_string()))?;
        let columns = sums.layout.map_or(0, |layout| layout.columns);
        let is_whole = sums.cells.first().is_none_or(|(_, first)| {
            (1..=first.origin.len()).contains(&columns)
                && sums.noise.len() == columns
                && sums.cells.iter().all(|(_, cell)| cell.has_shape_of(first))
        });
        if is_whole { Ok(sums) } else { Err(Error::Damaged("its shapes disagree".into())) }
    }

    /// Adds a chunk, which may be empty.
    ///
    /// # Errors
    /// If the chunk is unusable, or shows that breaks from the first rows do not suit y. Rows are numbered
    /// within the chunk, and the accumulator is left as it was.
    pub fn add(&mut self, data: &Data<'_>, execution: &Execution<'_>) -> Result<()> {
        if data.groups.is_some() || data.covariates.is_some() || data.from_covariances {
            return Err(Error::NeedsRows("a fit within groups or covariates"));
        }
        let (x, given) =
            (&data.x, data.basis_values.as_ref().filter(|_| self.needs != Needs::Nothing));
        x.check_at_hand("adding a chunk")?;
        x.check_shape(0)?;
        given.map_or(Ok(()), |f| {
            f.check_at_hand("y")
                .and(f.check_shape(0))
                .and(x.check_length(f.argument(), f.shape().0))
        })?;
        let response = data.y.filter(|_| !matches!(self.needs, Needs::Nothing | Needs::Columns));
        let takes_given = matches!(self.needs, Needs::Basis(_) | Needs::Columns);
        let complete = if given.is_some() {
            takes_given
        } else {
            response.is_some() || self.needs == Needs::Nothing
        };
        require(complete, "y", "of the kind that the method takes", "not")?;
        let rows = match Rows::new(x, data.weights) {
            Err(Error::ZeroWeights) => return Ok(()),
            rows => rows?,
        };
        let y = response
            .map(|response| read_response(response, x, &rows))
            .transpose()?
            .unwrap_or_default();
        if rows.count() == 0 {
            return Ok(());
        }
        let treatment = response.map(|response| match response {
            Response::Auto(_) if data.breaks.is_none() => Treatment::Auto,
            Response::Auto(_) | Response::Continuous(_) => Treatment::Continuous,
            Response::Classes(_) => Treatment::Classes,
            Response::Labels(_) => Treatment::Labels,
        });
        let mut next = self.clone();
        next.agree(Layout {
            columns: x.shape().1,
            functions: given.map(|f| f.shape().1),
            treatment,
        })?;
        next.note(&y, rows.count())?;
        if given.is_some() || matches!(self.needs, Needs::Nothing | Needs::Amounts { .. }) {
            next.plan = Plan::Given;
        }
        next.settle(data.breaks, &y, &rows)?;
        if let Some((balance, breaks)) = next.balance.as_mut().zip(next.plan.breaks()) {
            balance.count(breaks, &y, &rows);
        }
        execution.enter("reading X", 0);
        Probe::new(rows.of(x), execution).check_unselected()?;
        if let Err(error) = next.read(x, given, &y, &rows, execution) {
            // Cells are read one by one, so a bad value in a later one may come first.
            if matches!(error, Error::NotFinite { .. }) {
                Probe::new(rows.of(x), execution)
                    .extremes(&(0..x.shape().1).collect::<Vec<_>>())?;
            }
            return Err(error);
        }
        let first = next.cells[0].1.origin.len() - x.shape().1;
        let size = |j: usize| {
            next.cells.iter().fold(0.0, |largest, (_, cell)| cell.size(first + j).max(largest))
        };
        next.allow_for((0..x.shape().1).map(|j| x.epsilon(j) * size(j)).collect());
        *self = next.balanced()?;
        Ok(())
    }

    /// Adds the rows of another accumulator.
    ///
    /// # Errors
    /// If it was made for another method, other columns, or other slices or knots. This one is then left
    /// as it was.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let open = [&self.plan, &other.plan].contains(&&Plan::Values);
        if self.needs != other.needs || !(open || self.plan == other.plan) {
            return Err(Error::DifferentPlans);
        }
        let (mut next, other) = if other.plan == Plan::Values {
            (self.clone(), other)
        } else {
            (other.clone(), &*self)
        };
        other.layout.map_or(Ok(()), |layout| next.agree(layout))?;
        next.note(other.few_values.as_deref().unwrap_or_default(), other.rows)?;
        next.few_values = next.few_values.filter(|_| other.few_values.is_some());
        next.greatest = next.greatest.max(other.greatest);
        next.allow_for(other.noise.clone());
        if other.plan == Plan::Values {
            next.regroup(&other.cells)?;
            next.settle(None, &[], &Rows::of_frequencies(Vec::new()))?;
        } else {
            other.cells.iter().try_for_each(|(key, cell)| next.insert(*key, cell))?;
            // Breaks that were given to either need no watching.
            next.balance = next.balance.zip(other.balance.as_ref()).map(|(mut own, theirs)| {
                own.merge(theirs);
                own
            });
        }
        *self = next.balanced()?;
        Ok(())
    }

    /// Takes the first layout, and refuses any other.
    fn agree(&mut self, layout: Layout) -> Result<()> {
        match *self.layout.get_or_insert(layout) {
            Layout { columns, .. } if columns != layout.columns => {
                Err(Error::Width { found: layout.columns, expected: columns })
            }
            own => require(
                own == layout,
                "y",
                "numbers in all chunks or labels in all, and of one width",
                "different in this one",
            ),
        }
    }

    /// Raises the storage error of each column to at least this.
    fn allow_for(&mut self, noise: Vec<f64>) {
        self.noise.resize(self.noise.len().max(noise.len()), 0.0);
        self.noise.iter_mut().zip(noise).for_each(|(own, new)| *own = new.max(*own));
    }

    fn is_categorical(&self) -> bool {
        matches!(
            self.layout.and_then(|layout| layout.treatment),
            Some(Treatment::Classes | Treatment::Labels)
        )
    }

    /// Counts these rows, and keeps track of the values of y.
    fn note(&mut self, y: &[f64], rows: usize) -> Result<()> {
        self.rows += rows;
        self.greatest = y.iter().fold(self.greatest, |greatest, &value| greatest.max(value));
        let known = self.few_values.take().zip(few_distinct(y, MOST_AUTOMATIC_CLASSES));
        self.few_values =
            known.and_then(|(old, new)| few_distinct(&[old, new].concat(), MOST_AUTOMATIC_CLASSES));
        let classes = self.few_values.as_ref().map_or_else(|| distinct(y).len(), Vec::len);
        if matches!(self.needs, Needs::Amounts { .. })
            && self.is_categorical()
            && (classes > 2 || self.few_values.is_none())
        {
            return Err(Error::MethodNeedsNumbers { method: "PHD", classes });
        }
        Ok(())
    }

    /// Fixes the plan of a continuous y as soon as the cells so far, with these further rows, allow it.
    fn settle(&mut self, breaks: Option<&[f64]>, y: &[f64], rows: &Rows<'_>) -> Result<()> {
        if self.plan != Plan::Values {
            return if breaks.is_none() || self.plan.breaks().is_none_or(|own| Some(own) == breaks) {
                Ok(())
            } else {
                Err(Error::DifferentPlans)
            };
        }
        let is_few = |y: &[f64]| few_distinct(y, LEAST_PLANNED_VALUES - 1);
        let earlier: Vec<f64> = self.cells.iter().map(|(value, _)| *value).collect();
        if self.is_categorical()
            || (breaks.is_none()
                && is_few(y).is_some_and(|new| is_few(&[earlier, new].concat()).is_some()))
        {
            return Ok(());
        }
        let cells = std::mem::take(&mut self.cells);
        let earlier = cells.iter().map(|(value, cell)| (*value, cell.weight));
        let (y, weights): (Vec<f64>, Vec<f64>) = earlier
            .chain(y.iter().enumerate().map(|(row, &value)| (value, rows.frequency(row))))
            .unzip();
        // Small weights will add up to enough later, and only their proportions matter here.
        let factor = (LEAST_PLANNED_VALUES as f64 / weights.iter().sum::<f64>()).max(1.0);
        let rows = Rows::of_frequencies(weights.iter().map(|weight| weight * factor).collect());
        self.plan = Plan::new(self.needs, breaks, &y, &rows)?;
        self.balance =
            self.plan.breaks().filter(|_| breaks.is_none()).map(|own| Balance::new(own, &y, &rows));
        self.regroup(&cells)
    }

    /// Takes in cells that each have one value of y.
    fn regroup(&mut self, cells: &[(f64, Cell)]) -> Result<()> {
        let (y, weights): (Vec<f64>, _) =
            cells.iter().map(|(value, cell)| (*value, cell.weight)).unzip();
        if let Some((balance, breaks)) = self.balance.as_mut().zip(self.plan.breaks()) {
            balance.count(breaks, &y, &Rows::of_frequencies(weights));
        }
        for (value, cell) in cells {
            let f = self.plan.functions(&[*value]).map_or(Vec::new(), |f| f.row(0).to_vec());
            self.insert(self.plan.key(*value), &cell.after(&f))?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        x: &Matrix<'_>,
        given: Option<&Matrix<'_>>,
        y: &[f64],
        rows: &Rows<'_>,
        execution: &Execution<'_>,
    ) -> Result<()> {
        let (p, selection) = (x.shape().1, rows.selection());
        let reserve = |cells: usize| {
            memory::require((6 * cells + 12) as f64 * (p as f64).powi(2), || {
                format!("a covariance of {p} columns for each of {cells} classes or slices")
            })
        };
        if !matches!(self.plan, Plan::Values | Plan::Slices { .. }) {
            reserve(1)?;
            let (computed, third) = match self.needs {
                Needs::Amounts { of_x } => (
                    Some(Matrix::from(ArrayView1::from(y).insert_axis(Axis(1)))),
                    if of_x { p + 1 } else { 1 },
                ),
                _ => (self.plan.functions(y).map(|f| Matrix::from(f).called("the basis")), 0),
            };
            given.map_or(Ok(()), |f| Probe::new(rows.of(f), execution).check_unselected())?;
            let f = given.map(|f| (f, selection)).or(computed.as_ref().map(|f| (f, None)));
            return self
                .insert(0.0, &Cell::new(f, (x, selection), rows.frequencies(), third, execution)?);
        }
        let keys: Vec<f64> = y.iter().map(|&value| self.plan.key(value)).collect();
        let groups = Groups::from_bounds(&keys, rows, distinct(&keys));
        reserve(self.cells.len().max(groups.count()))?;
        let members = groups.members();
        let cells = execution.each(
            "reading X",
            members.len(),
            members.len() < 2 * execution.thread_count() || x.shape().0 * p > 1 << 27,
            |k, execution| {
                let picked: Vec<usize> = members[k].iter().map(|&row| rows.original(row)).collect();
                let weights = rows
                    .frequencies()
                    .map(|all| members[k].iter().map(|&row| all[row]).collect::<Vec<_>>());
                Cell::new(None, (x, Some(&picked)), weights.as_deref(), 0, execution)
            },
        )?;
        groups.bounds.iter().zip(cells).try_for_each(|(&key, cell)| self.insert(key, &cell?))
    }

    fn insert(&mut self, key: f64, cell: &Cell) -> Result<()> {
        match self.cells.binary_search_by(|(own, _)| own.total_cmp(&key)) {
            Ok(position) => self.cells[position].1 = self.cells[position].1.merged(cell)?,
            Err(position) => self.cells.insert(position, (key, cell.clone())),
        }
        Ok(())
    }

    fn balanced(self) -> Result<Self> {
        if let Some((balance, breaks)) = self.balance.as_ref().zip(self.plan.breaks()) {
            balance.check(breaks)?;
        }
        Ok(self)
    }
}
