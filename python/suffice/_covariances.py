"""Likelihood methods for the covariances of classes or slices."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice._arguments import number
from suffice._data import Data, read_covariances
from suffice._matrix import Floats
from suffice._sliced import SlicedReducer, StreamingSlices
from suffice._starts import start_settings


class LAD(StreamingSlices, SlicedReducer):
    """Likelihood acquired directions: maximum likelihood when X is normal within each slice.

    The slices may differ in both mean and covariance. Each needs more rows than there are columns.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses the test of `DR`, before any optimisation.
    n_slices : int or "auto", default="auto"
        Slices of a continuous y. "auto" is n / (10 p) held between 4 and 10, and then lowered to
        n / (2 p), or further if ties leave a slice under 1.5 p rows, but not below 2.
    slice_edges : sequence of float, optional
        The edges between slices, in place of quantiles. A value on an edge is in the lower slice.
    shrinkage : float, default=0
        Moves each slice's covariance this share of the way to the pooled one; 0.1 rescues small
        slices. The likelihood is then not a true one, and ``aic_`` and ``bic_`` are None.
    n_random_starts : int, default=0
        Random starts at each dimension, beside the deterministic ones.
    init : array-like of shape (n_components, n_features), optional
        One more start, such as another reducer's ``components_``.
    random_state : int, NumPy generator or None, default=0
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have identity covariance.
    eigenvalues_ : ndarray of shape (n_components_,)
        Of the kernel of `DR` within the fitted span, which order the directions.
    loglik_, n_params_, aic_, bic_
    stop_reason_, n_iter_, gradient_norm_
        How the best search ended: "gradient", "rounding", "radius", "iteration limit", or
        "trivial" if there was nothing to search.
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_
        As for `PFC`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> LAD(3).fit_transform(X, y).shape
    (178, 3)
    """

    _method = "LAD"
    _dimension_rules = ("auto", "lrt", "aic", "bic")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = "auto",
        slice_edges: Sequence[float] | None = None,
        shrinkage: float = 0.0,
        n_random_starts: int = 0,
        init: Any = None,
        random_state: Any = 0,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.slice_edges = slice_edges
        self.shrinkage = shrinkage
        self.n_random_starts = n_random_starts
        self.init = init
        self.random_state = random_state
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | _search_settings(self)


class _CovarianceReducer(SlicedReducer):
    def fit_covariances(self, covariances: Any, sizes: Any) -> Self:
        """Fit to the groups' covariance matrices in place of their rows. ``mean_`` is then zero.

        Parameters
        ----------
        covariances : sequence of array-like of shape (n_features, n_features)
        sizes : sequence of float
            The weight of each matrix: its number of rows, or one less if that was its divisor.
        """
        matrices = list(covariances)
        data = read_covariances(matrices, sizes)
        self._fit(matrices[0], data).mean_ = np.zeros(data.x.width)
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        listed = isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2
        if (listed or getattr(X, "ndim", 2) == 3) and sample_weight is None:
            return read_covariances(X, y)
        return super()._read(X, y, sample_weight)


class CORE(StreamingSlices, _CovarianceReducer):
    """Covariance reduction: the directions in which the classes' covariances differ.

    It is `LAD` with free means, so differences of mean do not count. `fit_covariances` takes
    covariance matrices in place of rows; the automatic dimension then comes from BIC.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
    n_slices : int or "auto", default=5
        Slices of a continuous y.
    slice_edges : sequence of float, optional
        The edges between slices, in place of quantiles. A value on an edge is in the lower slice.
    shrinkage, n_random_starts, init, random_state, response, rank_tol, n_threads, verbose
        As for `LAD`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions. The reduced coordinates have identity covariance pooled within classes.
    eigenvalues_ : ndarray of shape (n_components_,)
        Of the kernel of `SAVE` within the fitted span, which order the directions.
    loglik_, n_params_, aic_, bic_, stop_reason_, n_iter_, gradient_norm_
        As for `LAD`, as are the rest.
    """

    _method = "CORE"
    _dimension_rules = ("auto", "lrt", "aic", "bic")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = 5,
        slice_edges: Sequence[float] | None = None,
        shrinkage: float = 0.0,
        n_random_starts: int = 0,
        init: Any = None,
        random_state: Any = 0,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.slice_edges = slice_edges
        self.shrinkage = shrinkage
        self.n_random_starts = n_random_starts
        self.init = init
        self.random_state = random_state
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | _search_settings(self)


class CommonPC(_CovarianceReducer):
    """Common principal components: axes that all classes share, each with variances of its own.

    They depend on the units of the columns. From rows, covariances have divisor n - 1.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        How many components to keep, by decreasing pooled variance. The model has them all, and
        "auto" keeps them all.
    n_slices : int or "auto", default=5
        Slices of a continuous y.
    n_random_starts : int, default=0
        Random starts, beside the pooled principal components.
    random_state, response, rank_tol, n_threads, verbose
        As for `LAD`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Orthonormal directions.
    variances_ : ndarray of shape (n_classes, rank_)
    eigenvalues_ : ndarray of shape (rank_,)
        The pooled variances.
    statistic_, df_, pvalue_ : float
        The likelihood ratio test against unrelated covariances. A small p-value rejects the model.
    loglik_, n_params_, aic_, bic_, n_iter_
        The likelihood of the covariances, and the sweeps of rotations used.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = CommonPC().fit(*load_iris(return_X_y=True))
    >>> round(model.statistic_, 2), model.df_
    (63.91, 12.0)
    """

    _method = "CommonPC"

    variances_: Floats
    statistic_: float
    df_: float
    pvalue_: float

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = 5,
        n_random_starts: int = 0,
        random_state: Any = 0,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.n_random_starts = n_random_starts
        self.random_state = random_state
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | start_settings(self.n_random_starts, self.random_state, None)

    def _facts(self) -> list[tuple[str, object]]:
        test = f"{self.statistic_:.6g} on {self.df_:.0f} df, p = {self.pvalue_:.3g}"
        return [*super()._facts(), ("against unrelated", test)]


def _search_settings(estimator: LAD | CORE) -> dict[str, Any]:
    starts = start_settings(estimator.n_random_starts, estimator.random_state, estimator.init)
    return starts | {"shrinkage": number("shrinkage", estimator.shrinkage)}
