"""The standard data, and timing in grams: multiples of the time NumPy takes for X.T @ X."""

import ctypes
import re
import time
from pathlib import Path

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


def peak_memory():
    """The peak resident size, in bytes."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def extra_memory(call):
    """How far the call raises the peak resident size, in bytes. It needs Linux with glibc."""

    # Freed memory that the allocator still holds would hide the call's own needs.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_memory()
    call()
    return peak_memory() - before
