"""Fits to Dask collections equal those in memory, and their results are lazy."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from chunked import STREAMING, assert_same_fit, cuts, response_for
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import suffice
from suffice import NLPFC, PFC, SAVE, SIR
from suffice._input import dask as _dask
from support import CASES, assert_close, quietly, rotated, two_signals

MODELS = {name: model for name, model in STREAMING.items() if name != "SIR-shrunk"} | {
    case.name: case.estimator for case in CASES if case.name.startswith("NLPFC") and case.shrinks
}
every = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
X, y = two_signals(600)


def chunked(values, ends=(0, 100, 350, 600)):
    return da.from_array(values, chunks=(tuple(np.diff(ends)), *values.shape[1:]))


def automatic(model):
    name = "n_components" if hasattr(model, "n_components") else "envelope_dim"
    return (
        clone(model) if isinstance(model, suffice.PC) else clone(model).set_params(**{name: "auto"})
    )


@every
@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=max(5, settings.default.max_examples // 10))
@given(ends=cuts(600), seed=st.integers(0, 1000), weighted=st.booleans(), classes=st.booleans())
def test_random_partitions_with_automatic_dimension(model, ends, seed, weighted, classes):
    X, y = two_signals(600, 5, seed)
    y, weights = (
        response_for(model, np.round(y) if classes else y),
        np.arange(600) % 3 if weighted else None,
    )
    fitted = automatic(model).fit(chunked(X, ends), chunked(y), sample_weight=weights)
    whole = automatic(model).fit(X, y, sample_weight=weights)
    assert_same_fit(fitted, whole, X)
    for plan in ("slice_edges_", "basis_knots_", "knots_"):
        np.testing.assert_array_equal(getattr(fitted, plan, None), getattr(whole, plan, None))


@every
def test_the_accuracy_pass_and_the_rank_rule(model):
    noise = np.random.default_rng(1).standard_normal(600)
    hard = np.c_[X + 1e6, X[:, 0] + 1e-6 * noise, np.ones(600), 2 * (X[:, 1] + 1e6)]
    response = response_for(model, y)
    with quietly():
        fitted, whole = clone(model).fit(chunked(hard), response), clone(model).fit(hard, response)
    assert list(fitted.dropped_columns_) == list(whole.dropped_columns_) == [7, 8]
    apply = "transform" if hasattr(whole, "transform") else "predict"
    assert_close(getattr(fitted, apply)(hard), getattr(whole, apply)(hard), 1e-6)


def test_several_calls_per_pass_and_columns_in_chunks(monkeypatch):
    monkeypatch.setattr(_dask, "ROWS_PER_WORKER", 100)
    monkeypatch.setattr(_dask, "FAN_IN", 2)
    assert_same_fit(NLPFC().fit(da.from_array(X, chunks=(35, 4)), y), NLPFC().fit(X, y), X)


def test_frames_with_labels_groups_and_empty_partitions():
    frame = pd.DataFrame(X, columns=list("abcdef")).astype({"b": "float32", "c": "Float64"})
    frame = frame.assign(
        label=np.where(y > 0, "high", "low"), group=np.arange(600) % 2, row=np.arange(600)
    )
    lazy = dd.from_pandas(frame, npartitions=6)
    lazy, frame = (rows[(rows["row"] < 100) | (rows["row"] >= 300)] for rows in (lazy, frame))
    columns = list("abcdef")
    fitted, whole = (
        SAVE(2).fit(rows[columns], rows["label"], groups=rows["group"]) for rows in (lazy, frame)
    )
    assert_same_fit(fitted, whole, frame[columns])
    assert_close(fitted.transform(lazy[columns]).compute(), whole.transform(frame[columns]), 1e-9)
    with pytest.raises(ValueError, match="same order"):
        fitted.transform(lazy[columns[::-1]])


def test_a_frame_whose_rows_change_order_is_refused():
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=3)
    shuffled = frame.assign(y=dd.from_pandas(pd.Series(y), npartitions=3)).shuffle("x3")
    for rows in (
        frame.map_partitions(lambda part: part.sample(frac=1)),
        shuffled,
        shuffled.to_dask_array(lengths=True),
    ):
        with pytest.raises(ValueError, match="persist"):
            PFC(1).fit(rows, y)
    steady = shuffled.persist()
    fitted = suffice.PredictorEnvelope(6).fit(steady.drop(columns="y"), steady["y"])
    assert_close(
        fitted.predict(frame.compute()), suffice.PredictorEnvelope(6).fit(X, y).predict(X), 1e-9
    )


def test_a_partition_with_its_columns_in_another_order_is_refused():
    frame = pd.DataFrame(X).add_prefix("x")
    lazy = dd.from_map(
        lambda i: frame[300:].iloc[:, ::-1] if i else frame[:300], [0, 1], enforce_metadata=False
    )
    for call in (
        lambda: PFC(1).fit(lazy, y),
        lambda: PFC(1).fit(frame, y).transform(lazy).compute(),
    ):
        with pytest.raises(ValueError, match="a partition of X has columns"):
            call()


def test_discrete_columns_and_a_fallback_are_as_in_memory():
    sparse = np.c_[X, np.arange(600) % 40 == 0, np.maximum(X[::-1, 0], 2)]
    fitted = NLPFC(2).fit(chunked(sparse), y)
    assert (fitted.errors_, list(fitted.discrete_columns_)) == ("t", [6, 7])
    assert_same_fit(fitted, NLPFC(2).fit(sparse, y), sparse)

    hidden = rotated(sparse[:, :7])
    with pytest.warns(ConvergenceWarning, match="unbounded"):
        fitted, whole = NLPFC(2).fit(chunked(hidden), y), NLPFC(2).fit(hidden, y)
    assert_same_fit(fitted, whole, hidden)


@pytest.mark.parametrize("method", ["auto", "wald"])
def test_dimension_test(method):
    lazy, whole = (
        suffice.dimension_test(SIR(), rows, y, method=method) for rows in (chunked(X), X)
    )
    assert_close(lazy.statistic, whole.statistic, 1e-9)


@pytest.mark.parametrize(
    ("model", "call"),
    [
        (NLPFC(2), lambda model, rows: model.transform(rows)),
        (suffice.IRE(1), lambda model, rows: model.transform(rows)),
        (suffice.Screen(), lambda model, rows: model.transform(rows)),
        (suffice.PredictorEnvelope(2), lambda model, rows: model.predict(rows)),
        (suffice.SufficientRegressor(), lambda model, rows: model.predict(rows)),
        (
            suffice.SufficientRegressor(),
            lambda model, rows: model.predict_quantiles(rows, [0.1, 0.9]),
        ),
        (suffice.SufficientClassifier(), lambda model, rows: model.predict(rows)),
    ],
)
def test_results_are_lazy(model, call):
    def refuse(*_, **__):
        raise AssertionError("something was computed")

    model.fit(X, np.round(y))
    with dask.config.set(scheduler=refuse):
        lazy = call(model, chunked(X, [0, 0, 1, 600]))
    expected = call(model, X)
    model.fit(X[::2], np.round(y[::2]))
    assert lazy.shape == expected.shape
    assert_close(lazy.compute(), expected, 1e-13)


def test_bad_partitions_are_named():
    gap, wild = X.copy(), X.copy()
    gap[[400, 500], [3, 1]], wild[420] = np.nan, 1e30
    for rows, message in [
        (gap, "NaN.* row 400, column 3"),
        (wild, "outlier at row 420"),
        (X[:500], "y has length 600"),
    ]:
        with pytest.raises(ValueError, match=message):
            PFC(1, strict=True).fit(da.from_array(rows, chunks=(128, 6)), y)
    with pytest.raises(ValueError, match=r"partition 2: X contains NaN.* row 50"):
        PFC(1, strict=True).fit(X, y).transform(chunked(gap)).compute()
    with pytest.raises(ZeroDivisionError):
        PFC(1, strict=True).fit(chunked(X).map_blocks(lambda _: 1 / 0, meta=X[:0]), y)


@pytest.mark.parametrize(
    "call",
    [
        *(
            kind().fit
            for kind in (
                suffice.IRE,
                suffice.Screen,
                suffice.SparsePFC,
                suffice.SufficientRegressor,
            )
        ),
        SIR().partial_fit,
        PFC(shrinkage=0.1).fit,
        lambda X, y: PFC().fit(X[:15], y[:15]),
        lambda X, y: PFC().fit(X, y, covariates=np.arange(600)),
        lambda X, y: suffice.bootstrap(SIR(), X, y),
        lambda X, y: suffice.quadratic_test(PFC(), X, y),
        lambda X, y: suffice.dimension_test(SIR(), X, y, method="permutation"),
    ],
)
def test_what_needs_the_rows_refuses_them(call):
    with pytest.raises(ValueError, match=r"is a Dask collection|needs the rows of X in memory"):
        call(chunked(X), y)


def read_or_die(block, reads):
    """Kills the worker that makes the twentieth read of a partition."""
    with reads.open("a") as file:
        file.write(".")
    if reads.stat().st_size >= 20:
        try:
            reads.with_name("killed").touch(exist_ok=False)
        except FileExistsError:
            return block
        os._exit(1)
    return block


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_cluster_that_loses_a_worker(tmp_path):
    rows, response = two_signals(4000)
    reads, folder = tmp_path / "reads", os.path.dirname(__file__)
    lazy = da.from_array(rows, chunks=(1000, 6)).map_blocks(read_or_die, reads, meta=rows[:0])
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(**options, env={"PYTHONPATH": folder}, silence_logs=50) as cluster,
        Client(cluster) as client,
    ):
        before = set(client.run(os.getpid).values())
        fitted = NLPFC().fit(lazy, response)
        reduced = fitted.transform(lazy).compute()
        after = set(client.run(os.getpid).values())
    assert (tmp_path / "killed").exists()
    assert len(before - after) == 1
    assert_same_fit(fitted, NLPFC().fit(rows, response), rows)
    assert_close(reduced, fitted.transform(rows), 1e-13)
