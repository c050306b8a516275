"""Ill-conditioned data keeps its rank, and loses no more accuracy than it must."""

from fractions import Fraction

import numpy as np
import pytest

from suffice.basis import Polynomial
from support import assert_close, cases, quietly, sine, two_signals

EPS = np.finfo(float).eps
as_fractions = np.vectorize(Fraction, otypes=[object])


def orthonormal_exactly(columns):
    """A well-conditioned basis of the centred columns, by Gram-Schmidt in rational arithmetic."""
    done = [np.full(len(columns), Fraction(1))]
    for column in columns.T:
        for earlier in done:
            column = column - earlier * (column @ earlier / (earlier @ earlier))
        done.append(column)
    basis = np.column_stack(done[1:]).astype(float)
    return basis / basis.std(axis=0)


def condition(X):
    return np.linalg.cond((X - X.mean(axis=0)) / X.std(axis=0))


def sensitivity(case, X, y):
    """How far the fit turns, relative to a small change in a well-conditioned X."""
    nudged = X + 1e-9 * np.random.default_rng(0).standard_normal(X.shape)
    first, second = (case.make().fit_transform(data, y) for data in (X, nudged))
    return max(1, sine(first - first.mean(axis=0), second - second.mean(axis=0)) / 1e-9)


def check_bound(case, X, y):
    model, exact = case.make().fit(X, y), orthonormal_exactly(as_fractions(X))
    reduced, expected = model.transform(X), case.make().fit_transform(exact, y)
    assert model.rank_ == X.shape[1]
    if case.name != "CORE":  # Its condition number is that within slices.
        assert model.condition_number_ == pytest.approx(condition(X), rel=0.3)
    error = sine(reduced - reduced.mean(axis=0), expected - expected.mean(axis=0))
    # LAD inverts the covariance of each slice, which magnifies the rounding in X once more.
    magnification = sensitivity(case, exact, y) if case.name == "LAD" else 1
    assert error <= max(2e-10, 10 * EPS * condition(X) * magnification)


@cases(lambda case: case.affine)
@pytest.mark.parametrize("k", [1e2, 4e2, 1e3, 1e4, 1e6, 1e8, 1e10])
def test_accuracy_bound(case, k):
    X, y = two_signals(300)
    left, right = np.linalg.qr(np.random.default_rng(1).standard_normal((2, 6, 6)))[0]
    white = np.linalg.qr(X - X.mean(axis=0))[0]
    check_bound(case, white @ (left * np.geomspace(1, 1 / k, 6)) @ right, y)


@cases(lambda case: case.affine)
def test_powers_up_to_seven(case):
    rng = np.random.default_rng(0)
    t = rng.uniform(1, 2, 300)
    with quietly():
        check_bound(case, t[:, None] ** np.arange(1, 8), t + 0.2 * rng.standard_normal(300))


@cases(lambda case: case.takes("basis"))
@pytest.mark.parametrize("outlier", [1e2, 1e6, 1e8, -1e8])
def test_polynomial_with_an_outlier_in_y(case, outlier):
    X, y = two_signals(300)
    y[7] = outlier
    exact = orthonormal_exactly(as_fractions(y)[:, None] ** np.arange(1, 5))
    with quietly():
        reduced = case.make(basis=Polynomial(4)).fit_transform(X, y)
        assert_close(reduced, case.make(basis=lambda _: exact).fit_transform(X, y), 1e-8)
