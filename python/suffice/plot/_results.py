"""Plots of tests, of the bootstrap, and of how a fit went."""

from typing import Any

import numpy as np

import suffice.plot._canvas as canvas
from suffice import _core
from suffice._input.values import Array, plain_text
from suffice._methods.nlpfc import NLPFC
from suffice._results import Bootstrap, DimensionTest
from suffice._table import cell
from suffice.errors import DataError, InputTypeError
from suffice.plot._data import read, reducer_of

LEAST_PVALUE = 1e-12
MOST_LOADINGS = 30


def dimension(test: DimensionTest, *, ax: Any = None) -> Any:
    """Plot the p-values or the criterion of a `dimension_test`, and mark the chosen dimension."""
    if not isinstance(test, DimensionTest):
        raise InputTypeError(f"test must be the result of dimension_test, but is {test!r}")
    (axes,) = canvas.panels(ax, 1, (4.4, 3.2))
    if test.criterion.size:
        axes.plot(test.criterion, "o-", color=canvas.BLUE)
        canvas.label(axes, "dimension", test.name)
    else:
        axes.semilogy(np.maximum(test.pvalue, LEAST_PVALUE), "o-", color=canvas.BLUE)
        axes.axhline(test.level, color=canvas.GREY, linestyle=":", label=f"level {test.level:.2g}")
        canvas.label(axes, "dimension", f"p-value, floored at {LEAST_PVALUE:g}")
    axes.axvline(test.dimension, color=canvas.ORANGE, linestyle="--", label="chosen")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.legend(fontsize="small")
    return axes


def loadings(result: Bootstrap, *, scale: Any = None, ax: Any = None) -> Array:
    """Plot each direction's loadings with their intervals from `bootstrap`.

    An interval that leaves out 0 has a filled mark. Of more than 30 columns, those whose loadings
    are largest beside their intervals are shown.

    Parameters
    ----------
    result : Bootstrap
    scale : array-like of shape (n_terms,), optional
        Multiplies the loadings. Pass the columns' standard deviations if their units differ. A
        series is matched by name, and the terms that it lacks, such as levels, keep their size.
    ax : Axes or sequence of Axes, optional
    """
    if not isinstance(result, Bootstrap):
        raise InputTypeError(f"result must be the result of bootstrap, but is {result!r}")
    if hasattr(scale, "keys"):
        by_name = {plain_text(name): value for name, value in scale.items()}
        if set(by_name) <= set(result.columns):
            scale = [by_name.get(name, 1.0) for name in result.columns]
    factors = np.ones(len(result.columns)) if scale is None else np.ravel(scale).astype(float)
    if factors.shape != (len(result.columns),) or not (factors >= 0).all():
        raise DataError(f"scale must hold {len(result.columns)} numbers that are not negative")
    widths = np.maximum(result.upper - result.lower, np.finfo(float).tiny)
    shown = np.sort(np.argsort(-(np.abs(result.components) / widths).max(axis=0))[:MOST_LOADINGS])
    panels = canvas.panels(ax, len(result.components), (4.4, 1.2 + 0.22 * len(shown)))
    heights = np.arange(len(shown))
    for k, axes in enumerate(panels):
        ends = result.components, result.lower, result.upper
        estimate, lower, upper = ((values[k] * factors)[shown] for values in ends)
        fills = np.where((lower > 0) | (upper < 0), canvas.BLUE, "white")
        axes.axvline(0, color=canvas.GREY, linewidth=1)
        axes.hlines(heights, lower, upper, color=canvas.BLUE)
        axes.scatter(estimate, heights, c=fills, edgecolors=canvas.BLUE, zorder=3)
        canvas.name_ticks(axes.yaxis, (result.columns[j] for j in shown))
        axes.set_ylim(len(shown) - 0.5, -0.5)
        canvas.label(axes, f"direction {k}, with {100 * result.confidence:g}% intervals")
    return panels


def diagnostics(estimator: Any, X: Any, y: Any, *, ax: Any = None) -> Array:
    """Plot NLPFC's row weights and its scale against y, and its convergence, in three panels.

    A fitted model holds no rows, so the weights come from fitting its settings to X and y again.
    """
    model = reducer_of(estimator)
    if not isinstance(model, NLPFC):
        raise InputTypeError(f"these diagnostics are for NLPFC, but the reducer is {model!r}")
    (data, is_classes), name = read(estimator, X, y), canvas.response_name(y)
    fitted = model._read(X, y, None)._replace(treatment=str(model.response_))
    with model._call(fitted) as call:
        call.settings["dimension"] = model.dimension_
        weights = _core.nlpfc_row_weights(call)
    weight_axes, scale_axes, path_axes = panels = canvas.panels(ax, 3)

    if is_classes:
        canvas.boxes(weight_axes, weights, *canvas.classes_of(data, y))
    else:
        canvas.scatter(weight_axes, data.y_values, weights)
    weight_axes.set_yscale("log")
    canvas.label(weight_axes, name, "weight of the row")

    if model.knots_ is not None:
        # It is the logarithm of the scale that is linear between the knots.
        grid = np.linspace(model.knots_[0], model.knots_[-1], 200)
        curve = np.exp(np.interp(grid, model.knots_, np.log(model.scale_)))
        scale_axes.plot(grid, curve, "-", model.knots_, model.scale_, "o", color=canvas.BLUE)
    elif model.classes_ is not None and len(model.scale_) > 1:
        order = canvas.class_order(model.classes_, y)
        scale_axes.plot(model.scale_[order], "o", color=canvas.BLUE)
        canvas.name_ticks(scale_axes.xaxis, map(cell, model.classes_[order]))
        scale_axes.set_xlim(-0.5, len(model.scale_) - 0.5)
    else:
        canvas.note_empty(scale_axes, "this model has no scale\nthat changes with y")
    scale_axes.axhline(1, color=canvas.GREY, linestyle=":")
    scale_axes.set_ylim(bottom=0)
    canvas.label(scale_axes, name, "scale c(y)")

    gains = np.diff(model.objective_path_)
    path_axes.plot(2 + np.flatnonzero(gains > 0), gains[gains > 0], "o-", color=canvas.BLUE)
    if (gains > 0).any():
        path_axes.set_yscale("log")
    else:
        canvas.note_empty(path_axes, "this fit records no\ngains in an objective")
    path_axes.locator_params(axis="x", integer=True)
    canvas.label(path_axes, "iteration", "gain in the objective")
    return panels
