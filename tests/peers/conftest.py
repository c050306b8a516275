"""Outputs of the R packages. They are GPL, so they live outside the repository."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

DEFAULT_FOLDER = Path(__file__).resolve().parents[3] / "shared" / "reference"
FOLDER = Path(os.environ.get("SUFFICE_REFERENCE", DEFAULT_FOLDER))


def _require(path):
    if not path.exists():
        pytest.skip(f"the R packages' outputs are not in {FOLDER}; set SUFFICE_REFERENCE")
    return path


@pytest.fixture
def gasoline():
    data = pd.read_csv(_require(FOLDER / "data" / "gasoline.csv"))
    return data.drop(columns="octane").to_numpy(), data["octane"].to_numpy()


@pytest.fixture
def peer(request):
    """The case that the parameter names. Where a package errs, `values` has the right value."""
    case = json.loads(_require(FOLDER / "expected" / f"{request.param}.json").read_text())
    data = pd.read_csv(FOLDER / "data" / case["data"])
    corrected = {name: entry["correct"] for name, entry in case.get("peer_differs", {}).items()}
    return SimpleNamespace(
        data=data,
        X=data[case["x"]],
        y=data[case["y"]],
        settings=case["settings"],
        values=case["values"] | corrected,
    )
