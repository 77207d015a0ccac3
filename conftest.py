"""How the tests run. One that needs an extra which is not installed is skipped, and names the missing library."""

import os
from importlib.util import find_spec

import pytest

LIBRARIES = (
    *("torch", "stable_baselines3", "sb3_contrib", "minari", "onnx", "onnxruntime", "distributed", "matplotlib"),
    *("fastexcel", "apachelogs", "crawlerdetect", "implicit", "fastapi", "uvicorn", "httpx2", "playwright"),
    *("prometheus_client", "PIL"),
)
ABSENT = [library for library in LIBRARIES if find_spec(library) is None]
SLOW_FIXTURES = {"browser", "shared_data"}


def skip_if_an_extra_is_missing(report):
    if report.failed:
        failure = str(report.longrepr)
        for library in ABSENT:
            if f"No module named '{library}'" in failure or f"{library} is not installed" in failure:
                report.outcome = "skipped"
                report.longrepr = (report.nodeid, 0, f"needs {library}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skip_if_an_extra_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skip_if_an_extra_is_missing((yield))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_xdist_setupnodes():
    """The workers already fill the cores. Further threads of torch or BLAS would only spin while they wait."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
