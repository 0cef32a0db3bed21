"""A saved model on another cohort, from Python and the command line."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.cli import main
from pdrisk.errors import InputError
from pdrisk.report.documents import render_report

OUTCOME = "Cardiovascular event within 2 years"


@pytest.fixture
def elsewhere():
    return api.demo("pd-cardio", 200, 12, seed=1).table


def test_a_third_outcome_value_is_refused_and_not_taken_for_no_event(binary_run, elsewhere):
    elsewhere[OUTCOME] = (elsewhere[OUTCOME] == "yes").astype(int)
    events = api.validate(binary_run, elsewhere).metrics["events"]
    assert events == elsewhere[OUTCOME].sum()
    elsewhere.loc[:20, OUTCOME] = 9
    with pytest.raises(InputError, match="holds '9'"):
        api.validate(binary_run, elsewhere)


def test_the_models_own_patients_are_left_out(binary_run, elsewhere, tmp_path, capsys):
    file, out = tmp_path / "mixed.csv", tmp_path / "run"
    own = (
        api.demo("pd-cardio", 500, 12)
        .table.tail(30)
        .assign(**{"Patient ID": [f"Q{k:04}" for k in range(30)]})
    )
    file.write_text(elsewhere.to_csv(index=False) + own.to_csv(index=False, header=False))
    with pytest.raises(SystemExit, match="0"):
        main(["validate", str(binary_run.folder.path / "model.pdrisk"), str(file), f"--out={out}"])
    assert "30 Rows of patients whom the model learned from" in capsys.readouterr().out
    assert "since the model learned from them: 30 rows" in render_report(api.open_run(out))
    assert api.open_run(out).metrics["auc"] == api.validate(binary_run, elsewhere).metrics["auc"]
    # The validation run holds the same model, and still knows whom it learned from.
    assert len(api.read_validation_cohort(out, file)) == 200


def test_an_exported_model_is_traced_to_its_run_in_the_dashboard(
    binary_run, elsewhere, in_dashboard, tmp_path
):
    api.export_model(in_dashboard(binary_run), tmp_path / "sent.pdrisk")
    own = api.demo("pd-cardio", 500, 12)
    with pytest.raises(InputError, match="learned from every patient"):
        api.validate(tmp_path / "sent.pdrisk", own.export().main)
    # Another export of them is judged as they were in training, and is flattered no more.
    again = api.validate(tmp_path / "sent.pdrisk", own.table[::-1])
    assert again.predictions.risk[::-1] == pytest.approx(binary_run.predictions.risk)


def test_strangers_with_the_same_few_values_are_not_taken_for_the_models_own():
    def ward(seed):
        rng = np.random.default_rng(seed)
        age = rng.integers(40, 80, 400)
        return pd.DataFrame(
            {"Age": age, "Sex": rng.choice(["F", "M"], 400), "Died": rng.random(400) < age / 200}
        )

    run = api.train(api.read_cohort(ward(0), outcome="Died"), model="logistic", optimizer="none")
    assert len(api.read_validation_cohort(run, ward(1))) == 400
