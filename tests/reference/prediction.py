"""The rules of prediction, on a reduced training set and reduced new rows."""

import numpy as np
from scipy import optimize, special, stats

from reference.nlpfc import log_densities
from reference.pfc import split


def inverse_weights(fit, v, eta, nu, X_new):
    """Cook's rule: the weight of each training row, for each new row."""
    L, q = split(fit, X_new)
    m = q[:, None] + np.sum((L[:, None] - v) ** 2, axis=2)
    return special.softmax(log_densities(m, eta, nu, X_new.shape[1]), axis=1)


def discriminant_weights(reduced, labels, new, ddof):
    """The weight of each training row when each class or slice is normal."""
    logs = np.empty((len(new), len(labels)))
    for label in np.unique(labels):
        part = reduced[labels == label]
        normal = stats.multivariate_normal(part.mean(axis=0), np.cov(part.T, ddof=ddof))
        logs[:, labels == label] = normal.logpdf(new)[:, None]
    return special.softmax(logs, axis=1)


def quantiles(weights, y, probability):
    return np.array(
        [np.quantile(y, probability, weights=w, method="inverted_cdf") for w in weights]
    )


def forward(L, q, y):
    """The coefficients of y on (1, L), and the power of 1 + Q/median(Q) in the errors' scale."""
    Q, design = q + np.sum(L**2, axis=1), np.c_[np.ones(len(y)), L]

    def fit(power):
        scale = (1 + Q / np.median(Q)) ** power
        coefficients, squares = np.linalg.lstsq(design / scale[:, None], y / scale, rcond=None)[:2]
        return coefficients, np.log(squares[0]) / 2 + np.log(scale).mean()

    power = optimize.minimize_scalar(
        lambda power: fit(power)[1], bounds=(-1, 1), options={"xatol": 1e-9}
    ).x
    return fit(power)[0], power
