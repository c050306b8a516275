"""Extra starts for the estimators that search among local optima."""

from typing import Any

import numpy as np

from suffice._arguments import integer, seed
from suffice._matrix import as_array, as_matrix


def start_settings(n_random_starts: object, random_state: object, init: object) -> dict[str, Any]:
    count = integer("n_random_starts", n_random_starts, 0)
    if init is not None:
        init = as_matrix(np.atleast_2d(as_array(init, "init")), "init").joined().astype(np.float64)
    return {"n_random_starts": count, "start_seed": seed(random_state), "init": init}
