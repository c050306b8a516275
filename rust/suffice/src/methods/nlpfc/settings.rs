//! NLPFC's settings.

use crate::error::{Result, require};
use crate::inference::Dimension;
use crate::methods::shrinkage::Shrinkage;
use crate::moments::{DEFAULT_RANK_TOLERANCE, check_rank_tolerance};
use crate::response::Basis;

/// The distribution of X about its centre.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Errors {
    /// Student's t, with estimated degrees of freedom.
    #[default]
    T,
    /// Student's t with these degrees of freedom; from 1e8 up they are normal errors.
    FixedT(f64),
    /// Normal.
    Normal,
    /// The paper's rule: one scale per row, floored at a tenth of the median. It has no likelihood.
    PerRow,
}

/// Whether the scatter of X changes with y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// log c(y) has a value per class, or is linear between five quantiles of y.
    #[default]
    Varying,
    /// c(y) = 1.
    Constant,
}

/// The last column of the reduction. Given L, all three carry the same information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub enum QuadraticForm {
    /// log q, with q floored at 1e-12.
    #[default]
    Log,
    /// q.
    Residual,
    /// q + |L|^2, the squared Mahalanobis distance from mu.
    Mahalanobis,
}

/// Non-linear principal fitted components. The model is
///
/// ```text
/// X | y  ~  t_nu(mu + Delta alpha b' f(y), c(y) Delta),    alpha' Delta alpha = I,
/// ```
///
/// under which L = alpha'(x - mu) and q = (x - mu)' Delta^-1 (x - mu) - |L|^2 are sufficient for y.
/// The fit maximises the likelihood, with a light penalty that holds c(y) to its average, by
/// alternating weighted PFC with updates of c and nu.
///
/// A column is discrete if one value holds at least half of the rows. The heavy tails, c(y) and q are
/// then those of the continuous columns given the discrete ones, while L uses all columns. With fewer
/// than about two rows per column the fit is shrunk, as that of [`Pfc`](crate::Pfc) is.
///
/// ```
/// # let (x, y) = suffice::doctest_data();
/// use suffice::{Data, Method, Nlpfc};
///
/// let fit = Nlpfc::default().fit(&Data::new(x.view(), y.view()))?;
/// let reduced = fit.reduction.transform(x.view())?;
/// assert_eq!(reduced.ncols(), fit.dimension + 1);
/// # Ok::<(), suffice::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nlpfc {
    pub(super) dimension: Dimension,
    pub(crate) basis: Basis,
    pub(super) errors: Errors,
    pub(super) scale: Scale,
    pub(crate) quadratic: QuadraticForm,
    pub(super) shrinkage: Shrinkage,
    pub(super) max_iterations: usize,
    pub(super) tolerance: f64,
    pub(super) rank_tolerance: f64,
}

impl Default for Nlpfc {
    fn default() -> Self {
        Self {
            dimension: Dimension::Auto,
            basis: Basis::Auto,
            errors: Errors::T,
            scale: Scale::Varying,
            quadratic: QuadraticForm::Log,
            shrinkage: Shrinkage::Auto,
            max_iterations: 200,
            tolerance: 1e-6,
            rank_tolerance: DEFAULT_RANK_TOLERANCE,
        }
    }
}

impl Nlpfc {
    /// Sets the basis f(y).
    #[must_use]
    pub fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// Sets the distribution of the errors.
    #[must_use]
    pub fn errors(self, errors: Errors) -> Self {
        Self { errors, ..self }
    }

    /// Sets whether the scale changes with y. The per-row rule ignores this.
    #[must_use]
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// Sets the form of the last column.
    #[must_use]
    pub fn quadratic(self, quadratic: QuadraticForm) -> Self {
        Self { quadratic, ..self }
    }

    /// Sets the shrinkage, which by default is used only if there are few rows for the columns.
    #[must_use]
    pub fn shrinkage(self, shrinkage: Shrinkage) -> Self {
        Self { shrinkage, ..self }
    }

    /// Sets the most iterations of one fit; the default is 200.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Stops when the root mean square change in the rows' log weights is below this; the default
    /// is 1e-6.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Errors::FixedT(nu) = self.errors {
            require(nu >= 1e-3, "nu", "a positive number, at least 0.001", nu)?;
        }
        require(self.max_iterations >= 1, "max_iter", "at least 1", self.max_iterations)?;
        require(
            self.tolerance > 0.0 && self.tolerance.is_finite(),
            "tol",
            "positive and finite",
            self.tolerance,
        )?;
        check_rank_tolerance(self.rank_tolerance)?;
        self.basis.check()
    }
}
