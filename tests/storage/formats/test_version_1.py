"""Files of format version 1, made from synthetic patients. They are never made again: if a test
here fails, the code needs a migration.
"""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.compare.comparison import Comparison
from pdrisk.record.clock import DATED, Clock
from pdrisk.record.spec import FileSpec
from pdrisk.report.documents import render_report
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.storage.history import History
from pdrisk.storage.migrations import anonymous
from pdrisk.storage.model_file import read_model
from pdrisk.storage.workspace import Upload, Workspace

SAMPLES = Path(__file__).parent / "v1"


@pytest.mark.parametrize("model", ["blend", "dbn", "bayes", "lstm"])
def test_a_model_file_gives_the_risks_that_it_gave_then(model):
    files = {"file": SAMPLES / "patients.csv"}
    if model == "lstm":
        files = {"file": SAMPLES / "episode-patients.csv", "episodes": SAMPLES / "episodes.csv"}
    then = pd.read_csv(SAMPLES / "risks.csv").query("model == @model")
    now = api.predict(SAMPLES / f"{model}.pdrisk", **files)
    np.testing.assert_allclose(now["risk"], then["risk"], atol=1e-6)
    assert now["flagged"].tolist() == then["flagged"].tolist()
    np.testing.assert_allclose(api.explain(SAMPLES / f"{model}.pdrisk", **files).risk, now["risk"])


def test_a_run_folder_opens_whole(tmp_path):
    shutil.unpack_archive(SAMPLES / "run.zip", tmp_path / "run")
    run, then = api.open_run(tmp_path / "run"), pd.read_csv(tmp_path / "run" / "predictions.csv")
    for fold, rows in then.groupby("fold"):
        now = run.fold_model(fold).predict(run.cohort.patients.take(rows["row"].to_numpy()))
        np.testing.assert_allclose(now.risk[:, 1], rows["risk"], atol=1e-6)
    assert run.threshold(run.view()) == 0.2
    assert History().update(run.folder).generations
    assert f"{run.metrics['auc']:.2f}" in render_report(run)
    assert (
        api.train(run.cohort, recipe=run.folder.path / "recipe.json").job.fingerprint
        == run.job.fingerprint
    )


@pytest.fixture
def home(tmp_path):
    """A whole home folder, and what was in it then."""
    shutil.unpack_archive(SAMPLES / "home.zip", tmp_path / "home")
    return Workspace(tmp_path / "home"), json.loads((tmp_path / "home" / "then.json").read_text())


@pytest.mark.parametrize("name", ["months", "knn", "episodes", "external"])
def test_each_kind_of_run_opens_whole(home, name):
    workspace, then = home[0], home[1]["runs"][name]
    run = api.open_run(workspace.root / "runs" / then["name"])
    assert (len(run.cohort), list(run.cohort.findings.set_aside)) == (
        then["rows"],
        then["set_aside"],
    )
    np.testing.assert_allclose(
        run.model.predict(run.cohort.patients).risk[:8, 1], then["risk"], atol=1e-7
    )
    assert (
        run.cohort.clock
        == run.model.schema.clock
        == (DATED if name == "episodes" else Clock(unit="months"))
    )
    assert fingerprint(run.cohort) == run.job.fingerprint
    assert f"{then['auc']:.2f}" in render_report(run)


def test_stored_cohorts_keep_their_answers_and_their_runs(home):
    workspace, then = home
    uploads = {upload.key: upload for upload in workspace.uploads()}
    confirmed, unconfirmed, episodes = (
        uploads[then["cohorts"][one]] for one in ("confirmed", "unconfirmed", "episodes")
    )
    spec = confirmed.spec()
    assert (spec.exclude, spec.units, spec.reading.kinds) == (
        ("Shoe size",),
        {"CRP": "mg/L"},
        {"Cause": "category"},
    )
    assert unconfirmed.spec() == FileSpec()
    assert [len(workspace.loose_runs(one)) for one in (confirmed, unconfirmed, episodes)] == [
        3,
        1,
        1,
    ]
    for upload, run in ((confirmed, "months"), (episodes, "episodes")):
        table, second = upload.export().main, next(iter(upload.export().files.values()), None)
        cohort = api.read_cohort(table, episodes=second, spec=upload.spec())
        assert (
            fingerprint(cohort)
            == api.open_run(workspace.root / "runs" / then["runs"][run]["name"]).job.fingerprint
        )


def test_a_comparison_and_an_imported_model_open_whole(home):
    workspace, then = home
    results = Comparison(workspace.root / "runs" / then["comparison"]["name"]).results()
    assert results.table["auc"].tolist() == then["comparison"]["auc"]
    assert len(results.curves()) == 2
    [imported] = workspace.models()
    file = Upload(workspace.root / "cohorts" / then["cohorts"]["unconfirmed"]).export().main
    risks = api.predict(imported.model(), api.read_patients(imported.model(), file))
    np.testing.assert_allclose(risks["risk"][:8], then["imported"]["risk"], atol=1e-7)


@pytest.mark.parametrize("name", ["months", "external"])
def test_an_old_run_is_exported_without_rare_names_or_extremes(home, name):
    run = api.open_run(home[0].root / "runs" / home[1]["runs"][name]["name"])
    assert "ONE-PATIENT-NOTE" in repr(run.model.schema)
    exported = read_model(run.export(), "exported")
    assert not re.search(r"ONE-PATIENT-NOTE|103\.7", repr(exported.schema))
    assert not np.isclose(exported.encoder.centre + exported.encoder.spread, 103.7).any()
    before, after = (model.predict(run.cohort.patients).risk for model in (run.model, exported))
    np.testing.assert_allclose(after, before, atol=1e-5)
    assert exported.threshold(1) == run.threshold(run.view())


@pytest.mark.parametrize("model", ["blend", "bayes", "dbn", "lstm"])
def test_rescaling_an_old_model_leaves_its_risks_as_they_were(model):
    old = api.load_model(SAMPLES / f"{model}.pdrisk")
    old = replace(old, encoder=old.encoder.but(scaling="minmax"))
    files = (
        {"file": SAMPLES / "episode-patients.csv", "episodes": SAMPLES / "episodes.csv"}
        if model == "lstm"
        else {"file": SAMPLES / "patients.csv"}
    )
    patients, new = api.read_patients(old, **files).patients, anonymous(old, None)
    assert (new.encoder.centre != old.encoder.centre).any()
    np.testing.assert_allclose(
        new.predict(patients).risk,
        old.predict(patients).risk,
        atol=0.005 if model == "blend" else 1e-5,
    )  # a value on a forest's cut may cross it
    assert new.reference_risk(1) == pytest.approx(old.reference_risk(1), abs=1e-4)
