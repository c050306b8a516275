"""Likelihood methods for the covariances of classes or slices."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

from suffice._declare import CRATE_DEFAULT
from suffice._fitted import Fitted
from suffice._input.values import Floats
from suffice._reducer import Reducer
from suffice._table import Facts


class LAD(Reducer, method="LAD"):
    """Likelihood acquired directions: maximum likelihood when X is normal within each slice.

    The slices may differ in both mean and covariance. Each needs more rows than there are columns.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" uses the test of `DR`, before any optimisation.
    n_slices : int or "auto", default="auto"
        Slices of a continuous y. "auto" is n / (10 p) held between 4 and 10, and then lowered to
        n / (2 p), or further if ties leave a slice under 1.5 p rows, but not below 2.
    {slice_edges}
    shrinkage : float, default=0
        Moves each slice's covariance this share of the way to the pooled one; 0.1 rescues small
        slices. The likelihood is then not a true one, and ``aic_`` and ``bic_`` are None.
    {n_random_starts, random_state}
    init : array-like of shape (n_components, n_features), optional
        One more start, such as another reducer's ``components_``.
    {response, rank_tol, strict, n_threads, verbose}

    Attributes
    ----------
    {components_}
    eigenvalues_ : ndarray of shape (n_components_,)
        Of the candidate matrix of `DR` within the fitted span, which order the directions.
    {loglik_, stop_reason_, mean_, dimension_, rank_, term_names_, response_}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> LAD(3).fit_transform(X, y).shape
    (178, 3)
    """

    _: KW_ONLY
    n_slices: int | str = CRATE_DEFAULT
    slice_edges: Sequence[float] | None = CRATE_DEFAULT
    shrinkage: float = CRATE_DEFAULT
    n_random_starts: int = CRATE_DEFAULT
    init: Any = CRATE_DEFAULT
    random_state: Any = CRATE_DEFAULT
    response: str = "auto"

    stop_reason_ = Fitted[str]("details.stop")
    n_iter_ = Fitted[int]("details.iterations")
    gradient_norm_ = Fitted[float]("details.gradient_norm")


class CORE(Reducer, method="CORE"):
    """Covariance reduction: the directions in which the classes' covariances differ.

    It is `LAD` with free means, so differences of mean do not count. `fit_covariances` takes
    covariance matrices in place of rows; the automatic dimension then comes from BIC.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
    n_slices : int or "auto", default=5
        Slices of a continuous y.
    {slice_edges}
    shrinkage : float, default=0
        Moves each slice's covariance this share of the way to the pooled one; 0.1 rescues small
        slices. The likelihood is then not a true one, and ``aic_`` and ``bic_`` are None.
    {n_random_starts, random_state}
    init : array-like of shape (n_components, n_features), optional
        One more start, such as another reducer's ``components_``.
    {response, rank_tol, strict, n_threads, verbose}

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_terms)
        The directions. The reduced coordinates have identity covariance pooled within classes.
    eigenvalues_ : ndarray of shape (n_components_,)
        Of the candidate matrix of `SAVE` within the fitted span, which order the directions.
    {loglik_, stop_reason_, mean_, dimension_, rank_, term_names_, response_}
    """

    _: KW_ONLY
    n_slices: int | str = CRATE_DEFAULT
    slice_edges: Sequence[float] | None = CRATE_DEFAULT
    shrinkage: float = CRATE_DEFAULT
    n_random_starts: int = CRATE_DEFAULT
    init: Any = CRATE_DEFAULT
    random_state: Any = CRATE_DEFAULT
    response: str = "auto"

    stop_reason_ = Fitted[str]("details.stop")
    n_iter_ = Fitted[int]("details.iterations")
    gradient_norm_ = Fitted[float]("details.gradient_norm")


class CommonPC(Reducer, method="CommonPC"):
    """Common principal components: axes that all classes share, each with variances of its own.

    They depend on the units of the columns. From rows, covariances have divisor n - 1.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        How many components to keep, by decreasing pooled variance. The model has them all, and
        "auto" keeps them all.
    n_slices : int or "auto", default=5
        Slices of a continuous y.
    n_random_starts : int, default=0
        Random starts, beside the pooled principal components.
    {random_state, response, rank_tol, strict, n_threads, verbose}

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_terms)
        Orthonormal directions.
    variances_ : ndarray of shape (n_classes, rank_)
    eigenvalues_ : ndarray of shape (rank_,)
        The pooled variances.
    statistic_, df_, pvalue_ : float
        The likelihood ratio test against unrelated covariances. A small p-value rejects the model.
    loglik_, n_params_, aic_, bic_, n_iter_
        The likelihood of the covariances, and the sweeps of rotations used.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = CommonPC().fit(*load_iris(return_X_y=True))
    >>> round(model.statistic_, 2), model.df_
    (63.91, 12.0)
    """

    _: KW_ONLY
    n_slices: int | str = CRATE_DEFAULT
    n_random_starts: int = CRATE_DEFAULT
    random_state: Any = CRATE_DEFAULT
    response: str = "auto"

    variances_ = Fitted[Floats]("details.variances")
    statistic_ = Fitted[float]("details.test.statistic")
    df_ = Fitted[float]("details.test.df")
    pvalue_ = Fitted[float]("details.test.pvalue")
    n_iter_ = Fitted[int]("details.iterations")

    def _facts(self) -> Facts:
        test = f"{self.statistic_:.6g} on {self.df_:.0f} df, p = {self.pvalue_:.3g}"
        return [*super()._facts(), ("against unrelated", test)]
