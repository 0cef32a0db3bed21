"""The manuscript says what was done, and keeps its advice for the highlighted notes."""

import re
from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.explain.formula import Formula
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.wording.methods import model_methods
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
        "statsmodels",
        "were Wilson's",
    ):
        assert said in text
    assert "PyTorch" not in text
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
