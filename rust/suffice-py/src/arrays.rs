//! Borrowing NumPy's arrays as the crate's data. Python has made them aligned and native.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use suffice::response::Response;
use suffice::sample::{Covariances, Input};
use suffice::source::ColumnView;
use suffice::{Data, Matrix};

use crate::errors::to_exception;
use crate::partitions::Scheduled;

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

/// Python's `Matrix`.
#[derive(FromPyObject)]
pub struct MatrixArgument<'py> {
    values: Values<'py>,
    names: Vec<String>,
    precisions: Vec<f64>,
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
        Ok(matrix.with_names(&self.names).with_precisions(&self.precisions))
    }
}

#[derive(FromPyObject)]
enum ResponseValues<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Codes(PyReadonlyArray1<'py, usize>),
    Columns(MatrixArgument<'py>),
}

/// Python's `Data`.
#[derive(FromPyObject)]
pub struct DataArgument<'py> {
    x: MatrixArgument<'py>,
    y: Option<ResponseValues<'py>>,
    treatment: String,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    basis_values: Option<MatrixArgument<'py>>,
    groups: Option<PyReadonlyArray1<'py, usize>>,
    covariates: Option<MatrixArgument<'py>>,
    class_names: Vec<String>,
    group_names: Vec<String>,
    covariances: Option<(Vec<PyReadonlyArray2<'py, f64>>, Vec<f64>)>,
}

impl DataArgument<'_> {
    /// The covariance matrices if there are any, and otherwise the rows.
    pub fn input(&self) -> PyResult<Box<dyn Input + Sync + '_>> {
        let Some((matrices, sizes)) = &self.covariances else {
            return Ok(Box::new(self.rows()?));
        };
        let views: Vec<_> = matrices.iter().map(PyReadonlyArray2::as_array).collect();
        Ok(Box::new(Covariances::new(&views, sizes).map_err(to_exception)?))
    }

    pub fn rows(&self) -> PyResult<Data<'_>> {
        use ResponseValues::{Codes, Columns, Numbers};
        let y = match (&self.y, self.treatment.as_str()) {
            (None, _) => Response::Absent,
            (Some(Codes(y)), _) => Response::Labels(y.as_array()),
            (Some(Numbers(y)), "categorical") => Response::Classes(y.as_array()),
            (Some(Numbers(y)), "continuous") => Response::Continuous(y.as_array()),
            (Some(Numbers(y)), _) => Response::Auto(y.as_array()),
            (Some(Columns(f)), "functions") => Response::Functions(f.view()?),
            (Some(Columns(y)), _) => Response::Multivariate(y.view()?),
        };
        let mut data =
            Data::new(self.x.view()?, y).label_names(&self.class_names, &self.group_names);
        if let Some(f) = &self.basis_values {
            data = data.basis_values(f.view()?);
        }
        if let Some(weights) = &self.weights {
            data = data.weights(weights.as_array());
        }
        if let Some(groups) = &self.groups {
            data = data.groups(groups.as_array());
        }
        if let Some(covariates) = &self.covariates {
            data = data.covariates(covariates.view()?);
        }
        Ok(data)
    }
}
