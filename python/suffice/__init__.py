"""Sufficient dimension reduction: the few functions of X that carry all it says about y."""

from suffice import basis
from suffice._core import VERSION as __version__
from suffice._inference import dimension_test, quadratic_test
from suffice._nlpfc import NLPFC
from suffice._pfc import PFC
from suffice._results import DimensionTest, QuadraticTest
from suffice._subspace import subspace_angle

__all__ = [
    "NLPFC",
    "PFC",
    "DimensionTest",
    "QuadraticTest",
    "__version__",
    "basis",
    "dimension_test",
    "quadratic_test",
    "subspace_angle",
]
