"""The names of X's columns, and finding those that a user asks for."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from suffice._input.matrix import Matrix
from suffice._input.values import plain_text
from suffice.errors import DataError, SettingError


def column_names(names: list[str], count: int) -> list[str]:
    return names or [f"x{j}" for j in range(count)]


def find_columns(columns: Any, names: list[str]) -> list[int]:
    def position(column: Any) -> int:
        if isinstance(column, str) and names.count(plain_text(column)) == 1:
            return names.index(plain_text(column))
        is_index = isinstance(column, Integral) and not isinstance(column, bool)
        if is_index and -len(names) <= int(column) < len(names):
            return int(column) % len(names)
        is_label = is_index and str(column) in names
        hint = f". For the column so named, pass '{column}'" if is_label else ""
        raise SettingError(
            f"{column!r} is neither the name nor the position of one of X's {len(names)} columns"
            + hint
        )

    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return [position(column) for column in (columns if several else [columns])]


def check_names(argument: str, matrix: Matrix, fitted: list[str]) -> None:
    for position, (name, expected) in enumerate(zip(matrix.names, fitted, strict=False)):
        if name != expected:
            raise DataError(
                f"column {position} of {argument} is '{name}', but the fit had '{expected}' there"
            )
