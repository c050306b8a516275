"""Sparse matrices and narrow types give the fit of a dense float64 copy, and are not copied."""

import tracemalloc

import numpy as np
import pytest
from samples import every, fitted, output
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr, svds

import suffice
from suffice import NLPFC, PC, PFC, PIR, SIR, GeneralizedPFC, Screen, SparsePFC
from support import assert_close, sine, two_signals


@every
@pytest.mark.parametrize("hold", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_equals_dense(name, hold):
    X, y = two_signals()
    X[np.abs(X) < 0.7] = 0
    expected = output(fitted(name, X, y), X)
    assert_close(output(fitted(name, hold(X), y), hold(X)), expected, 1e-8)


def test_entries_that_repeat_or_are_out_of_order():
    X, y = two_signals()
    columns = np.tile(np.arange(6)[::-1].repeat(2), 400)
    odd = sparse.csr_array((X[:, ::-1].repeat(2) / 2, columns, np.arange(401) * 12))
    assert_close(PFC(2).fit(odd, y).components_, PFC(2).fit(X, y).components_, 1e-12)
    assert odd.nnz == 4800


def counts(n, p, seed=0):
    """Thin counts in three classes. Columns 0 to 9 are commoner in one, and 10 to 19 in another."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    signal = rng.poisson(0.2 + 0.8 * (y[:, None] == np.arange(20) // 10))
    rows = rng.integers(n, size=12 * p)
    noise = sparse.csr_array((np.ones(12 * p), (rows, np.arange(12 * p) % (p - 20))), (n, p - 20))
    return sparse.hstack([sparse.csr_array(signal), noise], "csr", float), y


DIRECT = [PFC(), SIR(2), NLPFC(2), PFC(2, covariance="diagonal"), PC(2), Screen()]


@pytest.mark.parametrize("shape", [(300, 15_000), (15_000, 300)], ids=str)
@pytest.mark.parametrize(
    "model", [*DIRECT, GeneralizedPFC(2, family="poisson"), GeneralizedPFC(2)], ids=str
)
def test_a_large_matrix_has_the_direct_fit_of_its_dense_copy(model, shape):
    X, y = counts(*shape)
    found, expected = (output(model.fit(rows, y), rows) for rows in (X, X.toarray()))
    # Only the generalized fit iterates to a tolerance.
    assert_close(found, expected, 1e-4 if isinstance(model, GeneralizedPFC) else 1e-7)


@pytest.mark.parametrize(
    "model",
    [
        PFC(),
        SIR(),
        PFC(covariance="diagonal"),
        SparsePFC(),
        GeneralizedPFC(family="poisson"),
        PIR(),
    ],
    ids=str,
)
def test_any_width(model):
    p = 5100 if isinstance(model, PIR) else 20_000
    X, y = counts(30_000, p)
    assert model.fit(X, y).dimension_ == 2
    deviations = np.sqrt((X * X).mean(axis=0) - X.mean(axis=0) ** 2)
    sizes = np.linalg.norm(model.components_, axis=0) * deviations
    assert set(np.argsort(-sizes)[:20]) == set(range(20))


def test_the_iterative_fit_solves_the_ridge_regression():
    X, y = counts(6000, 6000)
    mean = X.mean(axis=0)
    deviations = np.sqrt((X * X).mean(axis=0) - mean**2)
    Z = LinearOperator(
        X.shape,
        lambda b: X @ (b / deviations) - mean @ (b / deviations),
        lambda a: (X.T @ a - mean * a.sum()) / deviations,
    )
    slopes = lsqr(Z, (y == 0) - np.mean(y == 0), np.sqrt(0.5 * 6000), 1e-14, 1e-14)[0] / deviations
    assert sine(PFC(1, shrinkage=0.5).fit(X, y == 0).components_.T, slopes[:, None]) < 1e-6
    centred = LinearOperator(
        X.shape,
        lambda b: X @ b.ravel() - mean @ b.ravel(),
        lambda a: X.T @ a.ravel() - mean * a.sum(),
    )
    assert sine(PC(2).fit(X).components_.T, svds(centred, 2, random_state=0)[2].T) < 1e-7
    assert set(range(20)) <= set(Screen().fit(X, y).support_)
    assert sparse.issparse(Screen().fit_transform(X, y))


def test_the_held_out_test_finds_nothing_in_noise():
    X, y = counts(3000, 3000)
    rng = np.random.default_rng(0)
    pvalues = [suffice.dimension_test(PFC(), X, rng.permutation(y)).pvalue[0] for _ in range(40)]
    assert np.sum(np.less(pvalues, 0.05)) <= 6


def test_a_method_that_needs_a_square_matrix_refuses_a_vast_one():
    with pytest.raises(MemoryError, match="not enough memory"):
        suffice.SAVE(1).fit(*counts(300_000, 200_000))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?", "f2"])
def test_narrow_types_are_read_in_place(dtype, order):
    X, y = two_signals(40_000, 21)
    X = np.asarray(X > 0 if dtype == "?" else np.clip(8 * X + 60, 0, 120), dtype, order)
    tracemalloc.start()
    model = SIR(2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size / 4
    assert_close(
        model.transform(X), SIR(2).fit(X.astype(float), y).transform(X.astype(float)), 1e-12
    )
