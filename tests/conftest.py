import os
import shutil
from pathlib import Path

import pytest

from pdrisk import api
from pdrisk.demo import cardio
from pdrisk.storage.workspace import Workspace
from tests.made_up import UNIT, demo_cohort

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure():
    """In the processes that start from here, idle threads sleep rather than spin on a shared core.

    There are as many threads as a user has, so a result that depends on their number still shows.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # 2 ** 4 cycles, which is the least
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_collection_modifyitems(items):
    """These go through a whole interface, and most train a model on the way.

    Files with slow tests go first, so that no process is left with a long one at the end.
    """
    for item in items:
        if item.path.parent.name in ("browser", "cli", "jobs", "report", "ui"):
            item.add_marker(pytest.mark.slow)
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session")
def public_data():
    """The folder of real public cohorts, which is not part of the repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public cohorts are not beside this checkout")
    return PUBLIC_DATA


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PDRISK_HOME", str(tmp_path / "home"))


def _tiny_run(folders, demo, model):
    cohort = demo_cohort(demo)
    budget = {"effort": "quick", "candidates": 8, "epochs": 10}
    return api.train(cohort, folders.mktemp("run"), model=model, jobs=1, **budget)


@pytest.fixture(scope="session")
def binary_run(tmp_path_factory):
    """Nested validation of a network on `api.demo("pd-cardio", 500, 12)`."""
    return _tiny_run(tmp_path_factory, api.demo("pd-cardio", 500, 12), "network")


@pytest.fixture(scope="session")
def three_class_run(tmp_path_factory):
    return _tiny_run(tmp_path_factory, cardio.make(500, 12, classes=3), "network")


@pytest.fixture(scope="session")
def episode_run(tmp_path_factory):
    """An LSTM on `api.demo("pd-peritonitis", 300)`."""
    return _tiny_run(tmp_path_factory, api.demo("pd-peritonitis", 300), "lstm")


@pytest.fixture(scope="session")
def unit_run(tmp_path_factory):
    """Cox regression on the `UNIT` demo, every three months, for those who started at 30 or older."""
    cohort = api.read_cohort(UNIT.export(), spec=UNIT.spec, only="Age >= 30")
    return api.train(cohort, tmp_path_factory.mktemp("run"), model="cox", optimizer="none", jobs=1)


@pytest.fixture
def in_dashboard():
    """Copies a run into this test's own home, where it may be changed."""
    return lambda run: api.open_run(
        shutil.copytree(run.folder.path, Workspace.default().new_run_path())
    )
