"""Minimising sum w log det(G'AG) over subspaces: trust-region Newton steps, and the beam of starts.

`matrices(G)` gives the stack of A at G. Where it varies with G the Hessian here is only
approximate, which slows the descent but does not move the optimum.
"""

import numpy as np
from scipy import linalg


def value(matrices, w, G):
    return w @ np.linalg.slogdet(G.T @ matrices(G) @ G)[1]


def newton_step(A, w, G, radius):
    """The step, its predicted gain, its length, and the norm of the gradient."""
    AG = A @ G
    W = np.linalg.inv(G.T @ AG)
    N = AG @ W
    factors = [linalg.cho_factor(2 * np.tensordot(w * W[:, j, j], A, 1)) for j in range(G.shape[1])]

    def project(Z):
        return Z - G @ (G.T @ Z)

    def hessian(V):
        inner = V.T @ AG
        return (
            project(2 * np.tensordot(w, (A @ V - N @ (inner + inner.mT)) @ W, 1)) - 2 * w.sum() * V
        )

    def precondition(Z):
        columns = [linalg.cho_solve(factor, z) for factor, z in zip(factors, Z.T, strict=True)]
        return project(np.column_stack(columns))

    residual = gradient = project(project(2 * np.tensordot(w, N, 1)))
    V = -precondition(gradient)
    size = vv = -np.vdot(gradient, V)
    norm, step, ee, ev = np.sqrt(max(size, 0)), 0 * G, 0, 0
    for _ in range(200 if norm >= 1e-7 else 0):
        bent = hessian(V)
        a = size / np.vdot(V, bent)
        if outside := a <= 0 or ee + 2 * a * ev + a * a * vv >= radius**2:
            a = (np.sqrt(ev * ev + vv * (radius**2 - ee)) - ev) / vv
        step, residual, ee = step + a * V, residual + a * bent, ee + 2 * a * ev + a * a * vv
        z = precondition(residual)
        if outside or np.vdot(residual, z) <= max(norm * min(0.1, norm), 1e-8) ** 2:
            break
        b, size = np.vdot(residual, z) / size, np.vdot(residual, z)
        ev, vv, V = b * (ev + a * vv), size + b * b * vv, b * V - z
    return step, -np.vdot(gradient + residual, step) / 2, np.sqrt(ee), norm


def descend(matrices, w, start):
    G, radius = np.linalg.qr(start)[0], 1.0
    f = value(matrices, w, G)
    for _ in range(1000):
        A = matrices(G)
        G = G @ np.linalg.eigh(np.tensordot(w, np.linalg.inv(G.T @ A @ G), 1))[1]
        step, promise, length, norm = newton_step(A, w, G, radius)
        if norm < 1e-7 or promise < 1e-14:
            break
        trial = np.linalg.qr(G + step)[0]
        f_trial = value(matrices, w, trial)
        ratio = (f - f_trial + 1e-12) / (promise + 1e-12)
        if ratio < 0.25:
            radius = length / 4
        elif ratio > 0.75 and length > 0.999 * radius:
            radius = min(2 * radius, 16)
        if ratio > 0.1:
            G, f = trial, f_trial
    return f, G


def extensions(A, w, G, all_vectors):
    Q = linalg.null_space(G.T) if G.size else np.eye(len(G))
    T = Q.T @ (A - A @ G @ np.linalg.inv(G.T @ A @ G) @ G.T @ A) @ Q
    vectors = np.hstack([V if all_vectors else V[:, [0, -1]] for V in np.linalg.eigh(T)[1]])
    taken = []
    for v in vectors.T[np.argsort(w @ np.log(np.sum(vectors * (T @ vectors), axis=1)))]:
        if all(abs(v @ better) < 0.9 for better in taken):
            taken.append(v)
    return [np.c_[G, Q @ v] for v in taken[: 5 if G.size else 10]]


def search(matrices, w, guesses, dimension, all_vectors=False):
    """The least value, and its basis. The first d columns of each guess are a start."""
    beam = [(0.0, guesses[0][:, :0])]
    for d in range(1, dimension + 1):
        starts = [guess[:, :d] for guess in guesses]
        for _, parent in beam:
            starts += extensions(matrices(parent), w, parent, all_vectors)
        optima = sorted((descend(matrices, w, start) for start in starts), key=lambda pair: pair[0])
        beam = [optima[0], *[pair for pair in optima if pair[0] > optima[0][0] + 1e-7][:1]]
    return beam[0]
