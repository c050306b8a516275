"""Principal fitted components."""

from typing import Any

from suffice._arguments import choice, integer_or_auto, shrinkage_setting
from suffice._covariates import AdjustingReducer
from suffice._data import BasisArgument
from suffice._inverse_means import PIR
from suffice._likelihood import LikelihoodReducer
from suffice._matrix import Floats
from suffice._streaming import Streaming


class PFC(Streaming, AdjustingReducer, LikelihoodReducer):
    """Principal fitted components: the linear reduction under a normal model of X given y.

    The model is ``X | y ~ Normal(mu + Delta alpha b' f(y), Delta)``, with
    ``alpha' Delta alpha = I``. The reduction is ``alpha'(x - mu)``.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" takes the first dimension that a score test, or after
        shrinkage a rotation test, does not reject. At dimension 0, one direction is kept with a
        warning.
    basis : "auto", "precomputed", suffice.basis object or callable, default="auto"
        The functions f(y). "auto" is class indicators, or a linear spline with five knots. A
        callable maps y to columns; with "precomputed", y is those columns.
    covariance : {"unstructured", "diagonal", "isotropic", "factor"}, default="unstructured"
        The form of Delta. "isotropic" depends on the units of the columns. "factor" is a diagonal
        matrix plus a few factors, which stand for unknown confounders.
    shrinkage : "auto", "always" or float, default="auto"
        What is added to the diagonal of X's correlation matrix if Delta is unstructured. "always"
        chooses it by leave-one-out error. "auto" does so only with fewer than about two distinct
        rows for each column, and otherwise adds nothing.
    n_factors : int or "auto", default="auto"
        For ``covariance="factor"``. "auto" counts the eigenvalues that stand above noise.
    response : {"auto", "categorical", "continuous"}, default="auto"
        "auto" takes y as classes if it is not numeric, is bool, or has at most 10 distinct values.
    rank_tol : float, default=1e-12
        A column is dropped if earlier ones explain it to within this share of its deviation.
    n_threads : int, optional
        By default the allowed cores, limited by ``OMP_NUM_THREADS``. Results do not depend on it.
    verbose : bool, default=False
        Show progress, with tqdm.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions alpha, in the units of X.
    mean_ : ndarray of shape (n_features,)
    dimension_ : int
        The dimension given or found, which may be 0.
    eigenvalues_ : ndarray of shape (min(rank_, basis_size_),)
        Of the fitted covariance: relative to the residual covariance if Delta is unstructured,
        as they are if it is isotropic, and otherwise relative to Delta.
    covariance_ : ndarray of shape (rank_, rank_)
        Delta, over the columns that were not dropped. It is None after shrinkage.
    shrinkage_ : float
        The amount used.
    n_factors_, factor_loadings_
        The number of factors and their loadings, of shape (rank_, n_factors_), or None.
    loglik_, n_params_, aic_, bic_, n_iter_
        The likelihood of those columns given y, its criteria, and the iterations used. A shrunk
        or a factor fit maximises no likelihood, so the first four are then None.
    rank_, dropped_columns_, condition_number_, response_, classes_, slice_counts_, basis_size_
        What was made of the data.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> PFC().fit_transform(X, y).shape
    (178, 2)
    """

    _method = "PFC"
    _dimension_rules = PIR._dimension_rules
    _coordinate_rules = PIR._coordinate_rules

    shrinkage_: float
    n_factors_: int | None
    factor_loadings_: Floats | None

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        basis: BasisArgument = "auto",
        covariance: str = "unstructured",
        shrinkage: float | str = "auto",
        n_factors: int | str = "auto",
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.n_factors = n_factors
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    @property
    def covariance_(self) -> Floats | None:
        """The error covariance Delta, over the columns that were not dropped."""
        if self.shrinkage_ > 0:
            return None
        loadings = self.factor_loadings_
        return self._delta() if loadings is None else self._delta() + loadings @ loadings.T

    def _facts(self) -> list[tuple[str, object]]:
        return [*super()._facts(), ("factors", self.n_factors_)]

    def _settings(self) -> dict[str, Any]:
        form = choice(
            "covariance", self.covariance, "unstructured", "diagonal", "isotropic", "factor"
        )
        return super()._settings() | {
            "covariance": form,
            "shrinkage": shrinkage_setting(self.shrinkage),
            "n_factors": integer_or_auto("n_factors", self.n_factors),
        }
