from typing import Any

from suffice._data import Data
from suffice._map import Map
from suffice._matrix import Floats, Matrix
from suffice._run import Run

VERSION: str

def perform(settings: dict[str, Any], data: Data, run: Run) -> dict[str, Any]: ...
def transform(map: Map, x: Matrix, covariates: Matrix | None, run: Run) -> Floats: ...
def to_json(
    method: str,
    columns: list[str],
    map: Map,
    *,
    means: list[float] | None = None,
    rule: dict[str, Any] | None = None,
    classes: list[str] | None = None,
) -> str: ...
def serve(request: bytes, rows: Matrix, run: Run) -> bytes: ...
def merge_replies(replies: tuple[bytes, ...]) -> bytes: ...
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
