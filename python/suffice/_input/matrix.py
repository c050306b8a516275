"""Arrays and data frames as floats that Rust can read in place.

A missing value becomes NaN here. Rust finds it in its first pass and names its row and column.
"""

import sys
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from suffice.errors import DataError, InputTypeError

Floats = NDArray[np.float64]
Array = NDArray[Any]


class Matrix(NamedTuple):
    values: Any
    """One array, or the columns of a data frame. Each is float64 or float32.

    In a fit from Dask it is the partitions instead.
    """
    names: list[str]
    precisions: Sequence[float] = ()
    """The relative precision of each column, if any was widened from float16."""

    @property
    def width(self) -> int:
        if hasattr(self.values, "single_precision"):
            return len(self.values.single_precision)
        return len(self.values if isinstance(self.values, list) else self.values.T)

    def column(self, index: int) -> Array:
        column: Array = (
            self.values[index] if isinstance(self.values, list) else self.values[:, index]
        )
        return column

    def select(self, columns: Array) -> Array:
        if not isinstance(self.values, list):
            return np.take(self.values, columns, axis=1)
        chosen = np.array([self.values[j] for j in columns])
        return chosen.reshape(len(columns), len(self.values[0])).T

    def joined(self) -> Array:
        return (
            np.column_stack(self.values)
            if isinstance(self.values, list)
            else np.asarray(self.values)
        )


def plain_text(label: object) -> str:
    """A user's name or label, with control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(label))


def is_dask(values: object) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and bool(dask.is_dask_collection(values))


def is_missing(value: object) -> bool:
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal | np.bool_)


def as_array(values: Any, name: str) -> Array:
    """An array in which masked entries are missing, and mixed lists keep their types."""
    if issparse(values):
        raise InputTypeError(
            f"{name} is sparse, but dense input is needed. Convert it with {name}.toarray()"
        )
    if isinstance(values, list | tuple) and np.ma.MaskedArray in map(type, values):
        values = np.ma.array(values)
    if np.ma.is_masked(values):
        filled: Array = np.array(values.data, dtype=None if values.dtype.kind == "f" else object)
        filled[np.ma.getmaskarray(values)] = np.nan
        return filled
    array = np.asarray(values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def as_floats(array: Array, name: str) -> Array:
    """The values as aligned, native float32 or float64, copied only if they are neither."""
    kind = array.dtype.kind
    if kind == "O":
        return _objects_as_floats(array, name)
    if kind == "c":
        raise DataError(f"Complex data not supported: {name} has dtype {array.dtype}")
    if kind not in "biuf":
        held = {"M": "dates", "m": "durations", "V": "records"}.get(kind, "text")
        raise DataError(f"{name} holds {held} (dtype {array.dtype}), but numbers are needed")
    single = kind == "f" and array.itemsize <= 4
    with np.errstate(over="ignore"):
        return np.require(array, np.float32 if single else np.float64, ["ALIGNED"])


def as_doubles(array: Array, name: str) -> Floats:
    return as_floats(array, name).astype(np.float64, copy=False)


def _objects_as_floats(column: Array, name: str) -> Floats:
    values = column.tolist()
    if not all(issubclass(kind, Real) for kind in set(map(type, values))):
        for row, value in enumerate(values):
            if isinstance(value, dict | list | set | tuple | np.ndarray):
                raise InputTypeError(
                    f"{name} holds a {type(value).__name__} at row {row}, but each entry of this "
                    "argument must be a single value, and not a string but a number"
                )
            if is_missing(value):
                values[row] = np.nan
            elif not is_number(value):
                raise DataError(f"{name} holds {value!r} at row {row}, but numbers are needed")
    try:
        return np.array(values, dtype=np.float64)
    except OverflowError:
        raise DataError(f"{name} holds an integer too large for float64") from None


def _column_labels(values: Any) -> list[Any] | None:
    """The column labels of a pandas or polars frame."""
    is_frame = hasattr(values, "columns") and hasattr(values, "dtypes")
    return list(values.columns) if is_frame else None


def as_matrix(values: Any, name: str) -> Matrix:
    if isinstance(values, Matrix):
        return values
    if is_dask(values):
        raise DataError(
            f"{name} is a Dask collection, and this call would have to load it whole. NLPFC and "
            "the estimators with partial_fit take one in fit. If it fits in memory, pass "
            f"{name}.compute()"
        )
    if hasattr(values, "collect_schema") and not hasattr(values, "shape"):
        raise DataError(f"{name} is a lazy frame, but its rows are needed. Pass {name}.collect()")
    labels = _column_labels(values)
    names = [plain_text(label) for label in labels or []]

    def convert(index: int, column: Array) -> Array:
        label = f" ('{names[index]}')" if names else ""
        if column.ndim != 1:
            raise DataError(f"column {index}{label} of {name} holds several values in each row")
        return as_floats(column, f"column {index}{label} of {name}")

    if labels and hasattr(values, "shape") and not _is_wide_and_uniform(values):
        # A frame's columns lie apart, and joining them would copy them all.
        series = values.iter_columns() if hasattr(values, "iter_columns") else _series(values)
        columns = [np.asarray(column) for column in series]
        precisions = precisions_of([column.dtype for column in columns])
        return Matrix([convert(j, column) for j, column in enumerate(columns)], names, precisions)

    array = as_array(values, name)
    if array.ndim != 2:
        raise DataError(
            f"{name} must be 2-dimensional, rows by columns, but has shape {array.shape}. Reshape "
            "your data with .reshape(-1, 1) for one column, or .reshape(1, -1) for one row"
        )
    if array.dtype.kind not in "biuf" and array.shape[1] > 0:
        return Matrix([convert(j, column) for j, column in enumerate(array.T)], names)
    floats = as_floats(array, name) if array.size else np.empty(array.shape)
    return Matrix(floats, names, precisions_of([array.dtype]) * array.shape[1])


def precisions_of(dtypes: list[Any]) -> list[float]:
    """Rust reads float16 as float32, and must be told how coarse it was."""
    is_half = [dtype.kind == "f" and dtype.itemsize == 2 for dtype in dtypes]
    epsilon = float(np.finfo(np.float16).eps)
    return [epsilon if half else 0.0 for half in is_half] if any(is_half) else []


def _series(frame: Any) -> list[Any]:
    return [column for _, column in frame.items()]


def _is_wide_and_uniform(frame: Any) -> bool:
    """Whether visiting each column would cost more than converting the frame at once."""
    rows, columns = frame.shape
    return bool(columns > rows) and len(set(frame.dtypes)) == 1
