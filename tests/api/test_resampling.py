"""The bootstrap, the permutation test and the ladle."""

import _thread
import threading

import numpy as np
import pandas as pd
import pytest

from reference import kernels, resampling
from suffice import DR, IHT, NLPFC, PC, PFC, PHD, SAVE, SIR, bootstrap, dimension_test
from support import assert_close, cases, two_signals


@cases()
def test_bootstrap_depends_on_the_seed_alone(case, X, y):
    def samples(X, y, random_state=0, **params):
        return bootstrap(
            case.make(**params), X, y, n_resamples=6, random_state=random_state
        ).samples

    y = np.round(y, 1)
    first, order = samples(X, y, n_threads=1), np.random.default_rng(0).permutation(len(y))
    np.testing.assert_array_equal(samples(X, y, n_threads=3), first)
    assert_close(samples(X[order], y[order]), first, 1e-8)
    assert not np.allclose(samples(X, y, 1), first)


def test_bootstrap_weights_are_repeats(X, y):
    weights = np.arange(len(y)) % 3
    repeated = bootstrap(SIR(2), np.repeat(X, weights, axis=0), np.repeat(y, weights))
    assert_close(bootstrap(SIR(2), X, y, sample_weight=weights).samples, repeated.samples, 1e-9)


def test_bootstrap_aligns_whatever_the_units(X, y):
    result, units = bootstrap(DR(2), X, y, confidence=0.8), np.logspace(-6, 6, 6)
    assert_close(bootstrap(DR(2), X * units, y).samples * units, result.samples, 1e-8)
    assert_close(
        [result.lower, result.upper], np.quantile(result.samples, [0.1, 0.9], axis=0), 1e-14
    )
    assert [result.median_angle, result.angle_bound] == pytest.approx(
        np.quantile(result.angles, [0.5, 0.8])
    )
    covariance = np.cov(X.T, bias=True)
    for sample, angle in zip(result.samples, result.angles, strict=True):
        overlap = sample @ covariance @ result.components.T
        assert_close(sample @ covariance @ sample.T, np.eye(2), 1e-10)
        assert_close(overlap, overlap.T, 1e-10)
        assert np.linalg.eigvalsh(overlap)[0] == pytest.approx(np.cos(np.radians(angle)))


def test_bootstrap_intervals_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        X = rng.standard_normal((500, 5))
        result = bootstrap(
            SIR(1), X, X[:, 0] + rng.standard_normal(500), n_resamples=100, confidence=0.9
        )
        covered += list((result.lower[0, 1:] < 0) & (result.upper[0, 1:] > 0))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


def test_large_data_is_resampled_in_turn_with_the_same_result():
    X, _ = two_signals(110_000, 40)
    one, two = (bootstrap(PC(1, n_threads=count), X, n_resamples=2) for count in (1, 2))
    np.testing.assert_array_equal(one.samples, two.samples)


def test_bootstrap_reports_failed_resamples(X, y):
    labels = np.digitize(y, [0])
    labels[:4] = 2
    with pytest.warns(UserWarning, match=r"\d+ of 200 resamples could not be fitted"):
        result = bootstrap(SAVE(1), X, labels.astype(str))
    assert 0 < result.n_failed == 200 - len(result.samples)
    labels[:8] = [2, 2, 3, 3, 4, 4, 5, 5]
    with pytest.raises(ValueError, match=r"resamples could not be fitted.*only one row"):
        bootstrap(SAVE(1), X, labels.astype(str))


def test_bootstrap_prints_names_and_progress(X, y, capsys):
    result = bootstrap(SIR(1, verbose=True), pd.DataFrame(X, columns=list("abcdef")), y)
    assert "resampling" in capsys.readouterr().err
    row = next(line for line in str(result).splitlines() if line.startswith("c "))
    expected = [values[0, 2] for values in (result.components, result.lower, result.upper)]
    assert [float(value) for value in row.split()[1:]] == pytest.approx(expected, rel=1e-5)


def test_ctrl_c_stops_a_long_bootstrap():
    X, y = two_signals(50_000)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        bootstrap(NLPFC(1), X, y, n_resamples=200_000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: bootstrap(NLPFC(0), X, y), "no direction to resample"),
        (lambda X, y: bootstrap(SIR(), X, y, confidence=95), "confidence must be"),
        (lambda X, y: bootstrap(SIR(), X, y, n_resamples=10**15), "not enough memory"),
        (lambda X, y: bootstrap(SIR(), X, y, random_state=-1), "random_state must be"),
        (lambda X, y: dimension_test(SIR(), X, y, method="permutation", n_resamples=5), "reach"),
        (
            lambda X, y: dimension_test(SIR(), X, y, method="permutation", sample_weight=y + 3),
            "0 or 1",
        ),
    ],
)
def test_refusals(call, message, X, y):
    with pytest.raises(ValueError, match=message):
        call(X, y)


@pytest.mark.parametrize("method", ["permutation", "ladle"])
@pytest.mark.parametrize("estimator", [SIR(), PFC(), SAVE(), DR(), PHD(), IHT()], ids=str)
def test_resampled_rules_find_one_direction_in_any_row_order(estimator, method):
    if isinstance(estimator, IHT) and method == "permutation":
        method = "auto"
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        X = rng.standard_normal((600, 5))
        y = (X[:, 0] + 1) ** 2 + rng.standard_normal(600) / 2
        result = dimension_test(estimator, X, y, method=method)
        found.append(result.dimension)
    assert np.median(found) == 1
    assert str(dimension_test(estimator, X[::-1], y[::-1], method=method)) == str(result)


def test_resampled_rules_against_their_twins():
    """The random draws differ, so they agree within Monte Carlo error."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 4))
    y = np.digitize(X[:, 0] + rng.standard_normal(200), [-1, 0, 1])
    test = dimension_test(DR(), X, y, method="permutation", n_resamples=1999)
    twin = resampling.permutation_pvalue(kernels.dr, X, y, 1, 1999, rng)
    assert test.df is None
    assert test.pvalue[1] == pytest.approx(twin, abs=4 * np.sqrt(0.5 / 1999))
    criterion = dimension_test(DR(), X, y, method="ladle", n_resamples=2000).criterion
    assert criterion == pytest.approx(resampling.ladle(kernels.dr, X, y, 2000, rng), abs=0.02)
