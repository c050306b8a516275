"""Methods that use the mean of X given y."""

from collections.abc import Sequence
from typing import Any, Self

from suffice._arguments import integer, shrinkage_setting
from suffice._covariates import AdjustingReducer
from suffice._data import BasisArgument, basis_settings
from suffice._reducer import Reducer
from suffice._sliced import PartialReducer, SlicedReducer, StreamingSlices
from suffice._streaming import Streaming


class SIR(StreamingSlices, AdjustingReducer, PartialReducer):
    """Sliced inverse regression: the directions in which the mean of X changes with y.

    The kernel is the covariance of the slice means of the whitened X. It misses symmetric
    dependence, such as y = x^2. With ``groups`` in `fit` it is partial SIR.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        At most one less than the number of slices. "auto" is as for `PFC`.
    n_slices : int or "auto", default=10
        Slices of a continuous y. Ties share a slice, and classes are never sliced.
    slice_edges : sequence of float, optional
        The edges between slices, in place of quantiles. A value on an edge is in the lower slice.
    shrinkage, response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have unit variance, and without
        shrinkage they are uncorrelated.
    eigenvalues_ : ndarray of shape (rank_,)
        Of the kernel: squared canonical correlations between X and the slices. After shrinkage,
        those that must be 0 are left out.
    shrinkage_ : float
        The amount used.
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_, basis_size_
        As for `PFC`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> SIR().fit_transform(X, y).shape
    (442, 1)
    """

    _method = "SIR"
    _dimension_rules = (
        "auto",
        "chi-square",
        "weighted-chi-square",
        "wald",
        "lrt",
        "aic",
        "bic",
        "permutation",
        "ladle",
    )
    _coordinate_rules = ("general", "constrained", "lrt")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = 10,
        slice_edges: Sequence[float] | None = None,
        shrinkage: float | str = "auto",
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.slice_edges = slice_edges
        self.shrinkage = shrinkage
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        covariates: Any = None,
    ) -> Self:
        """Fit the reduction, with `covariates` as for `PFC.fit` or `groups` as for `SAVE.fit`."""
        return self._fit(X, self._data(X, y, sample_weight).within(groups).given(covariates))

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"shrinkage": shrinkage_setting(self.shrinkage)}


class PIR(Streaming, Reducer):
    """Parametric inverse regression: SIR with smooth functions of y in place of slices.

    Its directions span the same space as those of unstructured `PFC`.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        At most the size of the basis. "auto" uses a score test.
    basis : "auto", "precomputed", suffice.basis object or callable, default="auto"
        The functions f(y), as for `PFC`.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have identity covariance.
    eigenvalues_ : ndarray of shape (rank_,)
        Of the kernel: squared canonical correlations between X and f(y).
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_, basis_size_
        As for `PFC`.
    """

    _method = "PIR"
    _dimension_rules = SIR._dimension_rules
    _coordinate_rules = SIR._coordinate_rules

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        basis: BasisArgument = "auto",
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"basis": basis_settings(self.basis)}


class IRE(SlicedReducer):
    """The inverse regression estimator: SIR's slice means, optimally weighted.

    It estimates the covariance of ``rank * (n_slices - 1)`` moments, so it needs many more rows
    than that.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        At most one less than the number of slices. "auto" tests the minimised discrepancy.
    n_slices : int or "auto", default=4
        Slices of a continuous y. Ties share a slice, and classes are never sliced.
    n_reweightings : int, default=1
        How often the weights are estimated again from the fitted directions. With 0 the test of
        dimension rejects too often.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have identity covariance.
    eigenvalues_ : ndarray of shape (n_components_,)
        Of SIR's kernel within the fitted span, which order the directions.
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_, basis_size_
        As for `PFC`.
    """

    _method = "IRE"
    _dimension_rules = ("auto",)
    _coordinate_rules = ("general",)

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = 4,
        n_reweightings: int = 1,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.n_reweightings = n_reweightings
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "n_reweightings": integer("n_reweightings", self.n_reweightings, 0)
        }
