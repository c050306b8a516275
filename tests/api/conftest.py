import pytest

from support import two_signals


@pytest.fixture
def X():
    return two_signals()[0]


@pytest.fixture
def y():
    return two_signals()[1]
