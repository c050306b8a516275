"""Principal fitted components, and the score test of dimension."""

from types import SimpleNamespace

import numpy as np
from scipy import linalg, stats


def weighted(X, f, d, w):
    """The unstructured model at rank d under weights w, with divisor n."""
    n = len(X)
    x_centre, f_centre = w @ X / w.sum(), w @ f / w.sum()
    x, f_centred = X - x_centre, f - f_centre
    Sxx = (x.T * w) @ x / n
    Sfx = (f_centred.T * w) @ x / n
    B = np.linalg.solve((f_centred.T * w) @ f_centred / n, Sfx)
    Sfit = Sfx.T @ B
    Sres = Sxx - Sfit
    values, V = linalg.eigh(Sfit, Sres)
    values, V = values[::-1], V[:, ::-1]
    alpha = V[:, :d]
    b = B @ alpha
    return SimpleNamespace(
        eigenvalues=values[: min(f.shape[1], X.shape[1])],
        alpha=alpha,
        v=(f - f.mean(axis=0)) @ b,
        W=np.c_[alpha, V[:, d:] / np.sqrt(1 + values[d:])],
        log_det=np.linalg.slogdet(Sres)[1] + np.log1p(values[d:]).sum(),
        mu=x_centre + Sres @ alpha @ b.T @ (f.mean(axis=0) - f_centre),
        x_centre=x_centre,
    )


def split(fit, X):
    """The linear part L and the quadratic part q."""
    whitened = (X - fit.mu) @ fit.W
    d = fit.alpha.shape[1]
    return whitened[:, :d], np.sum(whitened[:, d:] ** 2, axis=1)


def pfc(X, f, d, covariance="unstructured"):
    n, p = X.shape
    x = X - X.mean(axis=0)
    if covariance == "unstructured":
        fit = weighted(X, f, d, np.ones(n))
        alpha, eigenvalues, log_det, free = (
            fit.alpha,
            fit.eigenvalues,
            fit.log_det,
            p * (p + 1) // 2,
        )
    else:
        Q = np.linalg.qr(f - f.mean(axis=0))[0]
        C, variances = x.T @ Q / np.sqrt(n), x.var(axis=0)
        solve = isotropic if covariance == "isotropic" else diagonal
        alpha, eigenvalues, psi, free = solve(C, variances, d)
        log_det = np.log(psi).sum()
    return SimpleNamespace(
        alpha=alpha,
        reduced=x @ alpha,
        eigenvalues=eigenvalues,
        loglik=-n / 2 * (p * (1 + np.log(2 * np.pi)) + log_det),
        n_params=p + d * (p + f.shape[1] - d) + free,
    )


def isotropic(C, variances, d):
    U, s, _ = np.linalg.svd(C, full_matrices=False)
    psi = np.full(len(C), (variances.sum() - np.sum(s[:d] ** 2)) / len(C))
    return U[:, :d] / np.sqrt(psi[0]), s**2, psi, 1


def diagonal(C, variances, d):
    psi = variances - np.sum(C**2, axis=1)
    for _ in range(10_000):
        values, V = np.linalg.eigh(C.T @ (C / psi[:, None]))
        values, V = values[::-1], V[:, ::-1][:, :d]
        previous, psi = psi, variances - np.sum((C @ V) ** 2, axis=1)
        if np.allclose(psi, previous, rtol=1e-13, atol=0):
            break
    return C @ V / psi[:, None] / np.sqrt(values[:d]), values[: min(C.shape)], psi, len(C)


def score_statistic(E, f, v, w):
    """For whitened coordinates E, and the functions of y that v leaves."""
    controls, root = np.c_[np.ones(len(E)), v], np.sqrt(w)[:, None]
    residuals = f - controls @ np.linalg.lstsq(controls * root, f * root, rcond=None)[0]
    F0 = np.linalg.svd(residuals, full_matrices=False)[0][:, : f.shape[1] - v.shape[1]]
    S = (F0.T * w) @ E
    M = (F0.T * (w**2 * np.mean(E**2, axis=1))) @ F0
    return np.trace(S.T @ np.linalg.solve(M, S))


def score_test(X, f, fit, w):
    """The statistic, degrees of freedom and p-value for the rank of `fit`."""
    p, r, d = X.shape[1], f.shape[1], fit.alpha.shape[1]
    E = ((X - fit.x_centre) @ fit.W)[:, d:]
    statistic, df = score_statistic(E, f, fit.v, w), (p - d) * (r - d)
    return statistic, df, stats.chi2.sf(statistic, df)
