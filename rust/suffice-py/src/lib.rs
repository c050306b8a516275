//! `suffice._core`: arrays in, plain dictionaries out. The package's Python code validates first.

mod arrays;
mod results;
mod run;
mod settings;

use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::{Quadratic, Reduction, Simd};

use crate::arrays::{DataArgument, MatrixArgument};
use crate::results::Report;
use crate::run::{Run, to_exception};
use crate::settings::{Method, Settings};

#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    settings: Settings<'py>,
    data: DataArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    let data = data.view()?;
    match settings.method()? {
        Method::Pfc(method) => {
            run.detached(py, |execution| method.fit_with(&data, execution))?.report(py)
        }
        Method::Nlpfc(method) => {
            run.detached(py, |execution| method.fit_with(&data, execution))?.report(py)
        }
    }
}

#[pyfunction]
fn dimension_test<'py>(
    py: Python<'py>,
    settings: Settings<'py>,
    data: DataArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    let (method, rule, data) = (settings.method()?, settings.rule()?, data.view()?);
    let test = run.detached(py, |execution| match method {
        Method::Pfc(method) => method.dimension_test(&data, rule, execution),
        Method::Nlpfc(method) => method.dimension_test(&data, rule, execution),
    })?;
    match settings.get("level")? {
        Some(level) => test.at_level(level).report(py),
        None => test.report(py),
    }
}

#[pyfunction]
fn quadratic_test<'py>(
    py: Python<'py>,
    settings: Settings<'py>,
    data: DataArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    let (method, data) = (settings.method()?, data.view()?);
    let test = run.detached(py, |execution| match method {
        Method::Pfc(method) => method.quadratic_test(&data, execution),
        Method::Nlpfc(method) => method.quadratic_test(&data, execution),
    })?;
    test.report(py)
}

#[pyfunction]
fn transform<'py>(
    py: Python<'py>,
    mean: PyReadonlyArray1<'py, f64>,
    components: PyReadonlyArray2<'py, f64>,
    quadratic: Option<(PyReadonlyArray2<'py, f64>, PyReadonlyArray1<'py, f64>, bool)>,
    x: MatrixArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let quadratic = quadratic.map(|(factor, offset, log)| Quadratic {
        factor: factor.to_owned_array(),
        offset: offset.to_owned_array(),
        log,
    });
    let reduction = Reduction::new(mean.to_owned_array(), components.to_owned_array(), quadratic)
        .map_err(to_exception)?;
    let x = x.view()?;
    Ok(run.detached(py, |execution| reduction.transform_with(x, execution))?.into_pyarray(py))
}

#[pyfunction]
fn subspace_angle(a: PyReadonlyArray2<'_, f64>, b: PyReadonlyArray2<'_, f64>) -> PyResult<f64> {
    suffice::subspace_angle(a.as_array(), b.as_array()).map_err(to_exception)
}

#[pyfunction]
fn simd_paths() -> Vec<&'static str> {
    Simd::available().into_iter().map(Simd::name).collect()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{dimension_test, fit, quadratic_test, simd_paths, subspace_angle, transform};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
