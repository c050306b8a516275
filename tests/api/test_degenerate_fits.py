"""Data for which a likelihood has no maximum."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from suffice import NLPFC, dimension_test, subspace_angle
from support import assert_same, cases, quietly, rotated, two_signals


def with_sparse_columns(n, p, shares, seed):
    X, y = two_signals(n, p, seed)
    rng = np.random.default_rng(seed + 100)
    return np.column_stack([X, *(rng.permutation(n) < share * n for share in shares)]), y


SPARSE = [
    (200, 9, [0.03]),
    (5000, 9, [0.03]),
    (5000, 9, [0.01, 0.03, 0.3]),
    (3000, 40, [0.005] * 8),
]


@pytest.mark.parametrize("errors", ["t", "per-row"])
@pytest.mark.parametrize(("n", "p", "shares"), SPARSE)
def test_sparse_columns_need_no_fallback(n, p, shares, errors):
    for seed in range(5):
        model = NLPFC(2, errors=errors).fit(*with_sparse_columns(n, p, shares, seed))
        assert model.errors_ == errors
        assert list(model.discrete_columns_) == list(range(p, p + len(shares)))


@pytest.mark.parametrize("errors", ["t", "per-row"])
@pytest.mark.parametrize(("n", "p", "shares"), SPARSE)
def test_a_plane_in_all_columns_falls_back_to_normal_errors(n, p, shares, errors):
    for seed in range(5):
        X, y = with_sparse_columns(n, p, shares, seed)
        X = rotated(X, seed)
        with pytest.warns(ConvergenceWarning, match="unbounded.*normal errors"):
            model = NLPFC(2, errors=errors).fit(X, y)
        assert (model.errors_, model.nu_) == ("normal", np.inf)
        assert_same(NLPFC(2, errors="normal").fit(X, y), X, model, X)


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("columns", [slice(None), 3])
def test_outlier_is_weighted_away_and_not_taken_for_a_hyperplane(X, y, size, columns):
    clean = NLPFC(2, strict=True).fit(X, y)
    X[5, columns] += size
    model = NLPFC(2, strict=True).fit(X, y)
    assert model.errors_ == "t"
    assert subspace_angle(model.components_, clean.components_) < 5


def test_running_out_of_iterations(X, y):
    with pytest.warns(ConvergenceWarning) as caught:
        model = NLPFC(2, max_iter=2).fit(X, y)
    assert "Refitted with normal errors" in str(caught[0].message)
    assert "last iterate" in str(caught[1].message)
    assert (model.errors_, model.n_iter_) == ("normal", 2)


@cases(lambda case: case.unit_free and case.takes("basis"))
def test_column_that_is_a_function_of_y_leads_with_a_warning(case, X, y):
    frame = pd.DataFrame(X).add_prefix("x").assign(leak=np.digitize(y, [-1, 1]) ** 2)
    with pytest.warns(UserWarning, match=r"column 6 \('leak'\).* exact function of y"):
        reduced = case.make().fit_transform(frame, np.digitize(y, [-1, 1]))
    assert np.isfinite(reduced).all()
    assert np.corrcoef(reduced[:, 0], frame.leak)[0, 1] == pytest.approx(1)


def signal_in_outliers(X, y, rng):
    X[:, 0] += 60 * y * (rng.random(len(y)) < 0.2)
    return X, y


@pytest.mark.parametrize(
    "make",
    [
        lambda X, y, rng: (X + np.c_[y, y**2, 0 * X[:, 2:]], y),
        lambda X, y, rng: (X + np.c_[y, 0.05 * y**2, 0 * X[:, 2:]], y),
        lambda X, y, rng: (X + np.outer(y > 0, [2, 0, 0, 0]), y > 0),
        lambda X, y, rng: (X[:, :2] + np.c_[y, y**2], y),
        lambda X, y, rng: (X * np.exp(y)[:, None], y),
        signal_in_outliers,
    ],
    ids=["strong", "faint second", "two classes", "full rank", "scale only", "in outliers"],
)
def test_skipping_low_dimensions_changes_nothing(make):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 4)) / np.sqrt(rng.chisquare(3, (20_000, 1)) / 3)
    X, y = make(X, rng.standard_normal(20_000), rng)
    model = NLPFC().fit(X, y)
    assert model.dimension_ == dimension_test(NLPFC(), X, y).dimension
    np.testing.assert_array_equal(model.transform(X), NLPFC(model.dimension_).fit_transform(X, y))


def test_automatic_dimension_waits_for_the_fallback():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y = rng.integers(3, size=10_000)
        X = np.c_[rng.standard_cauchy((len(y), 2)) + np.outer(y, [3, 0]), rng.random(len(y)) < 0.1]
        for rows in X, rotated(X, seed):
            with quietly():
                assert NLPFC().fit(rows, y).dimension_ == dimension_test(NLPFC(), rows, y).dimension
