"""X, y and weights in the form that Rust takes."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning

from suffice._core import MOST_AUTOMATIC_CLASSES
from suffice._input.arguments import choice, is_word
from suffice._input.labels import encode
from suffice._input.matrix import (
    Array,
    Floats,
    Matrix,
    as_array,
    as_doubles,
    as_matrix,
    is_dask,
    is_missing,
    is_number,
    plain_text,
)
from suffice._warnings import warn
from suffice.basis import Basis
from suffice.errors import DataError, SettingError

BasisArgument = str | Basis | Callable[[Array], Any]

TREATMENTS = "auto", "categorical", "continuous"
_FEWEST_ROWS_PER_CLASS = 5
_LARGEST_EXACT_INTEGER = 2**53
_NUMERAL = re.compile(r"[-+.,\s]*\d[-+.,\s\deE]*")


class Data(NamedTuple):
    x: Matrix
    weights: Floats | None
    y: Array | Matrix | None = None
    """Numbers as float64, codes into `labels`, or columns of numbers."""
    treatment: str = "auto"
    """One of `TREATMENTS`, or for columns "multivariate" or "functions"."""
    basis_values: Matrix | None = None
    labels: Array | None = None
    groups: Array | None = None
    group_names: Sequence[str] = ()
    covariates: Matrix | None = None
    covariances: tuple[list[Floats], list[float]] | None = None
    """Matrices and sizes in place of the rows; `x` then gives only the columns."""

    @property
    def y_values(self) -> Array:
        """The numbers or codes of a y of one column."""
        return np.asarray(self.y)

    @property
    def y_names(self) -> list[str]:
        return self.y.names if isinstance(self.y, Matrix) else []

    @property
    def class_names(self) -> list[str]:
        return [] if self.labels is None else [plain_text(label) for label in self.labels]

    def within(self, groups: Any) -> Self:
        """The same data, with a group for each row."""
        if groups is None:
            return self
        values = as_array(groups, "groups")
        if values.ndim != 1:
            raise DataError(f"groups must have one label per row, not shape {values.shape}")
        labels, codes = encode(values, "groups")
        return self._replace(groups=codes, group_names=[plain_text(label) for label in labels])

    def given(self, covariates: Any) -> Self:
        """The same data, with known confounders."""
        return self._replace(covariates=read_covariates(covariates))

    def class_labels(self, classes: Floats | None) -> Array | None:
        """The user's labels for the classes that Rust found."""
        if classes is None or self.labels is None:
            return classes
        labels: Array = self.labels[classes.astype(np.intp)]
        return labels


NO_ROWS = Matrix(np.empty((0, 0)), [])


def basis_setting(basis: object) -> object:
    """The basis as Rust takes it. Functions that Python evaluates travel with the data instead."""
    if isinstance(basis, Basis):
        return basis._setting()
    is_function = callable(basis) and not isinstance(basis, type)
    if is_function or is_word(basis, "auto") or is_word(basis, "precomputed"):
        return "auto"
    raise SettingError(
        "basis must be 'auto', 'precomputed', a callable or an object from suffice.basis such as "
        f"Polynomial(3), but is {basis!r}"
    )


def read_predictors(X: Any, sample_weight: Any) -> Data:
    return Data(as_matrix(X, "X"), read_weights(sample_weight))


def read_covariates(covariates: Any) -> Matrix | None:
    if covariates is None:
        return None
    is_named_series = hasattr(covariates, "to_frame") and getattr(covariates, "name", None)
    return _read_columns(covariates.to_frame() if is_named_series else covariates, "covariates")


def are_matrices(X: Any) -> bool:
    """Whether X is several covariance matrices, rather than rows."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and np.ndim(X[0]) == 2
    return getattr(X, "ndim", 2) == 3


def read_covariances(covariances: Any, sizes: Any) -> Data:
    matrices = [as_matrix(matrix, "each covariance matrix") for matrix in covariances]
    counts = as_doubles(np.ravel(as_array(sizes, "sizes")), "sizes").tolist()
    if not matrices or any(matrix.names != matrices[0].names for matrix in matrices):
        raise DataError("there must be several covariance matrices, all with the same columns")
    arrays = [matrix.joined().astype(np.float64) for matrix in matrices]
    return Data(matrices[0], None, labels=np.arange(len(arrays)), covariances=(arrays, counts))


def read_responses(X: Any, y: Any, sample_weight: Any, treatment: str = "multivariate") -> Data:
    """Data whose response is one or more columns of numbers."""
    _require(y)
    return read_predictors(X, sample_weight)._replace(y=_read_columns(y, "y"), treatment=treatment)


def read_data(X: Any, y: Any, sample_weight: Any, response: object, basis: object) -> Data:
    treatment = choice("response", response, *TREATMENTS)
    if is_word(basis, "precomputed"):
        return read_responses(X, y, sample_weight, "functions")
    _require(y)
    data = with_response(read_predictors(X, sample_weight), y, treatment)
    if callable(basis) and not isinstance(basis, type) and np.isfinite(data.y_values).all():
        values = data.y_values if data.labels is None else data.labels[data.y_values]
        return data._replace(basis_values=_evaluate(basis, values, data.weights))
    return data


def with_response(data: Data, y: Any, treatment: str) -> Data:
    """The data with a y of one column."""
    _require(y)
    y = y.compute() if is_dask(y) else y
    values = _flatten(as_array(y, "y"))
    if treatment == "continuous" or not _holds_labels(y, values, treatment):
        return data._replace(y=as_doubles(values, "y"), treatment=treatment)
    labels, codes = encode(values, "y")
    if treatment == "auto":
        _warn_of_numbers_as_labels(labels, len(codes))
    return data._replace(y=codes, treatment=treatment, labels=labels)


def _require(y: Any) -> None:
    if y is None:
        raise DataError("this estimator requires y to be passed, but the target y is None")


def read_weights(sample_weight: Any) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_array(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise DataError(f"sample_weight must have one entry per row, not shape {weights.shape}")
    return as_doubles(weights, "sample_weight")


def _flatten(y: Array) -> Array:
    if y.ndim == 2 and y.shape[1] == 1:
        warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape "
            "of y to (n_samples,), for example using ravel().",
            DataConversionWarning,
        )
        return y[:, 0]
    if y.ndim != 1:
        raise DataError(
            f"y should be a 1d array, but has shape {y.shape}. If its columns are functions of "
            "the response, a method that has a basis takes them with basis='precomputed'"
        )
    return y


def dtype_of(y: Any) -> Any:
    """The user's own type of a series or of a one-column frame, or None if y has none."""
    return next(iter(y.dtypes)) if hasattr(y, "columns") else getattr(y, "dtype", None)


def _holds_labels(y: Any, values: Array, treatment: str) -> bool:
    """Whether y names classes, so that the sizes of its values mean nothing or cannot be kept."""
    if str(dtype_of(y)) == "category":
        return True
    kind = values.dtype.kind
    if kind == "O":
        return not all(is_number(value) or is_missing(value) for value in values)
    if (
        kind in "iu"
        and values.size
        and max(-int(values.min()), int(values.max())) > _LARGEST_EXACT_INTEGER
    ):
        # As floats, such identifiers would merge.
        return treatment == "categorical" or np.unique(values).size <= MOST_AUTOMATIC_CLASSES
    return kind not in "iufc"


def _warn_of_numbers_as_labels(labels: Array, rows: int) -> None:
    """Amounts that are not stored as numbers are each a tiny class, which hides any trend."""
    if len(labels) <= MOST_AUTOMATIC_CLASSES or rows >= _FEWEST_ROWS_PER_CLASS * len(labels):
        return
    if labels.dtype.kind in "mM" or isinstance(labels[0], date | timedelta):
        held = "dates or durations"
    elif all(isinstance(label, str) and _NUMERAL.fullmatch(label) for label in labels):
        held = "numbers as text"
    else:
        return
    warn(
        f"y holds {held}, which make {len(labels)} classes in {rows} rows. Convert them to "
        "numbers, or pass response='categorical' if they do name classes"
    )


def _read_columns(values: Any, name: str) -> Matrix:
    values = values.compute() if is_dask(values) else values
    if not hasattr(values, "columns"):
        values = as_array(values, name)
        values = values[:, np.newaxis] if values.ndim == 1 else values
    return as_matrix(values, name)


def _evaluate(basis: Callable[[Array], Any], y: Array, weights: Floats | None) -> Matrix | None:
    """The callable's columns. It sees a copy of y, without the rows of zero weight."""
    if weights is not None and weights.shape != y.shape:
        return None  # Rust names the argument whose length is wrong.
    used = np.arange(y.size) if weights is None else np.flatnonzero(weights > 0)
    if used.size == 0:
        return None
    values = _read_columns(basis(y[used]), "the basis").joined()
    if len(values) != used.size:
        raise DataError(f"the basis returned shape {values.shape} for {used.size} values of y")
    if used.size < y.size:
        values, computed = np.zeros((y.size, values.shape[1]), values.dtype), values
        values[used] = computed
    return Matrix(values, [])
