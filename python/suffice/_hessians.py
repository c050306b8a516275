"""Methods for the mean of y, built on its average Hessian. They need a numeric or binary y."""

from typing import Any

from suffice._arguments import choice, flag
from suffice._reducer import Reducer
from suffice._streaming import Streaming


class PHD(Streaming, Reducer):
    """Principal Hessian directions: the directions in which the mean of y is curved.

    The kernel is the mean of r z z' over the whitened rows z. It misses linear trends. y must be
    numeric or have two classes.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses a test that is robust to heavy tails.
    kind : {"residual", "response"}, default="residual"
        r is y centred and scaled to variance 1, or the least-squares residual of that on X.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have identity covariance.
    eigenvalues_ : ndarray of shape (rank_,)
        Of the kernel, with their signs, by decreasing absolute value.
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_, basis_size_
        As for `PFC`.
    """

    _method = "PHD"
    _dimension_rules = (
        "auto",
        "chi-square",
        "weighted-chi-square",
        "independence",
        "permutation",
        "ladle",
    )

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        kind: str = "residual",
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.kind = kind
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"kind": choice("kind", self.kind, "residual", "response")}


class IHT(Reducer):
    """Iterative Hessian transformation: the least-squares direction, and its images under pHd.

    With b the least-squares direction and H the kernel of ``PHD(kind="response")``, the kernel is
    BB' for B = (b, Hb, H^2 b, ...). It needs a linear trend to start from. y must be numeric or
    have two classes.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" tests each new image for a new direction.
    scale_columns : bool, default=False
        Scale each column of B to unit length, as R's itdr does. That magnifies columns of noise.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have identity covariance.
    eigenvalues_ : ndarray of shape (rank_,)
        Of the kernel.
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_, basis_size_
        As for `PFC`.
    """

    _method = "IHT"
    _dimension_rules = ("auto", "ladle")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        scale_columns: bool = False,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.scale_columns = scale_columns
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"scale_columns": flag("scale_columns", self.scale_columns)}
