//! Borrowing NumPy's arrays as the crate's data. Python has made them aligned and native.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use suffice::{ColumnView, Covariances, Data, Matrix, Response};

use crate::partitions::Scheduled;
use crate::run::to_exception;

#[derive(FromPyObject)]
enum Column<'py> {
    F64(PyReadonlyArray1<'py, f64>),
    F32(PyReadonlyArray1<'py, f32>),
}

#[derive(FromPyObject)]
enum Values<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    Columns(Vec<Column<'py>>),
    Partitioned(Scheduled),
}

/// `suffice._matrix.Matrix`.
#[derive(FromPyObject)]
pub struct MatrixArgument<'py> {
    values: Values<'py>,
    names: Vec<String>,
}

impl MatrixArgument<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        let matrix = match &self.values {
            Values::F64(values) => values.as_array().into(),
            Values::F32(values) => values.as_array().into(),
            Values::Partitioned(partitions) => Matrix::partitioned(partitions),
            Values::Columns(columns) => {
                let views = columns.iter().map(|column| match column {
                    Column::F64(values) => ColumnView::F64(values.as_array()),
                    Column::F32(values) => ColumnView::F32(values.as_array()),
                });
                Matrix::from_columns(views.collect()).map_err(to_exception)?
            }
        };
        Ok(matrix.with_names(&self.names))
    }
}

#[derive(FromPyObject)]
enum ResponseValues<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Codes(PyReadonlyArray1<'py, usize>),
}

/// `suffice._data.Data`.
#[derive(FromPyObject)]
pub struct DataArgument<'py> {
    x: MatrixArgument<'py>,
    y: Option<ResponseValues<'py>>,
    treatment: String,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    basis_values: Option<MatrixArgument<'py>>,
    groups: Option<PyReadonlyArray1<'py, usize>>,
    covariates: Option<MatrixArgument<'py>>,
    breaks: Option<Vec<f64>>,
    class_names: Vec<String>,
    group_names: Vec<String>,
    covariances: Option<(Vec<PyReadonlyArray2<'py, f64>>, Vec<f64>)>,
}

impl DataArgument<'_> {
    /// The covariance matrices that stand in for the rows, if there are any.
    pub fn covariances(&self) -> PyResult<Option<Covariances>> {
        let Some((matrices, sizes)) = &self.covariances else {
            return Ok(None);
        };
        let views: Vec<_> = matrices.iter().map(PyReadonlyArray2::as_array).collect();
        Covariances::new(&views, sizes).map(Some).map_err(to_exception)
    }

    pub fn view(&self) -> PyResult<Data<'_>> {
        let x = self.x.view()?;
        let response = match (&self.y, self.treatment.as_str()) {
            (None, _) => None,
            (Some(ResponseValues::Codes(y)), _) => Some(Response::Labels(y.as_array())),
            (Some(ResponseValues::Numbers(y)), "categorical") => {
                Some(Response::Classes(y.as_array()))
            }
            (Some(ResponseValues::Numbers(y)), "continuous") => {
                Some(Response::Continuous(y.as_array()))
            }
            (Some(ResponseValues::Numbers(y)), _) => Some(Response::Auto(y.as_array())),
        };
        let mut data = match (response, &self.basis_values) {
            (Some(y), None) => Data::new(x, y),
            (Some(y), Some(f)) => Data::new(x, y).basis_values(f.view()?),
            (None, Some(f)) => Data::precomputed(x, f.view()?),
            (None, None) => Data::without_response(x),
        };
        if let Some(weights) = &self.weights {
            data = data.weights(weights.as_array());
        }
        if let Some(groups) = &self.groups {
            data = data.groups(groups.as_array());
        }
        if let Some(covariates) = &self.covariates {
            data = data.covariates(covariates.view()?);
        }
        if let Some(breaks) = &self.breaks {
            data = data.breaks(breaks);
        }
        Ok(data.label_names(&self.class_names, &self.group_names))
    }
}
