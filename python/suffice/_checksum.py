"""A checksum of a fitted estimator's state, in a form that no version or platform changes."""

import zlib
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np


def checksum(state: dict[str, Any], *, with_labels: bool) -> int:
    """That of the fitted values. Format 1 left out labels that are objects, dates or bytes."""
    names = [name for name in state if name.startswith("_") or name.endswith("_")]
    return _extend(0, {name: state[name] for name in names}, with_labels)


def _extend(total: int, value: Any, with_labels: bool) -> int:
    if isinstance(value, dict):
        value = sorted(value.items())
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        value = np.ascontiguousarray(value, value.dtype.newbyteorder("<")).tobytes()
    elif with_labels and isinstance(value, np.ndarray):
        return _extend(total, value.tolist(), with_labels)
    elif with_labels and isinstance(value, int | date | timedelta | Decimal):
        value = str(value)
    elif isinstance(value, int | float):
        value = float(value).hex()

    if isinstance(value, list | tuple):
        for item in value:
            total = _extend(total, item, with_labels)
        return total
    if isinstance(value, str):
        value = value.encode("utf-8", "backslashreplace")
    return zlib.crc32(value, total) if isinstance(value, bytes) else total
