"""What every estimator shares: scikit-learn's contract, and the calls into Rust."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from suffice import _core
from suffice._arguments import number, thread_count
from suffice._columns import column_names
from suffice._dask import gather, map_rows, schema
from suffice._data import Data, read_covariates
from suffice._map import Map
from suffice._matrix import Array, Floats, Matrix, as_matrix, is_dask
from suffice._run import running
from suffice._saved import FORMAT_VERSION, Saved
from suffice._table import PrintedTable, Section, Table, as_notes, listed
from suffice._warnings import issue

_LIKELIHOOD = {"log likelihood": "loglik_", "AIC": "aic_", "BIC": "bic_"}
_SEARCH = {"parameters": "n_params_", "iterations": "n_iter_", "stopped by": "stop_reason_"}


class Estimator(Saved):
    _method: ClassVar[str]
    _takes_dask: ClassVar[bool] = False
    _dimension_rules: ClassVar[tuple[str, ...]] = ()
    _coordinate_rules: ClassVar[tuple[str, ...]] = ()

    rank_tol: float
    n_threads: int | None
    verbose: bool

    components_: Floats
    mean_: Floats
    dimension_: int
    rank_: int
    dropped_columns_: Array
    condition_number_: float | None
    n_samples_: float
    n_features_in_: int
    format_version_: int
    _column_names: list[str]
    _covariate_names: list[str]
    _notes: list[str]
    _fitted_names: list[str]

    def summary(self, *, show: bool = True) -> Table:
        """Print the fit as a labelled table, and return that table.

        With ``show=False`` nothing is printed, and a notebook renders the table as HTML.
        """
        return self._summary(self._method, [], show)

    def _summary(self, title: str, first: list[tuple[str, object]], show: bool) -> Table:
        check_is_fitted(self)
        names = column_names(self._column_names, self.n_features_in_)
        likelihood = {label: getattr(self, name, None) for label, name in _LIKELIHOOD.items()}
        facts: list[tuple[str, object]] = [
            *first,
            ("rows", self.n_samples_),
            ("columns", self.n_features_in_),
            ("rank", self.rank_),
            ("dropped", listed([names[j] for j in self.dropped_columns_]) or None),
            ("condition number", self.condition_number_ and f"{self.condition_number_:.3g}"),
            *self._facts(),
            *((label, f"{value:.3f}") for label, value in likelihood.items() if value is not None),
            *((label, getattr(self, name, None)) for label, name in _SEARCH.items()),
        ]
        known = Section([], [fact for fact in facts if fact[1] is not None])
        notes = as_notes(self._notes)
        kind = PrintedTable if show else Table
        table = kind(f"{title} summary", [known, *self._sections(names)], notes)
        if show:
            print(table)
        return table

    def to_json(self) -> str:
        """The fitted model as JSON, which the Rust crate's ``Model::from_json`` reads."""
        check_is_fitted(self)
        return _core.to_json(self._method, self._column_names, self._map().aligned())

    def _map(self) -> Map:
        raise NotImplementedError

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        raise NotImplementedError

    def _facts(self) -> list[tuple[str, object]]:
        """The method's own lines of the summary."""
        raise NotImplementedError

    def _sections(self, names: list[str]) -> list[Section]:
        """The method's own tables in the summary, given the names of the columns."""
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """The checked arguments, as Rust takes them."""
        return {"method": self._method, "rank_tol": number("rank_tol", self.rank_tol)}

    def _perform(self, task: str, data: Data, **options: object) -> dict[str, Any]:
        settings = self._settings() | options | {"task": task}
        with running(self._method, self.n_threads, self.verbose) as run:
            return _core.perform(settings, data, run)

    def _data(self, X: Any, y: Any, sample_weight: Any) -> Data:
        """`_read`, with a Dask X left where it is."""
        if self._takes_dask and is_dask(X):
            X, y, sample_weight = gather(X, y, sample_weight, thread_count(self.n_threads))
        return self._read(X, y, sample_weight)

    def _fit(self, X: Any, data: Data, task: str = "fit", **options: object) -> Self:
        """Fit, and change the estimator only once nothing more can fail."""
        columns = self._columns_of(X, data)
        self._replace_fit(columns | self._presented(self._perform(task, data, **options), data))
        return self

    def _columns_of(self, X: Any, data: Data) -> dict[str, Any]:
        names: object = BaseEstimator()
        validate_data(names, schema(X), skip_check_array=True)
        covariate_names = data.covariates.names if data.covariates else []
        return vars(names) | {"_column_names": data.x.names, "_covariate_names": covariate_names}

    def _responses_of(self, y: Any, data: Data) -> dict[str, Any]:
        """What the estimator keeps about the form of y."""
        return {}

    def _presented(self, fitted: dict[str, Any], data: Data) -> dict[str, Any]:
        """Rust's results as attributes. Its caveats are issued as warnings."""
        notes = issue(fitted.pop("warnings"))
        if "classes_" in fitted:
            fitted["classes_"] = data.class_labels(fitted["classes_"])
        return fitted | {"_notes": notes}

    def _replace_fit(self, attributes: dict[str, Any]) -> None:
        for name in self.__dict__.get("_fitted_names", []):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes)
        self.format_version_, self._fitted_names = FORMAT_VERSION, list(attributes)

    def _check_columns(self, X: Any) -> Matrix:
        """X, or the schema of a Dask X, once its columns are known to be those of the fit."""
        check_is_fitted(self)
        x = as_matrix(schema(X), "X")
        validate_data(self, schema(X), reset=False, skip_check_array=True)
        # scikit-learn compares only labels that are strings.
        _check_names("X", x, self._column_names)
        return x

    def _for_rows(self, X: Any, function: Callable[[Matrix], Array], empty: Array) -> Any:
        """`function` of X, or lazily of its partitions. `empty` is its result for no rows."""
        x = self._check_columns(X)
        return map_rows(X, function, empty) if is_dask(X) else function(x)

    def _finite_check(self) -> Callable[[Matrix], Floats]:
        """The pass that reduces rows is also the one that names a missing value."""
        zeros = np.zeros((1, self.n_features_in_))
        return self._applier(Map(zeros[0], zeros))

    def _applier(self, map: Map, covariates: Any = None) -> Callable[[Matrix], Floats]:
        """A function that holds the map itself, so that a later fit cannot change a lazy result."""
        given = read_covariates(covariates)
        if given:
            _check_names("covariates", given, self._covariate_names)
        return partial(map.apply, given, (self._method, self.n_threads, self.verbose))


def _check_names(argument: str, matrix: Matrix, fitted: list[str]) -> None:
    pairs = zip(matrix.names, fitted, strict=False)
    for position, (name, expected) in enumerate(pairs):
        if name != expected:
            raise ValueError(
                f"column {position} of {argument} is '{name}', but the fit had '{expected}' there"
            )
