"""X, y and weights in the form that Rust takes."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning

from suffice._arguments import choice, is_word
from suffice._labels import encode
from suffice._matrix import (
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

BasisArgument = str | Basis | Callable[[Array], Any]

TREATMENTS = "auto", "categorical", "continuous"
MOST_AUTOMATIC_CLASSES = 10
_FEWEST_ROWS_PER_CLASS = 5
_LARGEST_EXACT_INTEGER = 2**53
_NUMERAL = re.compile(r"[-+.,\s]*\d[-+.,\s\deE]*")


class Data(NamedTuple):
    x: Matrix
    weights: Floats | None
    y: Array | None = None
    """Numbers as float64, or codes into `labels`; None if unused or if `basis_values` is y."""
    treatment: str = "auto"
    basis_values: Matrix | None = None
    labels: Array | None = None
    groups: Array | None = None
    group_names: Sequence[str] = ()
    covariates: Matrix | None = None
    breaks: list[float] | None = None
    """Given edges of slices, or knots."""
    covariances: tuple[list[Floats], list[float]] | None = None
    """Matrices and sizes that stand in for the rows; `x` then gives only the columns."""

    @property
    def class_names(self) -> list[str]:
        return [] if self.labels is None else [plain_text(label) for label in self.labels]

    def within(self, groups: Any) -> Self:
        """The same data, with a group for each row."""
        if groups is None:
            return self
        values = as_array(groups, "groups")
        if values.ndim != 1:
            raise ValueError(f"groups must have one label per row, not shape {values.shape}")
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


def basis_settings(basis: object) -> tuple[str, list[int]]:
    if isinstance(basis, Basis):
        return basis._settings()
    is_function = callable(basis) and not isinstance(basis, type)
    if is_function or is_word(basis, "auto") or is_word(basis, "precomputed"):
        return "auto", []
    raise ValueError(
        "basis must be 'auto', 'precomputed', a callable or an object from suffice.basis such as "
        f"Polynomial(3), but is {basis!r}"
    )


def read_predictors(X: Any, sample_weight: Any) -> Data:
    return Data(as_matrix(X, "X"), _read_weights(sample_weight))


def read_covariates(covariates: Any) -> Matrix | None:
    if covariates is None:
        return None
    is_named_series = hasattr(covariates, "to_frame") and getattr(covariates, "name", None)
    return _read_columns(covariates.to_frame() if is_named_series else covariates, "covariates")


def read_covariances(covariances: Any, sizes: Any) -> Data:
    matrices = [as_matrix(matrix, "each covariance matrix") for matrix in covariances]
    counts = as_doubles(np.ravel(as_array(sizes, "sizes")), "sizes").tolist()
    if not matrices or any(matrix.names != matrices[0].names for matrix in matrices):
        raise ValueError("there must be several covariance matrices, all with the same columns")
    arrays = [matrix.joined().astype(np.float64) for matrix in matrices]
    return Data(matrices[0], None, labels=np.arange(len(arrays)), covariances=(arrays, counts))


def read_responses(X: Any, y: Any, sample_weight: Any) -> Data:
    """Data whose response is one or more columns of numbers."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    return read_predictors(X, sample_weight)._replace(basis_values=_read_columns(y, "y"))


def read_data(X: Any, y: Any, sample_weight: Any, response: object, basis: object) -> Data:
    y = y.compute() if is_dask(y) else y
    treatment = choice("response", response, *TREATMENTS)
    basis_settings(basis)
    if y is None or is_word(basis, "precomputed"):
        return read_responses(X, y, sample_weight)

    data = read_predictors(X, sample_weight)
    values = _flatten(as_array(y, "y"))
    if treatment == "continuous" or not _holds_labels(y, values, treatment):
        numbers, labels = as_doubles(values, "y"), None
    else:
        labels, numbers = encode(values, "y")
        if treatment == "auto":
            _warn_of_amounts(labels, len(numbers))
    basis_values = None
    if callable(basis) and np.isfinite(numbers).all():
        basis_values = _evaluate(basis, numbers if labels is None else values, data.weights)
    return data._replace(
        breaks=basis._breaks() if isinstance(basis, Basis) else None,
        y=numbers,
        treatment=treatment,
        basis_values=basis_values,
        labels=labels,
    )


def _read_weights(sample_weight: Any) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_array(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one entry per row, not shape {weights.shape}")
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
        raise ValueError(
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


def _warn_of_amounts(labels: Array, rows: int) -> None:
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
        raise ValueError(f"the basis returned shape {values.shape} for {used.size} values of y")
    if used.size < y.size:
        values, computed = np.zeros((y.size, values.shape[1]), values.dtype), values
        values[used] = computed
    return Matrix(values, [])
