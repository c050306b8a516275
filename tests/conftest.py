import os
import signal

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from matplotlib import pyplot

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
matplotlib.use("agg")
pytest.register_assert_rewrite("support")

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With SUFFICE_NO_SKIPS set, as in CI, a skipped test is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("SUFFICE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"this test may not skip: {report.longrepr}"
    return report
