"""NLPFC by its definition, and the test of its quadratic term."""

import numpy as np
from scipy import optimize, special, stats

from reference import bases
from reference.pfc import split, weighted


def log_densities(m, eta, nu, p):
    z = m * np.exp(-eta)
    if np.isinf(nu):
        return -(p * np.log(2 * np.pi) + p * eta + z) / 2
    constant = special.gammaln((nu + p) / 2) - special.gammaln(nu / 2) - p / 2 * np.log(nu * np.pi)
    return constant - p / 2 * eta - (nu + p) / 2 * np.log1p(z / nu)


def penalty(theta, p):
    return p / 2 * np.sum(np.exp(theta.mean() - theta) - 1)


def update_scale(m, g, theta, nu, p, last_step):
    def objective(theta):
        return log_densities(m, g @ theta, nu, p).sum() - penalty(theta, p)

    C = np.eye(len(theta)) - 1 / len(theta)
    for _ in range(20):
        z = m * np.exp(-g @ theta)
        a = z * (1 + p / nu) / (1 + z / nu)
        e = p / 2 * np.exp(-C @ theta)
        hessian = (g.T * (a / (2 + 2 * z / nu))) @ g + C @ np.diag(e) @ C
        step = np.linalg.solve(hessian, g.T @ (a - p) / 2 + C @ e)
        step /= max(1, np.abs(step).max() / 2)
        while np.abs(step).max() >= 1e-3 and objective(theta + step) < objective(theta):
            step /= 2
        theta = theta + step
        if np.abs(step).max() < last_step:
            break
    return theta


def update_tail(z, p, least):
    def score(log_nu):
        nu = np.exp(log_nu)
        rows = np.mean((z - p) / (nu + z) - np.log1p(z / nu))
        return special.digamma((nu + p) / 2) - special.digamma(nu / 2) + rows

    if score(np.log(least)) <= 0:
        return least
    if score(np.log(1000)) >= 0:
        return 1000.0
    return np.exp(optimize.brentq(score, np.log(least), np.log(1000), xtol=1e-9))


def distances(fit, X):
    L, q = split(fit, X)
    return q + np.sum((L - fit.v) ** 2, axis=1)


def settled(old, new, tol):
    return np.sqrt(np.mean(np.log(new / old) ** 2)) < tol


def nlpfc(X, f, g, d, nu=None, tol=1e-6, max_iter=200):
    """`nu` is None to estimate it, or infinite for normal errors."""
    n, p = X.shape
    least = min(max(1, 2 * p * (d + 1) / (n - d - 1)), 1000)
    estimate_nu, nu = nu is None, max(4, least) if nu is None else nu
    w, theta = np.ones(n), None
    for iteration in range(1, max_iter + 1):
        fit = weighted(X, f, d, w)
        fit.w, fit.n_iter = w, iteration
        m = distances(fit, X)
        if theta is None:
            theta = np.full(g.shape[1], np.log(np.median(m) / p))
        theta = update_scale(m, g, theta, nu, p, np.sqrt(tol))
        if estimate_nu:
            nu = update_tail(m * np.exp(-g @ theta), p, least)
        level = np.mean(g @ theta)
        theta, m = theta - level, m * np.exp(-level)
        eta = g @ theta
        w = np.exp(-eta) * (1 + p / nu) / (1 + m * np.exp(-eta) / nu)
        fit.converged = settled(fit.w, w, tol)
        if fit.converged:
            break
    fit.W, fit.alpha, fit.v = (part * np.exp(-level / 2) for part in (fit.W, fit.alpha, fit.v))
    fit.nu, fit.scale = nu, np.exp(theta)
    fit.loglik = log_densities(m, eta, nu, p).sum() - n / 2 * (fit.log_det + p * level)
    fit.objective = fit.loglik - penalty(theta, p)
    return fit


def per_row(X, f, d, tol=1e-6, max_iter=200):
    w = np.ones(len(X))
    for _ in range(max_iter):
        fit = weighted(X, f, d, w)
        m = distances(fit, X)
        c = np.maximum(m / np.median(m), 0.1)
        fit.w, w = w, stats.gmean(c) / c
        fit.converged = settled(fit.w, w, tol)
        if fit.converged:
            break
    return fit


def quadratic_test(X, f, g, d):
    """The F statistic, its two degrees of freedom, and the p-value."""
    n = len(X)
    fit = weighted(X, f, d, np.ones(n))
    L, q = split(fit, X)
    s = np.sum((L - fit.v) ** 2, axis=1)
    h = np.sum(np.linalg.qr(np.c_[np.ones(n), fit.v])[0] ** 2, axis=1)

    def scores(values):
        return stats.norm.ppf(stats.rankdata(values) / (n + 1))

    def regress(columns):
        design, response = np.column_stack(columns), scores(q / (n * (1 - h) - s))
        coefficients, _, rank, _ = np.linalg.lstsq(design, response, rcond=1e-10)
        return np.sum((response - design @ coefficients) ** 2), rank

    controls = [np.ones(n), *map(bases.hats, L.T)]
    if d >= 2:
        controls.append(bases.hats(np.sum(L**2 / L.var(axis=0), axis=1)))
    small, small_rank = regress(controls)
    large, large_rank = regress([*controls, g, *([scores(s / (1 - h))] if d >= 1 else [])])
    df = large_rank - small_rank, n - large_rank
    statistic = (small - large) / df[0] / (large / df[1])
    return statistic, df, stats.f.sf(statistic, *df)
