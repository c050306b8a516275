"""What a call says when its result needs care, and where it says it."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning

import suffice
from suffice import NLPFC, PFC, SIR, bootstrap, coordinate_test, dimension_test
from support import cases, rotated, two_signals

NAMES = list("abcdef")


@cases(lambda case: case.name not in ("PC", "CommonPC", "NLPFC", "NLPFC-per-row", "NLPFC-shrunk"))
def test_a_value_that_hides_its_column_is_named(case, X, y):
    X[7, 2] = 999
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        case.make(strict=True).fit(pd.DataFrame(X, columns=NAMES), y)
    assert "row 7, column 2 ('c') holds 100%" in " ".join(str(item.message) for item in caught)


@pytest.mark.parametrize("hold", [np.asarray, lambda X: da.from_array(X, (30_000, 6))])
def test_a_dominant_value_among_many_weighted_rows(hold):
    X, y = two_signals(100_000)
    weights = np.arange(len(y)) % 3
    X[[69_999, 70_001], 4] = 1e9, -2000
    others = np.average(np.delete(X[:, 4], 70_001) ** 2, weights=np.delete(weights, 70_001))
    share = 2 * 2000**2 / (2 * 2000**2 + others * weights.sum())
    with pytest.warns(UserWarning, match=f"row 70001, column 4 holds {share:.0%}"):
        SIR(2, strict=True).fit(hold(X), y, sample_weight=weights)


def test_what_is_not_a_dominant_value(X, y):
    rare, heavy = np.c_[X, np.arange(400) == 3], np.r_[1e5, np.ones(399)]
    fits = [SIR(1).fit(rare, y), SIR(1).fit(X, y, sample_weight=heavy)]
    X[7, 2] = 999
    for model in [*fits, NLPFC(2, strict=True).fit(X, y)]:
        assert "Note" not in str(model.summary(show=False))


@pytest.mark.parametrize(
    ("change", "held"),
    [
        (lambda y: y.astype(str), "numbers as text"),
        (lambda y: pd.to_timedelta(y, unit="D"), "dates or durations"),
        (lambda y: pl.Series(y).cast(pl.Date), "dates or durations"),
    ],
)
def test_amounts_that_became_classes(change, held, X, y):
    given = change(np.argsort(np.argsort(y)) // 2)
    with pytest.raises(ValueError, match=f"y holds {held}. Convert them to numbers"):
        PFC(1).fit(X, given)
    assert len(PFC(1, response="categorical").fit(X, given).classes_) == 200


def test_tests_and_the_bootstrap_pass_on_a_fallback(X, y):
    frame = pd.DataFrame(rotated(np.c_[X[:, :5], np.arange(400) % 50 == 0]), columns=NAMES)
    for call in (
        lambda: NLPFC().fit(frame, y).summary(show=False),
        lambda: dimension_test(NLPFC(), frame, y),
        lambda: dimension_test(NLPFC(), frame, y, method="bic"),
        lambda: bootstrap(NLPFC(1), frame, y, n_resamples=5),
    ):
        with pytest.warns(ConvergenceWarning, match=r"column \d \('[a-f]'\)") as caught:
            assert "Note: the heavy-tailed fit is unbounded" in str(call())
        assert len(caught) == 1


def test_the_bootstrap_of_noise_says_so(X):
    with pytest.warns(UserWarning, match="no evidence"):
        bootstrap(SIR(), X, np.random.default_rng(1).random(len(X)), n_resamples=5)


def test_a_coordinate_test_names_what_it_set_aside(X, y):
    frame = pd.DataFrame(X, columns=NAMES).assign(copy=X[:, 0])
    test = coordinate_test(SIR(), frame, y)
    assert test.columns == NAMES
    assert "set aside as constant or redundant: copy" in str(test)


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: SIR().fit(X, y),
        lambda X, y: SIR().fit_transform(X, y),
        lambda X, y: SIR().partial_fit(X, y).components_,
        lambda X, y: suffice.SufficientRegressor(SIR()).fit(X, y),
    ],
)
def test_warnings_point_at_the_caller(call, X):
    with pytest.warns(UserWarning, match="no evidence") as caught:
        call(X, np.random.default_rng(1).random(len(X)))
    assert caught[0].filename == __file__


def test_errors_say_what_to_pass(X, y):
    frame = pd.DataFrame(X, columns=range(900, 906))
    with pytest.raises(ValueError, match="pass '902'"):
        coordinate_test(SIR(), frame, y, 902)
    with pytest.raises(ValueError, match="column 0 of X is '905', but the fit had '900'"):
        SIR(1).fit(frame, y).transform(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match=r"X.collect\(\)"):
        SIR().fit(pl.DataFrame(X).lazy(), y)
    with pytest.raises(TypeError, match="Pass its reducer"):
        dimension_test(suffice.SufficientRegressor(), X, y)


@pytest.mark.parametrize(
    "series", [lambda v, name: pd.Series(v, name=name), lambda v, name: pl.Series(name, v)]
)
def test_a_series_of_covariates_is_checked_by_name(series, X, y):
    model = PFC(1).fit(X[:, :4], y, covariates=series(X[:, 4], "age"))
    assert model.transform(X[:, :4], covariates=X[:, 4]).shape == (400, 1)
    with pytest.raises(ValueError, match="is 'sex', but the fit had 'age'"):
        model.transform(X[:, :4], covariates=series(X[:, 5], "sex"))
