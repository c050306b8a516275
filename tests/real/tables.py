"""Real tables. They belong to others, so they live outside the repository."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DEFAULT_FOLDER = Path(__file__).resolve().parents[3] / "shared" / "real"
FOLDER = Path(os.environ.get("SUFFICE_TABLES", DEFAULT_FOLDER))


def read_index():
    if not FOLDER.exists():
        pytest.skip(f"the real tables are not in {FOLDER}; set SUFFICE_TABLES")
    return pd.read_json(FOLDER / "index.json").set_index("name")


def read_table(name, rows, seed=0):
    """At most this many shuffled rows: a frame of predictors, and y."""
    entry = read_index().loc[name]
    frame = pd.read_parquet(FOLDER / entry["file"])
    frame = frame.sample(min(rows, len(frame)), random_state=seed)
    y = frame.pop(entry["target"])
    return frame, y.to_numpy(str if "classification" in entry["kind"] else float)


def with_dummies(frame):
    """The usual encoding: dummies without their first level, and medians in the gaps."""
    encoded = pd.get_dummies(frame, drop_first=True).astype(np.float64)
    return encoded.fillna(encoded.median()).to_numpy()
