"""Tests, selections, plots, streams and Dask speak of the user's columns."""

import io
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import table
from sklearn.pipeline import make_pipeline

import suffice
from suffice import NLPFC, PFC, SIR, GeneralizedPFC, Screen, SparsePFC, plot
from suffice.errors import DataError
from support import IS_OLDEST_SKLEARN, assert_close, quietly, two_signals


def with_one_active_level(n=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"idle": rng.choice(list("pqrs"), n), "noise": rng.standard_normal(n)})
    frame = frame.assign(kind=rng.choice(list("abcde"), n), dose=rng.standard_normal(n))
    y = 2 * (frame["kind"] == "c") + frame["dose"] + rng.standard_normal(n) / 2
    return frame.assign(dose=frame["dose"].mask(rng.random(n) < 0.05)), y


@pytest.mark.parametrize("method", [SIR, PFC, suffice.SAVE, suffice.IRE])
def test_a_categorical_column_is_tested_whole(method):
    frame, y = with_one_active_level(2000)
    each = suffice.coordinate_test(method(), frame, y)
    assert list(each.columns) == list(frame)
    assert each.pvalue[2] == suffice.coordinate_test(method(), frame, y, "kind").pvalue < 1e-4
    dummies = pd.get_dummies(frame[["idle", "noise", "kind"]], dtype=float)
    by_hand = suffice.coordinate_test(method(), dummies, y, list(dummies.filter(like="idle")))
    whole = suffice.coordinate_test(method(), frame[["idle", "noise", "kind"]], y, "idle")
    assert whole.pvalue == pytest.approx(by_hand.pvalue, rel=1e-5)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas])
def test_screening_keeps_whole_columns(hold):
    frame, y = with_one_active_level()
    model = Screen(0.01).fit(hold(frame), y)
    names = list(frame) if IS_OLDEST_SKLEARN else None
    assert list(model.get_feature_names_out(names)) == ["kind", "dose"]
    assert list(model.get_support()) == [False, False, True, True]
    kept = model.transform(hold(frame))
    assert list(kept["kind"]) == list(frame["kind"])
    assert np.isfinite(np.asarray(kept["dose"])).all()
    assert "kind" in str(model.summary(show=False))
    assert "kind=c" in make_pipeline(Screen(0.01), PFC(1)).fit(hold(frame), y)[-1].term_names_
    assert (
        suffice.SufficientRegressor(Screen(0.01)).fit(hold(frame), y).score(hold(frame), y) > 0.75
    )


def test_a_sparse_fit_keeps_whole_columns():
    frame, y = with_one_active_level()
    model = SparsePFC(1, penalty=0.2).fit(frame, y)
    assert list(model.support_) == [2, 3]
    used = [name.split("=")[0] for name in model.term_names_[model.components_[0] != 0]]
    assert used == ["kind"] * 4 + ["dose", "dose missing"]


def test_families_follow_the_columns():
    frame, y = with_one_active_level()
    counts = np.random.default_rng(0).poisson(np.exp(y / 3)).astype(float)
    counts[:3] = np.nan
    frame = frame[["kind"]].assign(count=counts, flag=np.where(counts > 1, 1, 0 * counts))
    model = GeneralizedPFC(1, family=["normal", "poisson", "bernoulli"]).fit(frame, y)
    assert model.families_ == ["bernoulli"] * 5 + ["poisson", "bernoulli"]
    assert np.isfinite(model.transform(frame)).all()
    assert GeneralizedPFC(1).fit(frame, y).families_[-1] == "bernoulli"


@pytest.mark.parametrize("method", [PFC, SIR])
def test_categorical_covariates(method):
    X, y = two_signals()
    batch = pd.Series(np.array(list("xyz"))[np.arange(400) % 3], name="batch")
    X[batch == "x"] += 3
    dummies = pd.get_dummies(batch, dtype=float)
    expected = method(2).fit_transform(X, y, covariates=dummies)
    for given in batch, batch.to_frame(), batch.to_numpy(), pl.from_pandas(batch):
        assert_close(method(2).fit_transform(X, y, covariates=given), expected, 1e-9)


def test_plots_and_the_bootstrap():
    frame, y = table()
    model, spread = NLPFC(1).fit(frame, y), suffice.bootstrap(SIR(1), frame, y, n_resamples=20)
    assert list(spread.columns) == list(model.term_names_)
    (axes,) = plot.loadings(spread, scale=frame.std(numeric_only=True))
    assert "cut=ideal" in [tick.get_text() for tick in axes.get_yticklabels()]
    panels = plot.inverse_response(model, frame, y)
    assert [axes.get_ylabel() for axes in panels] == [
        "age",
        "shares of cut",
        "dose",
        "size",
        "shares of site",
    ]
    assert sum(bar.get_height() for bar in panels[1].patches) == pytest.approx(5)
    assert len(plot.summary(model, frame, y)) == 2
    assert len(plot.diagnostics(model, frame, y)) == 3


@pytest.mark.parametrize("model", [SIR(), PFC(), NLPFC(), suffice.DR(1), suffice.PC(2)], ids=str)
def test_dask_equals_memory(model):
    frame, y = table()
    frame.loc[[5, 700], "size"] = -999
    frame.loc[890:, "cut"] = "late"
    lazy = dd.from_pandas(frame, npartitions=4)
    with quietly():
        found = model.fit(lazy, y).transform(lazy).compute()
        assert_close(found, model.fit(frame, y).transform(frame), 1e-8)
    with pytest.raises(DataError, match="numbers as text"):
        model.fit(dd.from_pandas(frame.assign(age=frame["age"].astype(str)), npartitions=4), y)


def test_a_stream_fixes_its_terms_from_the_first_chunk():
    frame, y = table(4000)
    labels, model = y > 0, PFC(1)
    frame.loc[[1500, 3500], "size"] = -999
    for start in range(0, 4000, 1000):
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(frame[start : start + 1000], labels[start : start + 1000])
    with pytest.warns(UserWarning, match=r"column 3 \('size'\) of X has 2 isolated"):
        assert list(model.n_missing_) == [0, *frame.isna().sum()[1:3], 2, 0]
    with quietly():
        whole = PFC(1).fit(frame, labels)
    assert set(model.term_names_) == set(whole.term_names_)
    rows = frame[:1000]
    assert abs(np.corrcoef(model.transform(rows).T, whole.transform(rows).T)[0, 1]) > 0.999


def test_a_stream_says_what_its_first_chunk_lacked():
    frame, y = table()
    first = frame[:300].assign(cut="fair", dose=np.nan)
    model = SIR(1).partial_fit(first, y[:300]).partial_fit(frame[300:], y[300:])
    with pytest.warns(UserWarning, match="first chunk lacked") as caught:
        assert list(model.dropped_columns_) == [1, 2]
    assert len(caught) == 2


def test_a_stream_of_small_chunks_finds_an_isolated_value():
    X, y = two_signals()
    X[333, 0] = -999
    model = SIR(1)
    for rows in np.split(np.arange(400), 80):
        model.partial_fit(X[rows], y[rows])
    with pytest.warns(UserWarning, match="1 isolated"):
        assert model.n_missing_[0] == 1


def saved_forms(frame):
    """Each CSV as people save it, and a part of the error that it must get, if any."""
    text = frame.to_csv(index=False)
    yield "\ufeff" + text.replace("\n", "\r\n"), None
    yield frame.to_csv(index=False, na_rep="NA"), None
    yield frame.to_csv(index=False, quoting=1), None
    yield text.replace(",good", ", good "), None
    yield text.replace(",", ", "), "numbers as text"
    yield text + ",,,,\n", "y contains NaN"
    yield frame.to_csv(index=False, na_rep="?"), r"numbers as text, and '\?'"
    yield frame.to_csv(index=False, na_rep="-"), "numbers as text, and '-'"
    yield frame.to_csv(index=False, decimal=","), "numbers as text"
    yield text + text, "numbers as text, and 'age' at row 900"


def test_csv_files_as_people_save_them():
    frame, y = table()
    frame = frame.drop(columns="site").assign(y=y).round(3)
    clean = PFC(1).fit_transform(frame.iloc[:, :-1], frame["y"])
    for text, cause in saved_forms(frame):
        read = pd.read_csv(io.BytesIO(text.encode()))
        if cause is None:
            assert_close(PFC(1).fit_transform(read.iloc[:, :-1], read.iloc[:, -1]), clean, 1e-9)
            continue
        with pytest.raises(DataError, match=cause):
            PFC(1).fit(read.iloc[:, :-1], read.iloc[:, -1])
