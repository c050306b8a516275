"""Principal fitted components."""

from typing import Any

from suffice._arguments import choice
from suffice._data import BasisArgument
from suffice._inverse_means import PIR
from suffice._likelihood import LikelihoodReducer
from suffice._matrix import Floats


class PFC(LikelihoodReducer):
    """Principal fitted components: the linear reduction under a normal model of X given y.

    The model is ``X | y ~ Normal(mu + Delta alpha b' f(y), Delta)``, with
    ``alpha' Delta alpha = I``. The reduction is ``alpha'(x - mu)``.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" takes the first dimension that a score test does not
        reject. At dimension 0, one direction is kept with a warning.
    basis : "auto", "precomputed", suffice.basis object or callable, default="auto"
        The functions f(y). "auto" is class indicators, or a linear spline with five knots. A
        callable maps y to columns; with "precomputed", y is those columns.
    covariance : {"unstructured", "diagonal", "isotropic"}, default="unstructured"
        The form of Delta. The last two work with more columns than rows; "isotropic" depends on
        the units of the columns.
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
        relative to Delta if it is diagonal, and as they are if it is isotropic.
    covariance_ : ndarray of shape (rank_, rank_)
        Delta, over the columns that were not dropped.
    loglik_, n_params_, aic_, bic_, n_iter_
        The likelihood of those columns given y, its criteria, and the iterations used.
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

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        basis: BasisArgument = "auto",
        covariance: str = "unstructured",
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.covariance = covariance
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    @property
    def covariance_(self) -> Floats:
        """The error covariance Delta, over the columns that were not dropped."""
        return self._delta()

    def _settings(self) -> dict[str, Any]:
        form = choice("covariance", self.covariance, "unstructured", "diagonal", "isotropic")
        return super()._settings() | {"covariance": form}
