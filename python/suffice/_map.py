"""A fitted map from rows to their reduction, in the form that Rust takes."""

from typing import Any, NamedTuple

import numpy as np

from suffice import _core
from suffice._matrix import Floats, Matrix
from suffice._run import running

Quadratic = tuple[Floats, Floats, bool, tuple[Floats, Floats] | None]
"""The factor, the offset, whether the logarithm is taken, and any diagonal part."""
Adjustment = tuple[Floats, Floats]


class Map(NamedTuple):
    """``(x - mean) @ components.T`` less what covariates add, and any quadratic column."""

    mean: Floats
    components: Floats
    quadratic: Quadratic | None = None
    adjustment: Adjustment | None = None
    expansion: tuple[Floats, ...] | None = None
    """The scales, landmarks, coefficients and offset of a kernel method."""

    def aligned(self) -> "Map":
        return Map(*aligned(self))

    def apply(
        self, covariates: Matrix | None, how: tuple[str, object, object], x: Matrix
    ) -> Floats:
        with running(*how) as run:
            return _core.transform(self.aligned(), x, covariates, run)


def aligned(value: Any) -> Any:
    """A loaded model's arrays may be views at any offset of a file or buffer."""
    if isinstance(value, tuple):
        return tuple(map(aligned, value))
    if isinstance(value, dict):
        return {name: aligned(part) for name, part in value.items()}
    return np.require(value, np.float64, ["ALIGNED"]) if isinstance(value, np.ndarray) else value
