"""Functions of y. Each f has independent columns and leaves out the constant."""

import numpy as np
from scipy.interpolate import BSpline


def knots(y, count=5):
    probabilities = np.linspace(0, 1, count)
    probabilities[[0, -1]] = 0.1 / (count - 1), 1 - 0.1 / (count - 1)
    found = np.unique(np.quantile(y, probabilities))
    return found if len(found) > 1 else np.unique(np.quantile(np.unique(y), probabilities))


def hats(y):
    at = knots(y)
    return np.column_stack([np.interp(y, at, row) for row in np.eye(len(at))])


def indicators(y):
    return (y[:, None] == np.unique(y)).astype(float)


def is_categorical(y):
    return y.dtype.kind not in "iuf" or len(np.unique(y[:1000])) <= 10 >= len(np.unique(y))


def automatic(y):
    return (indicators(y) if is_categorical(y) else hats(y))[:, 1:]


def polynomial(y, degree):
    return np.vander((y - y.mean()) / y.std(), degree + 1, increasing=True)[:, 1:]


def spline(y, count, degree):
    at = knots(y, count)
    padded = np.r_[[at[0]] * degree, at, [at[-1]] * degree]
    return BSpline.design_matrix(np.clip(y, at[0], at[-1]), padded, degree).toarray()[:, 1:]


def fourier(y, degree):
    angles = 2 * np.pi * np.outer((y - y.min()) / np.ptp(y), np.arange(1, degree + 1))
    return np.c_[np.cos(angles), np.sin(angles)]


def slice_labels(y, count):
    """Slices of equal size, for a y without ties."""
    ends = np.floor(len(y) * np.arange(1, count) / count + 0.5)
    return np.searchsorted(ends, np.argsort(np.argsort(y)), side="right")


def scale_functions(y):
    """NLPFC's g, whose rows sum to 1."""
    if not is_categorical(y):
        return hats(y)
    members = indicators(y)
    g = members[:, members.sum(axis=0) >= 5]
    if g.shape[1] == 0:
        return np.ones((len(y), 1))
    g[g.sum(axis=1) == 0] = 1 / g.shape[1]
    return g
