"""What every reducer shares: scikit-learn's contract, and the calls into Rust."""

import warnings
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from suffice import _core
from suffice._arguments import dimension, number
from suffice._data import Data, read_data
from suffice._matrix import Array, Floats, as_matrix
from suffice._run import Run, running
from suffice._table import PrintedTable, Section, Table, cell, column_names

FORMAT_VERSION = 1
"""The layout of a fitted estimator's attributes. Raise it, and migrate, when that changes."""

_MOST_SUMMARY_ROWS = 60


class Reducer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base class of the reducers."""

    _method: ClassVar[str]
    _dimension_rules: ClassVar[tuple[str, ...]] = ()
    _coordinate_rules: ClassVar[tuple[str, ...]] = ()

    n_components: int | str
    response: str
    rank_tol: float
    n_threads: int | None
    verbose: bool

    components_: Floats
    mean_: Floats
    eigenvalues_: Floats
    n_components_: int
    dimension_: int
    rank_: int
    dropped_columns_: Array
    condition_number_: float | None
    n_samples_: float
    response_: str | None
    classes_: Array | None
    slice_counts_: Floats | None
    basis_size_: int
    n_features_in_: int
    format_version_: int
    _quadratic: tuple[Floats, Floats, bool] | None
    _column_names: list[str]
    _notes: list[str]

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
        return self._fit(X, self._read(X, y, sample_weight))

    def _fit(self, X: Any, data: Data) -> Self:
        names = BaseEstimator()
        validate_data(names, X, skip_check_array=True)
        fitted = self._perform("fit", data)
        caveats = fitted.pop("warnings")
        for message, concerns_convergence in caveats:
            category = ConvergenceWarning if concerns_convergence else UserWarning
            warnings.warn(message, category, stacklevel=3)

        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(names), **fitted)
        self.n_features_in_ = len(self.mean_)
        self.classes_ = data.class_labels(self.classes_)
        self.format_version_ = FORMAT_VERSION
        self._column_names = data.x.names
        self._notes = [message for message, _ in caveats]
        return self

    def transform(self, X: Any) -> Floats:
        """Reduce each row of X to ``(X - mean_) @ components_.T``, and any quadratic column."""
        check_is_fitted(self)
        x = as_matrix(X, "X")
        validate_data(self, X, reset=False, skip_check_array=True)
        # scikit-learn compares only labels that are strings.
        if x.names and self._column_names and x.names != self._column_names:
            raise ValueError(f"X has columns {x.names}, but the fit had {self._column_names}")
        mean, components = _aligned(self.mean_), _aligned(self.components_)
        form = self._quadratic
        quadratic = form and (_aligned(form[0]), _aligned(form[1]), form[2])
        with self._running() as run:
            return _core.transform(mean, components, quadratic, x, run)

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

    def summary(self, *, show: bool = True) -> Table:
        """Print the fit as a labelled table, and return that table.

        With ``show=False`` nothing is printed, and a notebook renders the table as HTML.
        """
        check_is_fitted(self)
        names = column_names(self._column_names, self.n_features_in_)
        response, counts = self.response_, self.slice_counts_
        if self.classes_ is not None:
            response = f"{response}, {len(self.classes_)} classes"
        facts: list[tuple[str, object]] = [
            ("rows", self.n_samples_),
            ("columns", self.n_features_in_),
            ("rank", self.rank_),
            ("dropped", _listed([names[j] for j in self.dropped_columns_]) or None),
            ("condition number", self.condition_number_ and f"{self.condition_number_:.3g}"),
            ("response", response),
            ("slice sizes", None if counts is None else _listed([cell(size) for size in counts])),
            ("basis size", self.basis_size_ or None),
            ("dimension", self.dimension_),
            ("eigenvalues", _listed([f"{value:.4g}" for value in self.eigenvalues_])),
            *self._facts(),
        ]
        sections = [Section([], [fact for fact in facts if fact[1] is not None]), *self._sections()]
        notes = [f"Note: {note}." for note in self._notes]
        if self.n_components_:
            outputs = self.get_feature_names_out()[: self.n_components_]
            rows = list(zip(names[:_MOST_SUMMARY_ROWS], *self.components_, strict=False))
            sections.append(Section(["direction", *outputs], rows))
            if len(names) > len(rows):
                notes.insert(0, f"{len(names) - len(rows)} more columns are in components_.")
        table = (PrintedTable if show else Table)(f"{self._method} summary", sections, notes)
        if show:
            print(table)
        return table

    def _settings(self) -> dict[str, Any]:
        """The checked arguments, as Rust takes them."""
        return {
            "method": self._method,
            "n_components": dimension(self.n_components),
            "rank_tol": number("rank_tol", self.rank_tol),
        }

    def _facts(self) -> list[tuple[str, object]]:
        """The method's own lines of the summary."""
        return []

    def _sections(self) -> list[Section]:
        """The method's own tables in the summary."""
        return []

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        return read_data(X, y, sample_weight, self.response, getattr(self, "basis", "auto"))

    def _perform(self, task: str, data: Data, **options: object) -> dict[str, Any]:
        settings = self._settings() | options | {"task": task}
        with self._running() as run:
            return _core.perform(settings, data, run)

    def _running(self) -> AbstractContextManager[Run]:
        return running(self._method, self.n_threads, self.verbose)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("format_version_", FORMAT_VERSION)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"this model was saved in format {version}, but suffice {_core.VERSION} reads "
                f"formats up to {FORMAT_VERSION}. Upgrade suffice"
            )
        super().__setstate__(state)


def _aligned(array: Floats) -> Floats:
    """A loaded model's arrays may be views at any offset of a file or buffer."""
    return np.require(array, np.float64, ["ALIGNED"])


def _listed(items: list[Any], most: int = 10) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
