"""Dask collections as they are after ordinary steps give the fit in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from suffice import SIR, PredictorEnvelope
from suffice.errors import DataError
from support import assert_close, two_signals

X, y = two_signals(600)
NAMES = list("abcdef")
FRAME = pd.DataFrame(X, np.arange(600) + 1000, NAMES).assign(y=y, key=np.arange(600) % 7)


def assert_fits_as(inputs, in_memory=(X, y)):
    fitted, whole = SIR(1).fit(*inputs), SIR(1).fit(*in_memory)
    assert fitted.rank_ == whole.rank_
    assert_close(fitted.components_, whole.components_, 1e-9)


def test_files_that_the_optimiser_fuses(tmp_path):
    dd.from_pandas(FRAME, npartitions=12).to_parquet(tmp_path)
    rows = dd.read_parquet(tmp_path)
    assert_fits_as((rows[["a", "b"]].fillna(0), rows["y"]), (X[:, :2], y))


def test_chosen_rows_and_columns():
    lazy, order = da.from_array(X, 100), np.random.default_rng(0).permutation(600)
    assert_fits_as((lazy[:, [0, 1, 4]], y), (X[:, [0, 1, 4]], y))
    assert_fits_as((lazy[X[:, 3] > 0], y[X[:, 3] > 0]), (X[X[:, 3] > 0], y[X[:, 3] > 0]))
    assert_fits_as((lazy[order].rechunk(250), y[order]))


def test_a_function_that_is_called_shuffle():
    def shuffle(block):
        return block

    assert_fits_as((da.from_array(X, 100).map_blocks(shuffle), y))


def test_cross_validation():
    scores = [
        cross_val_score(PredictorEnvelope(2), rows, y, cv=3, error_score="raise")
        for rows in (da.from_array(X, 100), X)
    ]
    assert_close(*scores, 1e-6)


@pytest.mark.parametrize("lazy", ["y", "sample_weight"])
def test_an_unsteady_order_is_refused_in_every_argument(lazy):
    mixed = dd.from_pandas(FRAME, npartitions=6).shuffle("key", shuffle_method="disk")
    kept = mixed.persist()
    arguments = {"y": kept["y"], "sample_weight": kept["y"].abs()} | {lazy: mixed["y"].abs()}
    with pytest.raises(DataError, match="persist"):
        SIR(1).fit(kept[NAMES], **arguments)


@pytest.mark.filterwarnings("ignore")
def test_a_shuffle_that_is_persisted_on_a_cluster():
    with Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None):
        kept = dd.from_pandas(FRAME, npartitions=6).shuffle("key").persist()
        assert_fits_as((kept[NAMES], kept["y"]))


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float[pyarrow]"])
def test_precision_comes_from_the_real_type(dtype):
    narrow = np.c_[X, X[:, 0] + X[:, 1]].astype("f2" if dtype == "float16" else "f4")
    frame = pd.DataFrame(narrow).add_prefix("x").astype(dtype)
    assert SIR(1).fit(frame, y).rank_ == 6
    with pytest.warns(UserWarning, match="dropped column 6"):
        assert SIR(1).partial_fit(frame, y).rank_ == 6
    assert_fits_as((dd.from_pandas(frame, npartitions=3), y), (narrow, y))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_set_output(output):
    model = SIR(2).set_output(transform=output)
    expected = clone(model).fit_transform(FRAME[NAMES], y)
    found = model.fit_transform(dd.from_pandas(FRAME[NAMES], npartitions=3), y)
    assert (type(found), list(found.columns)) == (type(expected), ["sir0", "sir1"])
    assert_close(found.to_numpy(), expected.to_numpy(), 1e-9)
    if output == "pandas":
        assert found.index.equals(FRAME.index)


def test_an_array_that_only_could_be_lazy():
    class Labelled:
        """As an xarray in memory does, it has Dask's protocol and no graph."""

        shape, ndim = X.shape, 2

        def __array__(self, dtype=None, copy=None):
            return X

        def __dask_graph__(self):
            return None

    assert_fits_as((Labelled(), y))
