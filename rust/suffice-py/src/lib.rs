//! `suffice._core`: arrays in, plain dictionaries out. The package's Python code validates first.

mod arrays;
mod results;
mod run;
mod settings;
mod task;

use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::{Quadratic, Reduction, Simd};

use crate::arrays::{DataArgument, MatrixArgument};
use crate::run::{Run, to_exception};
use crate::settings::Settings;
use crate::task::Task;

/// Runs `settings["task"]` with the method `settings["method"]`.
#[pyfunction]
fn perform<'py>(
    py: Python<'py>,
    settings: Settings<'py>,
    data: DataArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    Task { py, settings: &settings, data: &data.view()?, run: &run }.perform()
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
    use super::{perform, simd_paths, subspace_angle, transform};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
