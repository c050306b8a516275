//! The data once checked: the rows that count, and y as classes or as numbers.

use std::borrow::Cow;
use std::collections::HashMap;

use ndarray::ArrayView1;

use super::groups::{Groups, distinct, few_distinct};
use crate::data::{Data, Matrix, Response, Rows, Source};
use crate::error::{Error, Result, require};
use crate::exec::Execution;

/// A numeric y with at most this many distinct values is taken as classes.
pub(crate) const MOST_AUTOMATIC_CLASSES: usize = 10;

pub(crate) struct Sample<'a> {
    pub rows: Rows<'a>,
    pub y: Cow<'a, [f64]>,
    /// `None` for a continuous y.
    pub classes: Option<Groups>,
    /// Whether y holds amounts, rather than arbitrary codes.
    pub numeric: bool,
    /// The levels of the categorical predictor of a partial reduction.
    pub groups: Option<Groups>,
    pub data: &'a Data<'a>,
}

impl<'a> Sample<'a> {
    /// Checks everything but the values of X, which the first pass checks as it goes.
    pub(crate) fn new(data: &'a Data<'a>, execution: &Execution<'_>) -> Result<Self> {
        refuse_covariates(data)?;
        Self::with_covariates(data, execution)
    }

    /// `new`, for a method that can adjust for covariates.
    pub(crate) fn with_covariates(data: &'a Data<'a>, execution: &Execution<'_>) -> Result<Self> {
        execution.enter("reading y", 0);
        let (rows, x) = (checked_rows(data)?, &data.x);
        let basis_values = data.basis_values.as_ref();
        for columns in basis_values.into_iter().chain(&data.covariates) {
            x.check_length(columns.argument(), columns.shape().0)?;
            columns.check_shape(2)?;
            columns.check_at_hand("a basis or a covariate")?;
        }
        let (y, class_values) = match (data.y, basis_values) {
            (Some(Response::Auto(y)), _) if data.breaks.is_some() => {
                read(Response::Continuous(y), x, &rows)?
            }
            (Some(response), _) => read(response, x, &rows)?,
            (None, Some(f)) => stand_in(rows.of(f), execution)?,
            (None, None) => {
                return Err(Error::Setting {
                    name: "y",
                    expected: "given",
                    found: "missing".into(),
                });
            }
        };
        if y.iter().all(|&value| value == y[0]) {
            return Err(Error::ConstantResponse);
        }
        rows.check_total(3)?;
        let classes = class_values.map(|values| Groups::from_bounds(&y, &rows, values));
        let numeric = !matches!(data.y, Some(Response::Labels(_)));
        let groups = data.groups.map(|codes| read_codes("groups", codes, x, &rows)).transpose()?;
        let groups = groups.map(|codes| Groups::from_bounds(&codes, &rows, distinct(&codes)));
        Ok(Self { rows, y, classes, numeric, groups, data })
    }

    /// The rows that count, with an empty y.
    pub(crate) fn without_response(data: &'a Data<'a>) -> Result<Self> {
        refuse_covariates(data)?;
        refuse_groups(data)?;
        let rows = checked_rows(data)?;
        Ok(Self { rows, y: Cow::Borrowed(&[]), classes: None, numeric: true, groups: None, data })
    }

    /// The user's name for the class with this value or code.
    pub(crate) fn class_name(&self, value: f64) -> String {
        name_of(value, if self.numeric { &[] } else { self.data.class_names })
    }

    /// The user's name for the group at this position.
    pub(crate) fn group_name(&self, group: usize) -> String {
        name_of(
            self.groups.as_ref().map_or(0.0, |groups| groups.bounds[group]),
            self.data.group_names,
        )
    }

    pub(crate) fn group_of(&self, row: usize) -> Option<u32> {
        self.groups.as_ref().map(|groups| groups.labels[row])
    }

    /// The data, with y held to its present treatment however few values some of its rows have.
    pub(crate) fn settled_data(&self) -> Data<'a> {
        let mut data = self.data.clone();
        if let (Some(Response::Auto(y)), None) = (data.y, &self.classes) {
            data.y = Some(Response::Continuous(y));
        }
        data
    }

    pub(crate) fn x(&self) -> Source<'_> {
        self.rows.of(&self.data.x)
    }
}

fn checked_rows<'a>(data: &'a Data<'a>) -> Result<Rows<'a>> {
    data.x.check_shape(2)?;
    Rows::new(&data.x, data.weights)
}

fn refuse_covariates(data: &Data<'_>) -> Result<()> {
    let feature = "adjusting for covariates";
    data.covariates.as_ref().map_or(Ok(()), |_| {
        Err(Error::Unsupported {
            feature,
            method: "this method or test; the reductions of PFC and SIR, and Screen, have it",
        })
    })
}

pub(crate) fn refuse_groups(data: &Data<'_>) -> Result<()> {
    let feature = "reduction within groups";
    data.groups.map_or(Ok(()), |_| {
        Err(Error::Unsupported { feature, method: "methods other than SIR and SAVE" })
    })
}

fn name_of(code: f64, names: &[String]) -> String {
    names.get(code as usize).map_or_else(|| code.to_string(), |name| format!("'{name}'"))
}

fn read_codes(
    name: &'static str,
    codes: ArrayView1<'_, usize>,
    x: &Matrix<'_>,
    rows: &Rows<'_>,
) -> Result<Vec<f64>> {
    x.check_length(name, codes.len())?;
    let largest = codes.iter().max().map_or(0, |&code| code as u64);
    require(largest <= 1 << 53, name, "coded by numbers up to 2^53", largest)?;
    Ok((0..rows.count()).map(|row| codes[rows.original(row)] as f64).collect())
}

/// The values of y, and its classes if it has any.
type Values<'a> = (Cow<'a, [f64]>, Option<Vec<f64>>);

/// The values of y, or its codes, on these rows.
pub(crate) fn read_response<'a>(
    response: Response<'a>,
    x: &Matrix<'_>,
    rows: &Rows<'_>,
) -> Result<Cow<'a, [f64]>> {
    Ok(match response {
        Response::Auto(values) | Response::Continuous(values) | Response::Classes(values) => {
            x.check_length("y", values.len())?;
            rows.gather_finite("y", values)?
        }
        Response::Labels(labels) => read_codes("y", labels, x, rows)?.into(),
    })
}

fn read<'a>(response: Response<'a>, x: &Matrix<'_>, rows: &Rows<'_>) -> Result<Values<'a>> {
    let y = read_response(response, x, rows)?;
    let classes = match response {
        // Values that never repeat are not classes, however few they are.
        Response::Auto(_) => few_distinct(&y, MOST_AUTOMATIC_CLASSES)
            .filter(|classes| classes.len() as f64 != rows.total()),
        Response::Continuous(_) => None,
        Response::Classes(_) | Response::Labels(_) => Some(distinct(&y)),
    };
    Ok((y, classes))
}

/// The response that precomputed basis values stand for; see [`Data::precomputed`].
fn stand_in(f: Source<'_>, execution: &Execution<'_>) -> Result<Values<'static>> {
    let (extremes, bad_row) = f.scan(&(0..f.columns()).collect::<Vec<_>>(), execution)?;
    bad_row.map_or(Ok(()), |row| f.matrix.check_row(f.original(row)))?;
    let limit = MOST_AUTOMATIC_CLASSES.max(f.columns() + 1);
    let mut codes = HashMap::new();
    let mut code = |row| {
        let next = codes.len();
        let code = *codes.entry(f.row_key(row)).or_insert(next);
        (code < limit).then_some(code as f64)
    };
    if let Some(y) = (0..f.rows()).map(&mut code).collect::<Option<Vec<f64>>>() {
        let classes = distinct(&y);
        return Ok((y.into(), Some(classes)));
    }
    let column = extremes.iter().position(|range| range.least < range.greatest).unwrap_or(0);
    Ok(((0..f.rows()).map(|row| f.get(row, column)).collect(), None))
}
