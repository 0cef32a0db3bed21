"""A library that the system cannot load costs only the models that need it."""

import os
from types import SimpleNamespace

import pytest

from pdrisk.errors import InputError
from pdrisk.jobs.launcher import Launcher
from pdrisk.models import MODELS
from pdrisk.training import libraries
from tests.jobs.test_worker import SHORT, new_job, wait_for

pytestmark = pytest.mark.slow

# Loaded by each new process: the real XGBoost then fails as it does without its OpenMP.
NO_OPENMP = """
import sys

def refuse(event, arguments):
    if event == "ctypes.dlopen" and "xgboost" in str(arguments[0]).rpartition("site-packages")[2]:
        print("refused", file=sys.stderr)
        raise OSError("Library not loaded: @rpath/libomp.dylib")

sys.addaudithook(refuse)
"""


def test_without_xgboost_the_worker_lives_and_other_models_run(tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text(NO_OPENMP)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    launcher = Launcher()
    try:
        worker = launcher.worker
        wait_for(lambda: "refused" in capfd.readouterr().err)  # as it loads libraries in advance
        blend, logistic = (new_job(SHORT.but(model=model)) for model in ("blend", "logistic"))
        launcher.submit(blend)
        launcher.submit(logistic)
        wait_for(lambda: logistic.status() not in ("queued", "running"))
        assert (blend.status(), logistic.status()) == ("failed", "finished")
        assert "needs XGBoost, which could not be loaded" in blend.end().message
        assert worker.poll() is None
    finally:
        launcher.close()


@pytest.fixture
def system(monkeypatch):
    """`system("darwin", import_module)` stands in for that system and its imports."""
    monkeypatch.setenv("OMP_NUM_THREADS", "8")

    def become(platform, import_module):
        monkeypatch.setattr(libraries, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(libraries, "importlib", SimpleNamespace(import_module=import_module))

    return become


@pytest.mark.parametrize(
    ("platform", "model", "error", "remedy"),
    [
        ("darwin", "xgboost", ValueError, "XGBoost.*brew install libomp"),
        ("darwin", "xgboost", ModuleNotFoundError, "Install XGBoost again"),
        ("win32", "xgboost", ValueError, r"XGBoost.*Visual C\+\+"),
        ("win32", "network", OSError, r"PyTorch.*Visual C\+\+"),
    ],
)
def test_the_remedy_suits_the_system(system, platform, model, error, remedy):
    def fail(name):
        raise error

    system(platform, fail)
    with pytest.raises(InputError, match=remedy):
        libraries.load_libraries([MODELS[model]])
    libraries.get_ready([model], print)  # a helper goes on to the comparison's other models


def test_on_macos_openmp_is_held_to_one_thread_before_anything_loads(system):
    threads = set()
    system("darwin", lambda name: threads.add(os.environ["OMP_NUM_THREADS"]))
    libraries.load_libraries([MODELS["blend"]])
    assert threads == {"1"}
