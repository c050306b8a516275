"""The permutation test and the ladle, for a kernel given as a function of z and y."""

import numpy as np

from reference.kernels import eigen, whiten


def permutation_pvalue(kernel, X, y, d, count, rng):
    z = whiten(X)[0]
    values, vectors = eigen(kernel(z, y))
    z = z @ vectors
    permuted = (whiten(np.c_[z[:, :d], rng.permutation(z[:, d:])])[0] for _ in range(count))
    as_large = sum(eigen(kernel(rows, y))[0][d:].sum() >= values[d:].sum() for rows in permuted)
    return (1 + as_large) / (1 + count)


def ladle(kernel, X, y, count, rng):
    z = whiten(X)[0]
    values, vectors = eigen(kernel(z, y))
    f = np.zeros(z.shape[1])
    for rows in rng.integers(len(z), size=(count, len(z))):
        again = eigen(kernel(whiten(z[rows])[0], y[rows]))[1]
        f += [1 - abs(np.linalg.det(vectors[:, :k].T @ again[:, :k])) for k in range(len(f))]
    f /= count
    return f / (1 + f.sum()) + values / (1 + values.sum())
