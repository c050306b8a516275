"""A small table of every kind of column, and calls that suit every estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from support import ESTIMATORS, two_signals

every = pytest.mark.parametrize("name", ESTIMATORS)


def table(n=900, seed=0):
    """Three numeric columns, of which one has gaps, a text column with gaps, and integer levels."""
    (X, y), rng = two_signals(n, 3, seed), np.random.default_rng(seed + 1)
    frame = pd.DataFrame(X, columns=["age", "dose", "size"])
    frame.insert(
        1, "cut", np.array(["fair", "good", "ideal"])[np.digitize(y + rng.normal(0, 3, n), [-1, 1])]
    )
    frame["site"] = pd.Categorical(np.arange(n) % 2 + 7)
    frame.loc[rng.random(n) < 0.2, "dose"] = np.nan
    frame.loc[rng.random(n) < 0.2, "cut"] = None
    return frame, y


def fitted(name, X, y, weights=None, **settings):
    model = clone(ESTIMATORS[name]).set_params(**settings)
    return model.fit(X, y > 0 if name == "SufficientClassifier" else y, sample_weight=weights)


def output(model, X):
    """The numbers that a model gives for some rows."""
    calls = "_kept_terms", "predict_proba", "predict", "transform"
    return np.asarray(next(getattr(model, call) for call in calls if hasattr(model, call))(X))
