import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which may not be passed on and so is not in the repository."""
    folder = os.environ.get("PREFRANK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PREFRANK_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cases():
    """Small invented files, one for each kind of fault."""
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program, args=_FLAGS)
        yield launched
        launched.close()


def pytest_collection_modifyitems(items):
    """Any warning of ours fails a test, unless it holds a phrase that the test's ``may_warn`` mark names."""
    for item in items:
        for mark in list(item.iter_markers("may_warn")):
            rules = (f"ignore:.*{re.escape(phrase)}:prefrank.PrefrankWarning" for phrase in mark.args)
            item.add_marker(pytest.mark.filterwarnings(*rules))
