"""Models that were saved by earlier versions open, and damaged or newer ones are refused."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import suffice
from saved.write import COLUMNS, EXPORTS, PICKLES, outputs
from suffice._saved import FORMAT_VERSION, Saved
from support import assert_close, two_signals

FILES = sorted(PICKLES.glob("format-*/*.pickle"))
CURRENT = PICKLES / f"format-{FORMAT_VERSION}"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_saved_model_opens_whole(path):
    model, exports = joblib.load(path), EXPORTS / path.parent.name
    expected = json.loads((exports / "expected.json").read_text())
    assert_close(outputs(model, expected["rows"]), expected["outputs"][path.stem], 1e-12)
    assert "summary" in str(getattr(model, "reducer_", model).summary(show=False))
    if path.parent == CURRENT and "streamed" not in path.stem:
        assert json.loads(model.to_json()) == json.loads(
            (exports / f"{path.stem}.json").read_text()
        )


def test_every_estimator_has_a_saved_model():
    kinds = {
        kind
        for kind in vars(suffice).values()
        if isinstance(kind, type) and issubclass(kind, Saved)
    }
    assert {type(joblib.load(path)) for path in CURRENT.glob("*.pickle")} == kinds


def test_a_saved_stream_goes_on():
    (X, y), (more, later) = two_signals(200, 4), two_signals(300, 4, seed=1)
    frames = [pd.DataFrame(rows, columns=COLUMNS) for rows in (X, more)]
    resumed = joblib.load(PICKLES / "format-1" / "PFC-streamed.pickle").partial_fit(
        frames[1], later
    )
    unbroken = suffice.PFC(1).partial_fit(frames[0], y).partial_fit(frames[1], later)
    assert_close(resumed.components_, unbroken.components_, 1e-10)


def test_an_old_model_can_be_cloned_and_refitted():
    X, y = two_signals()
    refitted = clone(joblib.load(PICKLES / "format-1" / "NLPFC.pickle")).fit(X, y)
    assert_close(refitted.components_, suffice.NLPFC(2).fit(X, y).components_, 0)


def test_a_changed_bit_is_noticed():
    saved = (CURRENT / "NLPFC.pickle").read_bytes()
    at = saved.index(pickle.loads(saved).mean_.tobytes())
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :])


@pytest.mark.parametrize("change", [{"components_": np.zeros(3)}, {"format_version_": "x"}])
def test_a_changed_state_is_noticed(change):
    state = joblib.load(CURRENT / "PFC.pickle").__getstate__()
    with pytest.raises(ValueError, match="damaged"):
        suffice.PFC().__setstate__(state | change)
