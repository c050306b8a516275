"""Exponential-family PFC, by a general optimiser on the penalised likelihood."""

from types import SimpleNamespace

import numpy as np
from scipy import optimize, special, stats

TRIALS = {"bernoulli": 1, "genotype": 2}


def column(family, x, eta):
    """The log likelihood, its derivative in each eta, and the dispersion."""
    if family == "normal":
        variance = np.mean((x - eta) ** 2)
        return stats.norm.logpdf(x, eta, np.sqrt(variance)).sum(), (x - eta) / variance, variance
    if family == "poisson":
        return np.sum(x * eta - np.exp(eta) - special.gammaln(x + 1)), x - np.exp(eta), 1
    m = TRIALS[family]
    loglik = np.sum(x * eta - m * np.logaddexp(0, eta) + np.log(special.comb(m, x)))
    return loglik, x - m * special.expit(eta), 1


def generalized_pfc(X, f, d, families, ising=False):
    (n, p), r = X.shape, f.shape[1]
    F, centred = np.sqrt(n) * np.linalg.qr(f - f.mean(axis=0))[0], X - X.mean(axis=0)
    ridge, others = np.array(families)[:, None] != "normal", ising * (1 - np.eye(p))

    def unpack(theta):
        mu, G, V, J = np.split(theta, np.cumsum([p, p * d, r * d]))
        G, V, J = G.reshape(p, d), V.reshape(r, d), J.reshape(p, p) * others
        eta = mu + F @ V @ G.T + centred @ J
        return G, V, J, *map(np.array, zip(*map(column, families, X.T, eta.T), strict=True))

    def loss(theta):
        G, V, J, logliks, scores, _ = unpack(theta)
        penalised = ridge * G @ V.T
        slope = scores @ F - penalised
        parts = scores.sum(axis=1), slope @ V, slope.T @ G, centred.T @ scores.T * others - J
        value = logliks.sum() - (np.sum(penalised**2) + np.sum(J**2)) / 2
        return -value / n, -np.concatenate([part.ravel() for part in parts]) / n

    V = np.linalg.svd((centred / X.std(axis=0)).T @ F)[2][:d].T
    start = np.r_[np.zeros(p + p * d), V.ravel(), np.zeros(p * p)]
    best = optimize.minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-9})
    G, _, _, logliks, _, dispersions = unpack(best.x)
    return SimpleNamespace(
        reduced=centred @ (G / dispersions[:, None]),
        loglik=logliks.sum(),
        n_params=p + d * (p + r - d) + list(families).count("normal"),
    )
