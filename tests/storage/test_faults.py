"""Each fault ends in a right result or a clear message, and harms no finished run."""

import errno
import os
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.jobs import work
from pdrisk.models.stack.parameters import Parameters
from pdrisk.record.export import Export
from pdrisk.storage.evaluation import drivers
from pdrisk.storage.history import History
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import remove_abandoned, whole_folder
from pdrisk.tables.source import Source
from tests.made_up import linear_cohort, tiny

pytestmark = pytest.mark.slow

RECIPE = tiny(validation="holdout")


def table(rows=200, noise=2):
    cohort = linear_cohort(rows, 2 + noise, strength=3)
    return cohort.patients.frame().round(3).assign(y=cohort.outcome)


def failing(code, after=0):
    calls = iter(range(10**6))

    def fail(*arguments, **options):
        if next(calls) >= after:
            raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("writes_that_fit", [0, 4, 6])
def test_a_full_disk_leaves_no_half_written_run(
    binary_run, in_dashboard, monkeypatch, writes_that_fit
):
    finished = in_dashboard(binary_run)
    finished.save_view(view := finished.view().but(rule="half"))
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC, writes_that_fit))
    with pytest.raises(InputError, match="No space left"):
        api.train(linear_cohort(100, 2), recipe=RECIPE)
    with pytest.raises(InputError, match="No space left"):
        finished.save_view(view.but(rule="youden"))
    assert list((Workspace.default().root / "runs").iterdir()) == [finished.folder.path]
    assert api.open_run(finished.folder.path).view() == view


def test_a_read_only_disk_still_shows_a_finished_run(binary_run, in_dashboard, monkeypatch):
    finished = in_dashboard(binary_run)
    monkeypatch.setattr(os, "mkdir", failing(errno.EROFS))
    with pytest.raises(InputError, match="Read-only"):
        api.train(linear_cohort(100, 2), recipe=RECIPE)
    assert drivers(api.open_run(finished.folder.path), 1).reasons.importance.max() > 0.01


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"", None],
    ids=["cut", "empty", "gone"],
)
@pytest.mark.parametrize(
    "name",
    [
        "job.json",
        "end.json",
        "cohort.zip",
        "model.pdrisk",
        "folds/2.pdrisk",
        "metrics.json",
        "predictions.safetensors",
    ],
)
def test_a_damaged_run_says_so(binary_run, in_dashboard, name, damage):
    folder = in_dashboard(binary_run).folder.path
    (folder / name).write_bytes(damage((folder / name).read_bytes())) if damage else (
        folder / name
    ).unlink()
    with pytest.raises(InputError, match=r"damaged|no results|Could not read"):
        run = api.open_run(folder)
        _ = run.cohort, run.model, run.metrics, run.predictions, run.fold_model(2)


def test_half_a_line_of_progress_waits_for_its_end(binary_run, in_dashboard):
    folder = in_dashboard(binary_run).folder
    whole, path = folder.read("progress.jsonl"), folder.path / "progress.jsonl"
    path.write_bytes(whole[: len(whole) // 3 + 5])
    history = History().update(folder)
    assert history.share < 1
    path.write_bytes(whole)
    assert history.update(folder) == History().update(folder)
    assert history.share == 1


def test_every_network_diverging_is_said_plainly(monkeypatch):
    monkeypatch.setattr(Parameters, "step", lambda self: self.values[0].fill_(np.nan))
    with pytest.raises(InputError, match="Every network diverged"):
        api.train(linear_cohort(100, 2), recipe=RECIPE)


def test_an_absurd_learning_rate_does_not_give_confident_risks():
    cohort = linear_cohort(300, 3, strength=0)
    run = api.train(cohort, recipe=RECIPE.but(fixed={"learning_rate": 1000.0}))
    assert run.metrics["brier"] < 0.27


def test_an_unexpected_error_is_recorded_without_its_text(monkeypatch):
    cohort = linear_cohort(100, 2)
    folder = JobFolder.create(
        Workspace.default().new_run_path(), work.training_job(cohort, RECIPE), cohort
    )
    monkeypatch.setattr(work, "validate", lambda *_: float("a cell's text"))
    with pytest.raises(ValueError, match="cell"):
        work.train_into(folder, 1)
    assert folder.status() == "failed"
    assert "ValueError" in folder.end().message
    assert "cell" not in folder.end().message


def test_constant_empty_and_all_unique_columns_change_nothing():
    odd = table().assign(same=1, blank=None, code=[f"k{row}" for row in range(200)])
    plain, messy = (
        api.train(api.read_cohort(one, outcome="y"), recipe=RECIPE) for one in (table(), odd)
    )
    assert set(messy.cohort.findings.set_aside) >= {"same", "blank", "code"}
    assert messy.metrics == plain.metrics


@pytest.mark.parametrize("preset", [None, "pro-pd", "i-dbn"])
def test_one_predictor(preset):
    cohort = api.read_cohort(table(400)[["x0", "y"]], outcome="y")
    run = api.train(cohort, preset=preset, validation="holdout", candidates=8, epochs=20)
    assert run.metrics["auc"] > 0.7
    assert drivers(run, 1).reasons.names == ["x0"]


def test_as_many_predictors_as_a_file_may_have():
    wide = table(300, noise=1997)
    run = api.train(
        api.read_cohort(wide, outcome="y"), validation="holdout", candidates=2, epochs=5
    )
    assert run.metrics["auc"] > 0.8
    assert set(np.argsort(api.explain(run, wide.head(3)).importance)[-2:]) == {0, 1}


def test_a_class_missing_from_a_centre():
    centres = table(300).assign(
        site=lambda rows: np.where(rows.index % 3 > rows["y"], "mixed", "other")
    )
    centres.loc[centres.index[centres["y"] == 0][:40], "site"] = "no events"
    run = api.train(
        api.read_cohort(centres, outcome="y", centre="site"),
        recipe=tiny(validation="centre", epochs=30),
    )
    assert pd.crosstab(run.predictions.fold, run.predictions.outcome).min().min() == 0
    assert run.metrics["auc"] > 0.85


KILLED_WHILE_WRITING = """
import os, sys
from pdrisk import api
api.train(api.read_cohort(sys.argv[1], outcome="y"), progress=lambda event: os._exit(1))
"""


def test_deleting_a_cohort_deletes_every_copy(binary_run, in_dashboard, tmp_path):
    other, file = in_dashboard(binary_run), tmp_path / "mine.csv"
    table().assign(id=[f"SECRET{row}" for row in range(200)]).to_csv(file, index=False)
    upload = Workspace.default().keep_upload(Export(Source.at(file)))
    whole = api.train(api.read_cohort(file, outcome="y"), recipe=RECIPE)
    damaged = api.validate(whole, file)
    (damaged.folder.path / "job.json").unlink()
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, file], check=False)

    def copies():
        return [
            path
            for path in Workspace.default().root.rglob("*")
            if path.is_file() and b"SECRET" in path.read_bytes()
        ]

    assert len(copies()) == 4
    if os.name == "posix":
        run = whole.folder.path
        mine = [Workspace.default().root, *upload.path.parent.rglob("*"), run, *run.rglob("*")]
        assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in mine)
    api.delete_cohort(upload, Workspace.default().loose_runs(upload))
    assert copies() == []
    assert Workspace.default().runs() == [other.folder]


def test_a_folder_that_is_still_being_written_is_not_swept_away():
    with whole_folder(path := Workspace.default().new_run_path()) as draft:
        (draft / "part").write_bytes(b"kept")
        remove_abandoned(Workspace.default().root)
    assert (path / "part").read_bytes() == b"kept"


def test_a_run_that_is_deleted_while_it_is_watched_does_not_come_back(binary_run, in_dashboard):
    folder = in_dashboard(binary_run).folder
    api.delete_run(folder)
    with folder.lock():  # as a tab does that saw the folder a moment ago
        assert Workspace.default().runs() == []
    assert not folder.is_held()
    assert not folder.path.exists()
