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


def forward_model(name, rng, n=400, p=10):
    """X, y and the true directions of a regression of y on X."""
    X, e = autoregressive(rng, n, p, 0.5 * (name == "A")), rng.standard_normal(n)
    if name == "E":
        X[:, 1] = np.abs(X[:, 0]) + 0.3 * X[:, 1]
    if name == "heavy":
        X /= np.sqrt(rng.chisquare(3, (n, 1)) / 3)
    x1, x2, x3 = X[:, :3].T
    t = (x1 + x2 + x3) / 2
    links = {
        "A": lambda: t + np.sin(2 * t) / 2 + 0.5 * e,
        "B": lambda: x1 / (0.5 + (x2 + 1.5) ** 2) + 0.2 * e,
        "C": lambda: x1**2 + 2 * np.abs(x2) + 0.5 * e,
        "D": lambda: x1 + 0.5 * np.exp(x2) * e,
        "E": lambda: (x1 + 0.5) ** 2 + 0.5 * e,
        "weak": lambda: 3 * x1 + x2**2 / 2 + 0.3 * e,
        "three": lambda: x1 * x2 + np.sin(2 * x3) + 0.2 * e,
        "heavy": lambda: np.sin(x1) + 2 * np.tanh(x2) ** 2 + 0.2 * e,
    }
    B = np.eye(p)[:, : {"A": 3, "E": 1, "three": 3}.get(name, 2)]
    return X, links[name](), B.sum(axis=1, keepdims=True) if name == "A" else B


def distance(A, B):
    """Between the spans of two sets of d columns, from 0 to 1."""
    return np.linalg.norm(A @ np.linalg.pinv(A) - B @ np.linalg.pinv(B)) / np.sqrt(2 * A.shape[1])


def curved_index(name, rng, n):
    """X, y, and the one function of X that y depends on."""
    X, e = rng.standard_normal((n, 10)), rng.standard_normal(n)
    x1, x2 = X[:, :2].T
    t = {
        "K1": x1 / (0.5 + (x2 + 1.5) ** 2),
        "K2": np.hypot(x1, x2),
        "K3": np.sin(x1) + x1 * x2,
        "K4": x1**2 + x2**2,
    }[name]
    links = {
        "K1": lambda: t + 0.2 * e,
        "K2": lambda: t * np.log(t) + 0.2 * e,
        "K3": lambda: np.exp(t / 2 + 0.2 * e),
        "K4": lambda: t * e,
    }
    return X, links[name](), t
