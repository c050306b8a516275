"""PFC for binary, genotype and count columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from suffice import _core
from suffice._arguments import choice, flag, integer, is_word, number
from suffice._data import BasisArgument, basis_settings
from suffice._matrix import Floats, Matrix
from suffice._reducer import Reducer

FAMILIES = "bernoulli", "genotype", "poisson", "normal"


class GeneralizedPFC(Reducer):
    """PFC for columns that are independent given y, each from its own exponential family.

    The natural parameter of column j is ``mu_j + G_j V' f(y)``, and the reduction is ``G'x``. It
    gains almost nothing over ``PFC(covariance="diagonal")``, except for counts.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        "auto" is the first minimum of BIC, discounted for overdispersed counts. With fewer than
        about two rows per column it uses the rotation test, as `PFC` does.
    family : str or list of str, default="auto"
        "bernoulli", "genotype" (0, 1 or 2), "poisson" or "normal", for all columns or for each.
        `fit` and `transform` check the values against it. "auto" takes the first two where the
        values allow, and otherwise "normal": whole numbers need not be Poisson, so name counts.
    ising : bool, default=False
        Let binary columns depend on each other in pairs. This maximises a pseudo-likelihood, so
        it needs a number for `n_components`, and its time grows as the cube of the columns.
    tol : float, default=1e-9
        Stop when a round gains less than this for each value of X.
    max_iter : int, default=500
    basis, response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        G', with the entries of a normal column divided by its variance.
    families_ : list of str
        The family of each column.
    eigenvalues_ : ndarray of shape (n_components_,)
        The mean information in a row about each coordinate of ``V' f(y)``.
    loglik_, n_params_, aic_, bic_, n_iter_
        As for `PFC`. The Ising model has only the last.
    mean_, dimension_, dropped_columns_, response_, classes_, basis_size_
        As for `PFC`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(n_class=3, return_X_y=True)
    >>> GeneralizedPFC(family="poisson").fit_transform(X, y).shape
    (537, 2)
    """

    _method = "GeneralizedPFC"
    _dimension_rules = ("auto", "lrt", "aic", "bic")

    families_: list[str]

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        family: str | Sequence[str] = "auto",
        ising: bool = False,
        basis: BasisArgument = "auto",
        tol: float = 1e-9,
        max_iter: int = 500,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.family = family
        self.ising = ising
        self.basis = basis
        self.tol = tol
        self.max_iter = max_iter
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def _reduction(self, covariates: Any = None) -> Callable[[Matrix], Floats]:
        reduce = super()._reduction(covariates)
        return reduce if is_word(self.family, "auto") else partial(_checked, self.families_, reduce)

    def _settings(self) -> dict[str, Any]:
        several = isinstance(self.family, Iterable) and not isinstance(
            self.family, str | dict | set
        )
        names = None if is_word(self.family, "auto") else self.family if several else [self.family]
        return super()._settings() | {
            "basis": basis_settings(self.basis),
            "family": None
            if names is None
            else [choice("family", name, *FAMILIES) for name in names],
            "ising": flag("ising", self.ising),
            "tol": number("tol", self.tol),
            "max_iter": integer("max_iter", self.max_iter, 1),
        }

    def _facts(self) -> list[tuple[str, object]]:
        counts = ", ".join(f"{count} {name}" for name, count in Counter(self.families_).items())
        return [("families", counts), *super()._facts()]


def _checked(families: list[str], reduce: Callable[[Matrix], Floats], x: Matrix) -> Floats:
    _core.check_families(families, x)
    return reduce(x)
