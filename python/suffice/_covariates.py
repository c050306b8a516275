"""Estimators that adjust for known confounders."""

from typing import Any, ClassVar, Self

from suffice._matrix import Floats
from suffice._reducer import Reducer


class Adjusting:
    """Covariates that are passed to a pipeline are meant for these steps, so they ask for them."""

    __metadata_request__fit: ClassVar = {"covariates": True}
    __metadata_request__transform: ClassVar = {"covariates": True}


class AdjustingReducer(Adjusting, Reducer):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, covariates: Any = None) -> Self:
        """Fit the reduction. If this fails, the estimator is left as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Numbers or class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: 2 counts a row twice, and 0 leaves it out.
        covariates : array-like or data frame of shape (n_samples, n_covariates), optional
            Known confounders, as numbers; one-hot encode categories. X and f(y) are replaced by
            their residuals on them, and `transform` then needs them too.
        """
        return self._fit(X, self._data(X, y, sample_weight).given(covariates))

    def transform(self, X: Any, covariates: Any = None) -> Floats:
        """Reduce each row to ``(X - mean_) @ components_.T``, less what its covariates add."""
        return self._reduce(X, covariates)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """`fit`, and then `transform` with the same covariates."""
        return self.fit(X, y, **fit_params)._reduce(X, fit_params.get("covariates"))
