"""The saved form of an estimator: its arguments, its model, a format version and a checksum."""

from typing import Any

from sklearn.base import BaseEstimator

from suffice import _core
from suffice._checksum import checksum
from suffice._format1 import upgrade_format_1
from suffice.errors import SavedModelError


class Saved(BaseEstimator):  # type: ignore[misc]
    """An estimator that needs y, and that keeps what it learns in ``model_``.

    That is a dictionary of plain values, in the crate's own layout. A change to the layout must
    raise the crate's format version, and migrate older models here.
    """

    model_: dict[str, Any]
    n_features_in_: int
    format_version_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _replace_model(self, attributes: dict[str, Any], model: dict[str, Any]) -> None:
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(attributes, model_=model, format_version_=_core.FORMAT_VERSION)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return state | {"checksum": checksum(state, with_labels=True)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("format_version_", _core.FORMAT_VERSION)
        if isinstance(version, int) and version > _core.FORMAT_VERSION:
            raise SavedModelError(
                f"this model was saved in format {version}, but suffice {_core.VERSION} reads "
                f"formats up to {_core.FORMAT_VERSION}. Upgrade suffice"
            )
        state = dict(state)
        saved = state.pop("checksum", None)
        # An estimator that is not fitted has no version, so it may be in either format.
        with_labels = [version != 1] if "format_version_" in state else [True, False]
        if all(saved != checksum(state, with_labels=labels) for labels in with_labels):
            raise SavedModelError(
                "this saved model is damaged: its values do not match their checksum"
            )
        super().__setstate__(state)
        if version == 1:
            upgrade_format_1(self)
