"""A table with gaps and text, and a large sparse matrix, each beside scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from timing import best_time, extra_memory, standard_data

import suffice


def table(n=1_000_000, p=50):
    """The standard data, with 5% gaps, and its last five columns as text of five levels."""
    X, y = standard_data(n, p)
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    frame = pd.DataFrame(X).add_prefix("x")
    numeric, text = list(frame)[:-5], list(frame)[-5:]
    for name in text:
        frame[name] = pd.qcut(frame[name], 5, labels=list("abcde")).astype("str")
    steps = (SimpleImputer(), numeric), (OneHotEncoder(sparse_output=False), text)
    peer = make_pipeline(make_column_transformer(*steps), LinearDiscriminantAnalysis())
    deciles = pd.qcut(y, 10, labels=False)
    theirs = best_time(lambda: peer.fit(frame, deciles), 2)
    print(f"\n{n:,} x {p} with 5% gaps and five text columns")
    print(f"imputer, encoder and LDA      {theirs:6.2f} s")
    for name, rows in ("pandas", frame), ("polars", pl.from_pandas(frame)):
        ours = best_time(lambda rows=rows: suffice.SIR(1).fit(rows, y), 3)
        print(f"SIR(1) from {name:<18}{ours:6.2f} s, {theirs / ours:.1f} times faster")


def word_counts(n=100_000, p=50_000, entries=5_000_000):
    """Counts of words whose frequencies fall as 1 / (rank + 100). A tenth differ by class."""
    rng = np.random.default_rng(0)
    y, rows = np.arange(n) % 2, rng.integers(n, size=entries)
    chances = 1 / (np.arange(p) + 100)
    words = rng.choice(p, entries, p=chances / chances.sum())
    words += (words % 10 == 0) & (y[rows] == 1) & (rng.random(entries) < 0.5)
    return sparse.csr_array((np.ones(entries), (rows, words)), (n, p)), y


def large_sparse():
    X, y = word_counts()
    theirs = best_time(lambda: RidgeClassifier().fit(X, y), 3)
    ours = best_time(lambda: suffice.PFC().fit(X, y), 3)
    memory = extra_memory(lambda: suffice.PFC().fit(X, y))
    print(f"\nSparse, {X.shape[0]:,} x {X.shape[1]:,} with {X.nnz:,} entries and two classes")
    print(f"RidgeClassifier               {theirs:6.2f} s")
    print(f"PFC()                         {ours:6.2f} s, and {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    table()
    large_sparse()
