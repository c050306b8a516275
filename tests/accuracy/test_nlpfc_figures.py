"""NLPFC's fixed values, accuracy, and the size and power of its tests. Run with -s to see them."""

import numpy as np
import pytest
from designs import CUBIC, samples
from sklearn.datasets import load_breast_cancer, load_iris

from suffice import NLPFC, PFC, dimension_test, quadratic_test, subspace_angle
from support import quietly

SAMPLES = 1000


def test_iris():
    X, y = load_iris(return_X_y=True)
    model = NLPFC(1).fit(X, y)
    assert model.nu_ == pytest.approx(18.0747, abs=1e-4)
    assert model.scale_ == pytest.approx([0.58439, 1.02573, 1.66826], abs=1e-5)
    assert model.loglik_ == pytest.approx(-95.8470, abs=1e-4)
    assert model.objective_path_[-1] == pytest.approx(-96.4180, abs=1e-4)
    test = dimension_test(model, X, y)
    assert test.statistic == pytest.approx([179.306, 31.364], abs=1e-3)
    assert list(test.df) == [8, 3]


def test_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    model = NLPFC(1).fit(X, y)
    assert model.nu_ == pytest.approx(3.7487, abs=1e-4)
    assert model.scale_[0] / model.scale_[1] == pytest.approx(2.6527, abs=1e-4)
    assert model.loglik_ == pytest.approx(22728.884, abs=1e-3)
    assert model.objective_path_[-1] == pytest.approx(22725.244, abs=1e-3)
    test = dimension_test(model, X, y)
    assert (test.statistic[0], test.df[0]) == (pytest.approx(430.28, abs=1e-2), 30)
    test = quadratic_test(model, X, y)
    assert (test.statistic, test.df) == (pytest.approx(2.2255, abs=1e-4), (2, 562))
    mapped = X / X.std(axis=0) @ np.random.default_rng(0).standard_normal((30, 30)) + 5
    log_q = NLPFC(1).fit_transform(mapped, y)[:, 1]
    np.testing.assert_allclose(log_q, model.transform(X)[:, 1], rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ("normal", 15.6),
        ("binary", 15.4),
        ("varying", 14.7),
        ("varying binary", 18.1),
        ("t5", 16.5),
        ("t3", 16.6),
        ("cauchy", 17.5),
        ("contaminated", 16.8),
        ("five-classes t3 varying", 18.0),
        ("joint-t", 18.0),
    ],
)
def test_median_angle(design, expected):
    def angles(X, y, basis, truth):
        models = NLPFC(1, basis=basis), NLPFC(1, basis=basis, errors="per-row"), PFC(1, basis=basis)
        return [subspace_angle(model.fit(X, y).components_, truth) for model in models]

    with quietly():
        default, per_row, pfc = np.median(
            [angles(*sample) for sample in samples(design, SAMPLES)], axis=0
        )
    print(f"{design}: NLPFC {default:.1f}, per-row {per_row:.1f}, PFC {pfc:.1f}")
    assert default == pytest.approx(expected, abs=2)
    assert default <= 1.05 * pfc


def assert_rate(outcomes, percent, label):
    """Within three standard errors of a percentage that was itself measured on 200 samples."""
    rate, share = 100 * np.mean(outcomes), np.clip(percent / 100, 0.01, 0.99)
    print(f"{label}: {rate:.1f}%")
    assert abs(rate - percent) <= 300 * np.sqrt(share * (1 - share) * (1 / 200 + 1 / len(outcomes)))
    return rate


@pytest.mark.parametrize(
    ("design", "false_alarms", "right"),
    [
        ("normal", 3, 94),
        ("varying", 3, 96),
        ("t3", 2, 92),
        ("cauchy", 2, 86),
        ("joint-t", None, 96),
    ],
)
def test_automatic_dimension(design, false_alarms, right):
    def dimensions(signal):
        with quietly():
            drawn = samples(design, SAMPLES, signal=signal)
            return np.array([NLPFC(basis=CUBIC).fit(X, y).dimension_ for X, y, *_ in drawn])

    assert_rate(dimensions(0.5) == 1, right, f"{design}, d = 1 found")
    if false_alarms:
        assert assert_rate(dimensions(0) > 0, false_alarms, f"{design}, d > 0 from noise") <= 7


def quadratic_rejections(design):
    drawn = samples(design, SAMPLES)
    return [quadratic_test(NLPFC(1, basis=basis), X, y).pvalue < 0.05 for X, y, basis, _ in drawn]


@pytest.mark.parametrize("design", ["normal", "binary", "five-classes"])
def test_size_of_the_quadratic_test(design):
    rate = 100 * np.mean(quadratic_rejections(design))
    print(f"{design}, quadratic test rejects: {rate:.1f}%")
    assert rate == pytest.approx(5, abs=300 * np.sqrt(0.05 * 0.95 / SAMPLES))


@pytest.mark.parametrize(
    ("design", "power"),
    [("varying", 100), ("joint-t", 87), ("t3", 76), ("t5", 53), ("contaminated", 24)],
)
def test_power_of_the_quadratic_test(design, power):
    assert_rate(quadratic_rejections(design), power, f"{design}, quadratic test rejects")
