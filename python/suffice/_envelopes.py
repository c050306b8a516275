"""Envelopes: the smallest subspace that holds the signal and is uncorrelated with the rest."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from suffice import _core
from suffice._arguments import integer_or_auto
from suffice._data import BasisArgument, Data, read_responses
from suffice._likelihood import LikelihoodReducer
from suffice._map import Map
from suffice._matrix import Floats, is_dask
from suffice._starts import start_settings
from suffice._streaming import Streaming
from suffice._table import Section, by_column


class EnvelopePFC(Streaming, LikelihoodReducer):
    """Principal fitted components with an envelope, for samples too small for `PFC`.

    The error covariance is ``G Omega G' + G0 Omega0 G0'``, where the envelope G holds the
    directions in which the mean of X moves. The fit depends on the units of the columns.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of directions. "auto" is that of `PFC`, held between 1 and the envelope's.
    envelope_dim : int or "auto", default="auto"
        The dimension of the envelope, at least ``n_components``. "auto" uses BIC, with a charge
        for the search.
    n_random_starts, random_state
        As for `LAD`.
    init : array-like of shape (envelope_dim, n_features), optional
        One more start for the envelope.
    basis, response, rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    envelope_dim_ : int
    envelope_ : ndarray of shape (envelope_dim_, n_features)
        An orthonormal basis of the envelope.
    stop_reason_, n_iter_, gradient_norm_
        As for `LAD`.
    components_, eigenvalues_, covariance_, loglik_, n_params_, aic_, bic_
        As for `PFC`, as are the rest.
    """

    _method = "EnvelopePFC"
    _dimension_rules = ("auto", "lrt", "aic", "bic")

    envelope_dim_: int
    envelope_: Floats

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        envelope_dim: int | str = "auto",
        basis: BasisArgument = "auto",
        n_random_starts: int = 0,
        init: Any = None,
        random_state: Any = 0,
        response: str = "auto",
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.envelope_dim = envelope_dim
        self.basis = basis
        self.n_random_starts = n_random_starts
        self.init = init
        self.random_state = random_state
        self.response = response
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    @property
    def covariance_(self) -> Floats:
        """The error covariance Delta, over the columns that were not dropped."""
        return self._delta()

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | _envelope_settings(self)

    def _facts(self) -> list[tuple[str, object]]:
        return [*super()._facts(), ("envelope dimension", self.envelope_dim_)]


class _EnvelopeRegressor(MultiOutputMixin, RegressorMixin, Streaming):  # type: ignore[misc]
    _dimension_rules = ("auto", "lrt", "aic", "bic")

    envelope_dim_: int
    coef_: Floats
    intercept_: Floats
    coef_se_: Floats
    se_ratio_: Floats
    y_mean_: Floats
    _response_names: list[str]
    _flat: bool

    def __init__(
        self,
        envelope_dim: int | str = "auto",
        *,
        n_random_starts: int = 0,
        init: Any = None,
        random_state: Any = 0,
        rank_tol: float = 1e-12,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.envelope_dim = envelope_dim
        self.n_random_starts = n_random_starts
        self.init = init
        self.random_state = random_state
        self.rank_tol = rank_tol
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the regression. If this fails, the estimator is left as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : array-like or data frame of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: 2 counts a row twice, and 0 leaves it out.
        """
        data = self._data(X, y, sample_weight)
        self._fit(X, data).__dict__.update(self._responses_of(y, data))
        return self

    def predict(self, X: Any) -> Floats:
        """Predict every response, as a vector if y was one. A Dask X gives a lazy Dask array."""
        check_is_fitted(self)
        slopes = self._for_rows(X, self._applier(self._map()), np.empty((0, len(self.coef_))))
        predictions: Floats = slopes + self.y_mean_
        return predictions[:, 0] if self._flat else predictions

    def to_json(self) -> str:
        """The fitted model as JSON, which the Rust crate's ``Model::from_json`` reads."""
        check_is_fitted(self)
        names = self._method, self._column_names
        return _core.to_json(*names, self._map().aligned(), means=self.y_mean_.tolist())

    def _map(self) -> Map:
        return Map(self.mean_, self.coef_)

    def _responses_of(self, y: Any, data: Data) -> dict[str, Any]:
        values = data.basis_values
        names = (values.names or [f"y{k}" for k in range(values.width)]) if values else []
        flat = y.ndim == 1 if is_dask(y) else not hasattr(y, "columns") and np.asarray(y).ndim == 1
        return {"_response_names": names, "_flat": flat}

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        return read_responses(X, y, sample_weight)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | _envelope_settings(self)

    def _facts(self) -> list[tuple[str, object]]:
        return [("responses", len(self.coef_)), ("envelope dimension", self.envelope_dim_)]

    def _sections(self, names: list[str]) -> list[Section]:
        header = ["coefficient", "standard error", "ratio to least squares"]
        columns = zip(self._response_names, self.coef_, self.coef_se_, self.se_ratio_, strict=True)
        return [by_column([response, *header], names, values) for response, *values in columns]


class ResponseEnvelope(_EnvelopeRegressor):
    """Multivariate regression in which only a few combinations of the responses depend on X.

    If the other combinations are noisy and uncorrelated with those, the coefficients are far more
    precise than least squares. The fit depends on the units of the responses.

    Parameters
    ----------
    envelope_dim : int or "auto", default="auto"
        The number of such combinations. "auto" uses BIC, with a charge for the search. At 0 every
        coefficient is 0, and at the number of responses the fit is least squares.
    n_random_starts, random_state
        As for `LAD`.
    init : array-like of shape (envelope_dim, n_targets), optional
        One more start for the envelope.
    rank_tol, n_threads, verbose
        As for `PFC`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_targets, n_features)
    intercept_ : ndarray of shape (n_targets,)
    coef_se_ : ndarray of shape (n_targets, n_features)
        Asymptotic standard errors, for normal errors and a known dimension.
    se_ratio_ : ndarray of shape (n_targets, n_features)
        Those over the standard errors of least squares: below 1 where the envelope gains.
    envelope_dim_ : int
    components_ : ndarray of shape (envelope_dim_, n_targets)
        An orthonormal basis of the envelope.
    loglik_, n_params_, aic_, bic_
        Of y given X.
    stop_reason_, n_iter_, gradient_norm_
        As for `LAD`.
    """

    _method = "ResponseEnvelope"


class PredictorEnvelope(_EnvelopeRegressor):
    """Regression on the few combinations of X that matter and are uncorrelated with the rest.

    It is the maximum likelihood counterpart of partial least squares, and needs more rows than X
    and y have columns. The fit depends on the units of X. Its arguments and attributes are those of
    `ResponseEnvelope`, except that ``init`` and ``components_`` have a column for each feature, and
    the likelihood is that of X and y together.
    """

    _method = "PredictorEnvelope"


def _envelope_settings(estimator: EnvelopePFC | _EnvelopeRegressor) -> dict[str, Any]:
    starts = start_settings(estimator.n_random_starts, estimator.random_state, estimator.init)
    return starts | {"envelope_dim": integer_or_auto("envelope_dim", estimator.envelope_dim)}
