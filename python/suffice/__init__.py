"""Sufficient dimension reduction: the few functions of X that carry all it says about y."""

from suffice import basis, datasets, plot
from suffice._core import VERSION as __version__
from suffice._covariances import CORE, LAD, CommonPC
from suffice._envelopes import EnvelopePFC, PredictorEnvelope, ResponseEnvelope
from suffice._generalized import GeneralizedPFC
from suffice._hessians import IHT, PHD
from suffice._inference import (
    bootstrap,
    coordinate_test,
    dimension_test,
    quadratic_test,
    structure_test,
)
from suffice._inverse_means import IRE, PIR, SIR
from suffice._inverse_variances import DR, SAVE
from suffice._kernels import PSVM, KernelSIR
from suffice._local import MAVE, OPG, ContourRegression, FourierSDR
from suffice._nlpfc import NLPFC
from suffice._pc import PC
from suffice._pfc import PFC
from suffice._prediction import SufficientClassifier, SufficientRegressor
from suffice._results import Bootstrap, CoordinateTest, DimensionTest, QuadraticTest, StructureTest
from suffice._selection import Screen, SparsePFC
from suffice._subspace import subspace_angle

__all__ = [
    "CORE",
    "DR",
    "IHT",
    "IRE",
    "LAD",
    "MAVE",
    "NLPFC",
    "OPG",
    "PC",
    "PFC",
    "PHD",
    "PIR",
    "PSVM",
    "SAVE",
    "SIR",
    "Bootstrap",
    "CommonPC",
    "ContourRegression",
    "CoordinateTest",
    "DimensionTest",
    "EnvelopePFC",
    "FourierSDR",
    "GeneralizedPFC",
    "KernelSIR",
    "PredictorEnvelope",
    "QuadraticTest",
    "ResponseEnvelope",
    "Screen",
    "SparsePFC",
    "StructureTest",
    "SufficientClassifier",
    "SufficientRegressor",
    "__version__",
    "basis",
    "bootstrap",
    "coordinate_test",
    "datasets",
    "dimension_test",
    "plot",
    "quadratic_test",
    "structure_test",
    "subspace_angle",
]
