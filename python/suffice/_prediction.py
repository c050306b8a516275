"""A reducer followed by a rule that predicts y."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from suffice import _core
from suffice._arguments import choice, is_word
from suffice._data import MOST_AUTOMATIC_CLASSES, TREATMENTS, Data, read_data
from suffice._map import aligned
from suffice._matrix import Array, Floats, Matrix, as_array, as_doubles, is_dask
from suffice._nlpfc import NLPFC
from suffice._reducer import Reducer
from suffice._run import running
from suffice._saved import FORMAT_VERSION, Saved
from suffice._table import Table


class _Predicting(Saved):
    reducer: Reducer | None
    rule: str

    reducer_: Reducer
    _rule: dict[str, Any]

    def _new_reducer(self) -> Reducer:
        reducer = NLPFC() if self.reducer is None else self.reducer
        if not isinstance(reducer, Reducer):
            raise TypeError(
                f"reducer must be a reducer from suffice, such as NLPFC(), but is {reducer!r}"
            )
        if is_word(getattr(reducer, "basis", None), "precomputed"):
            raise ValueError("prediction needs y itself; pass the basis as a callable")
        cloned: Reducer = clone(reducer)
        return cloned

    def _learn(self, reducer: Reducer, X: Any, data: Data, task: str, rule: str) -> None:
        reducer._fit(X, data, task, rule=rule)
        self.reducer_, self._rule = reducer, reducer.__dict__.pop("predictor")
        self.n_features_in_, self.format_version_ = reducer.n_features_in_, FORMAT_VERSION
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(reducer, "feature_names_in_"):
            self.feature_names_in_ = reducer.feature_names_in_

    def summary(self, *, show: bool = True) -> Table:
        """The reducer's summary, with the rule of prediction. It is printed if `show` is true."""
        check_is_fitted(self)
        rule = getattr(self, "rule_", self.rule)
        facts: list[tuple[str, object]] = [("reducer", self.reducer_._method), ("rule", rule)]
        return self.reducer_._summary(type(self).__name__, facts, show)

    def to_json(self) -> str:
        """The fitted model as JSON, which the Rust crate's ``Model::from_json`` reads."""
        check_is_fitted(self)
        reducer, labels = self.reducer_, getattr(self, "classes_", None)
        names, classes = (
            (reducer._method, reducer._column_names),
            None if labels is None else [str(label) for label in labels],
        )
        return _core.to_json(
            *names, reducer._map().aligned(), rule=aligned(self._rule), classes=classes
        )

    def _predict(self, X: Any, probs: list[float] | None = None, classes: bool = False) -> Floats:
        check_is_fitted(self)
        reducer, width = self.reducer_, len(self._rule["values"] if classes else probs or [0])
        how = type(self).__name__, reducer.n_threads, reducer.verbose
        predict = partial(_predict, reducer._reduction(), self._rule, probs, classes, how)
        predictions: Floats = reducer._for_rows(X, predict, np.empty((0, width)))
        return predictions


def _predict(
    reduce: Callable[[Matrix], Floats],
    rule: dict[str, Any],
    probs: list[float] | None,
    classes: bool,
    how: tuple[str, object, object],
    x: Matrix,
) -> Floats:
    reduced = reduce(x)
    with running(*how) as run:
        return _core.predict(aligned(rule), reduced, probs, classes, run)


class SufficientRegressor(RegressorMixin, _Predicting):  # type: ignore[misc]
    """Predicts a numeric y, and its quantiles, from a sufficient reduction of X.

    Parameters
    ----------
    reducer : reducer from suffice, optional
        The default is ``NLPFC()``. Its ``n_threads`` and ``verbose`` apply here too.
    rule : {"auto", "inverse", "forward"}, default="auto"
        "inverse" weights the training responses by the density of the row under the reducer's
        model; it needs NLPFC, PFC or LAD. "forward" regresses y on the linear part, with a variance
        that follows the quadratic part. "auto" chooses between them by leave-one-out error.

    Attributes
    ----------
    reducer_ : reducer
        The fitted reducer.
    rule_ : str
        The rule in use.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> SufficientRegressor().fit(X, y).predict_quantiles(X[:3], [0.05, 0.95]).shape
    (3, 2)
    """

    def __init__(self, reducer: Reducer | None = None, *, rule: str = "auto") -> None:
        self.reducer = reducer
        self.rule = rule

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reducer and the rule. `sample_weight` holds frequencies."""
        rule, reducer = choice("rule", self.rule, "auto", "inverse", "forward"), self._new_reducer()
        data = read_data(X, y, sample_weight, "continuous", getattr(reducer, "basis", "auto"))
        treatment = choice("response", getattr(reducer, "response", "auto"), *TREATMENTS)
        self._learn(reducer, X, data._replace(treatment=treatment), "fit_regressor", rule)
        self.rule_: str = self._rule["kind"]
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of y for each row."""
        return self._predict(X)[:, 0]

    def predict_quantiles(self, X: Any, probs: Any) -> Floats:
        """The quantiles of y, with a row for each row of X and a column for each probability."""
        return self._predict(X, as_doubles(np.ravel(as_array(probs, "probs")), "probs").tolist())


class SufficientClassifier(ClassifierMixin, _Predicting):  # type: ignore[misc]
    """Predicts a class from a sufficient reduction of X.

    Parameters
    ----------
    reducer : reducer from suffice, optional
        The default is ``NLPFC()``. It treats each distinct y as a class.
    rule : {"qda", "inverse"}, default="qda"
        "qda" is quadratic discriminant analysis on the reducer's output, which by default is
        (L, log q). "inverse" is Bayes' rule under the reducer's model; it needs NLPFC, PFC or LAD.

    Attributes
    ----------
    reducer_ : reducer
        The fitted reducer.
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    """

    def __init__(self, reducer: Reducer | None = None, *, rule: str = "qda") -> None:
        self.reducer = reducer
        self.rule = rule

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reducer and the rule. `sample_weight` holds frequencies."""
        rule, reducer = choice("rule", self.rule, "qda", "inverse"), self._new_reducer()
        data = read_data(X, y, sample_weight, "categorical", getattr(reducer, "basis", "auto"))
        if data.labels is None and data.y is not None and _looks_continuous(data.y):
            raise ValueError(
                "Unknown label type: continuous. y has more than 10 values, and some are "
                "fractions. Use SufficientRegressor, or pass the classes as strings"
            )
        self._learn(reducer, X, data, "fit_classifier", rule)
        classes = data.class_labels(self._rule["values"])
        if data.labels is None:
            given = np.asarray(y)
            kind = given.dtype if given.dtype != object else np.array(list(set(given.flat))).dtype
            classes = np.asarray(classes, kind)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, for each row."""
        return self._predict(X, classes=True)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best: Any = self.predict_proba(X).argmax(axis=1)
        classes = np.asarray(self.classes_)
        labels: Array = (
            best.map_blocks(classes.take, meta=classes[:0]) if is_dask(best) else classes[best]
        )
        return labels


def _looks_continuous(y: Floats) -> bool:
    finite = y[np.isfinite(y)]
    return (
        bool((finite != np.round(finite)).any()) and np.unique(finite).size > MOST_AUTOMATIC_CLASSES
    )
