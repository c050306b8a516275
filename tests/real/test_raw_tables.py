"""Real tables fit as they are, from every kind of frame, and few of their cells are set aside."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from tables import FOLDER, read_index, read_table

from suffice import NLPFC, PFC
from support import assert_close, quietly


@pytest.mark.parametrize("method", [PFC, NLPFC])
def test_every_tall_table(method):
    index = read_index()
    for name in index.index[index["kind"].isin(["regression", "classification"])]:
        frame, y = read_table(name, 2000)
        with quietly():
            model = method(1).fit(frame, y)
            for held in pl.from_pandas(frame), pa.Table.from_pandas(frame, preserve_index=False):
                assert_close(method(1).fit_transform(held, y), model.transform(frame), 1e-9)
        isolated = model.n_missing_ - frame.isna().sum().to_numpy()
        # In this table, six readings of 0 lie among values near 5,000.
        assert isolated.sum() == (6 if name == "chem_yield" else 0), name


@pytest.mark.parametrize("name", ["food_reviews", "pbmc"])
def test_sparse_tables_keep_the_accuracy_of_logistic_regression(name):
    path = FOLDER / read_index().loc[name, "file"]
    X, y = sparse.load_npz(path), np.load(path)["y"]
    logistic, folds = (
        LogisticRegression(max_iter=2000),
        StratifiedKFold(4, shuffle=True, random_state=1),
    )
    ours, theirs = (
        cross_val_score(model, X, y, cv=folds).mean()
        for model in (make_pipeline(PFC(), logistic), logistic)
    )
    assert ours > theirs - 0.02
