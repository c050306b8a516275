"""One column of a table, as numbers or as codes of labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from suffice._input.text import check_is_not_numbers
from suffice._input.values import (
    Array,
    as_array,
    as_numbers,
    check_single,
    is_categorical,
    is_missing,
    is_number,
    is_time,
    refuse_times,
)
from suffice.errors import DataError


class Labels(NamedTuple):
    codes: Array
    """Each row's position in `labels`, or -1 for a gap."""
    labels: list[str]


def read_column(column: "Array | nw.Series[Any]", name: str, has_labels: bool | None) -> Any:
    """The column as `Labels` or as numbers. If `has_labels` is None, its values decide which."""
    is_series = isinstance(column, nw.Series)
    is_declared = isinstance(column, nw.Series) and is_categorical(column)
    is_text = isinstance(column, nw.Series) and column.dtype == nw.String
    if isinstance(column, nw.Series) and has_labels is not False and (is_declared or is_text):
        labels = _of_series(column, name)
    else:
        native = column.to_native() if isinstance(column, nw.Series) else column
        values = as_array(native, name) if is_declared or not is_series else np.asarray(native)
        if values.ndim != 1:
            raise DataError(f"{name} holds several values in each row")
        if not (_holds_text(values) if has_labels is None else has_labels):
            return as_numbers(values, name)
        labels = _of_values(values.tolist(), name)
    if has_labels is None and not is_declared:
        remedy = "with NaN for a gap, or make the column categorical if they are labels"
        check_is_not_numbers(labels.labels, labels.codes, name, remedy)
    return labels


def _holds_text(values: Array) -> bool:
    if values.dtype.kind != "O":
        return values.dtype.kind in "UST"
    return any(issubclass(kind, str | bytes) for kind in set(map(type, values.tolist())))


def _of_series(series: "nw.Series[Any]", name: str) -> Labels:
    if series.implementation.is_pandas_like():
        # This is five times quicker than the general way.
        try:
            codes, distinct = series.to_native().factorize()
        except TypeError:
            return _of_values(series.to_list(), name)
    else:
        distinct = series.drop_nulls().unique(maintain_order=True).to_list()
        positions = list(range(len(distinct)))
        codes = np.full(len(series), -1)
        if distinct:
            codes = series.replace_strict(distinct, positions, default=-1, return_dtype=nw.Int32)
    return Labels(np.asarray(codes, np.int32), _texts(distinct))


def _of_values(values: list[Any], name: str) -> Labels:
    try:
        positions = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        for row, value in enumerate(values):
            check_single(value, name, row)
        raise
    if any(is_time(value) and not is_missing(value) for value in positions):
        raise refuse_times(name)
    codes = np.fromiter(map(positions.__getitem__, values), np.int32, len(values))
    return Labels(codes, _texts(positions))


def _texts(values: Iterable[Any]) -> list[str]:
    """The text by which Rust knows each label. A missing one is blank, and 1.0 is the same as 1."""

    def text(value: Any) -> str:
        if isinstance(value, bytes):
            return value.decode("utf-8", "backslashreplace")
        if is_missing(value):
            return ""
        if is_number(value) and np.isfinite(float(value)) and value == int(value):
            return str(value if isinstance(value, bool | np.bool_) else int(value))
        return str(value).encode("utf-8", "backslashreplace").decode()

    return [text(value) for value in values]
