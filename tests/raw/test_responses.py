"""The rules for y, for pandas indexes and for importance weights."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import every, fitted, output
from sklearn.ensemble import AdaBoostClassifier

import suffice
from suffice import CORE, DR, IRE, LAD, NLPFC, PFC, SAVE, SIR, SufficientClassifier
from suffice.errors import DataError
from support import assert_close, cases, quietly, supervised, two_signals


def clusters(count=20, size=40, p=4, seed=0):
    rng, y = np.random.default_rng(seed), np.tile(np.arange(count), size)
    return rng.standard_normal((count, p))[y] + rng.standard_normal((len(y), p)), y


@cases(lambda case: case.uses_y and case.many_labels)
def test_class_codes_are_classes_however_they_are_numbered(case):
    X, y = clusters()
    with quietly():
        model, other = (case.make().fit(X, codes) for codes in (y, (7 * y) % 20 + 100.0))
        forced = case.make(response="categorical").fit(X, y)
    assert (model.response_, other.response_) == ("categorical", "categorical")
    np.testing.assert_array_equal(model.transform(X), forced.transform(X))
    if case.name.split("-")[0] not in ("OPG", "MAVE", "ContourRegression", "FourierSDR", "PSVM"):
        assert_close(other.transform(X), model.transform(X), 1e-5)


@pytest.mark.parametrize("n", [500, 50_000])
@pytest.mark.parametrize("kind", ["noise", "trend", "steep", "square", "spread", "zeros", "copies"])
def test_counts_stay_continuous(kind, n):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, e = rng.standard_normal((n, 6)), rng.standard_normal(n)
        scores = {
            "noise": e,
            "steep": X[:, 0] + e / 50,
            "square": X[:, 0] ** 2 + e / 5,
            "spread": X[:, 0] * e,
        }
        y = pd.qcut(scores.get(kind, X[:, 0] + e), 25, labels=False)
        y = y * (X[:, 1] > 0) if kind == "zeros" else y
        X, y = (X[:100].repeat(5, 0), y[:100].repeat(5)) if kind == "copies" else (X, y)
        assert SIR(1).fit(X, y).response_ == "continuous"


def test_class_codes_in_a_stream():
    X, y = clusters()
    model = PFC(2).partial_fit(X[:400], y[:400]).partial_fit(X[400:], y[400:])
    assert_close(model.components_, PFC(2).fit(X, y).components_, 1e-9)


@pytest.mark.parametrize("method", [SAVE, DR, IRE, LAD, CORE, suffice.CommonPC])
def test_a_rare_count_joins_its_neighbour(method):
    X, y = two_signals()
    counts = np.digitize(y, [-1, 0, 1])
    rare = np.where(y == y.max(), 9, counts)
    model = method(1).fit(X, rare)
    assert list(model.slice_counts_) == list(np.bincount(counts))
    assert_close(model.transform(X), method(1).fit(X, counts).transform(X), 1e-9)


@supervised
def test_text_that_is_not_classes(case):
    X, y = two_signals()
    amounts, labels = (10 * y).round(1).astype(str), np.where(y > 0, "yes", "no").astype(object)
    labels[3] += " "
    for response, message in [
        (
            np.where(np.arange(400) == 7, "?", amounts),
            r"y holds numbers as text, and '\?' at row 7",
        ),
        (np.char.add("$", amounts), "y holds numbers as text.*response='categorical'"),
        (np.datetime64("2020-01-01") + (y > 0).astype(int), "y holds dates"),
        (labels, "differ only in spaces"),
        (pa.array(["a", "b", None, "a"] * 100).dictionary_encode(), "missing value .* at row 2"),
        (
            pa.chunked_array([pa.array(["a", None] * 200).dictionary_encode()]),
            "missing value .* at row 1",
        ),
    ]:
        with pytest.raises(DataError, match=message):
            case.make().fit(X, response)


@every
def test_indexes_in_different_orders(name):
    X, y = two_signals()
    frame, series = pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(y)
    with pytest.raises(DataError, match=r"index of y .* y.loc\[X.index\].* y.to_numpy"):
        fitted(name, frame, series)
    with pytest.raises(DataError, match="index of sample_weight"):
        fitted(name, frame, series.loc[frame.index], pd.Series(np.ones(400)))
    other_labels = fitted(name, frame.set_axis(np.arange(400) + 1000), series.loc[frame.index])
    assert_close(output(other_labels, X), output(fitted(name, X, y), X), 1e-6)


@every
def test_the_scale_of_importance_weights_does_not_matter(name):
    X, y = two_signals()
    weights = np.random.default_rng(0).lognormal(0, 0.5, len(y))
    scaled = [
        output(fitted(name, X, y, weights * scale), X) for scale in (1 / weights.sum(), 977.7)
    ]
    assert_close(*scaled, 1e-6)
    even = fitted(name, X, y, np.full(400, 1 / 400))
    assert_close(output(even, X), output(fitted(name, X, y), X), 1e-7)


def test_importance_weights_in_a_stream():
    X, y = two_signals()
    weights = 1e-4 * np.random.default_rng(0).lognormal(0, 1, 400) * np.repeat([1, 5], 200)
    model = (
        SIR(1)
        .partial_fit(X[:200], y[:200] > 0, weights[:200])
        .partial_fit(X[200:], y[200:] > 0, weights[200:])
    )
    assert model.n_samples_ == pytest.approx(weights.sum() ** 2 / np.sum(weights**2))
    assert_close(model.components_, SIR(1).fit(X, y > 0, weights).components_, 1e-9)


@pytest.mark.parametrize("kind", ["survey", "balanced"])
@pytest.mark.parametrize("method", [SIR, PFC, NLPFC, SAVE, DR, IRE, suffice.PHD, suffice.IHT])
def test_tests_keep_their_size_under_importance_weights(method, kind):
    rng, rejections = np.random.default_rng(0), 0
    shares = [0.85, 0.15] if method in (suffice.PHD, suffice.IHT) else [0.6, 0.2, 0.1, 0.1]
    for _ in range(200):
        X, y = rng.standard_normal((1000, 4)), rng.choice(len(shares), 1000, p=shares)
        weights = rng.lognormal(0, 0.8, 1000) if kind == "survey" else 1.1 / np.bincount(y)[y]
        with quietly():
            rejections += (
                suffice.dimension_test(method(), X, y, sample_weight=weights).pvalue[0] < 0.05
            )
    # At level 5%, more than 21 of 200 has probability under 0.001.
    assert 1 <= rejections <= 21


def test_the_bootstrap_draws_rows_under_importance_weights():
    X, y = two_signals()
    plain, weighted = (
        suffice.bootstrap(SIR(1), X, y, sample_weight=weights).median_angle
        for weights in (None, 1e-3 * np.random.default_rng(0).uniform(0.9, 1.1, 400))
    )
    assert weighted == pytest.approx(plain, rel=0.2)


def test_adaboost():
    X, y = two_signals()
    labels = X[:, 0] * X[:, 1] + y > 0
    with quietly():
        boosted = AdaBoostClassifier(SufficientClassifier(PFC(1)), n_estimators=20).fit(X, labels)
    assert len(boosted.estimators_) > 1
    assert boosted.score(X, labels) >= boosted.estimators_[0].score(X, labels)
