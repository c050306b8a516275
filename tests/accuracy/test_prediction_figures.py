"""The accuracy of predictions, and the paper's experiments. Run with -s to see the figures."""

import numpy as np
import pytest
from scipy import special
from scipy.linalg import toeplitz
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reference import bases, nlpfc, pfc
from suffice import NLPFC, PFC, SufficientClassifier, SufficientRegressor, datasets, subspace_angle
from suffice.basis import Polynomial
from support import quietly


def quadratic_forms(X, centre, matrix):
    return np.sum((X - centre) * np.linalg.solve(matrix, (X - centre).T).T, axis=1)


@pytest.mark.parametrize(("n", "p", "least"), [(100, 10, 98), (200, 10, 98.5), (200, 50, 99.5)])
def test_classes_that_differ_only_in_variance(n, p, least):
    rng, model = np.random.default_rng(0), SufficientClassifier(NLPFC(0), rule="inverse")
    samples = (datasets.make_variance_only(n + 1000, p, random_state=rng) for _ in range(100))
    accuracy = 100 * np.mean([model.fit(X[:n], y[:n]).score(X[n:], y[n:]) for X, y in samples])
    print(f"variance only, {n} x {p}: {accuracy:.1f}% right")
    assert accuracy >= least


def test_gains_from_weighting():
    rng, truth, results = np.random.default_rng(0), 0.9 * np.eye(5)[4], []
    for _ in range(500):
        X, y = datasets.make_joint_t(random_state=rng)
        linear, plain = PFC(1, basis=Polynomial(1)).fit(X, y), LinearRegression().fit(X, y)
        L, w = linear.transform(X), 1 / quadratic_forms(X, linear.mean_, linear.covariance_)
        squares = w * (y - LinearRegression().fit(L, y, w).predict(L)) ** 2
        gain = 1 - np.sqrt(squares.sum() / np.sum((y - plain.predict(X)) ** 2))
        weighted = LinearRegression().fit(
            X, y, 1 / (2 + quadratic_forms(X, X.mean(axis=0), np.cov(X.T)))
        )
        gaps = np.array([plain.coef_, weighted.coef_]) - truth
        angles = [
            subspace_angle(b, truth)
            for b in (plain.coef_, NLPFC(1, basis=Polynomial(1)).fit(X, y).components_)
        ]
        results.append(
            [100 * gain, *np.sum(gaps @ toeplitz(0.9 ** np.arange(5)) * gaps, axis=1), *angles]
        )
    (gain, plain, weighted), angles = np.mean(results, axis=0)[:3], np.median(results, axis=0)[3:]
    print(f"printed gain {gain:.1f}%; error {plain:.4f} to {weighted:.4f}; angle {angles.round(1)}")
    assert 52 <= gain <= 54
    assert weighted / plain < 0.6
    assert angles[1] < 12.5


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (SufficientClassifier(), 7.8),
        (SufficientClassifier(rule="qda"), 8.4),
        (SufficientClassifier(rule="inverse"), 12.9),
        (SufficientClassifier(PFC()), 8.6),
        (make_pipeline(StandardScaler(), LogisticRegression()), 5.9),
    ],
)
def test_breast_cancer_splits(model, expected):
    (X, y), errors = load_breast_cancer(return_X_y=True), []
    for split in range(200):
        train, test = np.split(np.random.default_rng(split).permutation(569), [341])
        errors.append(np.sum(model.fit(X[train], y[train]).predict(X[test]) != y[test]))
    print(f"{model}: {np.mean(errors):.2f} errors; <= 4 in {np.mean(np.less(errors, 5)):.1%}")
    assert np.mean(errors) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("n", [200, 2000])
@pytest.mark.parametrize(
    ("make", "most"), [(datasets.make_joint_t, 1.03), (datasets.make_curved, 0.6)]
)
def test_default_regressor(make, most, n):
    rng, results = np.random.default_rng(0), []
    for _ in range(100):
        (X, y), (X_new, y_new) = make(n, random_state=rng), make(2000, random_state=rng)
        with quietly():
            model = SufficientRegressor().fit(X, y)
        errors = [
            np.sqrt(np.mean((fit.predict(X_new) - y_new) ** 2))
            for fit in (model, LinearRegression().fit(X, y))
        ]
        low, high = model.predict_quantiles(X_new, [0.05, 0.95]).T
        forms, covered = (
            quadratic_forms(X_new, X.mean(axis=0), np.cov(X.T)),
            (low <= y_new) & (y_new <= high),
        )
        outer = covered[forms > np.quantile(forms, 0.75)]
        results.append(
            [*errors, 100 * covered.mean(), 100 * outer.mean(), model.rule_ == "inverse"]
        )
    ours, least_squares, overall, outer, inverse = np.mean(results, axis=0)
    print(f"{make.__name__}, n = {n}: RMSE {ours:.3f} against {least_squares:.3f};", end=" ")
    print(f"cover {overall:.1f}, outer {outer:.1f}; inverse rule in {inverse:.0%}")
    assert ours < most * least_squares
    if n == 2000:
        assert 88 <= overall <= 92
        assert outer >= 85


def test_error_of_the_support_points():
    """Cook's rule on about 2,000 points, against the rule on all 100,000 training rows."""
    X, y = datasets.make_curved(100_000)
    X_new = datasets.make_curved(200, random_state=1)[0]
    g = bases.hats(y)
    twin, order = nlpfc.nlpfc(X, g[:, 1:], g, 2), np.argsort(y)
    exact = []
    for L, q in zip(*pfc.split(twin, X_new), strict=True):
        m = q + np.sum((L - twin.v) ** 2, axis=1)
        weights = special.softmax(nlpfc.log_densities(m, g @ np.log(twin.scale), twin.nu, 10))
        exact.append(
            [weights @ y, *y[order][np.searchsorted(np.cumsum(weights[order]), [0.05, 0.95])]]
        )
    model = SufficientRegressor(NLPFC(2), rule="inverse").fit(X, y)
    errors = (
        np.abs(np.c_[model.predict(X_new), model.predict_quantiles(X_new, [0.05, 0.95])] - exact)
        / y.std()
    )
    print(f"error / sd(y): mean {errors[:, 0].max():.1e}, quantile {errors[:, 1:].max():.1e}")
    assert errors[:, 0].max() < 1e-4
    assert errors[:, 1:].max() < 3e-3


def coverage(model, X, y):
    low, high = model.predict_quantiles(X, [0.05, 0.95]).T
    return 100 * np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize(("n", "p"), [(50, 10), (100, 30), (200, 100)])
@pytest.mark.parametrize("make", [datasets.make_trend_and_parabola, datasets.make_curved])
def test_coverage_with_few_rows_per_column(make, n, p):
    with quietly():
        covered = [
            coverage(SufficientRegressor().fit(X[:n], y[:n]), X[n:], y[n:])
            for X, y in (make(n + 1000, p, random_state=seed) for seed in range(20))
        ]
    print(f"{make.__name__}, {n} x {p}: cover {np.mean(covered):.1f}")
    assert 83 <= np.mean(covered) <= 95


@pytest.mark.parametrize("shares", [[0.02, 0.1, 0.5], [0.1] * 3, [0.2] * 3])
@pytest.mark.parametrize("seed", range(4))
def test_sparse_indicators_do_not_collapse_the_scale(shares, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((2500, 3)) < shares
    y = X @ [3, 2, 1] + 0.3 * rng.normal(size=2500)
    with quietly():
        ours, plain = (SufficientRegressor(m).fit(X[:500], y[:500]) for m in (NLPFC(), PFC()))
    assert ours.score(X[500:], y[500:]) > plain.score(X[500:], y[500:]) - 0.01
    assert coverage(ours, X[500:], y[500:]) > 85


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (datasets.make_joint_t, "nu", np.inf),
        (datasets.make_variance_only, "ratio", -1),
        (datasets.make_trend_and_parabola, "a", 0),
    ],
)
def test_generators_refuse_values_without_a_model(make, name, value):
    with pytest.raises(ValueError, match=f"{name} must be finite"):
        make(**{name: value})
