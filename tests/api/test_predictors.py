"""SufficientRegressor and SufficientClassifier: reducers, labels, weights and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from suffice import LAD, NLPFC, PFC, SufficientClassifier, SufficientRegressor
from support import assert_close, cases

RULES = pytest.mark.parametrize("rule", ["auto", "link", "inverse", "forward"])


@cases()
def test_every_reducer_works_or_says_why_not(case, X, y):
    reducer = case.make(n_components=1)
    regressor, classifier = (
        SufficientRegressor(reducer).fit(X, y),
        SufficientClassifier(reducer).fit(X, y > 0),
    )
    assert regressor.score(X, y) > 0
    assert_close(classifier.predict_proba(X).sum(axis=1), np.ones(400), 1e-14)
    np.testing.assert_array_equal(
        regressor.reducer_.components_, case.make(n_components=1).fit(X, y).components_
    )
    assert not hasattr(reducer, "components_")
    lacks_model = case.name in ("NLPFC-per-row", "NLPFC-shrunk", "PFC-shrunk")
    if isinstance(reducer, NLPFC | PFC | LAD) and not lacks_model:
        assert SufficientRegressor(reducer, rule="inverse").fit(X, y).score(X, y) > 0.5
    else:
        with pytest.raises(ValueError, match=r"inverse rule needs a model.*NLPFC, LAD or PFC"):
            SufficientClassifier(reducer, rule="inverse").fit(X, y > 0)


@RULES
def test_units_order_and_weights(rule, X, y):
    def quantiles(X_new, *data, **weights):
        model = pickle.loads(
            pickle.dumps(SufficientRegressor(NLPFC(2), rule=rule).fit(*data, **weights))
        )
        return np.c_[model.predict(X_new), model.predict_quantiles(X_new, [0.1, 0.9])]

    counts = np.arange(400) % 3
    clean = quantiles(X, np.repeat(X, counts, axis=0)[::-1], np.repeat(y, counts)[::-1])
    assert_close(quantiles(X, X, y, sample_weight=counts), clean, 1e-9)
    assert_close(
        quantiles(X * 1e160, X * 1e160, y * 1e-170, sample_weight=counts) * 1e170, clean, 1e-9
    )


@RULES
def test_far_rows_and_bad_probabilities(rule, X, y):
    model = SufficientRegressor(rule=rule).fit(X, y)
    assert np.isfinite(model.predict_quantiles(X[:1] * 1e100, 0.5)).all()
    for probs in (0, 1, [0.5, 1.5], np.nan, []):
        with pytest.raises(ValueError, match=r"probs must be .* between 0 and 1"):
            model.predict_quantiles(X, probs)
    with pytest.raises(ValueError, match=r"infinity.* row 0, column 0"):
        model.predict(X * np.inf)


@pytest.mark.parametrize("rule", ["qda", "inverse"])
@pytest.mark.parametrize(
    "labels", [np.array(["a", "b", "c"]), np.array([-3, 5, 90], np.int8), np.array([0.5, 1.5, 2.0])]
)
def test_labels_come_back_as_given(rule, labels, X, y):
    codes = np.digitize(y, [-0.7, 0.7])
    model = SufficientClassifier(rule=rule).fit(
        pd.DataFrame(X).add_prefix("x"), pd.Series(labels[codes])
    )
    plain = SufficientClassifier(rule=rule).fit(X, codes)
    assert list(model.classes_) == list(labels)
    assert list(model.predict(pd.DataFrame(X).add_prefix("x"))) == list(labels[plain.predict(X)])


def test_tiny_and_unweighted_classes(X, y):
    labels = np.r_[["lone", "gone"], np.where(y[2:] > 0, "high", "low")]
    model = SufficientClassifier(NLPFC(1)).fit(X, labels, sample_weight=labels != "gone")
    assert list(model.classes_) == ["high", "lone", "low"]
    assert model.score(X[2:], labels[2:]) > 0.8


def test_refusals(X, y):
    with pytest.raises(TypeError, match="must have fit and transform"):
        SufficientRegressor("PFC").fit(X, y)
    with pytest.raises(ValueError, match="y holds text"):
        SufficientRegressor().fit(X, np.where(y > 0, "a", "b"))
    with pytest.raises(ValueError, match="needs y itself"):
        SufficientRegressor(PFC(basis="precomputed")).fit(X, y)
    with pytest.raises(ValueError, match="rule must be one of 'auto', 'link', 'qda', 'inverse'"):
        SufficientClassifier(rule="forward").fit(X, y > 0)
    with pytest.raises(ValueError, match="Use SufficientRegressor"):
        SufficientClassifier().fit(X, y)


def test_integer_labels_held_as_objects_come_back_as_integers(X, y):
    labels = (y > np.median(y)).astype(int).astype(object)
    assert SufficientClassifier().fit(X, labels).predict(X).dtype.kind == "i"


def test_a_predictor_has_a_summary(X, y):
    text = str(SufficientRegressor(rule="forward").fit(X, y).summary(show=False))
    assert text.split()[:6] == [
        "SufficientRegressor",
        "summary",
        "reducer",
        "NLPFC",
        "rule",
        "forward",
    ]


def test_any_transformer_can_be_the_reducer(X, y):
    reducer = make_pipeline(PCA(6), PFC(2))
    through, direct = (SufficientRegressor(r, rule="forward").fit(X, y) for r in (reducer, PFC(2)))
    assert through.score(X, y) == pytest.approx(direct.score(X, y), abs=1e-9)
    classifier = SufficientClassifier(PCA(3)).fit(X, y > 0)
    assert classifier.score(X, y > 0) > 0.8
    assert "PCA" in str(classifier.summary(show=False))
    with pytest.raises(ValueError, match="not one that Rust can apply"):
        classifier.to_json()
    with pytest.raises(ValueError, match="needs a model of X given y"):
        SufficientRegressor(PCA(3), rule="inverse").fit(X, y)


def test_a_subclass_is_used_through_its_own_transform(X, y):
    class SecondOnly(PFC):
        def transform(self, X):
            return super().transform(X)[:, 1:]

    # The second direction follows the square of y, and so says nothing of its mean.
    assert SufficientRegressor(SecondOnly(2)).fit(X, y).score(X, y) < 0.1
    assert SufficientRegressor(PFC(2)).fit(X, y).score(X, y) > 0.7


def test_a_reducer_whose_output_is_dependent_and_far_from_zero(X, y):
    hard = np.c_[X + 1e9, X[:, 0] - X[:, 1]]
    model, plain = (SufficientRegressor(FunctionTransformer()).fit(rows, y) for rows in (hard, X))
    np.testing.assert_allclose(model.predict(hard), plain.predict(X), atol=1e-5)
