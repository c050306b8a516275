"""Reducers that maximise a likelihood of X given y."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suffice._data import BasisArgument, basis_settings
from suffice._matrix import Floats
from suffice._reducer import Reducer


class LikelihoodReducer(Reducer):
    basis: BasisArgument

    loglik_: float | None
    n_params_: int | None
    aic_: float | None
    bic_: float | None
    n_iter_: int
    _error_deviations: Floats
    _error_correlation: Floats | None

    def _delta(self) -> Floats:
        check_is_fitted(self)
        deviations = self._error_deviations
        if self._error_correlation is None:
            return np.diag(deviations**2)
        return np.outer(deviations, deviations) * self._error_correlation

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"basis": basis_settings(self.basis)}
