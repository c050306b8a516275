//! Fitted rules of prediction as dictionaries of plain arrays, and back.

use ndarray::{Array, Dimension};
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::{Forward, Mixture, Predictor, QuadraticForm};

use crate::results::Report;
use crate::settings::{QUADRATIC_FORMS, Settings};

fn name_of(form: Option<QuadraticForm>) -> Option<&'static str> {
    QUADRATIC_FORMS.iter().find(|option| Some(option.1) == form).map(|option| option.0)
}

/// A reducer's fit, with its rule under the key `predictor`.
impl<F: Report> Report for (F, Predictor) {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let (py, rule) = (to.py(), PyDict::new(to.py()));
        match self.1 {
            Predictor::Inverse(mixture) => {
                rule.set_item("values", mixture.values.into_pyarray(py))?;
                rule.set_item("masses", mixture.masses.into_pyarray(py))?;
                rule.set_item("members", mixture.members)?;
                rule.set_item("centres", mixture.centres.into_pyarray(py))?;
                rule.set_item("precisions", mixture.precisions.into_pyarray(py))?;
                rule.set_item("log_constants", mixture.log_constants.into_pyarray(py))?;
                rule.set_item("factors", mixture.factors.map(|factors| factors.into_pyarray(py)))?;
                rule.set_item("widening", mixture.widening)?;
                rule.set_item("nu", mixture.nu)?;
                rule.set_item("rank", mixture.rank)?;
                rule.set_item("quadratic", name_of(mixture.quadratic))?;
                rule.set_item("kind", "inverse")?;
            }
            Predictor::Forward(forward) => {
                rule.set_item("coefficients", forward.coefficients.into_pyarray(py))?;
                rule.set_item("size_slope", forward.size_slope)?;
                rule.set_item("typical", forward.typical)?;
                rule.set_item("power", forward.power)?;
                rule.set_item("errors", forward.errors.into_pyarray(py))?;
                rule.set_item("quadratic", name_of(forward.quadratic))?;
                rule.set_item("kind", "forward")?;
            }
        }
        to.set_item("predictor", rule)?;
        self.0.write(to)
    }
}

fn array<D: Dimension + 'static>(rule: &Settings<'_>, name: &str) -> PyResult<Array<f64, D>> {
    Ok(rule.get::<PyReadonlyArray<'_, f64, D>>(name)?.as_array().as_standard_layout().into_owned())
}

pub fn read(rule: &Settings<'_>) -> PyResult<Predictor> {
    let quadratic = rule
        .get::<Option<String>>("quadratic")?
        .map(|_| rule.choice("quadratic", &QUADRATIC_FORMS))
        .transpose()?;
    if rule.get::<String>("kind")? == "forward" {
        return Ok(Predictor::Forward(Forward {
            coefficients: array(rule, "coefficients")?,
            size_slope: rule.get("size_slope")?,
            typical: rule.get("typical")?,
            power: rule.get("power")?,
            errors: array(rule, "errors")?,
            quadratic,
        }));
    }
    Ok(Predictor::Inverse(Box::new(Mixture {
        values: array(rule, "values")?,
        masses: array(rule, "masses")?,
        members: rule.get("members")?,
        centres: array(rule, "centres")?,
        precisions: array(rule, "precisions")?,
        log_constants: array(rule, "log_constants")?,
        factors: rule
            .get::<Option<PyReadonlyArray3<'_, f64>>>("factors")?
            .map(|factors| factors.to_owned_array()),
        widening: rule.get("widening")?,
        nu: rule.get("nu")?,
        rank: rule.get("rank")?,
        quadratic,
    })))
}
