"""Principal components."""

from typing import Any, Self

from suffice._arguments import integer
from suffice._data import Data, read_predictors
from suffice._reducer import Reducer
from suffice._streaming import Streaming


class PC(Streaming, Reducer):
    """Principal components: the directions of greatest variance. They ignore y.

    They depend on the units of the columns. As in every estimator here, a column that earlier ones
    explain exactly is dropped first, unless there are more columns than rows.

    Parameters
    ----------
    n_components : int, default=1
    rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal directions.
    eigenvalues_ : ndarray
        The variances of all components, with divisor n.
    mean_, rank_, dropped_columns_
        As for `PFC`.
    """

    _method = "PC"

    def __init__(
        self,
        n_components: int = 1,
        *,
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the components. y is ignored, and `sample_weight` holds frequencies."""
        return self._fit(X, self._data(X, y, sample_weight))

    def _presented(self, fitted: dict[str, Any], data: Data) -> dict[str, Any]:
        return super()._presented(fitted, data) | {"response_": None}

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        return read_predictors(X, sample_weight)

    def _settings(self) -> dict[str, Any]:
        integer("n_components", self.n_components, 1)
        return super()._settings()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
