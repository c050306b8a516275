"""NLPFC with too few rows for an unshrunk fit."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from suffice import (
    NLPFC,
    PFC,
    SufficientClassifier,
    SufficientRegressor,
    dimension_test,
    quadratic_test,
)
from suffice.datasets import make_curved
from support import assert_close, quietly, two_signals


def two_classes(rng, n, p, gap, nu=np.inf):
    """The first fifteenth of the columns differ between the classes by `gap`."""
    y, X = np.arange(n) % 2, rng.standard_normal((n, p))
    if nu < np.inf:
        X /= np.sqrt(rng.chisquare(nu, (n, 1)) / nu)
    X[:, : p // 15] += gap * y[:, None]
    return X, y


@pytest.mark.parametrize("p", [30, 39, 300])
def test_an_obvious_signal_is_found(p):
    for seed in range(10):
        model = NLPFC().fit(*two_classes(np.random.default_rng(seed), 40, p, 6))
        assert (model.dimension_, model.shrinkage_ > 0) == (1, True)


def test_heavy_tails_are_resisted():
    scores = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        (X, y), (new, truth) = (two_classes(rng, n, 300, 0.8, nu=1.5) for n in (60, 500))
        fits = (model.fit(X, y) for model in (NLPFC(1, strict=True), PFC(1, strict=True)))
        areas = (roc_auc_score(truth, fit.transform(new)[:, 0]) for fit in fits)
        scores.append([max(area, 1 - area) for area in areas])
    robust, plain = np.mean(scores, axis=0)
    assert robust > plain + 0.03


def test_q_of_new_rows_is_like_that_of_the_training_rows():
    rng = np.random.default_rng(0)
    (X, y), (new, _) = (two_classes(rng, 60, 300, 2) for _ in range(2))
    model = NLPFC(1, quadratic="residual").fit(X, y)
    assert model.transform(new)[:, 1].mean() == pytest.approx(
        model.transform(X)[:, 1].mean(), rel=0.15
    )


def test_classes_that_differ_only_in_spread_are_told_apart():
    rng = np.random.default_rng(0)
    y = np.arange(260) % 2
    X = rng.standard_normal((260, 300)) * (1 + 0.5 * y[:, None])
    assert SufficientClassifier(NLPFC()).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95


def test_noise_has_dimension_zero():
    found = 0
    for seed in range(60):
        X, y = two_classes(np.random.default_rng(seed), 40, 100, 0, nu=3)
        with quietly():
            found += dimension_test(NLPFC(), X, y).dimension
    assert found <= 9  # The 99.9% point of a binomial with chance 0.05.


def test_enough_rows_are_not_shrunk():
    X, y = two_signals()
    model = NLPFC(2).fit(X, y)
    assert model.shrinkage_ == 0
    assert_close(model.transform(X), NLPFC(2, shrinkage=0).fit_transform(X, y), 0)


def test_what_a_shrunk_fit_lacks():
    X, y = two_classes(np.random.default_rng(0), 40, 300, 6)
    model = NLPFC().fit(X, y)
    assert (model.scatter_, model.loglik_, model.bic_) == (None, None, None)
    with pytest.raises(ValueError, match="shrinkage"):
        SufficientClassifier(NLPFC(), rule="inverse").fit(X, y)
    with pytest.raises(ValueError, match="rows"):
        quadratic_test(NLPFC(1), X, y)


@pytest.mark.parametrize(("n", "p"), [(200, 100), (100, 100), (60, 400)])
def test_prediction_uses_a_spread_that_follows_y(n, p):
    scores = []
    for seed in range(10):
        X, y = make_curved(n + 500, p, random_state=seed)
        with quietly():
            scores.append(SufficientRegressor().fit(X[:n], y[:n]).score(X[n:], y[n:]))
    assert np.median(scores) > 0.4  # PFC, which lacks q, scores 0.4 at best.
