//! Python's checked arguments as the crate's settings.

use numpy::{PyArrayMethods, PyReadonlyArray2};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use suffice::{
    Basis, CoordinateQuery, CoordinateRule, Covariance, Dimension, DimensionRule, EnvelopePfc,
    Errors, ExtraStarts, Family, FourierForm, GeneralizedPfc, Hessians, Loss, Nlpfc, Nystrom, Pfc,
    QuadraticForm, Resampling, Scale, Screen, Shrinkage, SparsePfc, Subspace,
};

use crate::run::unknown;

pub const QUADRATIC_FORMS: [(&str, QuadraticForm); 3] = [
    ("log", QuadraticForm::Log),
    ("residual", QuadraticForm::Residual),
    ("mahalanobis", QuadraticForm::Mahalanobis),
];

pub fn families(names: Vec<String>) -> PyResult<Vec<Family>> {
    let all = [Family::Bernoulli, Family::Genotype, Family::Poisson, Family::Normal];
    names
        .iter()
        .map(|name| {
            all.into_iter()
                .find(|family| family.name() == name)
                .ok_or_else(|| unknown("family", name))
        })
        .collect()
}

/// A dictionary of arguments by their Python names.
#[derive(FromPyObject)]
pub struct Settings<'py>(Bound<'py, PyAny>);

impl<'py> Settings<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.0.get_item(name)?.extract().map_err(Into::into)
    }

    pub fn choice<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> PyResult<T> {
        let chosen: String = self.get(name)?;
        options
            .iter()
            .find(|option| option.0 == chosen)
            .map(|option| option.1)
            .ok_or_else(|| unknown(name, &chosen))
    }

    pub fn dimension(&self, name: &str) -> PyResult<Dimension> {
        Ok(self.get::<Option<usize>>(name)?.map_or(Dimension::Auto, Dimension::Fixed))
    }

    pub fn basis(&self) -> PyResult<Basis> {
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

    pub fn pfc(&self) -> PyResult<Pfc> {
        use Covariance::{Diagonal, Factor, Isotropic, Unstructured};
        let forms = [
            ("unstructured", Unstructured),
            ("diagonal", Diagonal),
            ("isotropic", Isotropic),
            ("factor", Factor(self.dimension("n_factors")?)),
        ];
        Ok(Pfc::default()
            .basis(self.basis()?)
            .covariance(self.choice("covariance", &forms)?)
            .shrinkage(self.shrinkage()?))
    }

    pub fn shrinkage(&self) -> PyResult<Shrinkage> {
        self.get("shrinkage").map(Shrinkage::Fixed).or_else(|_| {
            self.choice("shrinkage", &[("auto", Shrinkage::Auto), ("always", Shrinkage::Always)])
        })
    }

    pub fn subspace(&self) -> PyResult<Subspace> {
        self.choice("subspace", &[("central", Subspace::Central), ("mean", Subspace::Mean)])
    }

    pub fn fourier_form(&self) -> PyResult<FourierForm> {
        self.choice(
            "form",
            &[("cosine", FourierForm::Cosine), ("exact", FourierForm::Exact(self.subspace()?))],
        )
    }

    pub fn loss(&self) -> PyResult<Loss> {
        self.choice(
            "loss",
            &[("hinge", Loss::Hinge(self.get("cost")?)), ("squared", Loss::Squared)],
        )
    }

    pub fn nystrom<const PSVM: bool>(&self, method: Nystrom<PSVM>) -> PyResult<Nystrom<PSVM>> {
        let method = method
            .gamma(self.get("gamma")?)
            .ridge(self.get("ridge")?)
            .landmarks(self.get("n_landmarks")?);
        self.sliced(method, Nystrom::slices)
    }

    /// "auto" leaves the method its own number of slices.
    pub fn sliced<M>(&self, method: M, slices: fn(M, usize) -> M) -> PyResult<M> {
        Ok(self.get::<Option<usize>>("n_slices")?.into_iter().fold(method, slices))
    }

    pub fn screen(&self) -> PyResult<Screen> {
        Ok(Screen::default()
            .fdr(self.get("fdr")?)
            .basis(self.basis()?)
            .factors(self.dimension("n_factors")?))
    }

    pub fn sparse_pfc(&self) -> PyResult<SparsePfc> {
        Ok(SparsePfc::default()
            .basis(self.basis()?)
            .penalty(self.get("penalty")?)
            .folds(self.get("n_folds")?)
            .tolerance(self.get("tol")?))
    }

    pub fn generalized_pfc(&self) -> PyResult<GeneralizedPfc> {
        let method = GeneralizedPfc::default()
            .basis(self.basis()?)
            .ising(self.get("ising")?)
            .tolerance(self.get("tol")?)
            .max_iterations(self.get("max_iter")?);
        Ok(match self.get("family")? {
            Some(names) => method.families(families(names)?),
            None => method,
        })
    }

    pub fn nlpfc(&self) -> PyResult<Nlpfc> {
        let t = self.get::<Option<f64>>("nu")?.map_or(Errors::T, Errors::FixedT);
        Ok(Nlpfc::default()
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
            .quadratic(self.choice("quadratic", &QUADRATIC_FORMS)?)
            .shrinkage(self.shrinkage()?)
            .max_iterations(self.get("max_iter")?)
            .tolerance(self.get("tol")?))
    }

    pub fn starts(&self) -> PyResult<ExtraStarts> {
        let directions = self
            .get::<Option<PyReadonlyArray2<'py, f64>>>("init")?
            .map(|array| array.to_owned_array());
        Ok(ExtraStarts {
            random: self.get("n_random_starts")?,
            seed: self.get("start_seed")?,
            directions,
        })
    }

    pub fn envelope_pfc(&self) -> PyResult<EnvelopePfc> {
        Ok(EnvelopePfc::default()
            .envelope_dimension(self.dimension("envelope_dim")?)
            .basis(self.basis()?)
            .starts(self.starts()?))
    }

    pub fn hessians(&self) -> PyResult<Hessians> {
        self.choice("kind", &[("residual", Hessians::Residual), ("response", Hessians::Response)])
    }

    pub fn resampling(&self) -> PyResult<Resampling> {
        Ok(Resampling { resamples: self.get("n_resamples")?, seed: self.get("seed")? })
    }

    pub fn dimension_rule(&self) -> PyResult<DimensionRule> {
        let resampling = self.resampling()?;
        let rules = [
            ("auto", DimensionRule::Default),
            ("chi-square", DimensionRule::ChiSquare),
            ("weighted-chi-square", DimensionRule::WeightedChiSquare),
            ("independence", DimensionRule::Independence),
            ("wald", DimensionRule::Wald),
            ("lrt", DimensionRule::LikelihoodRatio),
            ("aic", DimensionRule::Aic),
            ("bic", DimensionRule::Bic),
            ("permutation", DimensionRule::Permutation(resampling)),
            ("ladle", DimensionRule::Ladle(resampling)),
        ];
        self.choice("rule", &rules)
    }

    pub fn coordinate_query(&self) -> PyResult<CoordinateQuery> {
        use CoordinateRule::{Constrained, General, LikelihoodRatio};
        let rule = self.choice(
            "rule",
            &[("general", General), ("constrained", Constrained), ("lrt", LikelihoodRatio)],
        )?;
        Ok(CoordinateQuery {
            columns: self.get("columns")?,
            dimension: self.get("dimension")?,
            rule,
        })
    }
}
