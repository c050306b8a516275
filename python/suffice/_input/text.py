"""Noticing numbers and dates that are held as text, as a careless CSV file leaves them."""

import re
from collections.abc import Sequence

import numpy as np

from suffice._core import MOST_AUTOMATIC_CLASSES
from suffice._input.values import Array
from suffice.errors import DataError

_DIGITS = r"[-+\u2212]?[.,]?\d(?:[\d.,'\s]*)(?:[eE][-+]?\d+)?"
_NUMERAL = re.compile(_DIGITS)
_QUANTITY = re.compile(rf"(?:[^\w\s]{{1,2}}|[A-Z]{{1,3}}[$\s])?\s*{_DIGITS}\s*[^\d]{{0,8}}\d?")
"""A numeral with a currency, a sign of comparison, or a unit."""
_DATE = re.compile(r"(?:\d{1,4}[-/]\w{1,3}[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}|\d\d?:\d\d)(?:[\sT:].*)?")
_MOST_JUDGED = 10_000


def reads_as_number(label: str) -> bool:
    try:
        float(label)
    except ValueError:
        return False
    return True


def check_is_not_numbers(labels: Sequence[str], codes: Array, name: str, remedy: str) -> None:
    """Refuse text of which most rows read as numbers or as dates. A negative code is a gap."""
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    # A few bands such as "36 months" lose nothing as levels.
    pattern = _QUANTITY if len(labels) > MOST_AUTOMATIC_CLASSES else _NUMERAL
    rows = {label.strip(): 0 for label in labels[:_MOST_JUDGED]}
    for label, count in zip(labels[:_MOST_JUDGED], counts.tolist(), strict=False):
        rows[label.strip()] += count
    rows.pop("", None)

    def are_most(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(rows[text] for text in rows if pattern.fullmatch(text)) > sum(rows.values())

    if are_most(_DATE):
        raise DataError(f"{name} holds dates or times as text. Convert them to numbers, {remedy}")
    if not (are_most(pattern) or are_most(_NUMERAL)):
        return
    is_stray = np.array([bool(text.strip()) and not reads_as_number(text) for text in labels])
    strays = np.flatnonzero(is_stray[codes] & (codes >= 0))
    if strays.size:
        raise DataError(
            f"{name} holds numbers as text, and {labels[codes[strays[0]]]!r} at row {strays[0]} "
            f"does not read as one. Convert them to numbers, {remedy}"
        )
    raise DataError(f"{name} holds numbers as text. Convert them to numbers, {remedy}")
