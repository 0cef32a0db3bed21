"""A saved model on another cohort, from Python and the command line."""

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


def test_the_models_own_patients_are_pointed_out(binary_run, elsewhere, tmp_path, capsys):
    file, out = tmp_path / "mixed.csv", tmp_path / "run"
    own = api.demo("pd-cardio", 500, 12).table.tail(30)
    file.write_text(elsewhere.to_csv(index=False) + own.to_csv(index=False, header=False))
    with pytest.raises(SystemExit, match="0"):
        main(["validate", str(binary_run.folder.path / "model.pdrisk"), str(file), f"--out={out}"])
    assert "holds 30 of these rows too" in capsys.readouterr().err
    assert "holds 30 of these rows too" in render_report(api.open_run(out))
    assert api.validate(binary_run, elsewhere).cohort.findings.flattery == ""
