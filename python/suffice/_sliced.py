"""Reducers that slice the response."""

from collections.abc import Sequence
from typing import Any, Self

from suffice._arguments import increasing, integer_or_auto
from suffice._data import Data
from suffice._reducer import Reducer
from suffice._streaming import Streaming


class SlicedReducer(Reducer):
    n_slices: int | str

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"n_slices": integer_or_auto("n_slices", self.n_slices, 2)}


class StreamingSlices(Streaming):
    """A sliced method whose edges can be fixed, as streams and fits that are to agree need."""

    slice_edges: Sequence[float] | None

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        data = super()._read(X, y, sample_weight)
        edges = self.slice_edges
        return data if edges is None else data._replace(breaks=increasing("slice_edges", edges, 1))


class PartialReducer(SlicedReducer):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the reduction. If this fails, the estimator is left as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Numbers or class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: 2 counts a row twice, and 0 leaves it out.
        groups : array-like of shape (n_samples,), optional
            The labels of a categorical predictor. X is then centred, and y sliced, within each
            group, and the reduction is the one that suffices together with the group.
        """
        return self._fit(X, self._data(X, y, sample_weight).within(groups))
