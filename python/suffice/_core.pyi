from typing import Any

from suffice._data import Data
from suffice._matrix import Floats, Matrix
from suffice._run import Run

VERSION: str

def perform(settings: dict[str, Any], data: Data, run: Run) -> dict[str, Any]: ...
def transform(
    mean: Floats,
    components: Floats,
    quadratic: tuple[Floats, Floats, bool] | None,
    adjustment: tuple[Floats, Floats] | None,
    rows: tuple[Matrix, Matrix | None],
    run: Run,
) -> Floats: ...
def check_families(names: list[str], x: Matrix) -> None: ...
def predict(
    rule: dict[str, Any],
    reduced: Floats,
    probabilities: list[float] | None,
    classes: bool,
    run: Run,
) -> Floats: ...
def subspace_angle(a: Floats, b: Floats) -> float: ...
def minimise_log_determinants(
    matrices: list[Floats], weights: list[float], start: Floats
) -> tuple[Floats, float]: ...
def simd_paths() -> list[str]: ...
