"""Estimators that choose columns."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from suffice._arguments import choice, integer, integer_or_auto, number, number_or_auto
from suffice._covariates import Adjusting
from suffice._data import BasisArgument, Data, basis_settings, read_data
from suffice._estimator import Estimator
from suffice._map import Map
from suffice._matrix import Array, Floats, Matrix
from suffice._reducer import Reducer
from suffice._table import Section, by_column


class Screen(Adjusting, SelectorMixin, Estimator):  # type: ignore[misc]
    """Keeps the columns whose mean changes with y, at a given false discovery rate.

    Each column is regressed on f(y), and Benjamini and Hochberg's rule is applied to the F tests.
    A column that matters only jointly with others is missed. Followed by `StandardScaler` and `PC`,
    this gives supervised principal components.

    Parameters
    ----------
    fdr : float, default=0.1
        The expected share of kept columns that are unrelated to y. If none passes there is a
        warning, and the output has no columns.
    covariance : {"diagonal", "factor"}, default="diagonal"
        "factor" adjusts for unknown confounders. It assumes that few columns respond to y, and
        its false discovery rate is slightly above `fdr`.
    n_factors, basis, response, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    support_ : ndarray of int
        The positions of the kept columns.
    scores_, pvalues_ : ndarray of shape (n_features,)
        The F statistics, on ``df_`` degrees of freedom, and their p-values.
    qvalues_ : ndarray of shape (n_features,)
        The least `fdr` that would keep each column.
    permuted_ : bool
        Whether the F distribution proved too light, as it is for sparse or skewed columns, so that
        permutations of y set the q-values.
    n_factors_ : int
    dropped_columns_, response_, classes_, slice_counts_, basis_size_
        As for `PFC`. A constant column is dropped, and is not counted as a test.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> Screen(1e-12).fit(X, y).get_feature_names_out().tolist()
    ['bmi', 'bp', 's3', 's4', 's5', 's6']
    """

    _method = "Screen"

    support_: Array
    scores_: Floats
    pvalues_: Floats
    qvalues_: Floats
    n_factors_: int
    response_: str
    classes_: Array | None
    basis_size_: int

    def __init__(
        self,
        fdr: float = 0.1,
        *,
        basis: BasisArgument = "auto",
        covariance: str = "diagonal",
        n_factors: int | str = "auto",
        response: str = "auto",
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.fdr = fdr
        self.basis = basis
        self.covariance = covariance
        self.n_factors = n_factors
        self.response = response
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, covariates: Any = None) -> Self:
        """Test every column. The arguments are as for `PFC.fit`."""
        return self._fit(X, self._data(X, y, sample_weight).given(covariates))

    def transform(self, X: Any, covariates: Any = None) -> Array:
        """The kept columns as they are. They are not adjusted, so `covariates` is not used."""
        check_is_fitted(self)
        select = partial(_select, self.support_, self._finite_check())
        kept: Array = self._for_rows(X, select, np.empty((0, len(self.support_))))
        return kept

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """`fit`, and then `transform`."""
        return self.fit(X, y, **fit_params).transform(X)

    def _map(self) -> Map:
        if not self.support_.size:
            raise ValueError("no column passed screening, so there is nothing to export")
        picks = np.equal.outer(self.support_, np.arange(self.n_features_in_))
        return Map(np.zeros(self.n_features_in_), picks.astype(np.float64))

    def _get_support_mask(self) -> Array:
        return _mask(self)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        return read_data(X, y, sample_weight, self.response, self.basis)

    def _settings(self) -> dict[str, Any]:
        count = integer_or_auto("n_factors", self.n_factors)
        has_factors = choice("covariance", self.covariance, "diagonal", "factor") == "factor"
        return {
            "method": self._method,
            "fdr": number("fdr", self.fdr),
            "basis": basis_settings(self.basis),
            "n_factors": count if has_factors else 0,
        }

    def _facts(self) -> list[tuple[str, object]]:
        return [
            ("response", self.response_),
            ("basis size", self.basis_size_),
            ("factors", self.n_factors_ or None),
            ("columns kept", len(self.support_)),
        ]

    def _sections(self, names: list[str]) -> list[Section]:
        kept = self.support_[np.argsort(-self.scores_[self.support_], kind="stable")]
        values = [column[kept] for column in (self.scores_, self.pvalues_, self.qvalues_)]
        header = ["column", "F statistic", "p-value", "q-value"]
        return [by_column(header, [names[j] for j in kept], values)] * bool(kept.size)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SparsePFC(Reducer):
    """PFC on a few columns, which a group lasso chooses.

    The lasso regresses orthonormal functions of y on the standardised columns, and keeps or drops
    each column for all of them at once. The directions then come from PFC on the kept columns, with
    no penalty. With ``basis=Slices(k)`` this is sparse SIR.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        "auto" is chosen by cross-validation, with the penalty.
    penalty : float or "auto", default="auto"
        "auto" minimises the cross-validated error of the unpenalised fit. At most half as many
        columns as there are rows are kept. At 1 or more, none would be.
    n_folds : int, default=5
        The values in the rows decide their folds, so the order of the rows does not matter and
        repeated rows stay together.
    tol : float, default=1e-4
        The lasso's relative duality gap.
    basis, response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, which are 0 off the support.
    support_ : ndarray of int
        The positions of the kept columns.
    penalty_ : float
    penalties_, cv_errors_ : ndarray
        The penalties that every fold reached, and the share of f(y) left unexplained in held-out
        rows, with a row for each penalty and a column for each dimension from 1.
    eigenvalues_, mean_, dimension_, dropped_columns_, response_, classes_, basis_size_
        As for `PFC`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((100, 500))
    >>> SparsePFC(1).fit(X, X[:, 3] - X[:, 70]).get_support(indices=True)
    array([ 3, 70])
    """

    _method = "SparsePFC"

    support_: Array
    penalty_: float

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        basis: BasisArgument = "auto",
        penalty: float | str = "auto",
        n_folds: int = 5,
        tol: float = 1e-4,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.penalty = penalty
        self.n_folds = n_folds
        self.tol = tol
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the kept columns, or with ``indices=True`` their positions."""
        mask = _mask(self)
        return np.flatnonzero(mask) if indices else mask

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "basis": basis_settings(self.basis),
            "penalty": number_or_auto("penalty", self.penalty),
            "n_folds": integer("n_folds", self.n_folds, 2),
            "tol": number("tol", self.tol),
        }

    def _facts(self) -> list[tuple[str, object]]:
        return [*super()._facts(), ("penalty", self.penalty_), ("columns kept", len(self.support_))]

    def _sections(self, names: list[str]) -> list[Section]:
        header, kept = ["direction", *self.get_feature_names_out()], self.support_
        return [by_column(header, [names[j] for j in kept], self.components_[:, kept])]


def _select(columns: Array, check: Callable[[Matrix], Floats], x: Matrix) -> Array:
    check(x)
    return x.select(columns)


def _mask(estimator: Screen | SparsePFC) -> Array:
    check_is_fitted(estimator)
    return np.isin(np.arange(estimator.n_features_in_), estimator.support_)
