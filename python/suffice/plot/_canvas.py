"""Panels, colours and marks that all plots share."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from suffice._input.data import Data
from suffice._input.values import Array, as_series, plain_text
from suffice._table import cell
from suffice.errors import DataError

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"
COLOURS = [BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", ORANGE, "#000000"]
MARKERS = "o^sDv"
MOST_POINTS = 4000


def panels(ax: Any, count: int, size: tuple[float, float] = (3.6, 3.2), across: int = 4) -> Array:
    if ax is not None:
        given = np.ravel(np.asarray(ax, dtype=object))
        if given.size != count:
            raise DataError(f"this plot has {count} panel(s), but ax holds {given.size} Axes")
        return given
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("suffice.plot needs matplotlib: pip install matplotlib") from error
    rows = math.ceil(count / across)
    columns = math.ceil(count / rows)
    figure = pyplot.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return np.array([figure.add_subplot(rows, columns, k + 1) for k in range(count)], dtype=object)


def label(axes: Any, x: str = "", y: str = "") -> None:
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def response_name(y: Any) -> str:
    name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
    return "y" if name is None or name == "" else plain_text(name)


def drawn_rows(count: int) -> Array:
    if count <= MOST_POINTS:
        return np.arange(count)
    return np.random.default_rng(0).choice(count, MOST_POINTS, replace=False)


def scatter(axes: Any, x: Array, y: Array) -> None:
    rows = drawn_rows(len(x))
    size, alpha = (14, 0.6) if len(rows) < 1000 else (5, 0.35)
    axes.scatter(x[rows], y[rows], s=size, alpha=alpha, color=BLUE, linewidths=0)
    note_sample(axes, len(x))


def note(axes: Any, text: str) -> None:
    axes.set_title(text, loc="right", size="small", color=GREY)


def note_sample(axes: Any, count: int) -> None:
    if count > MOST_POINTS:
        note(axes, f"thinned from {count:,} rows")


def smooth(axes: Any, x: Array, y: Array) -> None:
    """The median of y, and its 10 and 90% quantiles, in sliding windows of n^(3/4) rows along x."""
    order, width = np.argsort(x), round(len(x) ** 0.75)
    ends = np.linspace((width + 1) // 2, len(x) + width // 2, 30).astype(int)
    # A window takes all of a tie or none, so that the order of the rows does not matter.
    ordered = x[order]
    starts = np.searchsorted(ordered, ordered[np.maximum(ends - width, 0)])
    stops = np.searchsorted(ordered, ordered[np.minimum(ends, len(x)) - 1], "right")
    windows = [order[start:stop] for start, stop in zip(starts, stops, strict=True)]
    centres = [np.median(x[rows]) for rows in windows]
    low, middle, high = np.transpose([np.quantile(y[rows], [0.1, 0.5, 0.9]) for rows in windows])
    axes.plot(centres, middle, color=ORANGE, linewidth=2)
    axes.plot(centres, np.transpose([low, high]), color=ORANGE, linewidth=1, linestyle="--")


def class_order(labels: Array, y: Any) -> list[int]:
    """The positions of the labels in the order of y's categories, if its type lists any."""
    series = as_series(y)
    dtype = None if series is None else getattr(series.to_native(), "dtype", None)
    categories = getattr(dtype, "categories", [])
    listed = categories if hasattr(categories, "__len__") else []
    places = {category: place for place, category in enumerate(listed)}
    return sorted(range(len(labels)), key=lambda k: places.get(labels[k], len(places)))


def classes_of(data: Data, y: Any) -> tuple[list[str], Array]:
    """The name of each class, and each row's position among them."""
    values, codes = np.unique(data.y_values, return_inverse=True)
    labels = np.asarray(data.class_labels(values))
    order = class_order(labels, y)
    return [cell(name) for name in labels[order]], np.argsort(order)[codes]


def note_empty(axes: Any, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", color=GREY, transform=axes.transAxes)


def name_ticks(axis: Any, names: Iterable[str]) -> None:
    names = list(names)
    crowded = axis.axis_name == "x" and sum(map(len, names)) > 30
    axis.set_ticks(range(len(names)), names, parse_math=False, rotation=90 * crowded)


def boxes(axes: Any, values: Array, names: list[str], codes: Array) -> None:
    axes.boxplot(
        [values[codes == k] for k in range(len(names))],
        positions=range(len(names)),
        widths=0.6,
        showfliers=len(values) <= MOST_POINTS,
        medianprops={"color": ORANGE, "linewidth": 2},
        flierprops={"markersize": 3, "markeredgecolor": BLUE},
    )
    name_ticks(axes.xaxis, names)
