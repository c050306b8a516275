"""Simulations with known answers for binary, genotype and count columns."""

import itertools

import numpy as np
import pytest
from designs import mean_of
from scipy.special import softmax

from suffice import GeneralizedPFC, dimension_test, subspace_angle
from support import exponential_columns

MIXED = ["bernoulli", "genotype", "poisson", "normal"] * 5


def sample(rng, families, spread):
    y, G = rng.uniform(-np.sqrt(3), np.sqrt(3), 200), rng.normal(0, spread, 20)
    return exponential_columns(rng, rng.uniform(-1.5, 0.5, 20) + np.outer(y, G), families), y, G


@pytest.mark.parametrize(
    ("family", "spread", "expected"),
    [
        ("bernoulli", 0.5, 17.6),
        ("bernoulli", 2, 8.9),
        ("genotype", 0.5, 12.3),
        ("poisson", 0.5, 11.2),
        ("poisson", 1.5, 3.9),
        ("mixed", 0.5, 13.1),
    ],
)
def test_angles_and_dimension(family, spread, expected):
    families = MIXED if family == "mixed" else [family] * 20

    def trial(rng):
        X, y, G = sample(rng, families, spread)
        model = GeneralizedPFC(1, family=families).fit(X, y)
        rules = ["aic", "bic"] * (spread == 0.5)
        right = [
            dimension_test(model, X, y, method=rule).criterion[:3].argmin() == 1 for rule in rules
        ]
        return subspace_angle(model.components_[0], G), model.n_iter_, *right

    angle, rounds, *right = mean_of(trial, 100)
    assert angle == pytest.approx(expected, abs=2)
    assert rounds <= 15
    assert all(share >= 0.85 for share in right)


def test_ising_model():
    states, G = np.array(list(itertools.product([0, 1], repeat=10))), np.zeros(10)
    G[[0, 3, 6]] = 1, -1, 1
    pairs = 1.5 * np.sum((states[:, 1:] - 0.5) * (states[:, :-1] - 0.5), axis=1)

    def trial(rng):
        y = rng.uniform(-np.sqrt(3), np.sqrt(3), 1000)
        below = softmax(np.outer(y, states @ G) + pairs, axis=1).cumsum(axis=1)
        X = states[(below < rng.random((1000, 1))).sum(axis=1)]
        return [
            subspace_angle(GeneralizedPFC(1, ising=ising).fit(X, y).components_[0], G)
            for ising in (True, False)
        ]

    dependent, independent = mean_of(trial, 50)
    assert dependent <= 11 < independent
