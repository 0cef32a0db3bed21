"""Stops, kills, processes and a cluster must all come to the same table."""

import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import psutil
import pytest

from pdrisk import api
from pdrisk.cli import main
from pdrisk.compare.comparison import Comparison
from pdrisk.errors import InputError
from pdrisk.jobs.launcher import Launcher
from tests.compare.small import cardio, plan_of, untimed, with_a_gap_in_every_row

pytestmark = pytest.mark.slow

TABLES = ("leaderboard", "cells", "differences", "convergence")


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


def cell_processes(parent):
    children = psutil.Process(parent.pid).children()
    return [one for one in children if "resource_tracker" not in " ".join(one.cmdline())]


def assert_same_tables(one, other):
    for name in TABLES:
        tables = [untimed(pd.read_csv(folder / f"{name}.csv")) for folder in (one, other)]
        pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_a_killed_command_leaves_no_process_and_resumes_to_the_same_table(tmp_path, capsys):
    file, cut = tmp_path / "cohort.csv", tmp_path / "cut"
    api.demo("pd-cardio", 300, 8).table.to_csv(file, index=False)
    (tmp_path / "spec.json").write_text(cardio().spec.model_dump_json(), encoding="utf-8")
    (tmp_path / "random.py").write_text("raise SystemExit", encoding="utf-8")  # shadows a library
    command = ["compare", str(file), "--cohort-spec", str(tmp_path / "spec.json")]
    command += ["--model", "bayes", "--optimizer", "gwm", "--repeats", "4"]

    def finish(out):
        with pytest.raises(SystemExit) as exit:
            main([*command, "--jobs", "1", "--out", str(out)])
        assert exit.value.code == 0

    python = [sys.executable, "-P", "-c", "from pdrisk.cli import main; main()"]
    with subprocess.Popen(
        [*python, *command, "--jobs", "2", "--out", cut], cwd=tmp_path
    ) as started:
        try:
            wait_until(lambda: len(list(cut.glob("cells/*.json"))) >= 5)
            children = cell_processes(started)
        finally:
            started.kill()
    assert len(children) == 1
    wait_until(lambda: have_ended(children))
    kept = {path: path.read_bytes() for path in cut.glob("cells/*.json")}
    assert len(kept) < 12 and Comparison(cut).folder.status() == "interrupted"

    finish(cut)
    assert all(path.read_bytes() == content for path, content in kept.items())  # seconds and all
    finish(tmp_path / "whole")
    assert_same_tables(cut, tmp_path / "whole")
    assert "flattered" in capsys.readouterr().out


def test_the_worker_shows_curves_before_a_cell_ends_and_a_stop_ends_its_processes(tmp_path):
    endless = {"model": "network", "optimizer": "random", "candidates": 10_000}
    comparison = Comparison.create(tmp_path / "out", plan_of(a=endless, b=endless), cardio())
    with closing(Launcher()) as launcher:
        launcher.submit(comparison.folder)
        try:
            wait_until(
                lambda: len({step[:2] for step in comparison.steps()}) == 2
            )  # a helper's too
            children = cell_processes(launcher.worker)
        finally:
            comparison.folder.stop()
        wait_until(
            lambda: (
                comparison.folder.status() == "stopped"
                and any(have_ended([one]) for one in children)
            )
        )
        assert not comparison.cells() and launcher.worker.poll() is None


def test_a_folder_resumes_only_its_own_comparison(tmp_path):
    out, plan = tmp_path / "out", plan_of(2, one={}, other={"model": "bayes"})
    comparison = api.compare(cardio(), out, plan=plan, jobs=1)
    before = (out / "cells.csv").read_bytes()
    with pytest.raises(InputError, match="another cohort"):
        api.compare(cardio(1), out, plan=plan)
    with pytest.raises(InputError, match="other contenders"):
        api.compare(cardio(), out, plan=plan.but(seed=1))
    with pytest.raises(InputError, match="already exists"):
        api.compare(cardio(), tmp_path, plan=plan)
    with comparison.folder.lock(), pytest.raises(InputError, match="is running"):
        api.compare(cardio(), out, plan=plan)
    assert (out / "cells.csv").read_bytes() == before and comparison.folder.status() == "finished"


def test_a_dask_cluster_gives_the_same_table_failures_and_all(tmp_path):
    distributed = pytest.importorskip("distributed")
    cohort = with_a_gap_in_every_row(cardio())
    plan = plan_of(
        2,
        tuned={"optimizer": "gwm"},
        network={"model": "network", "epochs": 5},
        failing={"missing": "delete"},
    )
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    ) as cluster:
        there = api.compare(
            cohort, tmp_path / "far", plan=plan, scheduler=cluster.scheduler_address
        )
    api.compare(cohort, tmp_path / "near", plan=plan, jobs=1)
    assert_same_tables(tmp_path / "far", tmp_path / "near")
    board = there.results().leaderboard().set_index("contender")
    assert board["repeats"].to_dict() == {"tuned": 2, "network": 2, "failing": 0}
    assert board.loc["failing", "failed"] == 2
