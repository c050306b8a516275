"""The errors that suffice raises. Each is a `ValueError`, and its message names the cause."""

__all__ = [
    "DataError",
    "InputTypeError",
    "OutOfMemoryError",
    "SavedModelError",
    "SettingError",
    "SufficeError",
]


class SufficeError(ValueError):
    """The base class of these errors."""


class SettingError(SufficeError):
    """An argument is out of range, or asks for something that the method lacks."""


class DataError(SufficeError):
    """The data cannot be used as they are."""


class InputTypeError(DataError, TypeError):
    """An argument is of the wrong type altogether."""


class OutOfMemoryError(SufficeError, MemoryError):
    """The work would not fit in memory, and was not started."""


class SavedModelError(SufficeError):
    """A saved model is damaged, or is from a later version."""
