"""One call of a method in Rust."""

from typing import Any, NamedTuple

from suffice._input.data import Data
from suffice._run import Run

Caveats = list[tuple[str, bool]]
"""Each message, and whether it concerns convergence."""


class Call(NamedTuple):
    settings: Any
    data: Data
    run: Run
