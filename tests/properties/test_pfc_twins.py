"""PFC, NLPFC and their tests against the NumPy twins."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from problems import assert_same_tests, problems

import suffice
from reference import nlpfc, pfc
from support import assert_close, quietly


def assert_same_columns(actual, expected, tolerance):
    if expected.size:
        assert_close(actual * np.sign(np.sum(actual * expected, axis=0)), expected, tolerance)


def assert_same_reduction(model, twin, X, tolerance):
    (L, q), reduced = pfc.split(twin, X), model.transform(X)
    assert_same_columns(reduced[:, :-1], L, tolerance)
    assert_close(reduced[:, -1], q, tolerance)
    assert_close(model.mean_, twin.mu, tolerance)
    assert_close(model.eigenvalues_, twin.eigenvalues, tolerance)


@given(problems(), st.integers(1, 2), st.sampled_from(["unstructured", "diagonal", "isotropic"]))
def test_pfc(problem, d, covariance):
    model = suffice.PFC(d, basis=problem.basis, covariance=covariance).fit(problem.X, problem.y)
    twin = pfc.pfc(problem.X, problem.f, d, covariance)
    assert_same_columns(model.transform(problem.X), twin.reduced, 1e-9)
    assert_close(model.eigenvalues_, twin.eigenvalues, 1e-9)
    assert (model.loglik_, model.n_params_) == (
        pytest.approx(twin.loglik, rel=1e-11),
        twin.n_params,
    )


@given(problems(rows=(40, 60), columns=(70, 300)), st.sampled_from(["diagonal", "isotropic"]))
def test_pfc_on_wide_data(problem, covariance):
    with quietly():
        model = suffice.PFC(1, basis=problem.basis, covariance=covariance).fit(problem.X, problem.y)
    twin = pfc.pfc(problem.X, problem.f, 1, covariance)
    assert_same_columns(model.transform(problem.X), twin.reduced, 1e-8)


@given(problems(), st.integers(0, 2), st.sampled_from([None, 3.0, np.inf]), st.booleans())
def test_nlpfc(problem, d, nu, varying):
    X, scale = problem.X, "varying" if varying else "constant"
    model = suffice.NLPFC(
        d, basis=problem.basis, nu=nu, scale=scale, quadratic="residual", tol=1e-10
    )
    twin = nlpfc.nlpfc(
        X, problem.f, problem.g if varying else np.ones((len(X), 1)), d, nu, tol=1e-10
    )
    assume(twin.converged)
    assert_same_reduction(model.fit(X, problem.y), twin, X, 1e-7)
    assert model.nu_ == pytest.approx(twin.nu, rel=1e-6)
    assert model.loglik_ == pytest.approx(twin.loglik, rel=1e-9)
    assert model.objective_path_[-1] == pytest.approx(twin.objective, rel=1e-11)
    assert_close(model.scale_[: len(twin.scale)], twin.scale, 1e-7)
    assert np.diff(model.objective_path_, prepend=-np.inf).min() > -1e-9


@given(problems(), st.integers(0, 2))
def test_per_row_rule(problem, d):
    twin = nlpfc.per_row(problem.X, problem.f, d)
    assume(twin.converged)
    model = suffice.NLPFC(d, basis=problem.basis, errors="per-row", quadratic="residual")
    assert_same_reduction(model.fit(problem.X, problem.y), twin, problem.X, 1e-8)


@given(problems())
def test_score_test_of_pfc(problem):
    X, f, w = problem.X, problem.f, np.ones(len(problem.X))
    result = suffice.dimension_test(suffice.PFC(basis=problem.basis), X, problem.y)
    ranks = range(min(X.shape[1], f.shape[1]))
    assert_same_tests(
        result, [pfc.score_test(X, f, pfc.weighted(X, f, d, w), w) for d in ranks], 1e-8
    )


@given(problems(columns=(3, 8), any_basis=False))
def test_score_test_of_nlpfc(problem):
    X, f = problem.X, problem.f
    fits = [nlpfc.nlpfc(X, f, problem.g, d, tol=1e-10) for d in range(min(X.shape[1], f.shape[1]))]
    assume(all(fit.converged for fit in fits))
    result = suffice.dimension_test(suffice.NLPFC(tol=1e-10), X, problem.y)
    assert_same_tests(result, [pfc.score_test(X, f, fit, fit.w) for fit in fits], 1e-6)


@given(problems(), st.integers(0, 2))
def test_quadratic_test(problem, d):
    result = suffice.quadratic_test(suffice.NLPFC(d, basis=problem.basis), problem.X, problem.y)
    statistic, df, pvalue = nlpfc.quadratic_test(problem.X, problem.f, problem.g, d)
    assert result.df == df
    assert result.statistic == pytest.approx(statistic, rel=1e-8)
    assert result.pvalue == pytest.approx(pvalue, rel=1e-6, abs=1e-300)
