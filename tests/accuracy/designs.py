"""Random predictors, and inverse regressions with one known direction."""

import numpy as np
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from suffice.basis import Polynomial

CUBIC = Polynomial(3)
SIZES = [(200, 6), (500, 10), (5000, 20)]
LAWS = ["normal", "t5", "uniform"]


def predictors(rng, law, n, p):
    """Uncorrelated columns of variance 1."""
    if law == "uniform":
        return rng.uniform(-np.sqrt(3), np.sqrt(3), (n, p))
    X = rng.standard_normal((n, p))
    return X * np.sqrt(3 / rng.chisquare(5, (n, 1))) if law == "t5" else X


def t_scales(rng, n, nu):
    return nu / rng.chisquare(nu, n)


def draw(design, rng, n=200, p=10, signal=1.0):
    """X, y, a basis and the true direction; `design` is a set of words."""
    if "joint-t" in design:
        scatter = toeplitz(0.9 ** np.arange(p + 1))
        rows = rng.multivariate_normal(np.zeros(p + 1), scatter, n, method="cholesky")
        rows *= np.sqrt(t_scales(rng, n, 4))[:, None]
        truth = np.linalg.solve(scatter[:p, :p], scatter[:p, p])
        return rows[:, :p], rows[:, p], Polynomial(1), truth

    if "binary" in design:
        y = rng.integers(2, size=n)
        v, c = 2.0 * y - 1, np.where(y, 10 / 3, 1 / 3)
    elif "five-classes" in design:
        y = rng.integers(5, size=n)
        v = (y - 2) / np.sqrt(2)
        c = np.exp(v)
    else:
        v = y = rng.standard_normal(n)
        c = np.exp(y)
    c = c if "varying" in design else np.ones(n)
    for word, nu in [("t5", 5), ("t3", 3), ("cauchy", 1)]:
        c = c * t_scales(rng, n, nu) if word in design else c
    if "contaminated" in design:
        c = np.where(rng.random(n) < 0.1, 25.0, 1.0)

    delta = toeplitz(0.5 ** np.arange(p))
    alpha = np.resize([1, -0.5], p)
    alpha /= np.sqrt(alpha @ delta @ alpha)
    errors = rng.multivariate_normal(np.zeros(p), delta, n, method="cholesky")
    X = np.outer(signal * v, delta @ alpha) + errors * np.sqrt(c)[:, None]
    return X, y, CUBIC if y.dtype.kind == "f" else "auto", alpha


def samples(design, count, **sizes):
    rng = np.random.default_rng(0)
    return (draw(design.split(), rng, **sizes) for _ in range(count))


def mean_of(trial, runs):
    rng = np.random.default_rng(0)
    return np.mean([trial(rng) for _ in range(runs)], axis=0)


def autoregressive(rng, n, p, correlation):
    """Standard normal columns with correlation ** |j - k| between columns j and k."""
    X = rng.standard_normal((n, p))
    X[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], X)


def autoregressive_root(p, correlation):
    """R with R'R their covariance. Angles between columns of R B are those of the variables XB."""
    return np.linalg.cholesky(toeplitz(correlation ** np.arange(p))).T
