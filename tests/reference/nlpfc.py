"""NLPFC by its definition, and its tests."""

from types import SimpleNamespace

import numpy as np
from scipy import linalg, optimize, special, stats

from reference import bases, wide
from reference.pfc import score_statistic, split, weighted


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


def discrete_columns(X):
    """Whether one value holds half of the rows."""
    return np.array([np.unique(x, return_counts=True)[1].max() >= len(X) / 2 for x in X.T])


def leverages(regressors, w):
    design = np.c_[np.ones(len(w)), regressors] * np.sqrt(w)[:, None]
    return np.sum(linalg.orth(design) ** 2, axis=1)


def given_discrete(fit, discrete):
    """The matrix that takes x - mu to the whitened residual of its continuous columns on its
    discrete ones, and the matrix that takes v(y) to the mean of that residual."""
    delta = np.linalg.inv(fit.W @ fit.W.T)
    C, D = np.eye(len(delta))[:, ~discrete], np.eye(len(delta))[:, discrete]
    residual = C - D @ np.linalg.solve(D.T @ delta @ D, D.T @ delta @ C)
    whitening = residual @ np.linalg.inv(np.linalg.cholesky(residual.T @ delta @ residual)).T
    return whitening, (delta @ fit.alpha).T @ whitening


def quadratic_coordinates(fit, discrete):
    """The matrix that takes x - mu to coordinates whose squares add up to q."""
    whitening, means = given_discrete(fit, discrete)
    return whitening @ linalg.null_space(means) if len(means) else whitening


def reduction(fit, X, discrete):
    """L and q. Without more continuous columns than directions, q is that of all columns."""
    L, q = split(fit, X)
    if np.sum(~discrete) > L.shape[1]:
        q = np.sum(((X - fit.mu) @ quadratic_coordinates(fit, discrete)) ** 2, axis=1)
    return L, q


def distances(fit, X, discrete):
    whitening, means = given_discrete(fit, discrete)
    return np.sum(((X - fit.mu) @ whitening - fit.v @ means) ** 2, axis=1)


def studentised(m, plain_leverages, w, p):
    """Left-out distances with equal variances, and with the mean of w m equal to p."""
    m, has_residual = m * (1 - plain_leverages), plain_leverages < 1 - 1e-6
    m[~has_residual] = np.average(m[has_residual], weights=w[has_residual])
    return m * p / np.mean(w * m)


def left_out_distances(fit, X, discrete, w):
    m = distances(fit, X, discrete)
    if not discrete.any():
        return m
    m = m / np.maximum(1 - leverages(X[:, discrete], w), 1e-15) ** 2
    return studentised(m, leverages(X[:, discrete], np.ones(len(X))), w, np.sum(~discrete))


def settled(old, new, tol):
    return np.sqrt(np.mean(np.log(new / old) ** 2)) < tol


def reweight(measure, g, nu, least, tol, max_iter):
    """The iteration. `measure` takes weights to distances and the number of columns behind them.
    `nu` is None to estimate it, or infinite for normal errors."""
    estimate_nu, nu = nu is None, max(4, least) if nu is None else nu
    w, theta = np.ones(len(g)), None
    for _ in range(max_iter):
        m, p = measure(w)
        if theta is None:
            theta = np.full(g.shape[1], np.log(np.median(m) / p))
        theta = update_scale(m, g, theta, nu, p, np.sqrt(tol))
        if estimate_nu:
            nu = update_tail(m * np.exp(-g @ theta), p, least)
        level = np.mean(g @ theta)
        theta, m = theta - level, m * np.exp(-level)
        previous, w = w, (1 + p / nu) / (np.exp(g @ theta) + m / nu)
        if converged := settled(previous, w, tol):
            break
    return SimpleNamespace(w=previous, theta=theta, level=level, nu=nu, converged=converged)


def nlpfc(X, f, g, d, nu=None, tol=1e-6, max_iter=200, discrete=None):
    discrete = discrete_columns(X) if discrete is None else discrete
    n, p = len(X), np.sum(~discrete)
    least = min(max(1, 2 * p * (d + 1) / (n - d - 1)), 1000)

    def measure(w):
        return left_out_distances(weighted(X, f, d, w), X, discrete, w), p

    last = reweight(measure, g, nu, least, tol, max_iter)
    fit = weighted(X, f, d, last.w)
    fit.w, fit.converged, fit.discrete = last.w, last.converged, discrete
    fit.W, fit.alpha, fit.v = (part * np.exp(-last.level / 2) for part in (fit.W, fit.alpha, fit.v))
    fit.nu, fit.scale = last.nu, np.exp(last.theta)

    log_det = -2 * np.linalg.slogdet(given_discrete(fit, discrete)[0][~discrete])[1]
    densities = log_densities(distances(fit, X, discrete), g @ last.theta, fit.nu, p)
    errors = wide.residuals(X[:, discrete], fit.v)
    log_det_of_discrete = np.linalg.slogdet(2 * np.pi * np.e * errors.T @ errors / n)[1]
    fit.loglik = densities.sum() - n / 2 * (log_det + log_det_of_discrete)
    fit.objective = fit.loglik - penalty(last.theta, p)
    return fit


def per_row(X, f, d, tol=1e-6, max_iter=200):
    w, discrete = np.ones(len(X)), discrete_columns(X)
    for _ in range(max_iter):
        fit = weighted(X, f, d, w)
        m = left_out_distances(fit, X, discrete, w)
        c = np.maximum(m / np.median(m), 0.1)
        fit.w, w = w, stats.gmean(c) / c
        fit.converged = settled(fit.w, w, tol)
        if fit.converged:
            break
    fit.discrete = discrete
    return fit


def refitted_distances(Z, f, w, ridge):
    """Each row's distance from the ridged fit to the others, and the effective count of columns."""
    n, design = len(Z), np.c_[np.ones(len(Z)), f]

    def fit(rows):
        roots = np.sqrt(w[rows] / n)[:, None]
        errors = Z - design @ np.linalg.lstsq(design[rows] * roots, Z[rows] * roots, rcond=None)[0]
        scatter = (errors[rows] * roots).T @ (errors[rows] * roots)
        return errors, scatter, scatter + ridge * np.eye(Z.shape[1])

    m = np.empty(n)
    for i in range(n):
        errors, _, delta = fit(np.arange(n) != i)
        m[i] = errors[i] @ np.linalg.solve(delta, errors[i])
    _, scatter, delta = fit(np.arange(n))
    return m, np.trace(np.linalg.solve(delta, scatter))


def shrunk(X, f, g, d, amount, tol=1e-6, max_iter=200):
    """The shrunk fit, with p x p matrices and a refit for each row."""
    (n, p), discrete = X.shape, discrete_columns(X)

    def standardised(w):
        centred = X - np.average(X, axis=0, weights=w)
        return centred / np.sqrt(w @ centred**2 / n)

    def measure(w):
        Z, ridge = standardised(w), p / min(p, n - 1)
        m, columns = refitted_distances(Z, f, w, ridge)
        m_of_discrete, columns_of_discrete = refitted_distances(Z[:, discrete], f, w, ridge)
        columns = max(columns - columns_of_discrete, 1)
        return studentised(m - m_of_discrete, leverages(f, np.ones(n)), w, columns), columns

    fit = reweight(measure, g, None, 1, tol, max_iter)
    Z, roots = standardised(fit.w), np.sqrt(fit.w / n)[:, None]
    F = f - np.average(f, axis=0, weights=fit.w)
    fitted = F @ np.linalg.lstsq(F * roots, Z * roots, rcond=None)[0]
    Sfit, Sres = ((part * roots).T @ (part * roots) for part in (fitted, Z - fitted))
    delta = Sres + amount * np.eye(p)
    values, V = linalg.eigh(Sfit, delta)
    alpha = V[:, ::-1][:, :d]
    centred = Z - fitted.mean(axis=0) @ alpha @ (delta @ alpha).T
    moving = np.linalg.qr((delta @ alpha)[~discrete])[0]
    rest = centred[:, ~discrete] - centred[:, ~discrete] @ moving @ moving.T
    fit.L, fit.q = centred @ alpha, np.sum(rest**2, axis=1)
    fit.eigenvalues, fit.scale = values[::-1][: f.shape[1]], np.exp(fit.theta)
    return fit


def score_test(X, f, fit):
    """The statistic is a sum over the coordinates behind q, and the others that L leaves."""
    p, r, d = X.shape[1], f.shape[1], fit.alpha.shape[1]
    remaining = fit.W[:, d:]
    of_q = np.linalg.lstsq(remaining, quadratic_coordinates(fit, fit.discrete), rcond=None)[0]
    others = linalg.null_space(of_q.T) if of_q.size else np.eye(p - d)
    blocks = [(X - fit.x_centre) @ remaining @ block for block in (of_q, others) if block.size]
    statistic, df = sum(score_statistic(E, f, fit.v, fit.w) for E in blocks), (p - d) * (r - d)
    return statistic, df, stats.chi2.sf(statistic, df)


def quadratic_test(X, f, g, d):
    """The F statistic, its two degrees of freedom, and the p-value."""
    n = len(X)
    fit = weighted(X, f, d, np.ones(n))
    discrete = discrete_columns(X)
    discrete &= np.sum(~discrete) > d
    L, q = reduction(fit, X, discrete)
    s = distances(fit, X, discrete) - q
    h = leverages(np.c_[fit.v, X[:, discrete]], np.ones(n))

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
