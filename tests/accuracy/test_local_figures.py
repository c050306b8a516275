"""Simulations with known answers, and fixed values, for the model-free and kernel methods."""

import pytest
from designs import curved_index, distance, forward_model, mean_of
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.datasets import load_diabetes

from suffice import MAVE, OPG, PSVM, ContourRegression, FourierSDR, KernelSIR

pytestmark = pytest.mark.filterwarnings("ignore:no evidence")


def by_model(rows, names="ABCDE"):
    """Each row has an estimator and its bound on each model, or None where it is known to fail."""
    cases = [
        (model, name, bound)
        for model, bounds in rows
        for name, bound in zip(names, bounds, strict=True)
        if bound
    ]
    return pytest.mark.parametrize(("model", "name", "bound"), cases, ids=str)


def error(model, name, rng, **shape):
    X, y, B = forward_model(name, rng, **shape)
    return distance(clone(model).set_params(n_components=B.shape[1]).fit(X, y).components_.T, B)


@by_model(
    [
        (OPG(subspace="mean"), [0.11, 0.075, 0.06, None, 0.11]),
        (MAVE(subspace="mean"), [0.11, 0.065, 0.055, None, 0.07]),
        (OPG(), [0.12, 0.115, 0.07, 0.23, 0.135]),
        (MAVE(), [0.12, 0.11, 0.065, 0.235, 0.115]),
        (ContourRegression(), [0.15, 0.41, 0.27, 0.40, None]),
        (ContourRegression(ranks=True), [0.145, 0.20, None, 0.30, None]),
        (FourierSDR(), [0.15, 0.20, 0.185, 0.30, None]),
        (FourierSDR(form="exact"), [0.20, 0.21, 0.26, 0.30, None]),
        (PSVM(), [0.12, 0.16, None, 0.39, None]),
        (PSVM(loss="squared"), [0.16, 0.20, None, 0.34, None]),
    ]
)
def test_distances(model, name, bound):
    assert mean_of(lambda rng: error(model, name, rng), 100) <= bound


@pytest.mark.parametrize("kind", [OPG, MAVE])
@pytest.mark.parametrize(
    ("name", "p", "bound"),
    [("weak", 10, 0.055), ("three", 10, 0.07), ("C", 30, 0.14), ("heavy", 10, 0.075)],
)
def test_harder_cases(kind, name, p, bound):
    assert mean_of(lambda rng: error(kind(subspace="mean"), name, rng, p=p), 30) <= bound


def test_many_rows_that_are_not_elliptical():
    assert mean_of(lambda rng: error(MAVE(subspace="mean"), "E", rng, n=100_000), 1) <= 0.01


@by_model(
    [
        (OPG(subspace="mean"), [0.85, 0.85, 0.85, None, 0.85]),
        (OPG(), [0.85] * 5),
        (ContourRegression(), [0.85, None, 0.85, None, None]),
        (FourierSDR(), [0.85, 0.85, 0.85, None, None]),
        (PSVM(), [0.85, 0.85, None, None, None]),
    ]
)
def test_automatic_dimension(model, name, bound):
    def trial(rng):
        X, y, B = forward_model(name, rng)
        return model.fit(X, y).dimension_ == B.shape[1]

    assert mean_of(trial, 50) >= bound


def test_noise_has_dimension_zero():
    assert (
        mean_of(
            lambda rng: MAVE().fit(rng.standard_normal((400, 10)), rng.random(400)).dimension_ == 0,
            100,
        )
        >= 0.9
    )


def index_correlation(model, name, rng, n=400):
    X, y, t = curved_index(name, rng, n + 2000)
    return abs(spearmanr(model.fit(X[:n], y[:n]).transform(X[n:])[:, 0], t[n:])[0])


@by_model(
    [
        (KernelSIR(), [0.92, 0.885, 0.81, 0.40]),
        (PSVM(kernel="rbf"), [0.915, 0.94, 0.88, None]),
        (PSVM(kernel="rbf", loss="squared"), [0.915, 0.865, 0.79, None]),
    ],
    ["K1", "K2", "K3", "K4"],
)
def test_kernel_methods(model, name, bound):
    assert mean_of(lambda rng: index_correlation(model, name, rng), 50) >= bound


def test_more_rows_help_the_tuned_kernel():
    few, many = (
        mean_of(lambda rng, n=n: index_correlation(KernelSIR(), "K2", rng, n), 1)
        for n in (2000, 100_000)
    )
    assert many >= max(few, 0.99)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ContourRegression(1), [1.05184013, 0.39954369, 0.27604415]),
        (FourierSDR(1), [0.59412182, 0.15168207, 0.09383509]),
        (FourierSDR(1, form="exact"), [0.06308670, 0.02052355, 0.00803672]),
    ],
    ids=str,
)
def test_eigenvalues_on_diabetes(model, expected):
    assert model.fit(*load_diabetes(return_X_y=True, scaled=False)).eigenvalues_[
        :3
    ] == pytest.approx(expected, abs=1e-7)
