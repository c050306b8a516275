"""NLPFC on the columns of real tables: dummies, zero-inflated amounts and exact relations."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from suffice import NLPFC, PFC, SufficientRegressor, dimension_test, subspace_angle
from support import assert_close, quietly, sine

FIRST_AXIS = np.eye(10)[0]


def heavy_tails(rng, n=400, signal=1.0):
    """Ten t2 columns, the first of which moves with y."""
    y = rng.standard_normal(n)
    X = rng.standard_normal((n, 10)) / np.sqrt(rng.chisquare(2, (n, 1)) / 2)
    X[:, 0] += signal * y
    return X, y


def rare_dummies(rng, n):
    return rng.random((n, 3)) < [0.05, 0.05, 0.2]


def rare_reference_level(rng, n):
    """Nearly every row has dummies that sum to 1."""
    return np.eye(8)[rng.choice(8, n, p=[0.015] + [0.985 / 7] * 7)][:, 1:]


def zero_inflated(rng, n):
    return rng.lognormal(size=(n, 3)) * (rng.random((n, 3)) < [0.03, 0.1, 0.4])


def capped(rng, n):
    return np.minimum(rng.standard_normal((n, 2)), -1.5)


def nearly_equal_pair(rng, n):
    """Two continuous columns that differ in 3% of the rows."""
    first = rng.standard_normal(n)
    return np.c_[first, first + rng.standard_normal(n) * (rng.random(n) < 0.03)]


KINDS = [rare_dummies, rare_reference_level, zero_inflated, capped, nearly_equal_pair]


@pytest.mark.parametrize("extra", KINDS)
def test_irrelevant_columns_cost_little_and_keep_the_heavy_tails(extra):
    angles = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = heavy_tails(rng)
        wider = np.c_[X, extra(rng, len(y))]
        without, model = NLPFC(1, strict=True).fit(X, y), NLPFC(1, strict=True).fit(wider, y)
        assert model.errors_ == "t"
        assert model.nu_ == pytest.approx(without.nu_, rel=0.35)
        assert np.abs(model.transform(wider)).max() < 1e3
        angles.append(
            [subspace_angle(fit.components_[:, :10], FIRST_AXIS) for fit in (without, model)]
        )
    without, beside = np.median(angles, axis=0)
    assert beside < without + 2


def test_discrete_columns_are_reported():
    rng = np.random.default_rng(0)
    X, y = heavy_tails(rng)
    frame = pd.DataFrame(X).add_prefix("x").assign(rare=np.arange(400) % 50 == 0, constant=1.0)
    frame[["asked", "paid"]] = nearly_equal_pair(rng, 400)
    model = NLPFC(1).fit(frame, y)
    assert list(frame.columns[model.discrete_columns_]) == ["rare", "asked", "paid"]
    assert "rare, asked, paid" in str(model.summary(show=False))


def test_a_total_that_few_rows_break_is_noticed_through_its_rounding():
    rng = np.random.default_rng(0)
    y = rng.standard_normal(3000)
    parts = rng.standard_normal((3000, 3))
    total = parts.sum(axis=1) + 5 * rng.standard_normal(3000) * (rng.random(3000) < 0.02)
    others = rng.standard_normal((3000, 6)) + np.outer(y, np.eye(6)[0])
    X = np.round(np.c_[others, parts, total], 3)
    leading = NLPFC(1).fit_transform(X, y)[:, 0]
    assert abs(np.corrcoef(leading, others[:, 0])[0, 1]) > 0.98


def test_a_dummy_can_carry_the_signal():
    rng = np.random.default_rng(0)
    X, y = heavy_tails(rng, 2000, signal=0)
    dummy = y + rng.standard_normal(2000) > 1.5
    model = NLPFC(1).fit(np.c_[X, dummy], y)
    assert model.errors_ == "t"
    assert subspace_angle(model.components_, np.eye(11)[10]) < 5


def test_q_is_that_of_the_continuous_columns():
    rng = np.random.default_rng(0)
    X, y = heavy_tails(rng, 5000)
    wider = np.c_[X, rng.random((5000, 3)) < 0.01]
    q, beside = (NLPFC(1).fit_transform(rows, y)[:, 1] for rows in (X, wider))
    assert np.corrcoef(q, beside)[0, 1] > 0.999


def test_only_discrete_columns_give_pfc():
    rng = np.random.default_rng(0)
    y = rng.standard_normal(500)
    X = rng.standard_normal((500, 6)) + np.outer(y, [1, 1, 0, 0, 0, 0]) > 1
    model = NLPFC(1).fit(X, y)
    assert (model.errors_, list(model.discrete_columns_)) == ("normal", list(range(6)))
    assert_close(model.components_, PFC(1).fit(X, y).components_, 1e-9)


def test_the_coding_of_dummies_does_not_matter():
    rng = np.random.default_rng(0)
    X, y = heavy_tails(rng)
    dummies = np.eye(4)[rng.choice(4, 400, p=[0.02, 0.38, 0.3, 0.3])]
    codings = [dummies[:, 1:], dummies[:, :-1], dummies, 5 - 3 * dummies]
    first, *others = (NLPFC(1).fit_transform(np.c_[X, coding], y) for coding in codings)
    for other in others:
        assert sine(first - first.mean(axis=0), other - other.mean(axis=0)) < 1e-6


def test_the_regressor_takes_a_rare_reference_level():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.standard_normal((1000, 4)), rare_reference_level(rng, 1000)]
        y = X[:, 0] + 0.3 * rng.standard_normal(1000)
        assert SufficientRegressor(NLPFC()).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85


@pytest.mark.parametrize("extra", [rare_dummies, zero_inflated])
def test_the_dimension_test_holds_its_size(extra):
    rejections = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        X, y = heavy_tails(rng)
        with quietly():
            rejections += dimension_test(NLPFC(), np.c_[X, extra(rng, 400)], y).pvalue[1] < 0.05
    assert rejections <= binom.ppf(0.999, 200, 0.05)


@pytest.mark.parametrize("shape", [(400, 5), (60, 300)])
def test_dimension_zero_warns_unless_the_spread_changes(shape):
    """The dimension and the warning each rest on a 5% test, so noise warns 9 times in 10."""
    warned = {"noise": 0, "changing spread": 0}
    for seed in range(50):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
        for name, data in zip(warned, (X, X * np.exp(y / 2)[:, None]), strict=True):
            with quietly():
                notes = str(NLPFC().fit(data, y).summary(show=False))
            warned[name] += "Nor does the spread" in " ".join(notes.split())
    assert warned["noise"] >= binom.ppf(0.001, 50, 0.9)
    assert warned["changing spread"] == 0
