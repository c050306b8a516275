"""Estimators that need only moments, and so can be fitted chunk by chunk."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from suffice._data import Data
from suffice._estimator import Estimator
from suffice._labels import encode
from suffice._matrix import Array, Matrix
from suffice._warnings import warn

_FITTED_IN_PRIVATE = "_quadratic", "_adjustment", "_notes", "_error_deviations"


class Streaming(Estimator):
    _takes_dask = True

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of rows, which may be empty. If this fails, the estimator is left as it was.

        The fit itself is made when it is next used, so early chunks need not be enough for one,
        and ``n_components`` may be changed until then. Classes may first appear in any chunk. The
        slices or knots of a continuous y come from the first chunks, unless they were given.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        """
        data = self._read(X, y, sample_weight)
        if data.covariances:
            raise ValueError("partial_fit takes rows, not covariance matrices")
        stream = self.__dict__.get("_stream")
        y_names = data.basis_values.names if data.basis_values else []
        if stream:
            self._check_columns(X)
            if y_names and stream["y_names"] and y_names != stream["y_names"]:
                raise ValueError(
                    f"y has columns {y_names}, but earlier chunks had {stream['y_names']}"
                )
            y_names = stream["y_names"]
        data, labels = _recoded(data, stream and stream["labels"])
        sums = self._perform("accumulate", data, sums=stream and stream["sums"])
        if sums["sample_size"] == 0:
            return self
        if not stream and "format_version_" in self.__dict__:
            warn("fit keeps no moments, so partial_fit starts afresh from this chunk")
        columns = (
            stream["columns"] if stream else self._columns_of(X, data) | self._responses_of(y, data)
        )
        stream = {"sums": sums["sums"], "labels": labels, "columns": columns, "y_names": y_names}
        self._replace_fit(columns | {"_stream": stream})
        return self

    def __getattr__(self, name: str) -> Any:
        # After `partial_fit`, the first look at a fitted attribute makes the fit.
        is_fitted_name = name in _FITTED_IN_PRIVATE or (name[0] != "_" and name[-1] == "_")
        is_pending = "_stream" in self.__dict__ and "_notes" not in self.__dict__
        if not (is_pending and is_fitted_name) or name == "feature_names_in_":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        self._fit_moments()
        return getattr(self, name)

    def _fit_moments(self) -> None:
        stream = self.__dict__["_stream"]
        data = Data(Matrix(np.empty((0, 0)), []), None, labels=stream["labels"])
        names = {"columns": self._column_names, "classes": data.class_names}
        try:
            fitted = self._perform("fit_moments", data, sums=stream["sums"], **names)
        except ValueError as error:
            raise NotFittedError(f"the chunks so far cannot be fitted: {error}") from None
        fitted = self._presented(fitted, data)
        if data.labels is not None and fitted.get("classes_") is not None:
            # Codes follow the order in which classes appeared.
            order = np.argsort(encode(fitted["classes_"], "y")[1])
            for name in ("classes_", "slice_counts_"):
                fitted[name] = None if fitted[name] is None else fitted[name][order]
        self.__dict__.update(fitted)
        self._fitted_names = [*self._fitted_names, *fitted]


def _recoded(data: Data, known: Array | None) -> tuple[Data, Array | None]:
    """The chunk with codes into the labels of all chunks so far, and those labels."""
    if data.labels is None or data.y is None or data.labels.size == 0:
        return data, known
    if known is None:
        return data, data.labels
    alike = known.dtype.kind == data.labels.dtype.kind
    both = np.concatenate([known, data.labels], dtype=None if alike else object)
    codes: dict[object, int] = {}
    numbered = np.array([codes.setdefault(label, len(codes)) for label in both.tolist()], np.uintp)
    own, labels = numbered[len(known) :], both[np.unique(numbered, return_index=True)[1]]
    return data._replace(y=own[data.y], labels=labels), labels
