"""What is particular to LAD, CORE, CommonPC and EnvelopePFC."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine

from suffice import CORE, LAD, SIR, CommonPC, EnvelopePFC, bootstrap, dimension_test
from support import assert_close, assert_same, two_signals

both = pytest.mark.parametrize("method", [LAD, CORE])


@both
def test_singular_class_is_named_with_its_remedy(method):
    X, y = load_digits(return_X_y=True)
    with pytest.raises(
        ValueError, match=r"class 0 is singular.* 178 rows.* rank 48 in 61.*shrinkage=0.1"
    ):
        method(1).fit(X, y)
    model = method(1, shrinkage=0.1).fit(X, y)
    assert (model.aic_, model.bic_) == (None, None)
    with pytest.raises(ValueError, match="not a true one"):
        dimension_test(model, X, y, method="bic")


@both
def test_small_slices(method):
    X, y = two_signals(100, 20)
    with pytest.raises(ValueError, match=r"slice that ends at y = .* singular.* 20 rows"):
        method(1, n_slices=5).fit(X, y)
    with pytest.warns(UserWarning, match="only 25 rows for 20 columns"):
        method(1, n_slices=4).fit(X, y)


@pytest.mark.parametrize("estimator", [LAD(1, shrinkage=0.5), EnvelopePFC()], ids=str)
def test_column_that_is_a_function_of_y(estimator, X, y):
    with pytest.raises(ValueError, match=r"column 6 of X.*exact function of y.*remove the column"):
        estimator.fit(np.c_[X, y > 0], y > 0)


@pytest.mark.parametrize(
    ("n", "p", "count"), [(60, 10, 3), (100, 10, 4), (700, 10, 7), (3000, 10, 10), (35, 10, 2)]
)
def test_default_slices_follow_the_rank(n, p, count):
    X, y = two_signals(n, p)
    assert len(LAD(1, shrinkage=0.1).fit(np.c_[X, X, X], y).slice_counts_) == count


@pytest.mark.parametrize("method", [LAD, CORE, EnvelopePFC])
def test_given_and_random_starts(method, X, y):
    sizes = {"n_components": 1} | ({"envelope_dim": 1} if method is EnvelopePFC else {})
    plain = method(**sizes).fit(X, y)
    assert (plain.stop_reason_, plain.gradient_norm_ < 1e-7) == ("gradient", True)
    assert_same(
        plain, X, method(**sizes, init=SIR(1).fit(X, y).components_, n_random_starts=5).fit(X, y), X
    )
    for init in (np.ones((2, 6)), np.ones(5), np.zeros(6), np.full(6, np.nan)):
        with pytest.raises(ValueError, match="init must be"):
            method(**sizes, init=init).fit(X, y)


def test_core_ignores_the_means(X, y):
    labels = np.digitize(y, [-1, 1])
    shifted = X + 1e8 * np.eye(6)[labels]
    assert_close(
        CORE(2).fit(shifted, labels).components_,
        CORE(2).fit(shifted - 1e8 * np.eye(6)[labels], labels).components_,
        1e-10,
    )


@pytest.mark.parametrize(("method", "ddof"), [(CORE, 0), (CommonPC, 1)])
def test_covariance_matrices_give_the_fit_of_their_rows(method, ddof):
    X, y = load_wine(return_X_y=True, as_frame=True)
    matrices, sizes = [rows.cov(ddof=ddof) for _, rows in X.groupby(y)], np.bincount(y) - ddof
    from_rows, model = method(2).fit(X, y), method(2).fit_covariances(matrices, sizes)
    assert_close(model.components_, from_rows.components_, 1e-9)
    assert model.loglik_ == pytest.approx(from_rows.loglik_, rel=1e-11)
    assert list(model.feature_names_in_) == list(X.columns)
    assert_close(model.transform(X), X.to_numpy() @ model.components_.T, 1e-13)


def test_dimension_from_covariance_matrices():
    matrices = [np.eye(4), np.diag([5.0, 1, 1, 1])]
    assert CORE().fit_covariances(np.array(matrices), [100, 80]).dimension_ == 1
    assert "BIC" in str(dimension_test(CORE(), matrices, [100, 80]))
    with pytest.raises(ValueError, match="no rows to resample"):
        bootstrap(CORE(1), matrices, [100, 80])


@pytest.mark.parametrize(
    ("second", "sizes", "message"),
    [
        (np.eye(2), [9, 9], "matrix 1 .*differs in order"),
        (np.triu(np.ones((3, 3))), [9, 9], "matrix 1 is not symmetric"),
        (np.diag([1, -1, 1]), [9, 9], "matrix 1 is not positive"),
        (np.diag([1, np.nan, 1]), [9, 9], "matrix 1 contains NaN"),
        (np.ones((3, 3)), [9, 9], "class 1 is singular"),
        (np.eye(3), [9], "sizes must be"),
        (np.eye(3), [9, -1], "sizes must be"),
        (pd.DataFrame(np.eye(3), columns=list("abc")), [9, 9], "same columns"),
    ],
)
def test_bad_covariance_matrices(second, sizes, message):
    with pytest.raises(ValueError, match=message):
        CORE(1).fit_covariances([np.eye(3), second], sizes)


def test_envelope_limits(X, y):
    with pytest.raises(
        ValueError, match="n_components=3 is too large: the maximum is 2, envelope_dim"
    ):
        EnvelopePFC(3, envelope_dim=2).fit(X, y)
    with pytest.raises(ValueError, match="envelope_dim=7 is too large: the maximum is 6"):
        EnvelopePFC(envelope_dim=7).fit(X, y)
    with pytest.raises(ValueError, match="comparable scales"):
        EnvelopePFC().fit(X * np.logspace(-8, 8, 6), y)
