"""Real worker processes: queueing, stopping, and being killed."""

import subprocess
import sys
import time

import psutil
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.jobs.launcher import Launcher
from pdrisk.jobs.work import training_job
from pdrisk.storage.history import History
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import Workspace
from tests.made_up import linear_cohort, tiny

COHORT = linear_cohort(200, 4)
SHORT, ENDLESS = tiny(validation="holdout"), tiny(optimizer="random", candidates=10_000)


def new_job(recipe):
    return JobFolder.create(
        Workspace.default().new_run_path(), training_job(COHORT, recipe), COHORT
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def launcher():
    launcher = Launcher()
    yield launcher
    launcher.close()


def started(launcher):
    folder = new_job(ENDLESS)
    launcher.submit(folder)
    wait_for(lambda: History().update(folder).generations)
    return folder


def test_five_runs_queue_and_give_pythons_own_numbers(launcher):
    first, others = started(launcher), [new_job(SHORT.but(seed=seed)) for seed in range(4)]
    for folder in others:
        launcher.submit(folder)
    with pytest.raises(InputError, match="already queued"):
        launcher.submit(others[0])
    assert [folder.status() for folder in (first, *others)] == ["running", *["queued"] * 4]
    others[1].stop()
    wait_for(lambda: others[1].status() == "stopped")
    first.stop()
    wait_for(lambda: others[-1].status() == "finished")
    assert [folder.status() for folder in (first, *others)] == [
        "stopped",
        "finished",
        "stopped",
        "finished",
        "finished",
    ]
    direct = api.train(COHORT, recipe=SHORT.but(seed=3))
    assert others[-1].read("predictions.csv") == direct.folder.read("predictions.csv")


def test_a_killed_worker_loses_only_its_own_run(launcher):
    finished, waiting = new_job(SHORT), new_job(SHORT)
    launcher.submit(finished)
    running = started(launcher)
    launcher.submit(waiting)
    launcher.worker.kill()
    wait_for(lambda: waiting.status() == "finished")
    assert running.status() == "interrupted"
    assert Run(finished.path).metrics == Run(waiting.path).metrics
    with pytest.raises(InputError, match="interrupted"):
        Run(running.path)


def test_a_run_deleted_while_it_trains_leaves_nothing(launcher):
    running, queued, after = started(launcher), new_job(SHORT), new_job(SHORT)
    launcher.submit(queued)
    api.delete_run(queued)
    api.delete_run(running)
    launcher.submit(after)
    wait_for(lambda: after.status() == "finished")
    assert list(after.path.parent.iterdir()) == [after.path]


SERVER = """
import sys, pathlib
from pdrisk.storage.job_folder import JobFolder
from pdrisk.jobs.launcher import Launcher
Launcher().submit(JobFolder(pathlib.Path(sys.argv[1])))
input()
"""


def test_the_worker_ends_with_a_killed_server():
    folder = new_job(ENDLESS)
    with subprocess.Popen(
        [sys.executable, "-c", SERVER, folder.path], stdin=subprocess.PIPE
    ) as server:
        wait_for(lambda: History().update(folder).generations)
        (worker,) = psutil.Process(server.pid).children()
        server.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert folder.status() == "interrupted"
