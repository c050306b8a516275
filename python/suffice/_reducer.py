"""The base of the estimators that transform X into its reduction."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from suffice._arguments import integer_or_auto
from suffice._data import Data, read_data
from suffice._estimator import Estimator
from suffice._map import Adjustment, Map, Quadratic
from suffice._matrix import Array, Floats, Matrix, is_dask
from suffice._table import Section, by_column, listed


class Reducer(TransformerMixin, Estimator):  # type: ignore[misc]
    """The base class of the reducers."""

    n_components: int | str
    response: str

    eigenvalues_: Floats
    n_components_: int
    response_: str | None
    classes_: Array | None
    slice_counts_: Floats | None
    slice_edges_: Floats
    basis_size_: int
    _quadratic: Quadratic | None
    _adjustment: Adjustment | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reduction. If this fails, the estimator is left as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Numbers or class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: 2 counts a row twice, and 0 leaves it out.
        """
        return self._fit(X, self._data(X, y, sample_weight))

    def transform(self, X: Any) -> Floats:
        """Reduce each row of X to ``(X - mean_) @ components_.T``, and any quadratic column.

        A Dask X gives a lazy Dask array.
        """
        return self._reduce(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`, such as ``nlpfc0`` and ``nlpfc_quadratic``."""
        check_is_fitted(self)
        if input_features is not None:
            given, known = list(input_features), getattr(self, "feature_names_in_", None)
            if known is not None and given != list(known):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}"
                )
        prefix = self._method.lower()
        names = [f"{prefix}{j}" for j in range(self.n_components_)]
        return np.array(names + [f"{prefix}_quadratic"] * bool(self._quadratic), dtype=object)

    def _map(self) -> Map:
        return Map(self.mean_, self.components_, self._quadratic, self._adjustment)

    def _reduction(self, covariates: Any = None) -> Callable[[Matrix], Floats]:
        check_is_fitted(self)
        return self._applier(self._map(), covariates)

    def _reduce(self, X: Any, covariates: Any = None) -> Floats:
        if covariates is not None and is_dask(X):
            raise ValueError("covariates need X in memory, but it is a Dask collection")
        function = self._reduction(covariates)
        reduced: Floats = self._for_rows(
            X, function, np.empty((0, self.n_components_ + bool(self._quadratic)))
        )
        return reduced

    def _settings(self) -> dict[str, Any]:
        n_components = integer_or_auto("n_components", self.n_components)
        return super()._settings() | {"n_components": n_components}

    def _facts(self) -> list[tuple[str, object]]:
        response, counts = self.response_, self.slice_counts_
        if self.classes_ is not None:
            response = f"{response}, {len(self.classes_)} classes"
        return [
            ("response", response),
            ("slice sizes", None if counts is None else listed(counts)),
            ("basis size", self.basis_size_ or None),
            ("shrinkage", getattr(self, "shrinkage_", None) or None),
            ("covariates", self._adjustment and len(self._adjustment[0])),
            ("dimension", self.dimension_),
            ("eigenvalues", listed([f"{value:.4g}" for value in self.eigenvalues_])),
        ]

    def _sections(self, names: list[str]) -> list[Section]:
        outputs = self.get_feature_names_out()[: self.n_components_]
        return [by_column(["direction", *outputs], names, self.components_)] * bool(len(outputs))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        return read_data(X, y, sample_weight, self.response, getattr(self, "basis", "auto"))
