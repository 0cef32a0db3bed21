"""Files of format version 1, made from synthetic patients. They are never made again: if a test
here fails, the code needs a migration.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.report.documents import render_report
from pdrisk.storage.history import History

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
