"""Home folders of format version 2, made from synthetic units. They are never made again: if a test
here fails, the code needs a migration.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pdrisk import api
from pdrisk.compare.comparison import Comparison
from pdrisk.report.documents import render_report
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.storage.workspace import Upload, Workspace
from tests.report.test_names import text_of


@pytest.fixture
def home(tmp_path):
    """With what was in it then."""
    shutil.unpack_archive(Path(__file__).parent / "v2" / "home.zip", tmp_path / "home")
    return Workspace(tmp_path / "home"), json.loads((tmp_path / "home" / "then.json").read_text())


@pytest.mark.parametrize("model", ["blend", "cox", "points"])
def test_a_run_gives_the_list_that_it_gave_then(home, model):
    workspace, then = home[0], home[1]["runs"][model]
    run, [upload] = api.open_run(workspace.root / "runs" / then["name"]), workspace.uploads()
    for horizon, risks in then["risks"].items():
        now = api.clinic(run, upload.export(), horizon=horizon, reasons=False)["risk"]
        np.testing.assert_allclose(now[:8], risks, atol=1e-6)
    assert run.threshold(run.view()) == 0.2
    assert fingerprint(run.cohort) == run.job.fingerprint
    assert f"{then['auc']:.2f}" in render_report(run)


def test_the_cohort_a_comparison_and_an_imported_model_open_whole(home):
    workspace, then = home
    [upload], [imported] = workspace.uploads(), workspace.models()
    cohort = api.read_cohort(upload.export(), spec=upload.spec())
    assert [run.job().fingerprint for run in workspace.loose_runs(upload)] == [
        fingerprint(cohort)
    ] * 4
    results = Comparison(workspace.root / "runs" / then["comparison"]["name"]).results()
    assert results.table["auc"].tolist() == then["comparison"]["auc"]
    now = api.clinic(imported.model(), upload.export(), reasons=False)["risk"]
    np.testing.assert_allclose(now[:8], then["runs"]["blend"]["risks"]["1y"], atol=1e-6)


@pytest.fixture
def workbook_home(tmp_path):
    """A workbook with named nurses and a surname in a rule, and validations on its later export."""
    root = tmp_path / "workbook-home"
    shutil.unpack_archive(Path(__file__).parent / "v2" / "workbook-home.zip", root)
    return Workspace(root), json.loads((root / "then.json").read_text())


@pytest.mark.parametrize("name", ["cox", "later", "recalibrated"])
def test_its_runs_give_the_same_risks_and_share_no_name(workbook_home, name, tmp_path):
    workspace, then = workbook_home
    run = api.open_run(workspace.root / "runs" / then["runs"][name]["name"])
    later = Upload(workspace.root / "cohorts" / then["later_cohort"]).export()
    now = api.clinic(run, later, reasons=False)["risk"]
    np.testing.assert_allclose(now[:8], then["runs"][name]["risks"], atol=1e-6)
    assert fingerprint(run.cohort) == run.job.fingerprint
    assert ("on a later period" in run.job.title) == (name != "cox")
    api.export_model(run, tmp_path / "shared.pdrisk")
    for text in (text_of(tmp_path / "shared.pdrisk"), render_report(run)):
        assert "NURSE-" not in text and then["surname"] not in text


def test_its_comparison_and_its_imported_model_open_whole(workbook_home):
    workspace, then = workbook_home
    results = Comparison(workspace.root / "runs" / then["comparison"]["name"]).results()
    assert results.table["auc"].tolist() == then["comparison"]["auc"]
    upload, later = (
        Upload(workspace.root / "cohorts" / then[key]) for key in ("cohort", "later_cohort")
    )
    now = api.clinic(workspace.models()[0].model(), later.export(), reasons=False)["risk"]
    np.testing.assert_allclose(now[:8], then["runs"]["cox"]["risks"], atol=1e-6)
    assert "Named nurse" in api.read_cohort(upload.export(), spec=upload.spec()).findings.set_aside
