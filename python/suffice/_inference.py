"""Tests and the bootstrap. Each takes an estimator for its settings, and leaves it unchanged."""

from collections.abc import Iterable
from typing import Any

from suffice._arguments import choice, integer, number, seed
from suffice._columns import column_names, positions
from suffice._data import Data
from suffice._estimator import Estimator
from suffice._nlpfc import NLPFC
from suffice._pfc import PFC
from suffice._reducer import Reducer
from suffice._results import Bootstrap, CoordinateTest, DimensionTest, QuadraticTest, StructureTest
from suffice._sliced import PartialReducer
from suffice._warnings import issue, warn


def dimension_test(
    estimator: Estimator,
    X: Any,
    y: Any,
    *,
    method: str = "auto",
    level: float | None = None,
    n_resamples: int | None = None,
    random_state: Any = 0,
    sample_weight: Any = None,
    groups: Any = None,
    covariates: Any = None,
) -> DimensionTest:
    """Weigh the evidence for each dimension that the estimator can identify.

    Parameters
    ----------
    estimator : estimator
        Fitted or not. Its ``n_components`` is ignored. For an envelope, the dimension in question
        is that of the envelope.
    X, y, sample_weight, groups, covariates
        As for `fit`. For `CORE`, X and y may also be the arguments of `fit_covariances`.
    method : str, default="auto"
        "auto" is the rule behind ``n_components="auto"``, and the one to trust. Where they apply,
        the others are "chi-square", "weighted-chi-square", "independence", "wald", "lrt", "aic",
        "bic", "permutation" and "ladle".
    level : float, optional
        The level of each test. The default is ``min(0.05, 10 / n)``, or 0.05 for "permutation" and
        for the rotation test that follows shrinkage.
    n_resamples : int, optional
        The default is 199 for "permutation" and 50 for "ladle".
    random_state : int, NumPy generator or None, default=0
    """
    data = _read(estimator, X, y, sample_weight, groups).given(covariates)
    if not estimator._dimension_rules:
        raise ValueError(f"{estimator._method} has no test of dimension")
    rule = choice(f"method for {estimator._method}", method, *estimator._dimension_rules)
    if n_resamples is None:
        n_resamples = 50 if rule == "ladle" else 199
    result = estimator._perform(
        "dimension_test",
        data,
        rule=rule,
        level=None if level is None else number("level", level),
        n_resamples=integer("n_resamples", n_resamples, 2),
        seed=seed(random_state),
    )
    return DimensionTest(caveats=issue(result.pop("warnings")), **result)


def coordinate_test(
    estimator: Reducer,
    X: Any,
    y: Any,
    columns: int | str | Iterable[int | str] | None = None,
    *,
    method: str = "general",
    dimension: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    covariates: Any = None,
) -> CoordinateTest:
    """Test whether predictors can be dropped, given the others.

    Parameters
    ----------
    estimator : SIR, PIR, PFC, SAVE or IRE
        Fitted or not.
    X, y, sample_weight, groups, covariates
        As for `fit`.
    columns : name, position, or a list of them, optional
        The columns to drop together. An integer is a position, so give a numeric label as a string.
        By default each column that the fit uses is tested by itself.
    method : {"general", "constrained", "lrt"}, default="general"
        "general" estimates the statistic's distribution from the rows. "constrained" assumes that
        the covariance of X given y is constant, or for SAVE that X is normal. "lrt" is the
        likelihood ratio under unstructured PFC. SAVE has the first two, and IRE the first.
    dimension : int, optional
        Take the dimension as known. That gains power, but misleads if it is too small. It is not
        available for SAVE; IRE defaults to its ``n_components`` if that is a number.
    """
    data = _read(estimator, X, y, sample_weight, groups).given(covariates)
    if not estimator._coordinate_rules:
        raise ValueError(f"{estimator._method} has no coordinate test; use SIR, PFC, SAVE or IRE")
    names = column_names(data.x.names, data.x.width)
    result = estimator._perform(
        "coordinate_test",
        data,
        rule=choice(f"method for {estimator._method}", method, *estimator._coordinate_rules),
        columns=None if columns is None else positions(columns, names),
        dimension=None if dimension is None else integer("dimension", dimension, 1),
    )
    tested = [names[j] for hypothesis in result.pop("columns") for j in hypothesis]
    unused = [names[j] for j in result.pop("dropped_columns")]
    return CoordinateTest(tested, unused, together=columns is not None, **result)


def quadratic_test(
    estimator: NLPFC | PFC, X: Any, y: Any, *, sample_weight: Any = None
) -> QuadraticTest:
    """Test whether NLPFC's quadratic term says anything about y that plain PFC misses.

    Parameters
    ----------
    estimator : NLPFC or PFC
        Fitted or not. It gives the basis and the dimension; "auto" is resolved on these data.
    X, y, sample_weight
        As for `fit`.
    """
    _check_estimator(estimator, (NLPFC, PFC), "NLPFC or PFC")
    return QuadraticTest(
        **estimator._perform("quadratic_test", _read(estimator, X, y, sample_weight))
    )


def structure_test(estimator: PFC, X: Any, y: Any, *, sample_weight: Any = None) -> StructureTest:
    """Test PFC's isotropic, diagonal and unstructured covariances against each other.

    These are likelihood ratio tests, and assume normal errors.

    Parameters
    ----------
    estimator : PFC
        Fitted or not. It gives the basis and the dimension; its ``covariance`` is ignored.
    X, y, sample_weight
        As for `fit`.
    """
    _check_estimator(estimator, PFC, "PFC")
    return StructureTest(
        **estimator._perform("structure_test", _read(estimator, X, y, sample_weight))
    )


def bootstrap(
    estimator: Reducer,
    X: Any,
    y: Any = None,
    *,
    n_resamples: int = 200,
    confidence: float = 0.95,
    random_state: Any = 0,
    sample_weight: Any = None,
    groups: Any = None,
    covariates: Any = None,
) -> Bootstrap:
    """Refit the directions to resamples of the rows, for intervals and the spread of the angle.

    Only the span of the directions is identified, so each resample's are first rotated within
    their span to match the estimate. The estimator's ``n_threads`` and ``verbose`` apply.

    Parameters
    ----------
    estimator : reducer
        Fitted or not. An automatic dimension or shrinkage is chosen once, on these data.
    X, y, sample_weight, groups, covariates
        As for `fit`.
    n_resamples : int, default=200
    confidence : float, default=0.95
    random_state : int, NumPy generator or None, default=0
    """
    _check_estimator(estimator, Reducer, "a reducer from suffice")
    data = _read(estimator, X, y, sample_weight, groups).given(covariates)
    result = estimator._perform(
        "bootstrap",
        data,
        n_resamples=integer("n_resamples", n_resamples, 2),
        confidence=number("confidence", confidence),
        seed=seed(random_state),
    )
    if result["n_failed"]:
        warn(
            f"{result['n_failed']} of {n_resamples} resamples could not be fitted and are left "
            "out, so the intervals may be too narrow. A small class is the usual cause"
        )
    names, caveats = column_names(data.x.names, data.x.width), issue(result.pop("warnings"))
    return Bootstrap(names, confidence, caveats, **result)


def _check_estimator(estimator: object, kinds: type | tuple[type, ...], expected: str) -> None:
    if not isinstance(estimator, kinds):
        hint = ". Pass its reducer" * hasattr(estimator, "reducer")
        raise TypeError(f"estimator must be {expected}, but is {estimator!r}{hint}")


def _read(estimator: Estimator, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> Data:
    _check_estimator(estimator, Estimator, "an estimator from suffice")
    if groups is not None:
        _check_estimator(estimator, PartialReducer, "SIR or SAVE if groups are given")
    return estimator._data(X, y, sample_weight).within(groups)
