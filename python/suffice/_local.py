"""Linear reducers that assume little or nothing about the distribution of X."""

from typing import Any

from suffice._arguments import choice, flag, integer, number
from suffice._reducer import Reducer


class LocalReducer(Reducer):
    _dimension_rules = ("auto",)

    n_anchors: int
    max_components: int

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "n_anchors": integer("n_anchors", self.n_anchors, 2),
            "max_components": integer("max_components", self.max_components, 1),
        }


class _GradientReducer(LocalReducer):
    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        subspace: str = "central",
        n_anchors: int = 400,
        max_components: int = 4,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.subspace = subspace
        self.n_anchors = n_anchors
        self.max_components = max_components
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        subspace = choice("subspace", self.subspace, "central", "mean")
        return super()._settings() | {"subspace": subspace}


class OPG(_GradientReducer):
    """The outer product of gradients, from local linear regressions. It assumes nothing about X.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        "auto" is 0 if `DR` finds no dependence. Otherwise it is the least dimension in which the
        rows predict each other about as well as in any.
    subspace : {"central", "mean"}, default="central"
        All that X says about y, or only about its mean. "mean" needs numbers or two classes.
    n_anchors : int, default=400
        The most rows at which a local regression is fitted. Time grows in proportion.
    max_components : int, default=4
        The largest automatic dimension.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, in the units of X. The reduced coordinates have identity covariance.
    eigenvalues_ : ndarray of shape (rank_,)
        Of the mean outer product of the gradients, before the dimension is used.
    n_iter_, last_move_
        The passes that refined the directions, and how far the last moved them, from 0 to 1.
    mean_, dimension_, rank_, dropped_columns_, response_, classes_, slice_counts_
        As for `PFC`.
    """

    _method = "OPG"


class MAVE(_GradientReducer):
    """Minimum average variance estimation: the directions on which local regressions fit best.

    It starts from `OPG`, is a little more accurate, and has the same parameters and attributes.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 4))
    >>> model = MAVE().fit(X, np.cos(3 * X[:, 0]))
    >>> model.dimension_, int(np.abs(model.components_).argmax())
    (1, 0)
    """

    _method = "MAVE"


class ContourRegression(LocalReducer):
    """Simple contour regression: the directions in which rows with like y differ least.

    It finds symmetric dependence, and assumes elliptical X.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
    proportion : float, default=0.1
        The share of all pairs whose y count as alike. With classes, the pairs within them do.
    ranks : bool, default=False
        Compare the ranks of y. That is better for a skewed y, and worse for symmetric dependence.
    n_anchors, max_components, response, rank_tol, n_threads, verbose
        As for `OPG`. The first two serve only the automatic dimension.

    Attributes
    ----------
    components_, eigenvalues_, mean_, dimension_, rank_, dropped_columns_, response_, classes_
        As for `SIR`.
    """

    _method = "ContourRegression"

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        proportion: float = 0.1,
        ranks: bool = False,
        n_anchors: int = 400,
        max_components: int = 4,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.proportion = proportion
        self.ranks = ranks
        self.n_anchors = n_anchors
        self.max_components = max_components
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "proportion": number("proportion", self.proportion),
            "ranks": flag("ranks", self.ranks),
        }


class FourierSDR(LocalReducer):
    """The Fourier method: the means and covariances of X against waves in y. It assumes normal X.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
    form : {"cosine", "exact"}, default="cosine"
        "cosine" uses six cosines of the ranks of y. "exact" is the published estimator, which is no
        more accurate, sums over all pairs, and refuses more than 20,000 rows.
    subspace : {"central", "mean"}, default="central"
        "mean" needs the exact form.
    n_anchors, max_components, response, rank_tol, n_threads, verbose
        As for `OPG`. The first two serve only the automatic dimension.

    Attributes
    ----------
    components_, eigenvalues_, mean_, dimension_, rank_, dropped_columns_, response_, classes_
        As for `SIR`.
    """

    _method = "FourierSDR"

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        form: str = "cosine",
        subspace: str = "central",
        n_anchors: int = 400,
        max_components: int = 4,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.form = form
        self.subspace = subspace
        self.n_anchors = n_anchors
        self.max_components = max_components
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        form = choice("form", self.form, "cosine", "exact")
        subspace = choice("subspace", self.subspace, "central", "mean")
        if (form, subspace) == ("cosine", "mean"):
            raise ValueError("subspace='mean' needs form='exact'")
        return super()._settings() | {"form": form, "subspace": subspace}
