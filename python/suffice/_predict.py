"""The regressor and the classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from suffice import _core
from suffice._core import MOST_AUTOMATIC_CLASSES
from suffice._declare import with_shared_text
from suffice._input.arguments import choice, number
from suffice._input.data import NO_ROWS, Data, check_indexes, with_response
from suffice._input.values import Array, Floats, as_array, as_doubles, is_dask
from suffice._predictor import Predictor
from suffice.errors import DataError, SettingError


class SufficientRegressor(RegressorMixin, Predictor):  # type: ignore[misc]
    """Predicts a numeric y, with intervals, from a sufficient reduction of X.

    Parameters
    ----------
    reducer : transformer, optional
        Anything with `fit` and `transform`, such as a pipeline. By default held-out rows choose
        among `AdditivePursuit`, `ProjectionPursuit`, shrunk `PFC` and `NLPFC`. Under a classical
        rule the default is ``NLPFC()``.
    rule : {"auto", "link", "forward", "inverse"}, default="auto"
        "link" is a smooth surface over the reducer's output. "forward" and "inverse" are the
        classical rules: a linear regression, and Cook's rule for NLPFC, PFC or LAD. "auto" takes
        the best on held-out rows. Those rows also calibrate "auto" and "link".
    {strict, n_threads, verbose}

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
    >>> SufficientRegressor().fit(X, y).predict_interval(X[:3], level=0.9).shape
    (3, 2)
    """

    def __init__(
        self,
        reducer: Any = None,
        *,
        rule: str = "auto",
        strict: bool = False,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.reducer = reducer
        self.rule = rule
        self.strict = strict
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reducer and the rule. `sample_weight` is as for the reducer."""
        rule = choice("rule", self.rule, "auto", "link", "inverse", "forward")
        check_indexes(X, y=y, sample_weight=sample_weight)
        data = with_response(Data(NO_ROWS, None), y, "continuous")
        self._keep(*self._learn(X, data, sample_weight, {"regress": rule}))
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of y for each row."""
        means: Floats = self._predict(X, "mean", 1)[:, 0]
        return means

    def predict_quantiles(self, X: Any, probs: Any) -> Floats:
        """The quantiles of y, with a row for each row of X and a column for each probability."""
        probs = as_doubles(np.ravel(as_array(probs, "probs")), "probs").tolist()
        quantiles: Floats = self._predict(X, {"quantiles": probs}, len(probs))
        return quantiles

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """For each row, the lower and upper ends of an interval that holds y with this chance."""
        if not 0 < number("level", level) < 1:
            raise SettingError(f"level must be between 0 and 1, such as 0.9, but is {level!r}")
        return self.predict_quantiles(X, [(1 - level) / 2, (1 + level) / 2])

    def _exported_rule(self) -> dict[str, Any]:
        return {"regressor": self.model_["predictor"]}


class SufficientClassifier(ClassifierMixin, Predictor):  # type: ignore[misc]
    """Predicts a class, with calibrated probabilities, from a sufficient reduction of X.

    Parameters
    ----------
    reducer : transformer, optional
        Anything with `fit` and `transform`. By default held-out rows choose among
        `AdditivePursuit`, `ProjectionPursuit`, shrunk `PFC` and `NLPFC`. Under a classical rule
        the default is ``NLPFC()``. A reducer from suffice treats each distinct y as a class.
    rule : {"auto", "link", "qda", "inverse"}, default="auto"
        "link" is a smooth surface for each class over the reducer's output. "qda" and "inverse" are
        the classical rules: quadratic discriminant analysis, and Bayes' rule for NLPFC, PFC or LAD.
        "auto" takes the best on held-out rows. Those rows also calibrate "auto" and "link".
    priors : array-like of shape (n_classes,), optional
        The shares that the classes have among new rows, in the order of ``classes_``. By default
        they are those of the training rows. Equal priors make all classes matter equally.
    {strict, n_threads, verbose}

    Attributes
    ----------
    reducer_ : reducer
        The fitted reducer.
    rule_ : str
        The rule in use.
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SufficientClassifier().fit(X, y).predict(X[:2])
    array([0, 0])
    """

    # A model of format 1 lacks this argument.
    priors: Any = None

    def __init__(
        self,
        reducer: Any = None,
        *,
        rule: str = "auto",
        priors: Any = None,
        strict: bool = False,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.reducer = reducer
        self.rule = rule
        self.priors = priors
        self.strict = strict
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the reducer and the rule. `sample_weight` is as for the reducer."""
        rule = choice("rule", self.rule, "auto", "link", "qda", "inverse")
        check_indexes(X, y=y, sample_weight=sample_weight)
        data = with_response(Data(NO_ROWS, None), y, "categorical")
        if data.labels is None and _looks_continuous(data.y_values):
            raise DataError(
                "Unknown label type: continuous. y has more than 10 values, and some are "
                "fractions. Use SufficientRegressor, or pass the classes as strings"
            )
        reducer, model = self._learn(X, data, sample_weight, {"classify": rule})
        if self.priors is not None:
            priors = as_doubles(np.ravel(as_array(self.priors, "priors")), "priors")
            model["predictor"] = _core.with_priors(model["predictor"], priors.tolist())
        classes = np.asarray(data.class_labels(np.asarray(model["predictor"]["classes"])))
        if data.labels is None:
            given = as_array(y, "y")
            kind = given.dtype if given.dtype != object else np.array(list(set(given.flat))).dtype
            classes = classes.astype(kind)
        self._keep(reducer, model)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, for each row."""
        probabilities: Floats = self._predict(
            X, "probabilities", len(getattr(self, "classes_", ()))
        )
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
        return {"classifier": {"predictor": self.model_["predictor"], "classes": classes}}


for _kind in SufficientRegressor, SufficientClassifier:
    _kind.__doc__ = _kind.__doc__ and with_shared_text(_kind.__doc__)
    # Pickles name the module, so it must be the public one.
    _kind.__module__ = "suffice"


def _looks_continuous(y: Floats) -> bool:
    finite = y[np.isfinite(y)]
    return (
        bool((finite != np.round(finite)).any()) and np.unique(finite).size > MOST_AUTOMATIC_CLASSES
    )
