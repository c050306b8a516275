"""LAD, CORE, envelopes and common principal components against the NumPy twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import problems, seeds
from scipy import linalg, optimize

import suffice
from reference import bases, kernels, likelihoods, rules
from support import assert_close, quietly, sine, two_signals

small_problems = problems(rows=(300, 600), columns=(3, 7), any_basis=False)
some = settings(max_examples=settings.default.max_examples // 2)


def labels_of(problem):
    return problem.y if bases.is_categorical(problem.y) else bases.slice_labels(problem.y, 4)


def gain(model, X, y):
    """-f, from the model's log likelihood and that of dimension 0."""
    with quietly():
        null = type(model)(**model.get_params() | {"n_components": 0}).fit(X, y)
    return 2 * (model.loglik_ - null.loglik_) / len(X)


@some
@given(small_problems, st.integers(1, 2), st.booleans(), st.sampled_from([0.0, 0.2]))
def test_lad_and_core(problem, d, free_means, shrinkage):
    X, y, labels = problem.X, problem.y, labels_of(problem)
    model = (suffice.CORE if free_means else suffice.LAD)(d, n_slices=4, shrinkage=shrinkage).fit(
        X, y
    )
    least, reduced = likelihoods.lad(X, labels, d, free_means, shrinkage)
    assert gain(model, X, y) == pytest.approx(-least, abs=1e-9)
    assert (
        sine(kernels.whiten(model.transform(X), labels if free_means else None)[0], reduced) < 1e-4
    )
    if shrinkage == 0:
        density = likelihoods.lad_log_likelihood(X, labels, model.components_.T, free_means)
        assert model.loglik_ == pytest.approx(density, rel=1e-11)


@given(small_problems)
def test_default_rules_of_lad_and_core(problem):
    X, y, labels = problem.X, problem.y, labels_of(problem)
    lad, core = (
        suffice.dimension_test(method(n_slices=4), X, y) for method in (suffice.LAD, suffice.CORE)
    )
    z = kernels.whiten(X)[0]
    twin = [rules.slice_shapes(z, labels, d)[2] for d in range(z.shape[1])]
    np.testing.assert_allclose(lad.pvalue, twin, rtol=1e-6, atol=1e-300)
    z = kernels.whiten(X, labels)[0]
    twin = [rules.slice_shapes(z, labels, d, with_means=False)[0] for d in range(z.shape[1])]
    assert_close(core.statistic, twin, 1e-8)


@some
@given(problems(rows=(200, 400), columns=(4, 7)), st.integers(1, 3), st.integers(1, 2))
def test_envelope_pfc(problem, u, d):
    X, d = problem.X, min(u, d)
    model = suffice.EnvelopePFC(d, envelope_dim=u, basis=problem.basis).fit(X, problem.y)
    twin = likelihoods.envelope(X, problem.f, u, d)
    assert model.loglik_ == pytest.approx(twin.loglik, rel=1e-9)
    assert max(sine(model.envelope_.T, twin.G), sine(model.components_.T, twin.directions)) < 1e-4
    assert_close(model.covariance_, twin.delta, 1e-4)
    assert_close(model.components_ @ model.covariance_ @ model.components_.T, np.eye(d), 1e-10)


@some
@given(seeds, st.integers(3, 5), st.integers(1, 3), st.integers(1, 2), st.booleans())
def test_envelope_regressions(seed, enveloped, others, u, of_responses):
    rng = np.random.default_rng(seed)
    F = rng.standard_normal((200, others)) @ rng.uniform(0.2, 1, (others, others)) + 3
    W = rng.standard_normal((200, enveloped)) * np.geomspace(0.5, 4, enveloped)
    W[:, :2] += F @ rng.standard_normal((others, 2))
    W = W @ np.linalg.qr(rng.standard_normal((enveloped, enveloped)))[0] - 5
    X, Y = (F, W) if of_responses else (W, F)
    model = (suffice.ResponseEnvelope if of_responses else suffice.PredictorEnvelope)(u).fit(X, Y)
    coefficients, errors, loglik = likelihoods.regression(X, Y, u, of_responses)
    assert model.loglik_ == pytest.approx(loglik, rel=1e-9)
    assert_close(model.coef_, coefficients, 1e-5)
    assert_close(model.coef_se_, errors, 1e-4)
    assert_close(model.predict(X), X @ model.coef_.T + model.intercept_, 1e-10)
    assert_close(model.predict(X).mean(axis=0), Y.mean(axis=0), 1e-10)


@some
@given(problems(rows=(200, 400), columns=(3, 5), any_basis=False))
def test_common_pc(problem):
    model, labels = suffice.CommonPC(n_slices=4).fit(problem.X, problem.y), labels_of(problem)
    least, at_fit = likelihoods.common_pc(problem.X, labels, model.components_.T)
    assert [least, at_fit] == pytest.approx([model.statistic_] * 2, rel=1e-8)
    reduced = model.transform(problem.X)
    assert_close(
        model.variances_,
        [reduced[labels == k].var(axis=0, ddof=1) for k in np.unique(labels)],
        1e-11,
    )


def triangle(values, order):
    root = np.zeros((order, order))
    root[np.tril_indices(order)] = values
    return root @ root.T


def lad_model(theta, _):
    """Two classes in three dimensions at d = 1, as each class's mean and covariance."""
    mean, delta, direction = theta[:3], triangle(theta[3:9], 3), theta[9:12]
    return [
        (mean, delta),
        (mean + theta[12] * direction, delta + theta[13] * np.outer(direction, direction)),
    ]


def envelope_model(theta, count):
    """Three classes in three dimensions at u = 2 and d = 1."""
    skew = np.zeros((3, 3))
    skew[np.triu_indices(3, 1)] = theta[:3]
    basis = linalg.expm(skew - skew.T)
    delta = basis @ linalg.block_diag(triangle(theta[3:6], 2), theta[6] ** 2) @ basis.T
    return [
        (theta[7:10] + step * basis[:, :2] @ theta[10:12], delta)
        for step in [0, *theta[12 : 11 + count]]
    ]


@pytest.mark.parametrize(
    ("estimator", "describe", "count"),
    [(suffice.LAD(1), lad_model, 2), (suffice.EnvelopePFC(1, envelope_dim=2), envelope_model, 3)],
    ids=["LAD", "rank-limited envelope"],
)
def test_against_a_search_over_all_parameters(estimator, describe, count):
    """The likelihood is the greatest of the model, and n_params_ is the rank of its Jacobian."""
    X, y = two_signals(150, 3)
    labels, rng = bases.slice_labels(y, count), np.random.default_rng(0)

    def loss(theta):
        total = 0
        for k, (mean, matrix) in enumerate(describe(theta, count)):
            values, vectors = np.linalg.eigh(matrix)
            if values[0] <= 0:
                return 1e10
            total += np.sum(
                ((X[labels == k] - mean) @ vectors) ** 2 / values + np.log(2 * np.pi * values)
            )
        return total / 2

    model = estimator.fit(X, labels)
    best = min(optimize.minimize(loss, rng.uniform(0.3, 1.5, 14)).fun for _ in range(6))
    assert model.loglik_ == pytest.approx(-best, abs=1e-5)
    jacobian = optimize.approx_fprime(
        rng.uniform(0.3, 1.5, 14),
        lambda theta: np.hstack([np.r_[m, S.ravel()] for m, S in describe(theta, count)]),
    )
    assert model.n_params_ == np.linalg.matrix_rank(jacobian, tol=1e-5)
