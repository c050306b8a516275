"""Each default test holds its size, in 200 samples. The long simulations measure it closely."""

import numpy as np
import pytest

import suffice
from suffice import CORE, DR, IHT, IRE, LAD, NLPFC, PFC, PHD, PIR, SAVE, SIR


def assert_size(pvalue, link):
    """At level 5%, fewer than 2 or more than 21 rejections have probability under 0.001."""
    rng, rejections = np.random.default_rng(0), 0
    for _ in range(200):
        X = rng.standard_normal((1000, 6))
        rejections += pvalue(X, link(X[:, 0]) + rng.standard_normal(1000) / 2) < 0.05
    assert np.all((rejections >= 2) & (rejections <= 21)), rejections


@pytest.mark.parametrize("dimension", [0, 1])
@pytest.mark.parametrize("method", [SIR, PIR, PFC, NLPFC, IRE, SAVE, DR, LAD, CORE, PHD, IHT])
def test_dimension_tests(method, dimension):
    def pvalue(X, y):
        # At this level even the tests that stop early go on to the hypothesis that is wanted.
        return suffice.dimension_test(method(), X, y, level=1 - 1e-12).pvalue[dimension]

    assert_size(pvalue, lambda x: dimension * (x**2 if method in (CORE, PHD) else x))


@pytest.mark.parametrize("method", [SIR, PFC, SAVE, IRE])
def test_coordinate_tests(method):
    assert_size(lambda X, y: suffice.coordinate_test(method(), X, y, 5).pvalue, lambda x: x)


def test_structure_tests():
    def pvalues(X, y):
        return suffice.structure_test(PFC(1), X + np.tanh(y)[:, None], y).pvalue

    assert_size(pvalues, np.zeros_like)


def test_the_quadratic_test():
    def pvalue(X, y):
        return suffice.quadratic_test(NLPFC(1), X + y[:, None], y).pvalue

    assert_size(pvalue, np.zeros_like)
