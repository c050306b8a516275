"""The saved form of an estimator: its format version, and a checksum that shows damage."""

import zlib
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from suffice import _core

FORMAT_VERSION = 2
"""The layout of a fitted estimator's attributes. Raise it, and migrate, when that changes."""


class Saved(BaseEstimator):  # type: ignore[misc]
    """An estimator that needs y, and whose saved form has a version."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return state | {"checksum": _checksum(state)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("format_version_", FORMAT_VERSION)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(
                f"this model was saved in format {version}, but suffice {_core.VERSION} reads "
                f"formats up to {FORMAT_VERSION}. Upgrade suffice"
            )
        state = dict(state)
        if state.pop("checksum", None) != _checksum(state):
            raise ValueError("this saved model is damaged: its values do not match their checksum")
        super().__setstate__(_migrated(type(self), state))


def _migrated(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """The state in the current format. In format 1, NLPFC never shrank and had no discrete part."""
    if getattr(kind, "_method", None) == "NLPFC" and "shrinkage" not in state:
        state["shrinkage"] = "auto"
        if "format_version_" in state:
            fitted = {"shrinkage_": 0.0, "discrete_columns_": np.empty(0, np.intp)}
            state |= fitted | {"_fitted_names": [*state["_fitted_names"], *fitted]}
            if state["_quadratic"]:
                state["_quadratic"] = (*state["_quadratic"], None)
    if "_rule" in state and state["_rule"]["kind"] == "forward":
        state["_rule"].setdefault("size_slope", None)
    if "format_version_" in state:
        state["format_version_"] = FORMAT_VERSION
    return state


def _checksum(state: dict[str, Any]) -> int:
    fitted = {name: value for name, value in state.items() if "_" in (name[0], name[-1])}
    return _extend(0, fitted)


def _extend(checksum: int, value: Any) -> int:
    """Adds plain values in a form that no version or platform changes, and skips other objects."""
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            checksum = _extend(checksum, item)
        return checksum
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        value = np.ascontiguousarray(value, value.dtype.newbyteorder("<")).tobytes()
    elif isinstance(value, int | float):
        value = float(value).hex()
    if isinstance(value, str):
        value = value.encode("utf-8", "backslashreplace")
    return zlib.crc32(value, checksum) if isinstance(value, bytes) else checksum
