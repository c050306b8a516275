"""NLPFC on real tables with ordinary dummies."""

import numpy as np
import pytest

from real.tables import read_table, with_dummies
from suffice import NLPFC, PFC, SufficientRegressor
from support import quietly


@pytest.mark.parametrize("name", ["ames", "diamonds", "adult"])
def test_heavy_tails_are_kept_beside_dummies(name):
    frame, y = read_table(name, 4000)
    X = with_dummies(frame)
    with quietly():
        model, plain = NLPFC(1).fit(X, y), PFC(1).fit(X, y)
    assert (model.errors_, model.nu_ < 10) == ("t", True)
    assert np.corrcoef(model.transform(X)[:, 0], plain.transform(X)[:, 0])[0, 1] ** 2 > 0.8


@pytest.mark.parametrize("seed", range(10))
def test_small_samples_of_diamonds_predict_price(seed):
    frame, y = read_table("diamonds", 1500, seed)
    X = with_dummies(frame)
    with quietly():
        model = SufficientRegressor(NLPFC()).fit(X[:500], y[:500])
    assert np.abs(model.reducer_.transform(X[:500])).max() < 1e4
    assert model.score(X[500:], y[500:]) > 0.85
