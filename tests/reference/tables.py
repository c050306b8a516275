"""A table's terms, its isolated values and the filling of its gaps, row by row."""

import numpy as np


def isolated(values):
    """Those outside the narrowest range of 10 values and over 95% of rows that is far from them."""
    distinct, best = np.unique(values), np.zeros(len(values), bool)
    for low in distinct[: len(values) // 20 + 1]:
        for high in distinct[::-1][: len(values) // 20 + 1]:
            outside = (values < low) | (values > high)
            distances = np.maximum(low - values, values - high)[outside]
            is_usual = len(np.unique(values[~outside])) >= 10 and outside.mean() < 0.05
            if is_usual and (distances > 10 * (high - low)).all() and outside.sum() > best.sum():
                best = outside
    return best


def completed(X, mean, covariance):
    """The rows with conditional means in their gaps, and the mean conditional covariance."""
    rows, extra = X.copy(), np.zeros_like(covariance)
    for row in rows:
        m, o = np.isnan(row), ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(o, o)], covariance[np.ix_(o, m)]).T
        row[m] = mean[m] + slopes @ (row[o] - mean[o])
        extra[np.ix_(m, m)] += covariance[np.ix_(m, m)] - slopes @ covariance[np.ix_(o, m)]
    return rows, extra / len(X)


def normal_model(X, steps=8):
    """EM from independent columns, with p / n of each variance added to it."""
    (n, p), mean, covariance = X.shape, np.nanmean(X, axis=0), np.diag(np.nanvar(X, axis=0))

    def with_ridge(covariance):
        return covariance + p / n * np.diag(np.diag(covariance))

    for _ in range(steps):
        rows, extra = completed(X, mean, with_ridge(covariance))
        mean, covariance = rows.mean(axis=0), np.cov(rows.T, bias=True) + extra
    return mean, with_ridge(covariance)


def terms(numbers, labels):
    """The filled numbers, and indicators of each label and of each column's 5 or more gaps."""
    gaps = np.isnan(numbers)
    X = np.c_[numbers, labels[:, None] == np.unique(labels)]
    return np.c_[completed(X, *normal_model(X))[0], gaps[:, gaps.sum(axis=0) >= 5]]
