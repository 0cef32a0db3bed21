"""The manuscript says what was done, and keeps its advice for the highlighted notes."""

import re
from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.cli.terminal import summarise_run
from pdrisk.errors import InputError
from pdrisk.explain.formula import Formula
from pdrisk.report.documents import render_report
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.wording.clinic import still_right
from pdrisk.wording.methods import model_methods, outcome_methods
from pdrisk.wording.publishing import terms_table
from tests.made_up import UNIT
from tests.report import published


def written(run, folder):
    """The paragraphs that would be submitted."""
    api.report(run, folder / "draft.docx")
    paragraphs = docx.Document(str(folder / "draft.docx")).paragraphs
    return "\n".join(one.text for one in paragraphs if not one.text.startswith("[For the author"))


@pytest.mark.parametrize("recalibrate", [False, True])
def test_a_later_period_is_no_external_validation(unit_run, tmp_path, recalibrate, blank_figures):
    run = api.validate(
        unit_run, UNIT.later.export(), tmp_path / "run", after="2023-12-31", recalibrate=recalibrate
    )
    api.report(run, tmp_path / "report.html")
    text, both = (
        written(run, tmp_path),
        set(run.cohort.patients.label) & set(unit_run.cohort.patients.label),
    )
    assert text.startswith("Temporal validation")
    assert f"earlier predictions for {len(both)} of these patients" in text
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in (text, run.job.title, report[: report.index("<script>")]):
        assert not re.search("(?i)external|another cohort|elsewhere", words)


def test_another_hospital_is(cox_run, tmp_path, low_resolution):
    other = api.validate(cox_run, published.patients(seed=1), tmp_path / "other")
    text = written(other, tmp_path)
    assert text.startswith("External validation") and other.job.title.endswith("elsewhere")
    assert "built before this study" in text and "candidate predictors" not in text
    grown = pd.concat(
        [published.patients(), published.patients(seed=1).assign(**{"Patient ID": range(500)})]
    )
    assert api.validate(cox_run, grown, tmp_path / "grown").job.title.endswith("on new patients")


def test_methods_and_results_of_repeated_predictions(unit_run, tmp_path, low_resolution):
    text = written(unit_run, tmp_path)
    follow_up = unit_run.cohort.first_predictions().follow_up
    assert f"median time at risk was {np.median(follow_up.duration) / 365.25:.2g} years" in text
    for said in (
        "by the reverse Kaplan-Meier method, was",
        "Efron",
        "were Wilson's",
    ):
        assert said in text
    assert "PyTorch" not in text and "statsmodels" not in text
    assert not re.search(
        r"(?i)\byou\b|\bshould not\b|the better\b|\?", text[text.index("Results") :]
    )
    evaluation = RunEvaluation(unit_run, 1)
    for column in evaluation.usual_groupings:
        groups = evaluation.subgroups(column)
        assert sum(one.patients for one in groups) == evaluation.metrics.patients


def test_the_default_model_names_its_libraries_and_has_ratios(tmp_path, blank_figures):
    run = published.trained(tmp_path, "blend", epochs=5)
    assert re.search(r"PyTorch \d.*XGBoost \d", written(run, tmp_path))
    assert [path.name for path in api.formula(run, tmp_path / "out")] == ["ratios.csv"]
    assert pd.read_csv(tmp_path / "out" / "ratios.csv")["ratio"].notna().all()
    run.model = replace(run.model, shares={"Neural network": 1.0, "Regression": 0.0})
    said = model_methods(run)[1].text
    assert "weighted average" not in said and "received all of the weight" in said


def test_ratios_say_that_they_follow_selection(tmp_path, blank_figures):
    run = published.trained(tmp_path, "cox", most_variables=2)
    assert "those that the model had selected" in written(run, tmp_path)


def test_a_counts_bands_in_a_points_score_are_whole_numbers(tmp_path):
    rng = np.random.default_rng(0)
    count = rng.negative_binomial(0.5, 0.25, 800)
    frame = pd.DataFrame(
        {"Admissions": count, "Died": 1 * (np.log1p(count) + rng.logistic(size=800) > 1.5)}
    )
    run = api.train(
        api.read_cohort(frame, outcome="Died"), tmp_path / "run", model="points", jobs=1
    )
    bands = [name for name, _ in Formula.of(run.model).predictors[0].bands()]
    assert bands[0] == "Under 1" and not re.search(r"\.|e-", " ".join(bands))


def catheters(seed, start, level=-1.0, strength=1.0):
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=600).round(3)
    return pd.DataFrame(
        {
            "No": [f"H{seed}-{row}" for row in range(600)],
            "Inserted": pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 1400, 600), "D"),
            "Marker": marker,
            "Leak": np.where(level + strength * marker + rng.logistic(size=600) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def leak_run(tmp_path_factory):
    cohort = api.read_cohort(catheters(1, "2014"), outcome="Leak", patient="No", time="Inserted")
    out = tmp_path_factory.mktemp("leak")
    return api.train(cohort, out, model="logistic", optimizer="none", validation="nested", jobs=1)


def test_what_was_not_done_is_not_described(leak_run, tmp_path, blank_figures):
    text = written(leak_run, tmp_path)
    assert not re.search("(?i)nested|was tuned|was replaced|had the event\\.", text)
    assert "No value was missing" in text and "five-fold cross-validation" in text


def test_other_patients_are_no_later_period(leak_run, tmp_path, blank_figures, capsys):
    run = api.validate(leak_run, catheters(2, "2018", level=0), after="2018-01-01")
    summarise_run(run)
    text = written(run, tmp_path)
    assert "had not learned from, at predictions made after 1 January 2018" in text
    assert not re.search("(?i)temporal|later period|now too", text + capsys.readouterr().out)


def test_a_model_file_may_have_learned_from_the_rows(leak_run, tmp_path, blank_figures, capsys):
    api.export_model(leak_run, tmp_path / "sent.pdrisk")
    run = api.validate(tmp_path / "sent.pdrisk", catheters(1, "2014"), after="2016-01-01")
    summarise_run(run)
    texts = written(run, tmp_path), render_report(run).partition("<script>")[0]
    assert all("may have learned from these very predictions" in text for text in texts)
    assert not re.search(
        "(?i)held.out|temporal|no part", " ".join([*texts, capsys.readouterr().out])
    )


def test_a_slope_that_is_clearly_off_is_a_sign(leak_run):
    _, found = api.check_model(leak_run, catheters(2, "2018", level=-1.05, strength=0.5))
    claim, evidence = still_right(found)
    assert claim == "Its risks are too extreme"
    assert found.metrics.observed_expected.text() in evidence and "allowing for chance" in evidence


@pytest.mark.parametrize(("strength", "slope"), [(1, "was not fitted"), (0.4, "log odds by 0.")])
def test_a_recalibration_says_what_it_changed(leak_run, tmp_path, blank_figures, strength, slope):
    other = catheters(4, "2016", level=0, strength=strength)
    run = api.validate(leak_run, other, recalibrate=True)
    text, before = written(run, tmp_path), RunEvaluation(api.validate(leak_run, other), 1)
    flagged = before.at(run.threshold(run.view())).per_100
    assert (
        slope in text and f"flagged {flagged.caught + flagged.false_alarms} in 100 before" in text
    )
    assert f"calibration slope {before.metrics.calibration_slope.value:.2f}" in text
    assert "picked by looking" not in render_report(run)
    assert "Each is judged" not in str(api.read_validation_cohort(run, other).findings.notes[0])
    with pytest.raises(InputError, match="cannot test it"):
        api.validate(run, other)


def test_endings_without_a_date_or_a_reason_are_stated(unit_run):
    spec = unit_run.cohort.spec.but(incomplete="last-record", competing=["(no reason)"])
    text = outcome_methods(replace(unit_run.cohort, spec=spec), unit_run.horizons).text
    assert "placed at the patient's last dated row" in text and "(no reason)" not in text
    assert "no recorded reason were counted as having a competing event" in text
    assert "mean of the patient's own results" in model_methods(unit_run)[0].text


def test_repeated_predictions_stop_at_their_longest_horizon(unit_run):
    with pytest.raises(InputError, match="Train it with this one too"):
        unit_run.model.horizons(["9y"])


def test_no_coefficient_is_minus_zero(cox_run):
    calibrator = cox_run.model.calibrator
    flat = replace(cox_run.model, calibrator=calibrator.but(slope=calibrator.slope * [1, 0, 1, 1]))
    assert set(terms_table(Formula.of(flat))["For competing"][1:]) == {"0"}
