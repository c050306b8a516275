"""The model-free and kernel methods equal their NumPy twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import problems

from reference import local
from suffice import MAVE, OPG, PSVM, ContourRegression, FourierSDR, KernelSIR, dimension_test
from support import assert_close, sine

small = problems(rows=(120, 300), columns=(3, 8), any_basis=False)
subspaces, counts = st.sampled_from(["central", "mean"]), st.sampled_from([40, 130, 400])
few = settings(max_examples=max(10, settings.default.max_examples // 4))


def assert_twins(model, problem, twin, tolerance):
    assert sine(model.fit_transform(problem.X, problem.y), twin.reduced) < tolerance
    assert_close(model.eigenvalues_, twin.eigenvalues[: len(model.eigenvalues_)], tolerance)


@given(small, st.integers(1, 2), subspaces, st.booleans(), counts)
def test_opg_and_mave(problem, d, subspace, mave, count):
    model = (MAVE if mave else OPG)(d, subspace=subspace, n_anchors=count)
    assert_twins(
        model, problem, local.gradients(problem.X, problem.y, d, subspace, mave, count), 1e-8
    )


@given(small, st.booleans(), st.sampled_from([1, 8]))
def test_contour_regression_equals_the_sum_over_pairs(problem, ranks, decimals):
    problem.y = np.round(problem.y, decimals)
    assert_twins(
        ContourRegression(1, ranks=ranks),
        problem,
        local.contour(problem.X, problem.y, 1, ranks),
        1e-10,
    )


@given(small, subspaces)
def test_fourier(problem, subspace):
    X, y = problem.X, problem.y
    assert_twins(FourierSDR(2), problem, local.cosine_fourier(X, y, 2), 1e-10)
    exact = FourierSDR(1, form="exact", subspace=subspace)
    assert_twins(exact, problem, local.exact_fourier(X, y, 1, subspace), 1e-10)


@few
@given(small, st.sampled_from(["hinge", "squared"]))
def test_linear_machines(problem, loss):
    twin = local.machines(local.whitened(problem.X), problem.y, 2, loss, 20)
    assert_twins(PSVM(2, loss=loss), problem, twin, 1e-6 if loss == "hinge" else 1e-10)


@few
@given(small, st.sampled_from([None, "hinge", "squared"]))
def test_kernel_methods(problem, loss):
    model = (
        PSVM(2, kernel="rbf", loss=loss, n_landmarks=30) if loss else KernelSIR(2, n_landmarks=30)
    )
    twin = local.kernel_method(problem.X, problem.y, 2, loss, 30)
    assert_twins(model, problem, twin, 1e-6)
    assert (model.gamma_, model.ridge_) == (twin.gamma, pytest.approx(twin.ridge))


@few
@given(small, counts)
def test_choice_of_dimension(problem, count):
    X, y = problem.X, problem.y
    result = dimension_test(MAVE(n_anchors=count, max_components=3), X, y)
    fits = (local.gradients(X, y, k, count=count) for k in (1, 2, 3))
    at = local.anchors(local.whitened(X), count)
    errors = [local.left_out_errors(fit.reduced, local.response(y), at) for fit in fits]
    assert_close(result.criterion[1:], np.mean(errors, axis=1), 1e-8)
    assert result.dimension == local.dimension(errors)
