"""Statistical tests. Each takes an estimator for its settings, and leaves it unchanged."""

from typing import Any

from suffice import _core
from suffice._arguments import choice, number
from suffice._nlpfc import NLPFC
from suffice._pfc import PFC
from suffice._reducer import Reducer
from suffice._results import DimensionTest, QuadraticTest


def dimension_test(
    estimator: Reducer,
    X: Any,
    y: Any,
    *,
    method: str = "auto",
    level: float | None = None,
    sample_weight: Any = None,
) -> DimensionTest:
    """Weigh the evidence for every dimension that the estimator can identify.

    Parameters
    ----------
    estimator : reducer
        Fitted or not. Its ``n_components`` is ignored.
    X, y, sample_weight
        As for `fit`.
    method : {"auto", "lrt", "aic", "bic"}, default="auto"
        "auto" is the rule behind ``n_components="auto"``. The others compare likelihoods, and
        overshoot when the model of the errors is wrong.
    level : float, optional
        The level of each test. The default is ``min(0.05, 10 / n)``.
    """
    _check_estimator(estimator, Reducer, "a reducer from suffice")
    if level is not None and not 0 < number("level", level) < 1:
        raise ValueError(f"level must be between 0 and 1, but is {level!r}")
    rule = choice("method", method, "auto", "lrt", "aic", "bic")
    settings = estimator._settings() | {"rule": rule, "level": level}
    data = estimator._read(X, y, sample_weight)
    with estimator._running() as run:
        return DimensionTest(**_core.dimension_test(settings, data, run))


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
    settings, data = estimator._settings(), estimator._read(X, y, sample_weight)
    with estimator._running() as run:
        return QuadraticTest(**_core.quadratic_test(settings, data, run))


def _check_estimator(estimator: object, kinds: type | tuple[type, ...], expected: str) -> None:
    if not isinstance(estimator, kinds):
        raise TypeError(f"estimator must be {expected}, but is {estimator!r}")
