//! Choosing the method and the call.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use suffice::{
    Accumulator, Classifier, ClassifierRule, CommonPc, Contour, Core, Data, Dr, EnvelopeRegression,
    Execution, Fourier, Iht, Ire, KernelPsvm, KernelSir, Lad, Local, Mave, Method, MomentMethod,
    Opg, Pc, Phd, Pir, Predictive, Predictor, Psvm, Regressor, RegressorRule, Save, Sir, Streaming,
    inverse_response,
};

use crate::results::{Curves, Report, RowWeights};
use crate::run::{Run, to_exception, unknown};
use crate::settings::Settings;

type Answer<'py> = PyResult<Bound<'py, PyDict>>;

pub struct Task<'a, 'py> {
    pub py: Python<'py>,
    pub settings: &'a Settings<'py>,
    pub data: &'a Data<'a>,
    pub run: &'a Run,
}

impl<'py> Task<'_, 'py> {
    pub fn perform(&self) -> Answer<'py> {
        let settings = self.settings;
        match (settings.get::<String>("method")?.as_str(), settings.get::<String>("task")?.as_str())
        {
            ("PFC", "quadratic_test") => self.call(settings.pfc()?, |method, data, execution| {
                method.quadratic_test(data, execution)
            }),
            ("PFC", "structure_test") => self.call(settings.pfc()?, |method, data, execution| {
                method.structure_test(data, execution)
            }),
            ("NLPFC", "quadratic_test") => self
                .call(settings.nlpfc()?, |method, data, execution| {
                    method.quadratic_test(data, execution)
                }),
            ("NLPFC", "row_weights") => self.call(settings.nlpfc()?, |method, data, execution| {
                Ok(RowWeights(method.fit_with_weights(data, execution)?.1))
            }),
            (_, "inverse_response") => {
                let basis = settings.basis()?;
                self.answer(|data, execution| {
                    let (values, fitted) = inverse_response(data, basis, execution)?;
                    Ok(Curves(values, fitted))
                })
            }
            ("PFC", task) => self.streaming(task, settings.pfc()?),
            ("NLPFC", task) => self.shared(task, settings.nlpfc()?),
            ("PC", task) => self.streaming(task, Pc::default()),
            ("SIR", task) => self.streaming(
                task,
                settings.sliced(Sir::default(), Sir::slices)?.shrinkage(settings.shrinkage()?),
            ),
            ("OPG", task) => self.local(task, Opg::default().subspace(settings.subspace()?)),
            ("MAVE", task) => self.local(task, Mave::default().subspace(settings.subspace()?)),
            ("ContourRegression", task) => self.local(
                task,
                Contour::default()
                    .proportion(settings.get("proportion")?)
                    .ranks(settings.get("ranks")?),
            ),
            ("FourierSDR", task) => {
                self.local(task, Fourier::default().form(settings.fourier_form()?))
            }
            ("PSVM", task) => self.local(
                task,
                settings.sliced(Psvm::default(), Psvm::slices)?.loss(settings.loss()?),
            ),
            ("KernelPSVM", task) => {
                self.shared(task, settings.nystrom(KernelPsvm::default().loss(settings.loss()?))?)
            }
            ("KernelSIR", task) => self.shared(task, settings.nystrom(KernelSir::default())?),
            ("SparsePFC", task) => self.shared(task, settings.sparse_pfc()?),
            ("GeneralizedPFC", task) => self.shared(task, settings.generalized_pfc()?),
            ("Screen", _) => {
                let method = settings.screen()?;
                self.answer(|data, execution| method.fit_with(data, execution))
            }
            ("PIR", task) => self.streaming(task, Pir::default().basis(settings.basis()?)),
            ("SAVE", task) => self.streaming(task, settings.sliced(Save::default(), Save::slices)?),
            ("DR", task) => self.streaming(task, settings.sliced(Dr::default(), Dr::slices)?),
            ("PHD", task) => self.streaming(task, Phd::default().kind(settings.hessians()?)),
            ("IHT", task) => {
                self.shared(task, Iht::default().scale_columns(settings.get("scale_columns")?))
            }
            ("IRE", task) => self.shared(
                task,
                settings
                    .sliced(Ire::default(), Ire::slices)?
                    .reweightings(settings.get("n_reweightings")?),
            ),
            ("LAD", task) => self.streaming(
                task,
                settings
                    .sliced(Lad::default(), Lad::slices)?
                    .shrinkage(settings.get("shrinkage")?)
                    .starts(settings.starts()?),
            ),
            ("CORE", task) => self.streaming(
                task,
                settings
                    .sliced(Core::default(), Core::slices)?
                    .shrinkage(settings.get("shrinkage")?)
                    .starts(settings.starts()?),
            ),
            ("CommonPC", task) => self.shared(
                task,
                settings
                    .sliced(CommonPc::default(), CommonPc::slices)?
                    .random_starts(settings.get("n_random_starts")?, settings.get("start_seed")?),
            ),
            ("EnvelopePFC", task) => self.streaming(task, settings.envelope_pfc()?),
            ("ResponseEnvelope", task) => self.regress(task, EnvelopeRegression::of_responses()),
            ("PredictorEnvelope", task) => self.regress(task, EnvelopeRegression::of_predictors()),
            (other, _) => Err(unknown("method", other)),
        }
    }

    fn local<E>(&self, task: &str, method: MomentMethod<Local<E>>) -> Answer<'py>
    where
        MomentMethod<Local<E>>: Predictive<Fit: Report + Send> + Send,
    {
        let settings = self.settings;
        self.shared(
            task,
            method
                .anchors(settings.get("n_anchors")?)
                .most_directions(settings.get("max_components")?),
        )
    }

    /// The calls of a method that needs only moments.
    fn streaming<M>(&self, task: &str, method: M) -> Answer<'py>
    where
        M: Predictive<Fit: Report + Send> + Streaming<Fit: Report + Send> + Send,
    {
        match task {
            "accumulate" | "fit_moments" => self.stream(task, &self.configured(method)?),
            _ => self.shared(task, method),
        }
    }

    fn stream(
        &self,
        task: &str,
        method: &(impl Streaming<Fit: Report + Send> + Sync),
    ) -> Answer<'py> {
        let settings = self.settings;
        let saved = settings.get::<Option<PyBackedBytes>>("sums")?;
        let mut sums = saved
            .map_or_else(|| Ok(method.accumulator()), |bytes| Accumulator::from_bytes(&bytes))
            .map_err(to_exception)?;
        if task == "accumulate" {
            return self.answer(|data, execution| {
                sums.merge(&method.accumulator())?;
                sums.add(data, execution)?;
                Ok(sums)
            });
        }
        let (columns, classes): (Vec<String>, Vec<String>) =
            (settings.get("columns")?, settings.get("classes")?);
        self.answer(|_, execution| method.fit_named(&sums, &columns, &classes, execution))
    }

    /// The calls that every method answers.
    fn shared<M: Predictive<Fit: Report + Send> + Send>(
        &self,
        task: &str,
        method: M,
    ) -> Answer<'py> {
        let settings = self.settings;
        match task {
            "fit" => self.call(method, M::fit_with),
            "fit_regressor" => {
                let rule = settings.choice(
                    "rule",
                    &[
                        ("auto", RegressorRule::Auto),
                        ("inverse", RegressorRule::Inverse),
                        ("forward", RegressorRule::Forward),
                    ],
                )?;
                self.call(method, |method, data, execution| {
                    Regressor { reducer: method.clone(), rule }.fit(data, execution)
                })
            }
            "fit_classifier" => {
                let rule = settings.choice(
                    "rule",
                    &[("qda", ClassifierRule::Discriminant), ("inverse", ClassifierRule::Inverse)],
                )?;
                self.call(method, |method, data, execution| {
                    Classifier { reducer: method.clone(), rule }
                        .fit(data, execution)
                        .map(|(fit, mixture)| (fit, Predictor::Inverse(mixture.into())))
                })
            }
            "dimension_test" => {
                let (rule, level) = (settings.dimension_rule()?, settings.get("level")?);
                self.call(method, |method, data, execution| {
                    method.dimension_test(data, rule, level, execution)
                })
            }
            "coordinate_test" => {
                let query = settings.coordinate_query()?;
                self.call(method, |method, data, execution| {
                    method.coordinate_test(data, &query, execution)
                })
            }
            "bootstrap" => {
                let (resampling, confidence) =
                    (settings.resampling()?, settings.get("confidence")?);
                self.call(method, |method, data, execution| {
                    method.bootstrap(data, resampling, confidence, execution)
                })
            }
            other => Err(unknown("task", other)),
        }
    }

    fn regress(&self, task: &str, method: EnvelopeRegression) -> Answer<'py> {
        let settings = self.settings;
        let method = method
            .dimension(settings.dimension("envelope_dim")?)
            .starts(settings.starts()?)
            .rank_tolerance(settings.get("rank_tol")?);
        if matches!(task, "accumulate" | "fit_moments") {
            return self.stream(task, &method);
        }
        if task == "fit" {
            return self.answer(|data, execution| method.fit_with(data, execution));
        }
        let (rule, level) = (settings.dimension_rule()?, settings.get("level")?);
        self.answer(|data, execution| method.dimension_test(data, rule, level, execution))
    }

    fn configured<M: Method>(&self, method: M) -> PyResult<M> {
        Ok(method
            .dimension(self.settings.dimension("n_components")?)
            .rank_tolerance(self.settings.get("rank_tol")?))
    }

    fn call<M: Method + Send, T: Report + Send>(
        &self,
        method: M,
        work: impl FnOnce(&M, &Data<'_>, &Execution<'_>) -> suffice::Result<T> + Send,
    ) -> Answer<'py> {
        let method = self.configured(method)?;
        self.answer(move |data, execution| work(&method, data, execution))
    }

    /// Runs `work` on the data without the GIL, and reports its result.
    fn answer<T: Report + Send>(
        &self,
        work: impl FnOnce(&Data<'_>, &Execution<'_>) -> suffice::Result<T> + Send,
    ) -> Answer<'py> {
        let data = self.data;
        self.run.detached(self.py, |execution| work(data, execution))?.report(self.py)
    }
}
