//! Fitted maps, from an estimator's arrays: applying them, and writing them as JSON.

use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use suffice::{Adjustment, Diagonal, Expansion, Model, Predictor, Quadratic, Reduction, Rule};

use crate::arrays::MatrixArgument;
use crate::predictors;
use crate::run::{Run, to_exception};
use crate::settings::Settings;

type Vector<'py> = PyReadonlyArray1<'py, f64>;
type Table<'py> = PyReadonlyArray2<'py, f64>;
type QuadraticArgument<'py> = (Table<'py>, Vector<'py>, bool, Option<(Vector<'py>, Table<'py>)>);

/// `suffice._map.Map`.
#[derive(FromPyObject)]
pub struct MapArgument<'py> {
    mean: Vector<'py>,
    components: Table<'py>,
    quadratic: Option<QuadraticArgument<'py>>,
    adjustment: Option<(Vector<'py>, Table<'py>)>,
    expansion: Option<(Vector<'py>, Table<'py>, Table<'py>, Vector<'py>)>,
}

impl MapArgument<'_> {
    fn reduction(self) -> PyResult<Reduction> {
        if let Some((scales, landmarks, coefficients, offset)) = self.expansion {
            let expansion = Expansion {
                scales: scales.to_owned_array(),
                landmarks: landmarks.to_owned_array(),
                coefficients: coefficients.to_owned_array(),
                offset: offset.to_owned_array(),
            };
            return Reduction::expanded(self.mean.to_owned_array(), expansion)
                .map_err(to_exception);
        }
        let quadratic = self.quadratic.map(|(factor, offset, log, diagonal)| Quadratic {
            factor: factor.to_owned_array(),
            offset: offset.to_owned_array(),
            log,
            diagonal: diagonal.map(|(scales, removed)| Diagonal {
                scales: scales.to_owned_array(),
                removed: removed.to_owned_array(),
            }),
        });
        let plain =
            Reduction::new(self.mean.to_owned_array(), self.components.to_owned_array(), quadratic);
        match self.adjustment {
            Some((mean, effects)) => plain.and_then(|plain| {
                plain.adjusted(Adjustment {
                    mean: mean.to_owned_array(),
                    effects: effects.to_owned_array(),
                })
            }),
            None => plain,
        }
        .map_err(to_exception)
    }
}

#[pyfunction]
pub fn transform<'py>(
    py: Python<'py>,
    map: MapArgument<'py>,
    x: MatrixArgument<'py>,
    covariates: Option<MatrixArgument<'py>>,
    run: Run,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (reduction, x) = (map.reduction()?, x.view()?);
    let covariates = covariates.as_ref().map(MatrixArgument::view).transpose()?;
    Ok(run
        .detached(py, |execution| reduction.transform_adjusted(x, covariates, execution))?
        .into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (method, columns, map, *, means = None, rule = None, classes = None))]
pub fn to_json(
    method: &str,
    columns: Vec<String>,
    map: MapArgument<'_>,
    means: Option<Vec<f64>>,
    rule: Option<Settings<'_>>,
    classes: Option<Vec<String>>,
) -> PyResult<String> {
    let mut model = Model::new(method, map.reduction()?);
    model.columns = columns;
    model.rule = match (rule.as_ref().map(predictors::read).transpose()?, classes) {
        (Some(Predictor::Inverse(mixture)), Some(classes)) => {
            Some(Rule::Classifier { mixture, classes })
        }
        (Some(predictor), _) => Some(Rule::Regressor(predictor)),
        (None, _) => means.map(|means| Rule::Means(means.into())),
    };
    Ok(model.to_json())
}
