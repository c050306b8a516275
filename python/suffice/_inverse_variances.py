"""Methods that use the covariance of X given y."""

from collections.abc import Sequence

from suffice._sliced import PartialReducer, SlicedReducer, StreamingSlices


class SAVE(StreamingSlices, PartialReducer):
    """Sliced average variance estimation: the directions in which the spread of X changes with y.

    The kernel is the mean of (I - C)^2 over the slices' covariances C of the whitened X. It finds
    symmetric dependence, but is weak on trends. With ``groups`` in `fit` it is partial SAVE.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses a test that is robust to heavy tails.
    n_slices : int or "auto", default=4
        Slices of a continuous y. Ties share a slice, and classes are never sliced.
    slice_edges : sequence of float, optional
        The edges between slices, in place of quantiles. A value on an edge is in the lower slice.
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

    _method = "SAVE"
    _dimension_rules = ("auto", "chi-square", "weighted-chi-square", "permutation", "ladle")
    _coordinate_rules = ("general", "constrained")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = 4,
        slice_edges: Sequence[float] | None = None,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.slice_edges = slice_edges
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose


class DR(StreamingSlices, SlicedReducer):
    """Directional regression: finds both trends and symmetric dependence.

    Its kernel combines the means and the covariances of the whitened X within slices.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses a test that is robust to heavy tails.
    n_slices : int or "auto", default=5
        Slices of a continuous y. Ties share a slice, and classes are never sliced.
    slice_edges : sequence of float, optional
        The edges between slices, in place of quantiles. A value on an edge is in the lower slice.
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

    _method = "DR"
    _dimension_rules = ("auto", "permutation", "ladle")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int | str = 5,
        slice_edges: Sequence[float] | None = None,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.slice_edges = slice_edges
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose
