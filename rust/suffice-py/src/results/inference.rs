//! Tests and the bootstrap.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::{Bootstrap, CoordinateTest, DimensionTest, QuadraticTest, StructureTest, Test};

use super::Report;

impl Report for Vec<Test> {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let column = |value: fn(&Test) -> Option<f64>| {
            self.iter()
                .map(value)
                .collect::<Option<Vec<_>>>()
                .map(|values| values.into_pyarray(to.py()))
        };
        to.set_item("statistic", column(|test| Some(test.statistic)))?;
        to.set_item("df", column(|test| test.df))?;
        to.set_item("pvalue", column(|test| Some(test.pvalue)))
    }
}

impl Report for DimensionTest {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("name", self.name)?;
        to.set_item("dimension", self.dimension)?;
        to.set_item("level", self.level)?;
        self.warnings.write(to)?;
        to.set_item("criterion", self.criterion.into_pyarray(to.py()))?;
        self.tests.write(to)
    }
}

impl Report for CoordinateTest {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("columns", self.columns)?;
        to.set_item("dropped_columns", self.dropped_columns)?;
        self.tests.write(to)
    }
}

impl Report for StructureTest {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension", self.dimension)?;
        vec![
            self.isotropic_in_diagonal,
            self.diagonal_in_unstructured,
            self.isotropic_in_unstructured,
        ]
        .write(to)
    }
}

impl Report for Bootstrap {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        to.set_item("components", self.components.into_pyarray(py))?;
        to.set_item("lower", self.lower.into_pyarray(py))?;
        to.set_item("upper", self.upper.into_pyarray(py))?;
        to.set_item("samples", self.samples.into_pyarray(py))?;
        to.set_item("angles", self.angles.mapv(f64::to_degrees).into_pyarray(py))?;
        to.set_item("median_angle", self.median_angle.to_degrees())?;
        to.set_item("angle_bound", self.angle_bound.to_degrees())?;
        self.warnings.write(to)?;
        to.set_item("n_failed", self.failures)
    }
}

impl Report for QuadraticTest {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("statistic", self.statistic)?;
        to.set_item("df", self.df)?;
        to.set_item("pvalue", self.pvalue)?;
        to.set_item("dimension", self.dimension)
    }
}
