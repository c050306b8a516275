"""Bases f(y) on which X is regressed.

Only the span of a basis matters. Functions that are redundant on the data are left out, and a
fitted estimator's ``basis_size_`` gives the number used. With two classes every basis is the class
indicator.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from suffice._input.arguments import increasing, integer

__all__ = ["Basis", "Fourier", "Polynomial", "Slices", "Spline"]


class Basis:
    """The base class of the built-in bases. For functions of your own, pass a callable."""

    def __post_init__(self) -> None:
        self._setting()

    def _setting(self) -> dict[str, object]:
        raise NotImplementedError


@dataclass(frozen=True)
class Polynomial(Basis):
    """Powers of y up to ``degree``, or up to one less than the number of distinct values."""

    degree: int = 3

    def _setting(self) -> dict[str, object]:
        return {"polynomial": integer("degree", self.degree, 1)}


@dataclass(frozen=True)
class Spline(Basis):
    """A spline with knots at evenly spaced quantiles of y, constant beyond the outer two.

    The outer knots are moved in by a tenth of the spacing, so five knots lie at 2.5, 25, 50, 75 and
    97.5%. ``Spline(5, degree=1)`` is the automatic basis for a continuous y. Given ``knots``
    replace the quantiles, and ``n_knots``.
    """

    n_knots: int = 5
    degree: int = 3
    knots: Sequence[float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.knots is not None:
            object.__setattr__(self, "knots", tuple(increasing("knots", self.knots, 2)))

    def _setting(self) -> dict[str, object]:
        count = integer("n_knots", self.n_knots, 2)
        degree = integer("degree", self.degree, 1)
        if self.knots is None:
            return {"spline": {"knots": count, "degree": degree}}
        return {"knots": {"knots": self.knots, "degree": degree}}


@dataclass(frozen=True)
class Slices(Basis):
    """Indicators of at most ``n_slices`` slices of equal size, or of the classes if y has any.

    Equal values of y always share a slice. Given ``edges`` between slices replace the quantiles,
    and ``n_slices``; a value on an edge is in the lower slice.
    """

    n_slices: int = 10
    edges: Sequence[float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edges is not None:
            object.__setattr__(self, "edges", tuple(increasing("edges", self.edges, 1)))

    def _setting(self) -> dict[str, object]:
        count = integer("n_slices", self.n_slices, 2)
        return {"slices": count} if self.edges is None else {"edges": self.edges}


@dataclass(frozen=True)
class Fourier(Basis):
    """cos(2 pi k t) and sin(2 pi k t) for k = 1 to ``degree``, as t runs from 0 to 1 over y."""

    degree: int = 2

    def _setting(self) -> dict[str, object]:
        return {"fourier": integer("degree", self.degree, 1)}
