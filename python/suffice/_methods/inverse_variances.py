"""Methods that use the covariance of X given y."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from suffice._declare import CRATE_DEFAULT
from suffice._reducer import Reducer


class SAVE(Reducer, method="SAVE"):
    """Sliced average variance estimation: the directions in which the spread of X changes with y.

    The candidate matrix is the mean of (I - C)^2 over the slices' covariances C of the whitened X.
    It finds symmetric dependence, but is weak on trends. With ``groups`` in `fit` it is partial
    SAVE.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses a test that is robust to heavy tails.
    n_slices : int or "auto", default=4
        Slices of a continuous y. Ties share a slice, and classes are never sliced.
    {slice_edges, response, rank_tol, strict, n_threads, verbose}

    Attributes
    ----------
    {components_}
    eigenvalues_ : ndarray of shape (rank_,)
        Of the candidate matrix.
    {mean_, dimension_, rank_, term_names_, response_}
    """

    _: KW_ONLY
    n_slices: int | str = CRATE_DEFAULT
    slice_edges: Sequence[float] | None = CRATE_DEFAULT
    response: str = "auto"


class DR(Reducer, method="DR"):
    """Directional regression: finds both trends and symmetric dependence.

    Its candidate matrix combines the means and the covariances of the whitened X within slices.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses a test that is robust to heavy tails.
    n_slices : int or "auto", default=5
        Slices of a continuous y. Ties share a slice, and classes are never sliced.
    {slice_edges, response, rank_tol, strict, n_threads, verbose}

    Attributes
    ----------
    {components_}
    eigenvalues_ : ndarray of shape (rank_,)
        Of the candidate matrix.
    {mean_, dimension_, rank_, term_names_, response_}
    """

    _: KW_ONLY
    n_slices: int | str = CRATE_DEFAULT
    slice_edges: Sequence[float] | None = CRATE_DEFAULT
    response: str = "auto"
