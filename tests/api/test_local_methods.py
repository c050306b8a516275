"""The inputs and limits of the model-free methods, and the input contract for the kernel ones."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import suffice
from suffice import MAVE, PSVM, FourierSDR, KernelSIR
from support import assert_close, two_signals

kernels = pytest.mark.parametrize("model", [KernelSIR(2), PSVM(2, kernel="rbf")], ids=str)


@kernels
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 2.0**30,
        lambda X: X * np.logspace(-200, 200, 6),
        lambda X: np.c_[X, np.full(len(X), 0.1), X[:, 0] - X[:, 1]],
        lambda X: X[:, ::-1],
        lambda X: pd.DataFrame(X.astype(np.float32)),
    ],
    ids=["offset", "scales", "redundant", "columns reordered", "float32 frame"],
)
def test_hard_columns(model, X, y, change):
    X = np.round(X * 1024) / 1024
    assert_close(clone(model).fit_transform(change(X), y), clone(model).fit_transform(X, y), 1e-6)


@kernels
@pytest.mark.parametrize("classes", [False, True])
def test_row_order_weights_and_threads(model, X, y, classes):
    rng, y = (
        np.random.default_rng(0),
        np.array(list("abc"))[np.digitize(y, [-1, 1])] if classes else y,
    )
    weights = rng.integers(3, size=len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), weights))
    one, many = (
        clone(model).set_params(n_threads=count).fit(X, y, sample_weight=weights).transform(X)
        for count in (1, 3)
    )
    np.testing.assert_array_equal(one, many)
    assert_close(clone(model).fit(X[rows], y[rows]).transform(X), one, 1e-6)


@kernels
def test_a_kernel_fit_has_no_directions(model, X, y):
    fitted = clone(model).fit(X, y)
    assert not hasattr(fitted, "components_")
    assert "gamma" in str(fitted.summary(show=False))
    assert suffice.SufficientRegressor(model).fit(X, y).score(X, y) > 0.5
    with pytest.raises(ValueError, match="no directions to resample"):
        suffice.bootstrap(model, X, y)
    with pytest.raises(ValueError, match="maximum is 1, the number of slices or classes"):
        fitted.fit(X, y > 0)
    X[3, 2] = np.inf
    with pytest.raises(ValueError, match="row 3, column 2"):
        fitted.transform(X)


@kernels
@pytest.mark.parametrize("n", [150, 600])
@pytest.mark.parametrize(("count", "value"), [(1, 999), (1, -1e6), (1, 1e12), (5, 1e6)])
def test_wild_values_do_not_hide_their_column(model, n, count, value):
    rng = np.random.default_rng(0)
    X, new = rng.standard_normal((n, 5)), rng.standard_normal((1000, 5))
    y = X[:, 0] + 0.3 * rng.standard_normal(n)
    clean = clone(model).set_params(strict=True).fit(X, y).transform(new)[:, 0]
    X[:count, 0] = value
    spoilt = clone(model).set_params(strict=True).fit(X, y).transform(new)[:, 0]
    assert abs(np.corrcoef(clean, spoilt)[0, 1]) > 0.95


@kernels
def test_a_rare_indicator_is_not_wild(model):
    rng = np.random.default_rng(0)
    X = np.c_[rng.standard_normal((600, 3)), np.arange(600) < 12]
    weights = rng.integers(1, 8, 600)
    fitted = clone(model).fit(X, X[:, 0] + 3 * X[:, 3], sample_weight=weights)
    assert_close(fitted.mean_, np.average(X, axis=0, weights=weights), 1e-12)


def test_a_rapid_link_gets_a_narrow_kernel():
    X = np.random.default_rng(0).uniform(-2, 2, (1000, 2))
    y = np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1])
    assert KernelSIR().fit(X, y).gamma_ == 1


def test_refitting_with_a_linear_kernel_forgets_the_other(X, y):
    model = PSVM(1, kernel="rbf").fit(X, y).set_params(kernel="linear")
    np.testing.assert_array_equal(model.fit_transform(X, y), PSVM(1).fit_transform(X, y))


def test_the_exact_fourier_form_refuses_many_rows_before_reading_them():
    with pytest.raises(ValueError, match=r"at most 20000 rows, but there are 20001.*cosine"):
        FourierSDR(form="exact").fit(np.full((20_001, 2), np.nan), np.arange(20_001))
    with pytest.raises(ValueError, match="needs form='exact'"):
        FourierSDR(subspace="mean").fit(*two_signals())


def test_copies_do_not_narrow_the_bandwidth(X, y):
    assert_close(
        MAVE(2).fit(X, y, sample_weight=np.full(400, 50)).components_,
        MAVE(2).fit(X, y).components_,
        1e-9,
    )


def test_a_heavy_row_does_not_use_up_the_close_pairs():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 5))
    y = X[:, 0] + 0.3 * rng.standard_normal(600)
    model = suffice.ContourRegression(1).fit(X, y, sample_weight=np.r_[300, np.ones(599)])
    assert suffice.subspace_angle(model.components_.T, np.eye(5)[0]) < 10


@pytest.mark.parametrize("method", [suffice.OPG, MAVE])
@pytest.mark.parametrize("n", [300, 600])
@pytest.mark.parametrize("seed", range(4))
def test_a_heavy_row_does_not_lead_the_local_regressions(method, n, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 5))
    y = X[:, 0] + 0.3 * rng.standard_normal(n)
    model = method(1).fit(X, y, sample_weight=np.r_[10_000, np.ones(n - 1)])
    assert suffice.subspace_angle(model.components_.T, np.eye(5)[0]) < 15


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", range(3))
def test_the_hinge_does_not_ignore_a_rare_class(kernel, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((5000, 5))
    y = X[:, 0] + 0.3 * rng.standard_normal(5000) > 2.2
    scores = PSVM(1, kernel=kernel).fit(X[:3000], y[:3000]).transform(X[3000:])
    area = roc_auc_score(y[3000:], scores)
    assert max(area, 1 - area) > 0.95


def test_no_dependence_warns(X):
    with pytest.warns(UserWarning, match="no evidence"):
        model = MAVE().fit(X, np.random.default_rng(1).random(len(X)))
    assert (model.dimension_, model.transform(X).shape) == (0, (400, 1))
