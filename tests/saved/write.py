"""Writes a saved model of every estimator in the current format, with what it gives on some rows.

Run it once when the format changes, from the folder `tests`: ``python -m saved.write``. The files
of earlier formats stay as they are, since every later version must open them.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import suffice
from suffice._core import FORMAT_VERSION
from support import CASES, two_signals

PICKLES = Path(__file__).resolve().parent
EXPORTS = PICKLES.parents[1] / "rust" / "suffice" / "tests" / "saved"
COLUMNS = list("abcd")


def outputs(model, rows):
    call = next(name for name in ("predict_proba", "predict", "transform") if hasattr(model, name))
    return np.reshape(getattr(model, call)(pd.DataFrame(rows, columns=COLUMNS)), (len(rows), -1))


def models(X, y):
    labels = np.where(y > 0, "high", "low")
    yield from ((case.name, case.make().fit(X, y)) for case in CASES)
    yield "Screen", suffice.Screen().fit(X, y)
    yield "KernelSIR", suffice.KernelSIR(n_landmarks=20).fit(X, y)
    yield "SIR-streamed", suffice.SIR(1).partial_fit(X, labels)
    yield "PFC-streamed", suffice.PFC(1).partial_fit(X, y)
    yield "ResponseEnvelope", suffice.ResponseEnvelope(1).fit(X, np.c_[y, y**2])
    yield "PredictorEnvelope", suffice.PredictorEnvelope(2).fit(X, y)
    yield "SufficientClassifier", suffice.SufficientClassifier().fit(X, labels)
    for rule in ("forward", "inverse"):
        yield f"SufficientRegressor-{rule}", suffice.SufficientRegressor(rule=rule).fit(X, y)


if __name__ == "__main__":
    X, y = two_signals(200, 4)
    folders = [root / f"format-{FORMAT_VERSION}" for root in (PICKLES, EXPORTS)]
    for folder in folders:
        folder.mkdir()
    expected = {}
    for name, model in models(pd.DataFrame(X, columns=COLUMNS), y):
        (folders[0] / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        (folders[1] / f"{name}.json").write_text(model.to_json() + "\n")
        expected[name] = outputs(model, X[:3]).tolist()
    answers = {"rows": X[:3].tolist(), "outputs": expected}
    (folders[1] / "expected.json").write_text(json.dumps(answers) + "\n")
