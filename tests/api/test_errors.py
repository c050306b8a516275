"""Each refusal is one of our own errors, and all of them are ValueErrors."""

import numpy as np
import pandas as pd
import pytest

from suffice import PFC, SIR, errors


@pytest.mark.parametrize("name", errors.__all__)
def test_each_is_a_value_error(name):
    assert issubclass(getattr(errors, name), errors.SufficeError)
    assert issubclass(getattr(errors, name), ValueError)


def test_the_class_tells_the_kind_of_cause(X, y):
    with pytest.raises(errors.SettingError, match="n_slices"):
        SIR(n_slices=1).fit(X, y)
    with pytest.raises(errors.SettingError, match="covariance must be one of"):
        PFC(covariance="full").fit(X, y)
    with pytest.raises(errors.DataError, match="infinity"):
        SIR().fit(np.where(X > 3, np.inf, X), y)
    assert issubclass(errors.OutOfMemoryError, MemoryError)


def test_a_users_name_is_not_translated(X, y):
    frame = pd.DataFrame(X[:, :2].copy(), columns=["a", "`slices`"])
    frame.iloc[3, 1] = np.inf
    with pytest.raises(errors.DataError, match="column 1 \\('`slices`'\\)"):
        SIR().fit(frame, y)
