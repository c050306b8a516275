"""Projection pursuit's objective and map, and the link that predicts, from their definitions."""

import numpy as np
from scipy.spatial.distance import cdist

SEGMENTS, TAIL, WAVES = 12, 0.005, 4


def variance(columns, w):
    return np.average((columns - np.average(columns, 0, w)) ** 2, 0, w)


def tally(x, w):
    values, positions = np.unique(x, return_inverse=True)
    return values, np.bincount(positions, w)


def knots_of(x, w):
    values, weights = tally(x, w)
    if len(values) <= SEGMENTS + 1:
        return values
    reached = np.cumsum(np.minimum(weights, w.sum() / SEGMENTS))
    shares = np.linspace(TAIL, 1 - TAIL, SEGMENTS + 1)
    return np.unique(values[np.searchsorted(reached, shares * reached[-1])])


def column_features(x, w, new, is_additive):
    """The centred features of one column, at some new values."""
    commonest = max(0.5, tally(x, w)[1].max() / w.sum())
    room = (4 * commonest * (1 - commonest)) ** 0.25
    knots = knots_of(x, w)

    def parts(values):
        if not is_additive:
            return values[:, None]
        ramps = np.clip((values[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        return ramps if len(knots) == 2 else np.c_[ramps @ np.diff(knots), ramps.sum(1), ramps]

    variances = variance(parts(x), w)
    if len(variances) > 1:
        # The two lines share a variance of 1, and so do the steps of the walk.
        variances = np.r_[2 * variances[:2], np.full(len(knots) - 1, variances[2:].sum())]
    return (parts(new) - np.average(parts(x), 0, w)) * room / np.sqrt(variances)


def features(X, w, new, is_additive):
    """The matrix A for some new rows, and the column of X that each feature belongs to."""
    blocks = [column_features(x, w, at, is_additive) for x, at in zip(X.T, new.T, strict=True)]
    return np.hstack(blocks), np.repeat(np.arange(X.shape[1]), [b.shape[1] for b in blocks])


def targets(y, w, kind):
    """Functions of y whose variances sum to 1. A sample has under 64 distinct values here."""
    values, weights = tally(y, w)
    if kind == "classes":
        F = (y[:, None] == values).astype(float)
        return F / np.sqrt(variance(F, w).sum())
    ranks = np.interp(y, values, (np.cumsum(weights) - weights / 2) / w.sum())
    waves = np.arange(1, 1 + min(WAVES, len(values) - 2)) if kind == "central" else []
    F = np.c_[y, np.cos(np.pi * np.outer(ranks, waves))]
    return F / np.sqrt(variance(F, w) * F.shape[1])


def objective(A, owners, F, w, kind, penalty, B, centres):
    """B and the centres have a column for each coordinate."""
    n, p, Z = w.sum(), owners.max() + 1, A @ B
    design = np.c_[np.exp(-cdist(Z, centres, "sqeuclidean") / 2), Z, np.ones(len(Z))]
    ridge = 0.1 * np.sqrt(1 + penalty / 100) * np.r_[np.ones(design.shape[1] - 1), 0]
    W = np.linalg.solve(design.T * w @ design + np.diag(ridge), design.T * w @ F)
    errors = (w @ (F - design @ W) ** 2 + ridge @ W**2) / n
    crowding = A.shape[1] / len(A)
    if kind == "classes":
        loss = errors.sum() + min(0.1 * crowding, 0.3)
    else:
        loss = np.prod(errors * len(errors) + min(0.01 * crowding, 0.02)) ** (1 / len(errors))
    corner = 0.1 / np.sqrt(p)
    norms = np.sqrt(np.bincount(owners, (B**2).sum(axis=1)) + corner**2) - corner
    return np.log(loss) / 2 + penalty / (2 * n * np.sqrt(p)) * norms.sum()


def kriging(link, Z, y, w, ridge, new):
    """The surface on a fitted link's metric and centres, at some new coordinates."""
    metric, centres = link["metric"], link["centres"]

    def design(rows):
        u = (np.clip(rows, Z.min(0), Z.max(0)) - metric["origin"]) @ metric["matrix"]
        first, second = np.tril_indices(u.shape[1])
        return np.c_[
            np.exp(-cdist(u, centres) / 2), u[:, first] * u[:, second] / 4, u, np.ones(len(u))
        ]

    m, d = centres.shape
    ridges = 1e-4 * max(ridge, 1), ridge, min(ridge, 1), 0
    penalty = np.diag(np.repeat(ridges, [m, d * (d + 1) // 2, d, 1]))
    penalty[:m, :m] += ridge * np.exp(-cdist(centres, centres) / 2)
    return design(new) @ np.linalg.solve(design(Z).T * w @ design(Z) + penalty, design(Z).T * w @ y)
