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
from suffice._core import FORMAT_VERSION
from suffice._saved import Saved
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


@pytest.mark.parametrize(
    "path", sorted(PICKLES.glob("format-*/tables/*")), ids=lambda path: path.stem
)
def test_a_saved_model_of_a_table(path):
    exports = EXPORTS / path.relative_to(PICKLES).parent
    model, expected = joblib.load(path), json.loads((exports / "expected.json").read_text())
    rows = pd.DataFrame(expected["data"], columns=expected["columns"])
    found = (getattr(model, "predict", None) or model.transform)(rows)
    assert_close(found.ravel(), expected["outputs"][path.stem], 1e-12)
    assert "kind=low" in model.term_names_


class Attributes:
    """Stands in for an estimator, to show what its file holds."""


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        is_estimator = hasattr(getattr(suffice, name, None), "fit")
        return Attributes if is_estimator else super().find_class(module, name)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("format-1/*")), ids=lambda path: path.stem)
def test_format_1_keeps_every_attribute(path):
    with path.open("rb") as file:
        held, model = PlainUnpickler(file).load(), joblib.load(path)
    pairs = [(held, model)]
    if "reducer_" in vars(held):
        pairs.append((held.reducer_, model.reducer_))
    for old, new in pairs:
        for name, value in vars(old).items():
            if name[0] != "_" and name not in ("checksum", "format_version_", "reducer_"):
                np.testing.assert_array_equal(getattr(new, name), value, err_msg=name)
    again = pickle.loads(pickle.dumps(model))
    rows = two_signals(5, 4)[0]
    np.testing.assert_array_equal(outputs(again, rows), outputs(model, rows))
    assert json.loads(again.to_json())["format_version"] == FORMAT_VERSION


def test_a_pickle_names_no_private_module():
    for path in CURRENT.glob("*.pickle"):
        assert b"suffice._" not in path.read_bytes(), path.name


@pytest.mark.parametrize("dtype", [object, "U3", "S3", np.dtypes.StringDType()], ids=str)
def test_a_changed_label_is_noticed(dtype):
    X, y = two_signals()
    model = suffice.SufficientClassifier().fit(X, np.where(y > 0, "yes", "no").astype(dtype))
    state = model.__getstate__()
    with pytest.raises(ValueError, match="damaged"):
        type(model)().__setstate__(state | {"classes_": np.array(["no", "yeq"]).astype(dtype)})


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
