"""Plots of reductions, tests and fits. They need matplotlib, which is imported on first use.

Each function takes ``ax``: one Axes, or as many as it has panels. It returns the Axes, or an array
of them if it can have several. Of many rows, a fixed random 4,000 are drawn; curves use all rows.
"""

from suffice.plot._columns import effects, importances
from suffice.plot._data import inverse_response, summary
from suffice.plot._results import diagnostics, dimension, loadings

__all__ = [
    "diagnostics",
    "dimension",
    "effects",
    "importances",
    "inverse_response",
    "loadings",
    "summary",
]
