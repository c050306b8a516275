"""The standard data, and timing in grams: multiples of the time NumPy takes for X.T @ X."""

import time

import numpy as np

PAUSE = 0.3
"""OpenBLAS's threads spin after a call, and would slow the next contestant."""


def standard_data(n, p):
    """y is standard normal, X is multivariate t5, and y is added to the first column."""
    rng = np.random.default_rng(0)
    y = rng.standard_normal(n)
    X = rng.standard_normal((n, p))
    X /= np.sqrt(rng.chisquare(5, n) / 5)[:, None]
    X[:, 0] += y
    return X, y


def best_time(call, runs=7):
    time.sleep(PAUSE)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def gram(X):
    return best_time(lambda: X.T @ X)
