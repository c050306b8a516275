"""An estimator's arguments, in the form that Rust takes."""

from typing import Any

import numpy as np

from suffice._input.arguments import increasing, is_word, seed
from suffice._input.data import basis_setting
from suffice._input.matrix import as_matrix
from suffice._input.values import as_array


def crate_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Convert the few values that Python has in forms of its own."""
    settings = dict(settings)
    if is_word(settings.get("slices"), "auto"):
        del settings["slices"]
    if "basis" in settings:
        settings["basis"] = basis_setting(settings["basis"])
    if "seed" in settings:
        settings["seed"] = seed(settings["seed"])
    if settings.get("edges") is not None:
        settings["edges"] = increasing("slice_edges", settings["edges"], 1)
    if settings.get("init") is not None:
        directions = np.atleast_2d(as_array(settings["init"], "init"))
        settings["init"] = as_matrix(directions, "init").joined().astype(np.float64)
    return settings
