"""LAD and its solver beside the NumPy reference, pymanopt and statsmodels."""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pymanopt
from sklearn.datasets import load_breast_cancer
from statsmodels.regression.dimred import CovarianceReduction
from timing import best_time

import suffice
from suffice import _core

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from reference import bases, likelihoods


def report(name, call, objective, runs):
    print(f"  {name:<34}{1e3 * best_time(call, runs):>10.2f} ms   J = {objective(call()):.5f}")


def pymanopt_run(A, w, start):
    manifold = pymanopt.manifolds.Grassmann(*start.shape)
    function = pymanopt.function.numpy(manifold)

    @function
    def cost(G):
        return w @ np.linalg.slogdet(G.T @ A @ G)[1]

    @function
    def gradient(G):
        AG = A @ G
        return 2 * np.tensordot(w, AG @ np.linalg.inv(G.T @ AG), 1)

    @function
    def hessian(G, V):
        AG = A @ G
        W, inner = np.linalg.inv(G.T @ AG), V.T @ AG
        return 2 * np.tensordot(w, (A @ V - AG @ W @ (inner + inner.mT)) @ W, 1)

    problem = pymanopt.Problem(
        manifold, cost, euclidean_gradient=gradient, euclidean_hessian=hessian
    )
    return partial(pymanopt.optimizers.TrustRegions(verbosity=0).run, problem, initial_point=start)


def statsmodels_core(X, labels, d):
    return CovarianceReduction(labels, X, d).fit().params


def compare(title, X, labels, d):
    def gain(G, free_means=False):
        density = partial(
            likelihoods.lad_log_likelihood, X / X.std(axis=0), labels, free_means=free_means
        )
        return 2 * (density(G * X.std(axis=0)[:, None]) - density(G[:, :0])) / len(X)

    print(f"\n{title}: p = {X.shape[1]}, d = {d}")
    report(
        "LAD, whole fit",
        partial(suffice.LAD(d).fit, X, labels),
        lambda fit: gain(fit.components_.T),
        20,
    )
    report(
        "NumPy reference, same starts",
        partial(likelihoods.lad, X, labels, d),
        lambda fit: -fit[0],
        5,
    )
    _, A, w, guesses = likelihoods.lad_problem(X, labels)
    start = np.ascontiguousarray(guesses[0][:, :d])
    ours = partial(_core.minimise_log_determinants, list(A), list(w), start)
    report("our solver, from the DR start", ours, lambda result: -result[1], 100)
    report(
        "pymanopt, from the DR start", pymanopt_run(A, w, start), lambda result: -result.cost, 10
    )
    core = partial(gain, free_means=True)
    report(
        "CORE, whole fit",
        partial(suffice.CORE(d).fit, X, labels),
        lambda fit: core(fit.components_.T),
        20,
    )
    report("statsmodels CORE", partial(statsmodels_core, X, labels, d), core, 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compare("Breast cancer", *load_breast_cancer(return_X_y=True), 2)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 100))
    y = X[:, 0] + X[:, 1] ** 2 + X[:, 2] * rng.standard_normal(1500)
    compare("Simulated, 1,500 rows in 5 slices", X, bases.slice_labels(y, 5), 3)
