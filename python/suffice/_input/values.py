"""Vectors and arrays as numbers that Rust can read in place. A missing value becomes NaN."""

import sys
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from suffice.errors import DataError, InputTypeError

Floats = NDArray[np.float64]
Array = NDArray[Any]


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


def is_time(value: object) -> bool:
    # pandas' periods are the only ones of another class.
    return isinstance(value, date | time | timedelta | np.datetime64) or hasattr(value, "end_time")


def as_series(values: Any) -> "nw.Series[Any] | None":
    """A series, or the column of a frame that has only one."""
    if isinstance(values, np.ndarray | list):
        return None
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(values, arrow.Array):
        values = arrow.chunked_array([values])
    if getattr(values, "shape", ())[1:] not in ((), (1,)):
        return None
    found = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(found, nw.DataFrame):
        return next(found.iter_columns())
    return found if isinstance(found, nw.Series) else None


def is_categorical(series: "nw.Series[Any] | None") -> bool:
    return series is not None and series.dtype in (nw.Categorical, nw.Enum)


def as_array(values: Any, name: str) -> Array:
    """An array in which masked entries and nulls are missing, and mixed lists keep their types."""
    if type(values) is np.ndarray:
        return values
    if issparse(values):
        raise InputTypeError(
            f"{name} is sparse, but dense input is needed. Convert it with {name}.toarray()"
        )
    if hasattr(type(values), "data_vars"):
        raise InputTypeError(f"{name} is an xarray Dataset. Convert it with {name}.to_dataframe()")
    if hasattr(values, "detach"):
        return _of_tensor(values, name)
    if isinstance(values, list | tuple) and np.ma.MaskedArray in map(type, values):
        values = np.ma.array(values)
    if np.ma.is_masked(values):
        filled: Array = np.array(values.data, dtype=None if values.dtype.kind == "f" else object)
        filled[np.ma.getmaskarray(values)] = np.nan
        return filled
    series = as_series(values)
    if series is not None and is_categorical(series) and series.null_count():
        # Arrow's own conversion gives a null the value of some level.
        return np.array(series.to_list(), object).reshape(getattr(values, "shape", -1))
    array = np.asarray(values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def is_bfloat16(values: object) -> bool:
    return str(getattr(values, "dtype", "")).endswith("bfloat16")


def _of_tensor(tensor: Any, name: str) -> Array:
    if tensor.device.type != "cpu":
        raise DataError(f"{name} is on {tensor.device}. Move it to the CPU with {name}.cpu()")
    plain = tensor.detach()
    return np.asarray((plain.float() if is_bfloat16(plain) else plain).numpy())


def as_numbers(array: Array, name: str) -> Array:
    """The values as aligned, native floats, integers or booleans, copied only if they are not."""
    kind = array.dtype.kind
    if kind == "O":
        return _objects_as_floats(array, name)
    if kind == "c":
        raise DataError(f"Complex data not supported: {name} has dtype {array.dtype}")
    if kind in "Mm":
        raise refuse_times(name)
    if is_bfloat16(array):
        return array.astype(np.float32)
    if kind not in "biuf":
        held = "records" if kind == "V" else "text"
        raise DataError(f"{name} holds {held} (dtype {array.dtype}), but numbers are needed")
    with np.errstate(over="ignore"):
        return np.require(array, f"={kind}{min(array.itemsize, 8)}", ["ALIGNED"])


def as_doubles(array: Array, name: str) -> Floats:
    return as_numbers(array, name).astype(np.float64, copy=False)


def refuse_times(name: str) -> DataError:
    return DataError(
        f"{name} holds dates or durations. Convert them to numbers, such as days since a start, "
        "or to a few categories, such as the month"
    )


def check_single(value: object, name: str, row: int) -> None:
    if isinstance(value, dict | list | set | tuple | np.ndarray):
        raise InputTypeError(
            f"{name} holds a {type(value).__name__} at row {row}, but each entry of this "
            "argument must be a single value: a string or a number"
        )


def _objects_as_floats(column: Array, name: str) -> Floats:
    values = column.tolist()
    if not all(issubclass(kind, Real) for kind in set(map(type, values))):
        for row, value in enumerate(values):
            check_single(value, name, row)
            if is_missing(value):
                values[row] = np.nan
            elif is_time(value):
                raise refuse_times(name)
            elif not is_number(value):
                raise DataError(f"{name} holds {value!r} at row {row}, but numbers are needed")
    try:
        return np.array(values, dtype=np.float64)
    except OverflowError:
        raise DataError(f"{name} holds an integer too large for float64") from None
