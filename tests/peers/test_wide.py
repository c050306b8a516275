"""Screening against ldr, and prediction on the gasoline spectra (Kalivas 1997)."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from suffice import PFC, Screen
from suffice.basis import Polynomial
from support import assert_close


def pooled_r2(reducer, X, y):
    folds = PredefinedSplit(np.arange(60) % 10)
    return r2_score(
        y, cross_val_predict(make_pipeline(reducer, LinearRegression()), X, y, cv=folds)
    )


@pytest.mark.parametrize("peer", ["pfc_screen_bigmac"], indirect=True)
def test_screening(peer):
    with pytest.warns(UserWarning, match="leverage"):
        model = Screen(basis=Polynomial(3)).fit(peer.X, peer.y)
    np.testing.assert_allclose(model.scores_, peer.values["f_stat"], rtol=0, atol=1e-5)
    np.testing.assert_allclose(model.pvalues_, peer.values["p"], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        (PFC(1), 0.9813),
        (PFC(1, covariance="isotropic"), 0.259),
        (PFC(1, covariance="diagonal"), 0.351),
    ],
    ids=str,
)
def test_gasoline(gasoline, reducer, expected):
    assert pooled_r2(reducer, *gasoline) == pytest.approx(expected, abs=0.001)


def test_gasoline_with_default_arguments(gasoline):
    assert pooled_r2(PFC(), *gasoline) >= 0.975


def test_doubling_the_rows_changes_nothing(gasoline):
    X, y = gasoline
    once, twice = PFC().fit(X, y), PFC().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert once.dimension_ == twice.dimension_ == 1
    assert twice.shrinkage_ == pytest.approx(once.shrinkage_)
    doubled = PFC(1, basis=Polynomial(2)).fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert_close(doubled.components_, PFC(1, basis=Polynomial(2)).fit(X, y).components_, 1e-8)
