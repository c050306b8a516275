//! `suffice._core`: arrays in, plain dictionaries out. The package's Python code validates first.

mod arrays;
mod models;
mod partitions;
mod predictors;
mod results;
mod run;
mod settings;
mod task;

use ndarray::Axis;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::{Execution, Family, Predictor, Simd};

use crate::arrays::{DataArgument, MatrixArgument};
use crate::run::{Run, to_exception};
use crate::settings::{Settings, families};
use crate::task::Task;

/// Runs `settings["task"]` with the method `settings["method"]`.
#[pyfunction]
fn perform<'py>(
    py: Python<'py>,
    settings: Settings<'py>,
    data: DataArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    let covariances = data.covariances()?;
    let data = match &covariances {
        Some(covariances) => covariances.data(),
        None => data.view()?,
    };
    Task { py, settings: &settings, data: &data, run: &run }.perform()
}

#[pyfunction]
fn check_families(names: Vec<String>, x: MatrixArgument<'_>) -> PyResult<()> {
    Family::check(&families(names)?, x.view()?).map_err(to_exception)
}

#[pyfunction]
fn subspace_angle(a: PyReadonlyArray2<'_, f64>, b: PyReadonlyArray2<'_, f64>) -> PyResult<f64> {
    suffice::subspace_angle(a.as_array(), b.as_array()).map_err(to_exception)
}

/// For each reduced row: the mean of y, or its quantiles if `probabilities` are given, or with
/// `classes` the probability of each.
#[pyfunction]
fn predict<'py>(
    py: Python<'py>,
    rule: Settings<'py>,
    reduced: PyReadonlyArray2<'py, f64>,
    probabilities: Option<Vec<f64>>,
    classes: bool,
    run: Run,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (predictor, reduced) = (predictors::read(&rule)?, reduced.as_array());
    let predictions = run.detached(py, |execution| match (&predictor, probabilities) {
        (Predictor::Inverse(mixture), _) if classes => mixture.probabilities(reduced, execution),
        (_, Some(probabilities)) => predictor.quantiles(reduced, &probabilities, execution),
        _ => Ok(predictor.predict(reduced, execution)?.insert_axis(Axis(1))),
    })?;
    Ok(predictions.into_pyarray(py))
}

/// One run of the Grassmann solver, for tests and benchmarks.
#[pyfunction]
fn minimise_log_determinants<'py>(
    py: Python<'py>,
    matrices: Vec<PyReadonlyArray2<'py, f64>>,
    weights: Vec<f64>,
    start: PyReadonlyArray2<'py, f64>,
) -> PyResult<(Bound<'py, PyArray2<f64>>, f64)> {
    let matrices: Vec<_> = matrices.iter().map(PyReadonlyArray2::as_array).collect();
    let minimum = suffice::minimise_log_determinants(
        &matrices,
        &weights,
        start.as_array(),
        &Execution::default(),
    )
    .map_err(to_exception)?;
    Ok((minimum.basis.into_pyarray(py), minimum.value))
}

#[pyfunction]
fn simd_paths() -> Vec<&'static str> {
    Simd::available().into_iter().map(Simd::name).collect()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::models::{to_json, transform};
    #[pymodule_export]
    use super::partitions::{merge_replies, serve};
    #[pymodule_export]
    use super::{
        check_families, minimise_log_determinants, perform, predict, simd_paths, subspace_angle,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
