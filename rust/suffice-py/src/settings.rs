//! An estimator's checked arguments as the crate's settings.

use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use suffice::{
    Basis, Covariance, Dimension, DimensionRule, Errors, Nlpfc, Pfc, QuadraticForm, Scale,
};

use crate::run::unknown;

pub enum Method {
    Pfc(Pfc),
    Nlpfc(Nlpfc),
}

/// A dictionary of arguments by their Python names.
#[derive(FromPyObject)]
pub struct Settings<'py>(Bound<'py, PyAny>);

impl<'py> Settings<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.0.get_item(name)?.extract().map_err(Into::into)
    }

    fn choice<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> PyResult<T> {
        let chosen: String = self.get(name)?;
        options
            .iter()
            .find(|option| option.0 == chosen)
            .map(|option| option.1)
            .ok_or_else(|| unknown(name, &chosen))
    }

    pub fn method(&self) -> PyResult<Method> {
        match self.get::<String>("method")?.as_str() {
            "PFC" => self.pfc().map(Method::Pfc),
            "NLPFC" => self.nlpfc().map(Method::Nlpfc),
            other => Err(unknown("method", other)),
        }
    }

    pub fn rule(&self) -> PyResult<DimensionRule> {
        use DimensionRule::{Aic, Bic, Default, LikelihoodRatio};
        self.choice(
            "rule",
            &[("auto", Default), ("lrt", LikelihoodRatio), ("aic", Aic), ("bic", Bic)],
        )
    }

    fn dimension(&self) -> PyResult<Dimension> {
        Ok(self.get::<Option<usize>>("n_components")?.map_or(Dimension::Auto, Dimension::Fixed))
    }

    fn basis(&self) -> PyResult<Basis> {
        let (name, sizes): (String, Vec<usize>) = self.get("basis")?;
        Ok(match (name.as_str(), &sizes[..]) {
            ("auto", []) => Basis::Auto,
            ("polynomial", &[degree]) => Basis::Polynomial(degree),
            ("spline", &[knots, degree]) => Basis::Spline { knots, degree },
            ("slices", &[count]) => Basis::Slices(count),
            ("fourier", &[degree]) => Basis::Fourier(degree),
            _ => return Err(unknown("basis", &name)),
        })
    }

    fn pfc(&self) -> PyResult<Pfc> {
        use Covariance::{Diagonal, Isotropic, Unstructured};
        let forms =
            [("unstructured", Unstructured), ("diagonal", Diagonal), ("isotropic", Isotropic)];
        Ok(Pfc::default()
            .dimension(self.dimension()?)
            .basis(self.basis()?)
            .covariance(self.choice("covariance", &forms)?)
            .rank_tolerance(self.get("rank_tol")?))
    }

    fn nlpfc(&self) -> PyResult<Nlpfc> {
        use QuadraticForm::{Log, Mahalanobis, Residual};
        let t = self.get::<Option<f64>>("nu")?.map_or(Errors::T, Errors::FixedT);
        Ok(Nlpfc::default()
            .dimension(self.dimension()?)
            .basis(self.basis()?)
            .errors(self.choice(
                "errors",
                &[("t", t), ("normal", Errors::Normal), ("per-row", Errors::PerRow)],
            )?)
            .scale(
                self.choice(
                    "scale",
                    &[("varying", Scale::Varying), ("constant", Scale::Constant)],
                )?,
            )
            .quadratic(self.choice(
                "quadratic",
                &[("log", Log), ("residual", Residual), ("mahalanobis", Mahalanobis)],
            )?)
            .max_iterations(self.get("max_iter")?)
            .tolerance(self.get("tol")?)
            .rank_tolerance(self.get("rank_tol")?))
    }
}
