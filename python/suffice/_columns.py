"""The names of X's columns, and finding those that a user asks for."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from suffice._matrix import plain_text


def column_names(names: list[str], count: int) -> list[str]:
    return names or [f"x{j}" for j in range(count)]


def positions(columns: Any, names: list[str]) -> list[int]:
    def position(column: Any) -> int:
        if isinstance(column, str) and names.count(plain_text(column)) == 1:
            return names.index(plain_text(column))
        is_index = isinstance(column, Integral) and not isinstance(column, bool)
        if is_index and -len(names) <= int(column) < len(names):
            return int(column) % len(names)
        hint = f". For the column so named, pass '{column}'" * (is_index and str(column) in names)
        raise ValueError(
            f"{column!r} is neither the name nor the position of one of X's {len(names)} columns"
            + hint
        )

    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return [position(column) for column in (columns if several else [columns])]
