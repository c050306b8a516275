"""Kernel SIR, and principal support vector machines with or without a kernel."""

from typing import Any

import numpy as np

from suffice._arguments import choice, integer, number, number_or_auto
from suffice._local import LocalReducer
from suffice._map import Map
from suffice._matrix import Floats
from suffice._sliced import SlicedReducer
from suffice._table import Section


class _KernelReducer(SlicedReducer):
    """A reducer whose fit may be an expansion in landmarks, in place of directions."""

    gamma: float | str
    ridge: float | str
    n_landmarks: int

    gamma_: float
    ridge_: float
    _expansion: tuple[Floats, ...] | None = None

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "gamma": number_or_auto("gamma", self.gamma),
            "ridge": number_or_auto("ridge", self.ridge),
            "n_landmarks": integer("n_landmarks", self.n_landmarks, 2),
        }

    def _map(self) -> Map:
        if self._expansion is None:
            return super()._map()
        return Map(self.mean_, np.empty((0, 0)), expansion=self._expansion)

    def _facts(self) -> list[tuple[str, object]]:
        if self._expansion is None:
            return super()._facts()
        return [*super()._facts(), ("gamma", self.gamma_), ("ridge", self.ridge_)]

    def _sections(self, names: list[str]) -> list[Section]:
        return super()._sections(names) if self._expansion is None else []


class KernelSIR(_KernelReducer):
    """SIR on smooth functions of X, so that the reduction need not be linear.

    Each output is a combination of ``exp(-gamma |x - l|^2 / p)`` over some landmarks l among the
    standardised rows. Later outputs may be functions of earlier ones, so choose their number by
    cross-validating the model that follows.

    Parameters
    ----------
    n_components : int, default=1
    n_slices : int or "auto", default="auto"
        Slices of a continuous y. "auto" is 10, or half of the rows if that is fewer.
    gamma : float or "auto", default="auto"
        "auto" chooses among 1/16, 1/4 and 1 by generalised cross-validation.
    ridge : float or "auto", default="auto"
        As a share of the functions' total variance. "auto" chooses from 1e-7 to 0.1.
    n_landmarks : int, default=200
        Time grows as its square. The fitted model holds these rows, standardised.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    gamma_, ridge_ : float
        The values used.
    eigenvalues_, mean_, rank_, dropped_columns_, response_, classes_, slice_counts_
        As for `SIR`. There is no ``components_``.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((500, 3))
    >>> radius = np.hypot(X[:, 0], X[:, 1])
    >>> reduced = KernelSIR().fit_transform(X, radius)
    >>> bool(abs(np.corrcoef(reduced[:, 0], radius)[0, 1]) > 0.9)
    True
    """

    _method = "KernelSIR"

    def __init__(
        self,
        n_components: int = 1,
        *,
        n_slices: int | str = "auto",
        gamma: float | str = "auto",
        ridge: float | str = "auto",
        n_landmarks: int = 200,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.gamma = gamma
        self.ridge = ridge
        self.n_landmarks = n_landmarks
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose


class PSVM(_KernelReducer, LocalReducer):
    """Principal support vector machines: the normals of hyperplanes that part the rows by y.

    There is one for each cut between slices, or for each class against the rest. The linear form
    misses symmetric dependence, as `SIR` does.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        At most one less than the number of slices. "auto" is as for `OPG`, or 1 with "rbf".
    kernel : {"linear", "rbf"}, default="linear"
        "rbf" parts the rows by the smooth functions of `KernelSIR`, and has its attributes.
    loss : {"hinge", "squared"}, default="hinge"
        "squared" is many times quicker, and a little less accurate. With "rbf", "hinge" keeps
        `n_landmarks` numbers for each row.
    cost : float, default=100
        The weight of the mean hinge loss against the squared length of the normal.
    n_slices : int or "auto", default="auto"
        "auto" is 20, or 10 with "rbf", or half of the rows if that is fewer.
    gamma, ridge, n_landmarks
        For "rbf", as for `KernelSIR`.
    n_anchors, max_components, response, rank_tol, n_threads, verbose
        As for `OPG`. The first two serve only the automatic dimension.

    Attributes
    ----------
    components_, eigenvalues_, mean_, dimension_, rank_, dropped_columns_, response_, classes_
        As for `SIR`.
    """

    _method = "PSVM"

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        kernel: str = "linear",
        loss: str = "hinge",
        cost: float = 100.0,
        n_slices: int | str = "auto",
        gamma: float | str = "auto",
        ridge: float | str = "auto",
        n_landmarks: int = 200,
        n_anchors: int = 400,
        max_components: int = 4,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.loss = loss
        self.cost = cost
        self.n_slices = n_slices
        self.gamma = gamma
        self.ridge = ridge
        self.n_landmarks = n_landmarks
        self.n_anchors = n_anchors
        self.max_components = max_components
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if choice("kernel", self.kernel, "linear", "rbf") == "rbf":
            settings["method"] = "KernelPSVM"
            settings["n_components"] = (
                1 if settings["n_components"] is None else settings["n_components"]
            )
        return settings | {
            "loss": choice("loss", self.loss, "hinge", "squared"),
            "cost": number("cost", self.cost),
        }
