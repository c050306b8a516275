"""Non-linear principal fitted components."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from suffice._arguments import choice, integer, number, shrinkage_setting
from suffice._columns import column_names
from suffice._data import BasisArgument
from suffice._likelihood import LikelihoodReducer
from suffice._matrix import Array, Floats
from suffice._table import Section, listed


class NLPFC(LikelihoodReducer):
    """Non-linear principal fitted components: a linear reduction and one quadratic term.

    The model is ``X | y ~ t_nu(mu + Delta alpha b' f(y), c(y) Delta)``, with
    ``alpha' Delta alpha = I``. Under it ``L = alpha'(x - mu)`` and
    ``q = (x - mu)' Delta^-1 (x - mu) - |L|^2`` carry all that x says about y. `transform` gives L,
    and then the quadratic column unless the dimension equals the rank of X.

    A column is discrete if one value holds at least half of the rows, as in a dummy. The heavy
    tails, c(y) and q belong to the continuous columns given the discrete ones; L uses all columns.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of linear directions. "auto" takes the first dimension that a score test, or
        after shrinkage a rotation test, does not reject. At dimension 0 only the quadratic column
        remains, with a warning unless that column changes with y.
    basis : "auto", "precomputed", suffice.basis object or callable, default="auto"
        The functions f(y), as for `PFC`.
    errors : {"t", "normal", "per-row"}, default="t"
        "per-row" is the rule of Bura and Forzani's paper, with a floor; it has no likelihood. If
        the t fit does not exist, it warns and uses normal errors.
    nu : float, optional
        Fixed degrees of freedom for ``errors="t"``. By default they are estimated.
    scale : {"varying", "constant"}, default="varying"
        Whether c depends on y. The per-row rule does not use this.
    quadratic : {"log", "residual", "mahalanobis"}, default="log"
        The last column: ``log(max(q, 1e-12))``, ``q``, or ``q + |L|^2``.
    shrinkage : "auto", "always" or float, default="auto"
        What is added to the diagonal of X's weighted correlation matrix. "always" chooses it by
        leave-one-out error. "auto" does so only with fewer than about two distinct rows for each
        column, and otherwise adds nothing. After shrinkage, q ignores the columns' correlations.
    max_iter : int, default=200
    tol : float, default=1e-6
        Stop when the root mean square change in the rows' log weights is below this. From
        100,000 rows on, it is enough that the extrapolated next change will be.
    response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions alpha, in the units of X.
    mean_ : ndarray of shape (n_features,)
        The centre mu.
    dimension_ : int
        The dimension given or found; the same as ``n_components_``.
    errors_ : str
        The errors that were fitted. They are "normal" after a fallback, or if all columns are
        discrete.
    discrete_columns_ : ndarray of int
        The positions of the discrete columns, and of any columns in an equation that most rows
        satisfy exactly.
    shrinkage_ : float
        The amount used.
    nu_ : float or None
        The degrees of freedom: infinite for normal errors, None for the per-row rule.
    scale_ : ndarray
        c at each of ``classes_`` or ``knots_``, or a single 1 if it is constant.
    knots_ : ndarray or None
        The values of a continuous y between which log c is linear.
    scatter_ : ndarray of shape (rank_, rank_)
        Delta, over the columns that were not dropped. It is None after shrinkage.
    objective_path_ : ndarray of shape (n_iter_,)
        The penalised log likelihood after each iteration; empty if there is no likelihood.
    eigenvalues_, loglik_, n_params_, aic_, bic_, n_iter_
        As for `PFC`. The likelihood and its criteria are None for the per-row rule, and after
        shrinkage.
    rank_, dropped_columns_, condition_number_, response_, classes_, slice_counts_, basis_size_
        What was made of the data.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = NLPFC().fit(X, y)
    >>> model.transform(X).shape, round(model.nu_, 2)
    ((569, 2), 3.75)
    """

    _method = "NLPFC"
    _takes_dask = True
    _dimension_rules = ("auto", "lrt", "aic", "bic")

    errors_: str
    discrete_columns_: Array
    shrinkage_: float
    nu_: float | None
    scale_: Floats
    knots_: Floats | None
    objective_path_: Floats

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        basis: BasisArgument = "auto",
        errors: str = "t",
        nu: float | None = None,
        scale: str = "varying",
        quadratic: str = "log",
        shrinkage: float | str = "auto",
        max_iter: int = 200,
        tol: float = 1e-6,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.errors = errors
        self.nu = nu
        self.scale = scale
        self.quadratic = quadratic
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.tol = tol
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    @property
    def scatter_(self) -> Floats | None:
        """Delta, over the columns that were not dropped. With t errors it is not a covariance."""
        check_is_fitted(self)
        return None if self.shrinkage_ > 0 else self._delta()

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "errors": choice("errors", self.errors, "t", "normal", "per-row"),
            "nu": None if self.nu is None else number("nu", self.nu),
            "scale": choice("scale", self.scale, "varying", "constant"),
            "quadratic": choice("quadratic", self.quadratic, "log", "residual", "mahalanobis"),
            "shrinkage": shrinkage_setting(self.shrinkage),
            "max_iter": integer("max_iter", self.max_iter, 1),
            "tol": number("tol", self.tol),
        }

    def _facts(self) -> list[tuple[str, object]]:
        nu = self.nu_ if self.errors_ == "t" else None
        names = column_names(self._column_names, self.n_features_in_)
        discrete = listed([names[j] for j in self.discrete_columns_]) or None
        return [*super()._facts(), ("discrete", discrete), ("errors", self.errors_), ("nu", nu)]

    def _sections(self, names: list[str]) -> list[Section]:
        places: Array | None = self.knots_ if self.classes_ is None else self.classes_
        if places is None or len(self.scale_) == 1:
            return super()._sections(names)
        header = ["y" if self.classes_ is None else "class", "scale c(y)"]
        return [Section(header, zip(places, self.scale_, strict=True)), *super()._sections(names)]
