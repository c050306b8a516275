"""Reading a table agrees with its twin, and a sparse matrix with its dense copy."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from properties.problems import seeds
from reference import tables
from suffice import PC, PFC, SIR
from support import assert_close, quietly, two_signals


@given(seeds, st.integers(60, 400), st.sampled_from([0.0, 0.01, 0.1, 0.3]))
def test_terms(seed, n, share):
    (X, y), rng = two_signals(n, 4, seed), np.random.default_rng(seed)
    labels = np.array(list("abc"))[np.argsort(np.argsort(X[:, 0] + rng.normal(size=n))) * 3 // n]
    X[rng.random(X.shape) < share] = np.nan
    frame, terms = pd.DataFrame(X).add_prefix("x").assign(kind=labels), tables.terms(X, labels)
    with quietly():
        model, twin = SIR(2).fit(frame, y), SIR(2, strict=True).fit(terms, y)
    assert_close(np.abs(model.transform(frame)), np.abs(twin.transform(terms)), 1e-7)


@given(seeds, st.integers(15, 250), st.integers(0, 15), st.sampled_from([1, 3, 30]), st.booleans())
def test_isolated_values(seed, n, count, freedom, rounded):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.standard_t(freedom, n), rng.standard_normal(n)]
    X[:, 0] = np.round(X[:, 0]) if rounded else X[:, 0]
    X[:count, 0] = rng.choice([-999, 60, 1e6, 9999], count)
    with quietly():
        model = PC(1).fit(X)
    assert model.n_missing_[0] == tables.isolated(X[:, 0]).sum()


@given(seeds, st.sampled_from([(300, 20), (40, 120)]), st.sampled_from([0.03, 0.3]), st.booleans())
def test_sparse_with_weights_offsets_and_gaps(seed, shape, density, has_gaps):
    rng = np.random.default_rng(seed)
    y = rng.standard_normal(shape[0])
    X = rng.gamma(2, size=shape) * (rng.random(shape) < density)
    X[:, 0], X[:, 1] = y + rng.standard_normal(len(y)) + rng.choice([0, 1e6]), 0.1
    X[rng.random(shape) < 0.02 * has_gaps] = np.nan
    weights, held = rng.integers(3, size=len(y)), sparse.csr_array(X)
    with quietly():
        models = [PFC(1).fit(rows, y, weights) for rows in (held, X)]
    assert_close(models[0].transform(held), models[1].transform(X), 1e-8)
