"""The moment methods' kernels, on the whitened rows z."""

from types import SimpleNamespace

import numpy as np
from scipy import linalg, optimize


def whiten(X, groups=None):
    """z, centred within any groups, and the symmetric matrix that whitens it."""
    groups = np.zeros(len(X)) if groups is None else groups
    centred = X.copy()
    for group in np.unique(groups):
        centred[groups == group] -= X[groups == group].mean(axis=0)
    values, vectors = np.linalg.eigh(centred.T @ centred / len(X))
    inverse_root = vectors / np.sqrt(values) @ vectors.T
    return centred @ inverse_root, inverse_root


def eigen(kernel):
    """By decreasing absolute value."""
    values, vectors = np.linalg.eigh(kernel)
    order = np.argsort(-np.abs(values))
    return values[order], vectors[:, order]


def orthonormal(f):
    """Centred columns with identity covariance that span f, which may hold the constant."""
    return linalg.orth(f - f.mean(axis=0), rcond=1e-10) * np.sqrt(len(f))


def slices_of(z, labels):
    parts = [z[labels == label] for label in np.unique(labels)]
    return [
        SimpleNamespace(
            share=len(part) / len(z),
            mean=part.mean(axis=0),
            cov=np.atleast_2d(np.cov(part.T, bias=True)),
        )
        for part in parts
    ]


def sir(z, labels):
    return sum(s.share * np.outer(s.mean, s.mean) for s in slices_of(z, labels))


def pir(z, f):
    C = z.T @ orthonormal(f) / len(z)
    return C @ C.T


def save(z, labels):
    identity = np.eye(z.shape[1])
    return sum(s.share * (identity - s.cov) @ (identity - s.cov) for s in slices_of(z, labels))


def dr(z, labels):
    """Li and Wang's definition, by pairs of slices."""
    slices, kernel = slices_of(z, labels), 0
    for a in slices:
        for b in slices:
            gap = (
                2 * np.eye(z.shape[1]) - a.cov - b.cov - np.outer(a.mean - b.mean, a.mean - b.mean)
            )
            kernel = kernel + a.share * b.share * gap @ gap
    return kernel


def phd_response(z, y, kind):
    r = (y - y.mean()) / y.std()
    return r - z @ (z.T @ r / len(z)) if kind == "residual" else r


def phd(z, y, kind):
    return (z.T * phd_response(z, y, kind)) @ z / len(z)


def iht(z, y, scale_columns=False):
    H = phd(z, y, "response")
    columns = [z.T @ phd_response(z, y, "response") / len(z)]
    while len(columns) < z.shape[1]:
        columns.append(H @ columns[-1])
    B = np.column_stack(columns)
    B = B / np.linalg.norm(B, axis=0) if scale_columns else B
    return B @ B.T


def pc(X):
    return np.atleast_2d(np.cov(X.T, bias=True))


def ire(z, labels, d, reweightings=0):
    """An orthonormal basis in z, and the least discrepancy, found by a general optimiser."""
    n, p = z.shape
    members = labels[:, None] == np.unique(labels)
    J = (members - members.mean(axis=0)) @ linalg.null_space(np.ones((1, members.shape[1])))
    zeta = z.T @ J / n

    def whitener(fitted):
        products = np.einsum("ik,ij->ikj", J - z @ fitted, z).reshape(n, -1)
        return np.linalg.inv(np.linalg.cholesky(np.cov(products.T, bias=True)))

    def residuals(B, T):
        design, target = T @ np.kron(np.eye(J.shape[1]), B), T @ zeta.T.ravel()
        return target - design @ np.linalg.lstsq(design, target, rcond=None)[0]

    if d == 0:
        return np.zeros((p, 0)), n * np.sum((whitener(0 * zeta) @ zeta.T.ravel()) ** 2)
    B, fitted = eigen(sir(z, labels))[1][:, :d], zeta
    for _ in range(reweightings + 1):
        T, rest = whitener(fitted), linalg.null_space(B.T)
        best = optimize.least_squares(
            lambda A, B=B, rest=rest, T=T: residuals(B + rest @ A.reshape(-1, d), T),
            np.zeros((p - d) * d),
            jac="3-point",
            xtol=1e-14,
            ftol=1e-15,
            gtol=1e-14,
            max_nfev=20_000,
        )
        B = np.linalg.qr(B + rest @ best.x.reshape(-1, d))[0]
        fitted = B @ B.T @ zeta
    return B, 2 * n * best.cost
