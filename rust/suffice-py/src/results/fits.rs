//! Fitted types, and the parts that they share. The keys, but for `warnings`, are the names of the
//! estimator's attributes.

use ndarray::Array2;
use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use suffice::{
    CommonPcFit, Convergence, Description, EnvelopePfcFit, EnvelopeRegressionFit, Errors,
    Expansion, Family, GeneralizedPfcFit, KernelFit, Likelihood, MomentFit, NlpfcFit, PfcFit,
    Reduction, Scatter, ScreenFit, SparsePfcFit, Stop, Warning,
};

use super::Report;

impl Report for Reduction {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        to.set_item("n_features_in_", self.mean().len())?;
        to.set_item("mean_", self.mean().to_pyarray(py))?;
        match self.expansion() {
            Some(Expansion { scales, landmarks, coefficients, offset }) => to.set_item(
                "_expansion",
                (
                    scales.to_pyarray(py),
                    landmarks.to_pyarray(py),
                    coefficients.to_pyarray(py),
                    offset.to_pyarray(py),
                ),
            )?,
            None => to.set_item("components_", self.components().to_pyarray(py))?,
        }
        to.set_item("n_components_", self.outputs() - usize::from(self.quadratic().is_some()))?;
        to.set_item(
            "_quadratic",
            self.quadratic().map(|form| {
                let diagonal = (form.diagonal.as_ref())
                    .map(|part| (part.scales.to_pyarray(py), part.removed.to_pyarray(py)));
                (form.factor.to_pyarray(py), form.offset.to_pyarray(py), form.log, diagonal)
            }),
        )?;
        to.set_item(
            "_adjustment",
            self.adjustment().map(|by| (by.mean.to_pyarray(py), by.effects.to_pyarray(py))),
        )
    }
}

fn indices(columns: Vec<usize>) -> Vec<isize> {
    columns.into_iter().map(usize::cast_signed).collect()
}

impl Report for Description {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        to.set_item("n_samples_", self.sample_size)?;
        to.set_item(
            "response_",
            if self.classes.is_some() { "categorical" } else { "continuous" },
        )?;
        to.set_item("classes_", self.classes.map(|classes| classes.into_pyarray(py)))?;
        let (breaks, sliced) =
            (self.breaks.map(|breaks| breaks.into_pyarray(py)), self.group_sizes.is_some());
        to.set_item("slice_edges_", breaks.as_ref().filter(|_| sliced))?;
        to.set_item("basis_knots_", breaks.filter(|_| !sliced))?;
        to.set_item("slice_counts_", self.group_sizes.map(|sizes| sizes.into_pyarray(py)))?;
        to.set_item("basis_size_", self.basis_size)?;
        to.set_item("rank_", self.rank)?;
        to.set_item("dropped_columns_", indices(self.dropped_columns).into_pyarray(py))?;
        to.set_item("condition_number_", self.condition_number)
    }
}

impl Report for Option<Likelihood> {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let valid = self.filter(|likelihood| likelihood.is_true);
        to.set_item("loglik_", self.map(|likelihood| likelihood.log))?;
        to.set_item("n_params_", self.map(|likelihood| likelihood.parameters))?;
        to.set_item("aic_", valid.map(|likelihood| likelihood.aic))?;
        to.set_item("bic_", valid.map(|likelihood| likelihood.bic))
    }
}

impl Report for Scatter {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("_error_deviations", self.deviations.into_pyarray(to.py()))?;
        to.set_item(
            "_error_correlation",
            self.correlation.map(|matrix| matrix.into_pyarray(to.py())),
        )
    }
}

impl Report for Option<Scatter> {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        match self {
            Some(scatter) => scatter.write(to),
            None => ["_error_deviations", "_error_correlation"]
                .into_iter()
                .try_for_each(|name| to.set_item(name, to.py().None())),
        }
    }
}

impl Report for Vec<Warning> {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item(
            "warnings",
            self.iter()
                .map(|warning| (warning.to_string(), warning.concerns_convergence()))
                .collect::<Vec<_>>(),
        )
    }
}

impl Report for Convergence {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let reason = match self.stop {
            Stop::Gradient => "gradient",
            Stop::Rounding => "rounding",
            Stop::Radius => "radius",
            Stop::Trivial => "trivial",
            _ => "iteration limit",
        };
        to.set_item("stop_reason_", reason)?;
        to.set_item("n_iter_", self.iterations)?;
        to.set_item("gradient_norm_", self.gradient_norm)
    }
}

impl Report for PfcFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension_", self.dimension)?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(to.py()))?;
        to.set_item("n_iter_", self.iterations)?;
        self.reduction.write(to)?;
        let loadings = self.covariance.as_ref().and_then(|scatter| scatter.loadings.as_ref());
        to.set_item("n_factors_", loadings.map(Array2::ncols))?;
        to.set_item("factor_loadings_", loadings.map(|loadings| loadings.to_pyarray(to.py())))?;
        to.set_item("shrinkage_", self.shrinkage)?;
        self.covariance.write(to)?;
        self.likelihood.write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for KernelFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension_", self.reduction.outputs())?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(to.py()))?;
        to.set_item("gamma_", self.gamma)?;
        to.set_item("ridge_", self.ridge)?;
        self.reduction.write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for ScreenFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        to.set_item("n_features_in_", self.pvalues.len())?;
        to.set_item("support_", indices(self.support).into_pyarray(py))?;
        to.set_item("scores_", self.statistics.into_pyarray(py))?;
        to.set_item("df_", self.df)?;
        to.set_item("pvalues_", self.pvalues.into_pyarray(py))?;
        to.set_item("qvalues_", self.qvalues.into_pyarray(py))?;
        to.set_item("permuted_", self.permuted)?;
        to.set_item("n_factors_", self.factors)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for SparsePfcFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        to.set_item("dimension_", self.dimension)?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(py))?;
        to.set_item("support_", indices(self.support).into_pyarray(py))?;
        to.set_item("penalty_", self.penalty)?;
        to.set_item("penalties_", self.penalties.into_pyarray(py))?;
        to.set_item("cv_errors_", self.errors.into_pyarray(py))?;
        self.reduction.write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for GeneralizedPfcFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension_", self.dimension)?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(to.py()))?;
        to.set_item("families_", self.families.into_iter().map(Family::name).collect::<Vec<_>>())?;
        to.set_item("n_iter_", self.iterations)?;
        self.reduction.write(to)?;
        self.likelihood.write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for NlpfcFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        let errors = match self.errors {
            Errors::Normal => "normal",
            Errors::PerRow => "per-row",
            _ => "t",
        };
        to.set_item("dimension_", self.dimension)?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(py))?;
        to.set_item("errors_", errors)?;
        to.set_item("nu_", self.nu)?;
        to.set_item("shrinkage_", self.shrinkage)?;
        to.set_item("discrete_columns_", indices(self.discrete_columns).into_pyarray(py))?;
        to.set_item("scale_", self.scale.into_pyarray(py))?;
        to.set_item("knots_", self.knots.map(|knots| knots.into_pyarray(py)))?;
        to.set_item("objective_path_", self.objective.into_pyarray(py))?;
        to.set_item("n_iter_", self.iterations)?;
        self.reduction.write(to)?;
        self.scatter.write(to)?;
        self.likelihood.write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for MomentFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension_", self.dimension)?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(to.py()))?;
        if let Some(refinement) = self.refinement {
            to.set_item("n_iter_", refinement.passes)?;
            to.set_item("last_move_", refinement.last_move)?;
        }
        if let Some(shrinkage) = self.shrinkage {
            to.set_item("shrinkage_", shrinkage)?;
        }
        if let Some(convergence) = self.convergence {
            self.likelihood.write(to)?;
            convergence.write(to)?;
        }
        self.reduction.write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for CommonPcFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension_", self.reduction.outputs())?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(to.py()))?;
        to.set_item("variances_", self.variances.into_pyarray(to.py()))?;
        to.set_item("statistic_", self.test.statistic)?;
        to.set_item("df_", self.test.df)?;
        to.set_item("pvalue_", self.test.pvalue)?;
        to.set_item("n_iter_", self.iterations)?;
        self.reduction.write(to)?;
        Some(self.likelihood).write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for EnvelopePfcFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        to.set_item("dimension_", self.dimension)?;
        to.set_item("envelope_dim_", self.envelope.nrows())?;
        to.set_item("envelope_", self.envelope.into_pyarray(to.py()))?;
        to.set_item("eigenvalues_", self.eigenvalues.into_pyarray(to.py()))?;
        self.reduction.write(to)?;
        self.covariance.write(to)?;
        self.convergence.write(to)?;
        Some(self.likelihood).write(to)?;
        self.description.write(to)?;
        self.warnings.write(to)
    }
}

impl Report for EnvelopeRegressionFit {
    fn write(self, to: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = to.py();
        to.set_item("envelope_dim_", self.envelope.nrows())?;
        to.set_item("dimension_", self.envelope.nrows())?;
        to.set_item("components_", self.envelope.into_pyarray(py))?;
        to.set_item("n_features_in_", self.linear.mean().len())?;
        to.set_item("mean_", self.linear.mean().to_pyarray(py))?;
        to.set_item("coef_", self.linear.components().to_pyarray(py))?;
        to.set_item("y_mean_", self.response_mean.into_pyarray(py))?;
        to.set_item("intercept_", self.intercept.into_pyarray(py))?;
        to.set_item("coef_se_", self.standard_errors.into_pyarray(py))?;
        to.set_item("se_ratio_", self.error_ratios.into_pyarray(py))?;
        self.convergence.write(to)?;
        Some(self.likelihood).write(to)?;
        self.description.write(to)?;
        ["response_", "classes_", "slice_counts_", "slice_edges_", "basis_knots_", "basis_size_"]
            .into_iter()
            .try_for_each(|name| to.del_item(name))?;
        self.warnings.write(to)
    }
}
