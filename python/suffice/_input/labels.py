"""Class labels as integer codes."""

from typing import Any

import numpy as np

from suffice._input.values import Array, is_missing
from suffice.errors import DataError


def encode(values: Array, name: str) -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    if values.dtype.kind in "biufMm":
        missing = np.flatnonzero(~np.isfinite(values))
        if missing.size:
            raise _missing_label(name, missing[0], values[missing[0]])
        labels, codes = np.unique(values, return_inverse=True)
        return labels, codes.astype(np.uintp)

    # Hashing is many times quicker than sorting a million strings.
    rows = values.tolist()
    try:
        distinct = list(dict.fromkeys(rows))
    except TypeError as error:
        raise DataError(f"{name} holds a value that cannot be a class label: {error}") from None
    if any(map(_is_unusable, distinct)):
        row = next(row for row, label in enumerate(rows) if _is_unusable(label))
        raise _missing_label(name, row, rows[row])
    _check_spaces(distinct, name)
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    positions = {label: code for code, label in enumerate(distinct)}
    codes = np.fromiter(map(positions.__getitem__, rows), np.uintp, len(rows))
    labels = np.empty(len(distinct), values.dtype)
    for code, label in enumerate(distinct):
        labels[code] = label
    return labels, codes


def _check_spaces(labels: list[Any], name: str) -> None:
    stripped: dict[object, object] = {}
    for label in labels:
        if isinstance(label, str | bytes) and stripped.setdefault(label.strip(), label) != label:
            raise DataError(
                f"{name} has the labels {stripped[label.strip()]!r} and {label!r}, which differ "
                "only in spaces. Strip them, as with .str.strip()"
            )


def _is_unusable(label: Any) -> bool:
    return is_missing(label) or label in (np.inf, -np.inf)


def _missing_label(name: str, row: int, value: object) -> DataError:
    return DataError(f"{name} contains NaN, infinity or a missing value ({value}) at row {row}")
