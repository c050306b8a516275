"""A reducer followed by a rule that predicts y."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from suffice import _core
from suffice._base import Estimator
from suffice._core import MOST_AUTOMATIC_CLASSES
from suffice._input.arguments import choice, flag, is_word
from suffice._input.dask import map_rows
from suffice._input.data import NO_ROWS, Data, check_indexes, read_weights, with_response
from suffice._input.matrix import Matrix, as_matrix
from suffice._input.values import Array, Floats, as_array, as_doubles, is_dask
from suffice._methods.nlpfc import NLPFC
from suffice._methods.selection import Screen
from suffice._reducer import Reducer
from suffice._run import running
from suffice._saved import Saved
from suffice._table import Facts, Section, Table, summary_table
from suffice.errors import DataError, InputTypeError, SettingError


class _Predictor(Saved):
    reducer: Any
    rule: str
    strict: bool = False

    reducer_: Any

    @property
    def term_names_(self) -> Array:
        """Those of the reducer."""
        return np.asarray(self.reducer_.term_names_)

    @property
    def n_missing_(self) -> Array:
        """Those of the reducer."""
        return np.asarray(self.reducer_.n_missing_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_ours = self.reducer is None or isinstance(self.reducer, Estimator)
        tags.input_tags.sparse = is_ours
        is_strict = self.strict or getattr(self.reducer, "strict", False)
        tags.input_tags.allow_nan = is_ours and not is_strict
        return tags

    def summary(self, *, show: bool = True) -> Table:
        """The reducer's summary, with the rule of prediction. It is printed if `show` is true."""
        check_is_fitted(self)
        reducer, title = self.reducer_, type(self).__name__
        name = reducer._method.name if isinstance(reducer, Estimator) else type(reducer).__name__
        facts: Facts = [("reducer", name), ("rule", getattr(self, "rule_", self.rule))]
        if isinstance(reducer, Estimator):
            return reducer._summary(title, facts, show)
        return summary_table(title, [Section([], facts)], [], show)

    def to_json(self) -> str:
        """The fitted model as JSON, which the Rust crate's ``Model::from_json`` reads."""
        check_is_fitted(self)
        if type(self.reducer_).transform not in (Reducer.transform, Screen.transform):
            raise SettingError(f"the transform of {self.reducer_!r} is not one that Rust can apply")
        return _core.to_json(self.reducer_._exported() | {"rule": self._exported_rule()})

    def _exported_rule(self) -> dict[str, Any]:
        raise NotImplementedError

    def _new_reducer(self) -> Any:
        reducer = NLPFC() if self.reducer is None else self.reducer
        if not (hasattr(reducer, "fit") and hasattr(reducer, "transform")) or isinstance(
            reducer, type
        ):
            raise InputTypeError(
                f"reducer must have fit and transform, as NLPFC() does, but is {reducer!r}"
            )
        if is_word(getattr(reducer, "basis", None), "precomputed"):
            raise SettingError("prediction needs y itself; pass the basis as a callable")
        reducer = clone(reducer)
        if flag("strict", self.strict) and isinstance(reducer, Estimator):
            reducer.strict = True
        return reducer

    def _learn(self, reducer: Any, X: Any, data: Data, sample_weight: Any, fit_rule: Any) -> None:
        """Fit the reducer, and then the rule to its output. `data` has y."""
        if is_dask(X):
            raise DataError("prediction is learnt from X in memory, but it is a Dask collection")
        y = data.y_values if data.labels is None else data.labels[data.y_values]
        reduced, training = _reduce(reducer, X, y, sample_weight)
        data = data._replace(x=reduced, weights=read_weights(sample_weight))
        with running(*_how(self, reducer)) as run:
            rule = fit_rule(training, self.rule, data, run)
        names = [name for name in ("n_features_in_", "feature_names_in_") if hasattr(reducer, name)]
        attributes = {name: getattr(reducer, name) for name in names}
        self._replace_model(attributes | {"reducer_": reducer}, {"rule": rule})

    def _predict(
        self, X: Any, width: int, probs: list[float] | None = None, classes: bool = False
    ) -> Any:
        predict = partial(_predict, self.model_["rule"], probs, classes, _how(self, self.reducer_))
        reduced = _output(self.reducer_, X)
        if is_dask(reduced):
            return map_rows(reduced, predict, np.empty((0, width)))
        return predict(as_matrix(reduced, "the reducer's output"))


def _output(reducer: Any, X: Any) -> Any:
    """The reducer's output. A rule needs numbers, so a screen gives the terms that it keeps."""
    is_screen = type(reducer).transform is Screen.transform
    return reducer._kept_terms(X) if is_screen else reducer.transform(X)


def _reduce(reducer: Any, X: Any, y: Array, sample_weight: Any) -> tuple[Matrix, dict[str, Any]]:
    """Fit the reducer. Return its output, and whatever else it can tell a rule of that output."""
    heard: list[tuple[Any, Any, dict[str, Any]]] = []
    if isinstance(reducer, Reducer):
        reducer.__dict__["_training"] = heard
    reducer.fit(X, y, **({} if sample_weight is None else {"sample_weight": sample_weight}))
    vars(reducer).pop("_training", None)
    reduced = as_matrix(_output(reducer, X), "the reducer's output")
    # A subclass may have fitted other data, or may change the output.
    if len(heard) == 1 and heard[0][0] is X and heard[0][1] is y:
        is_own = type(reducer).transform is Reducer.transform
        if is_own or np.array_equal(reduced.joined(), Reducer.transform(reducer, X)):
            return reduced, heard[0][2]
    return reduced, {"fitted_columns": reduced.width}


def _how(predictor: _Predictor, reducer: Any) -> tuple[str, object, object]:
    if isinstance(reducer, Estimator):
        return type(predictor).__name__, reducer.n_threads, reducer.verbose
    return type(predictor).__name__, None, False


def _predict(
    rule: dict[str, Any],
    probs: list[float] | None,
    classes: bool,
    how: tuple[str, object, object],
    reduced: Matrix,
) -> Floats:
    values = np.require(reduced.joined(), np.float64, ["ALIGNED"])
    with running(*how) as run:
        return _core.predict(rule, values, probs, classes, run)


class SufficientRegressor(RegressorMixin, _Predictor):  # type: ignore[misc]
    """Predicts a numeric y, and its quantiles, from a sufficient reduction of X.

    Parameters
    ----------
    reducer : transformer, optional
        Anything with `fit` and `transform`, such as a pipeline. The default is ``NLPFC()``. The
        ``n_threads`` and ``verbose`` of a reducer from suffice apply here too.
    rule : {"auto", "inverse", "forward"}, default="auto"
        "inverse" weights the training responses by the density of the row under the reducer's
        model; it needs NLPFC, PFC or LAD. "forward" regresses y on the linear part, with a variance
        that follows the quadratic part. "auto" chooses between them by leave-one-out error.
    strict : bool, default=False
        Makes a reducer from suffice take X exactly as it is given: text and gaps are then errors.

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

    def __init__(self, reducer: Any = None, *, rule: str = "auto", strict: bool = False) -> None:
        self.reducer = reducer
        self.rule = rule
        self.strict = strict

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reducer and the rule. `sample_weight` is as for the reducer."""
        choice("rule", self.rule, "auto", "inverse", "forward")
        check_indexes(X, y=y, sample_weight=sample_weight)
        reducer = self._new_reducer()
        data = with_response(Data(NO_ROWS, None), y, "continuous")
        self._learn(reducer, X, data, sample_weight, _core.fit_regressor)
        self.rule_: str = next(iter(self.model_["rule"]))
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of y for each row."""
        check_is_fitted(self)
        means: Floats = self._predict(X, 1)[:, 0]
        return means

    def predict_quantiles(self, X: Any, probs: Any) -> Floats:
        """The quantiles of y, with a row for each row of X and a column for each probability."""
        check_is_fitted(self)
        probs = as_doubles(np.ravel(as_array(probs, "probs")), "probs").tolist()
        quantiles: Floats = self._predict(X, len(probs), probs)
        return quantiles

    def _exported_rule(self) -> dict[str, Any]:
        return {"regressor": self.model_["rule"]}


class SufficientClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """Predicts a class from a sufficient reduction of X.

    Parameters
    ----------
    reducer : transformer, optional
        Anything with `fit` and `transform`. The default is ``NLPFC()``. A reducer from suffice is
        made to treat each distinct y as a class.
    rule : {"qda", "inverse"}, default="qda"
        "qda" is quadratic discriminant analysis on the reducer's output, which by default is
        (L, log q). "inverse" is Bayes' rule under the reducer's model; it needs NLPFC, PFC or LAD.
    strict : bool, default=False
        Makes a reducer from suffice take X exactly as it is given: text and gaps are then errors.

    Attributes
    ----------
    reducer_ : reducer
        The fitted reducer.
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    """

    def __init__(self, reducer: Any = None, *, rule: str = "qda", strict: bool = False) -> None:
        self.reducer = reducer
        self.rule = rule
        self.strict = strict

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reducer and the rule. `sample_weight` is as for the reducer."""
        choice("rule", self.rule, "qda", "inverse")
        check_indexes(X, y=y, sample_weight=sample_weight)
        reducer = self._new_reducer()
        if isinstance(reducer, Estimator) and hasattr(reducer, "response"):
            reducer.response = "categorical"
        data = with_response(Data(NO_ROWS, None), y, "categorical")
        if data.labels is None and _looks_continuous(data.y_values):
            raise DataError(
                "Unknown label type: continuous. y has more than 10 values, and some are "
                "fractions. Use SufficientRegressor, or pass the classes as strings"
            )
        self._learn(reducer, X, data, sample_weight, _core.fit_classifier)
        weights = read_weights(sample_weight)
        classes = np.unique(data.y_values if weights is None else data.y_values[weights > 0])
        if data.labels is None:
            given = as_array(y, "y")
            kind = given.dtype if given.dtype != object else np.array(list(set(given.flat))).dtype
            self.classes_ = classes.astype(kind)
        else:
            self.classes_ = data.labels[classes]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, for each row."""
        check_is_fitted(self)
        probabilities: Floats = self._predict(X, len(self.classes_), classes=True)
        return probabilities

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best: Any = self.predict_proba(X).argmax(axis=1)
        classes = np.asarray(self.classes_)
        labels: Array = (
            best.map_blocks(classes.take, meta=classes[:0]) if is_dask(best) else classes[best]
        )
        return labels

    def _exported_rule(self) -> dict[str, Any]:
        classes = [str(label) for label in self.classes_]
        return {"classifier": {"mixture": self.model_["rule"]["inverse"], "classes": classes}}


# Pickles name the module, so it must be the public one.
SufficientRegressor.__module__ = SufficientClassifier.__module__ = "suffice"


def _looks_continuous(y: Floats) -> bool:
    finite = y[np.isfinite(y)]
    return (
        bool((finite != np.round(finite)).any()) and np.unique(finite).size > MOST_AUTOMATIC_CLASSES
    )
