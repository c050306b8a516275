//! Non-linear principal fitted components (the model of Bura and Forzani).
//!
//! Start reading at `iteration`, which has the algorithm. Its first two steps are in `unshrunk`, or in
//! `shrunk` if there are few rows for the columns. The other three are in `distribution`.

mod dimension;
mod distribution;
mod estimates;
mod evidence;
mod fallback;
mod guard;
mod iteration;
mod measure;
mod problem;
mod reduction;
mod rows;
mod scale;
mod settings;
mod shrunk;
mod stopping;
mod tail;
mod unshrunk;

use ndarray::Array1;

use self::dimension::Dimensions;
pub use self::estimates::NlpfcFit;
use self::iteration::State;
pub(crate) use self::measure::Measure;
use self::problem::Problem;
pub use self::settings::{Errors, Nlpfc, QuadraticForm, Scale};
use self::shrunk::ShrunkPfc;
use self::unshrunk::FirstPass;
use super::shrinkage::{Prepared, Shrinkage, Shrunk};
use crate::data::Data;
use crate::error::Result;
use crate::exec::Execution;
use crate::inference::{
    Dimension, DimensionRule, DimensionTest, QuadraticTest, Question, Rotations,
};
use crate::methods::{Method, Pfc};
use crate::moments::{Canonical, Regression};
use crate::response::Sample;
use crate::warning::Warning;

impl Nlpfc {
    /// Tests whether the quadratic term adds to plain PFC at the dimension of this model.
    ///
    /// # Errors
    /// As for [`fit`](Method::fit) without shrinkage, or if the dimension equals the rank.
    pub fn quadratic_test(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<QuadraticTest> {
        self.check()?;
        let dimension = match self.dimension {
            Dimension::Fixed(dimension) => dimension,
            Dimension::Auto => self.fit_with(data, execution)?.dimension,
        };
        Pfc::default()
            .dimension(dimension)
            .basis(self.basis)
            .rank_tolerance(self.rank_tolerance)
            .quadratic_test(data, execution)
    }

    /// Fits the model, and also gives each row's final weight w, which is small for an outlying row
    /// and 0 for one that was left out.
    ///
    /// # Errors
    /// As for [`fit`](Method::fit).
    pub fn fit_with_weights(
        &self,
        data: &Data<'_>,
        execution: &Execution<'_>,
    ) -> Result<(NlpfcFit, Array1<f64>)> {
        self.check()?;
        let sample = Sample::new(data, execution)?;
        let (fit, weights) = self.fit_sample(&sample, execution)?;
        let mut of_rows = Array1::zeros(data.x.shape().0);
        for (row, weight) in weights.iter().enumerate() {
            of_rows[sample.rows.original(row)] = weight / sample.rows.frequency(row);
        }
        Ok((fit, of_rows))
    }

    /// The fit, and each row's frequency times its final w.
    fn fit_sample(
        &self,
        sample: &Sample<'_>,
        execution: &Execution<'_>,
    ) -> Result<(NlpfcFit, Vec<f64>)> {
        let regression = Regression::new(sample, self.basis, execution)?;
        let start = self.start(&regression)?;
        let problem = self.problem(&regression, &start)?;
        match &start {
            Start::Unshrunk(first) => {
                let state = Dimensions { problem: &problem, first }.chosen()?;
                Ok((NlpfcFit::unshrunk(&problem, &state)?, state.rows.weights))
            }
            Start::Shrunk(plain) => {
                let (state, shrunk) = fit_shrunk(&problem, plain)?;
                let survey = &plain.standardised().survey;
                Ok((NlpfcFit::shrunk(&problem, &state, survey, &shrunk)?, state.rows.weights))
            }
        }
    }

    fn start<'a>(&self, regression: &'a Regression<'a>) -> Result<Start<'a>> {
        Ok(match self.shrinkage.prepare(regression, self.rank_tolerance)? {
            Prepared::Whitened(tall) => {
                let (survey, whitened) = *tall;
                let canonical = Canonical::new(&whitened, regression)?;
                Start::Unshrunk(FirstPass { regression, survey, whitened, canonical }.into())
            }
            Prepared::Shrunk(shrunk) => Start::Shrunk(shrunk),
        })
    }

    fn problem<'a>(
        &'a self,
        regression: &'a Regression<'a>,
        start: &'a Start<'a>,
    ) -> Result<Problem<'a>> {
        let (survey, exact_fit) = match start {
            Start::Unshrunk(first) => {
                (&first.survey, regression.exact_fit_warning(&first.whitened, &first.canonical)?)
            }
            Start::Shrunk(plain) => (&plain.standardised().survey, plain.exact_fit_warning()?),
        };
        Problem::new(self, regression, &survey.places, exact_fit)
    }
}

/// Plain PFC, in which every w is 1.
enum Start<'a> {
    Unshrunk(Box<FirstPass<'a>>),
    Shrunk(Box<Shrunk<'a>>),
}

/// The weights, which after shrinkage do not depend on the dimension, and shrunk PFC under them.
fn fit_shrunk<'a>(
    problem: &'a Problem<'a>,
    plain: &Shrunk<'a>,
) -> Result<(State<'a, ShrunkPfc<'a>>, Shrunk<'a>)> {
    let state = fallback::fit(
        problem,
        |assumed| Ok(ShrunkPfc::new(plain.standardised(), &assumed.is_discrete)),
        |_| Ok(false),
    )?;
    let shrunk = Shrunk::of(state.pfc.z.clone(), problem.settings.shrinkage.amount())?;
    Ok((state, shrunk))
}

impl Method for Nlpfc {
    type Fit = NlpfcFit;
    const NAME: &'static str = "NLPFC";

    fn dimension(self, dimension: impl Into<Dimension>) -> Self {
        Self { dimension: dimension.into(), ..self }
    }

    fn rank_tolerance(self, rank_tolerance: f64) -> Self {
        Self { rank_tolerance, ..self }
    }

    fn settled(&self, fit: &NlpfcFit) -> Self {
        self.dimension(fit.dimension).shrinkage(Shrinkage::Fixed(fit.shrinkage))
    }

    fn warnings(fit: &NlpfcFit) -> &[Warning] {
        &fit.warnings
    }

    fn fit_with(&self, data: &Data<'_>, execution: &Execution<'_>) -> Result<NlpfcFit> {
        self.check()?;
        Ok(self.fit_sample(&Sample::new(data, execution)?, execution)?.0)
    }

    fn dimension_test(
        &self,
        data: &Data<'_>,
        rule: DimensionRule,
        level: Option<f64>,
        execution: &Execution<'_>,
    ) -> Result<DimensionTest> {
        self.check()?;
        let sample = Sample::new(data, execution)?;
        let regression = Regression::new(&sample, self.basis, execution)?;
        let start = self.start(&regression)?;
        let problem = self.problem(&regression, &start)?;
        match &start {
            Start::Unshrunk(first) => Dimensions { problem: &problem, first }
                .test(Question::new(rule, level, regression.total())?, Self::NAME),
            Start::Shrunk(plain) => {
                let question = Rotations::question(rule, level)?;
                let (state, shrunk) = fit_shrunk(&problem, plain)?;
                Ok(DimensionTest { warnings: state.warnings, ..shrunk.dimension_test(question)? })
            }
        }
    }
}
