"""What every estimator shares: scikit-learn's contract, and the calls into Rust."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from suffice import _core
from suffice._arguments import number
from suffice._data import Data, read_covariates
from suffice._matrix import Array, Floats, Matrix, as_matrix
from suffice._run import running
from suffice._table import PrintedTable, Section, Table, column_names, listed

FORMAT_VERSION = 1
"""The layout of a fitted estimator's attributes. Raise it, and migrate, when that changes."""

Quadratic = tuple[Floats, Floats, bool]
Adjustment = tuple[Floats, Floats]

_LIKELIHOOD = {"log likelihood": "loglik_", "AIC": "aic_", "BIC": "bic_"}
_SEARCH = {"parameters": "n_params_", "iterations": "n_iter_", "stopped by": "stop_reason_"}


class Saved(BaseEstimator):  # type: ignore[misc]
    """An estimator that needs y, and whose saved form has a version."""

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


class Estimator(Saved):
    _method: ClassVar[str]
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

    def summary(self, *, show: bool = True) -> Table:
        """Print the fit as a labelled table, and return that table.

        With ``show=False`` nothing is printed, and a notebook renders the table as HTML.
        """
        check_is_fitted(self)
        names = column_names(self._column_names, self.n_features_in_)
        likelihood = {label: getattr(self, name, None) for label, name in _LIKELIHOOD.items()}
        facts: list[tuple[str, object]] = [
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
        notes = [f"Note: {note}." for note in self._notes]
        kind = PrintedTable if show else Table
        table = kind(f"{self._method} summary", [known, *self._sections(names)], notes)
        if show:
            print(table)
        return table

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

    def _fit(self, X: Any, data: Data, task: str = "fit", **options: object) -> Self:
        """Fit, and change the estimator only once nothing more can fail."""
        names = BaseEstimator()
        validate_data(names, X, skip_check_array=True)
        fitted = self._perform(task, data, **options)
        caveats = fitted.pop("warnings")
        for message, concerns_convergence in caveats:
            category = ConvergenceWarning if concerns_convergence else UserWarning
            warnings.warn(message, category, stacklevel=3)

        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(names), **fitted)
        if "classes_" in fitted:
            self.classes_ = data.class_labels(fitted["classes_"])
        self.format_version_ = FORMAT_VERSION
        self._column_names = data.x.names
        self._covariate_names = data.covariates.names if data.covariates else []
        self._notes = [message for message, _ in caveats]
        return self

    def _new_rows(self, X: Any) -> Matrix:
        """X, once its columns are known to be those of the fit."""
        check_is_fitted(self)
        x = as_matrix(X, "X")
        validate_data(self, X, reset=False, skip_check_array=True)
        # scikit-learn compares only labels that are strings.
        _check_names("X", x, self._column_names)
        return x

    def _apply(
        self,
        x: Matrix,
        mean: Floats,
        matrix: Floats,
        form: Quadratic | None = None,
        adjustment: Adjustment | None = None,
        covariates: Any = None,
    ) -> Floats:
        """``(x - mean) @ matrix.T`` less what the covariates add, and any quadratic column."""
        given = read_covariates(covariates)
        if given:
            _check_names("covariates", given, self._covariate_names)
        form = form and (aligned(form[0]), aligned(form[1]), form[2])
        adjustment = adjustment and (aligned(adjustment[0]), aligned(adjustment[1]))
        with running(self._method, self.n_threads, self.verbose) as run:
            return _core.transform(
                aligned(mean), aligned(matrix), form, adjustment, (x, given), run
            )


def _check_names(argument: str, matrix: Matrix, fitted: list[str]) -> None:
    if matrix.names and fitted and matrix.names != fitted:
        raise ValueError(f"{argument} has columns {matrix.names}, but the fit had {fitted}")


def aligned(array: Floats) -> Floats:
    """A loaded model's arrays may be views at any offset of a file or buffer."""
    return np.require(array, np.float64, ["ALIGNED"])
