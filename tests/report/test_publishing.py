import io
import json
import zipfile
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from PIL import Image
from sklearn.metrics import roc_auc_score
from statsmodels.duration.hazard_regression import PHReg

from pdrisk import api
from pdrisk.compare.finished_runs import SideBySide
from pdrisk.errors import InputError
from pdrisk.explain.formula import Formula
from pdrisk.explain.ratios import ratios
from pdrisk.report.manuscript import figures_zip
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.training.simplicity import auc_by_variables
from pdrisk.wording.publishing import ratio_notes
from tests.made_up import cohort_of, followed_cohort, linear_cohort
from tests.report import worked_by_hand
from tests.report.published import ODD, patients, trained


@pytest.mark.parametrize(
    ("model", "choices"),
    [
        ("logistic", {}),
        ("logistic", {"pca": True}),
        ("cox", {}),
        ("cox", {"competing": (), "most_variables": 3}),
        ("points", {}),
    ],
)
def test_the_printed_formula_gives_the_models_own_risks(tmp_path, model, choices):
    run, new = trained(tmp_path, model, **choices), patients(200, seed=1)
    new.loc[0, ["Age", "CRP"]], new.loc[1, ["Age", "Modality"]] = (104, 480), None
    api.formula(run, tmp_path / "out")
    by_hand = worked_by_hand.risks(tmp_path / "out" / "formula.csv", new, 24 * (model == "cox"))
    np.testing.assert_allclose(by_hand, api.predict(run, new)["risk"], atol=1e-6)


def test_points_are_whole_and_their_total_gives_the_risk(tmp_path):
    run, new = trained(tmp_path, "points", most_variables=3), patients(100, seed=1)
    formula, values = Formula.of(run.model), api.read_patients(run, new).patients
    assert 1 < len(formula.predictors) <= 3 and "Noise" in run.model.schema.unused
    assert all(
        points == int(points) >= 0 for one in formula.predictors for _, points in one.bands()
    )
    columns = {variable.name: column for variable, column in values.columns()}
    totals = (
        sum(one.effect(columns[one.variable.name]) for one in formula.predictors) - formula.least()
    )
    without_unused = new.drop(columns=list(run.model.schema.unused))
    np.testing.assert_allclose(
        formula.risk_by_total()[totals.astype(int)],
        api.predict(run, without_unused)["risk"],
        atol=1e-6,
    )


def test_choosing_a_few_of_many_noise_variables_finds_nothing():
    run = api.train(linear_cohort(300, 100, strength=0), model="points", optimizer="none", jobs=1)
    assert run.metrics["auc"] == pytest.approx(0.5, abs=0.1)
    assert run.predictions.risk[:, 1].std() < 0.12
    areas = auc_by_variables(run.cohort, run.job.recipe, run.predictions.of(1), 1)
    assert np.mean([one.value for one in areas]) == pytest.approx(0.5, abs=0.1)


def test_the_cost_of_simplicity_ends_with_the_variables_that_matter():
    run = api.train(linear_cohort(600, 6), model="logistic", optimizer="none", jobs=1)
    one, two, *_ = (
        area.value
        for area in auc_by_variables(run.cohort, run.job.recipe, run.predictions.of(1), 1)
    )
    assert one + 0.04 < two == pytest.approx(run.metrics["auc"], abs=0.015)


def assert_same(table, params, errors):
    per = table["per"].to_numpy()
    np.testing.assert_allclose(table["ratio"], np.exp(params * per), rtol=1e-5)
    np.testing.assert_allclose(table["high"], np.exp((params + 1.959964 * errors) * per), rtol=1e-4)


def test_odds_ratios_are_statsmodels_own_on_a_public_cohort(public_data):
    frame = pd.read_csv(public_data / "heart_failure.csv").drop(columns="time")
    table = ratios(api.read_cohort(frame, outcome="DEATH_EVENT")).table
    fit = sm.Logit(frame["DEATH_EVENT"], sm.add_constant(frame[table["variable"]])).fit(disp=False)
    assert_same(table, fit.params[1:].to_numpy(), fit.bse[1:].to_numpy())
    assert table.set_index("variable")["per"]["age"] == 10


def test_hazard_ratios_are_statsmodels_own_on_a_public_cohort(public_data):
    frame = pd.read_csv(public_data / "heart_failure.csv")
    table = ratios(
        api.read_cohort(frame, outcome="DEATH_EVENT", follow_up="time", horizon=180)
    ).table
    fit = PHReg(frame["time"], frame[table["variable"]], frame["DEATH_EVENT"], ties="efron").fit()
    assert_same(table, fit.params, fit.bse)


@pytest.mark.parametrize("followed", [False, True])
def test_copies_of_a_patient_add_no_certainty(followed):
    cohort = followed_cohort(1500)[0] if followed else linear_cohort(1500, 3)
    once, thrice = (
        ratios(one).table for one in (cohort, cohort.take(np.repeat(np.arange(1500), 3)))
    )
    # Copies tie with each other, which Efron's rule allows for.
    np.testing.assert_allclose(thrice["ratio"], once["ratio"], rtol=1e-3 if followed else 1e-4)
    np.testing.assert_allclose(
        np.log(thrice["high"] / thrice["low"]), np.log(once["high"] / once["low"]), rtol=0.1
    )


def test_imputation_recovers_a_ratio_that_complete_cases_get_wrong():
    cohort = linear_cohort(4000, 2)
    values, truth = cohort.patients.values.copy(), ratios(cohort).table["ratio"]
    values[(cohort.outcome == 1) & (values[:, 1] > 0) & (np.arange(4000) % 4 > 0), 0] = np.nan
    complete = ~np.isnan(values[:, 0])
    found, biased = (
        ratios(one)
        for one in (cohort_of(values, cohort.outcome), cohort.take(np.flatnonzero(complete)))
    )
    assert found.imputed and found.table["ratio"].tolist() == pytest.approx(
        truth.tolist(), rel=0.08
    )
    assert biased.table["ratio"][1] < 0.75 * truth[1]


def test_only_an_effect_that_fades_breaks_proportional_hazards():
    table = ratios(followed_cohort(2000, fading=True)[0]).table.set_index("variable")
    assert table["problem"].to_dict() == {"Age": "", "Marker": "not_proportional", "Noise": ""}


def test_separation_and_too_few_events_give_words_and_no_absurd_ratio():
    frame = (
        patients().drop(columns="Months").assign(Status=lambda rows: 1 * (rows["Status"] == "died"))
    )
    frame.loc[frame.index[frame["Status"] == 1][:12], "Modality"] = "Assisted"
    found = ratios(api.read_cohort(frame, outcome="Status"))
    assert found.table["level"][found.table["ratio"].isna()].tolist() == ["Assisted"]
    assert "only one outcome" in " ".join(ratio_notes(found))
    few = ratios(linear_cohort(60, 30))
    assert "too few events" in ratio_notes(few)[0] and "adjusted for “x" in ratio_notes(few)[0]


def test_an_existing_score_is_judged_on_the_patients_who_have_it(tmp_path):
    frame = (
        patients()
        .assign(Died=lambda rows: 1 * (rows["Status"] == "died"))
        .drop(columns=["Status", "Months"])
    )
    frame = frame.assign(Fitness=-frame["CRP"].round(), **{"Old risk (%)": frame["Age"] / 1.5})
    runs = {
        name: api.train(
            api.read_cohort(frame, outcome="Died", **roles), model="logistic", optimizer="none"
        )
        for name, roles in (("with", {}), ("without", {"comparator": ["Fitness", "Old risk (%)"]}))
    }
    blocks, known = (
        json.loads((runs["without"].folder.path / "metrics.json").read_bytes())["comparators"],
        frame.dropna(),
    )
    assert blocks["Fitness"]["reversed"] and blocks["Fitness"]["auc"] == pytest.approx(
        roc_auc_score(known["Died"], -known["Fitness"])
    )
    own = roc_auc_score(known["Died"], runs["without"].predictions.risk[known.index, 1])
    assert blocks["Fitness"]["auc_difference"] == pytest.approx(own - blocks["Fitness"]["auc"])
    assert blocks["Old risk (%)"]["mean_risk"] == pytest.approx(frame["Age"].mean() / 150)
    assert len(SideBySide.of(runs, 1).pairwise_tests) == 1  # though their variables differ


def test_the_manuscript_and_its_figures_keep_odd_names_as_text_and_name_no_patient(
    cox_run, tmp_path
):
    run, file = cox_run, tmp_path / "paper.docx"
    api.report(run, file)
    paper = docx.Document(file)
    cells = [cell.text for table in paper.tables for row in table.rows for cell in row.cells]
    text = " ".join([*(paragraph.text for paragraph in paper.paragraphs), *cells])
    assert ODD in cells and "SECRET" not in text and "For the author" in text
    assert ODD in next(one.text for one in paper.paragraphs if "candidate predictors" in one.text)
    everyone, *groups = (int(cell.text) for cell in paper.tables[0].rows[1].cells[2:5])
    assert everyone == sum(groups) == 500
    assert "Cox DR" in text and "Sullivan" not in text  # only what was done is cited

    evaluation = RunEvaluation(run, 1)
    with zipfile.ZipFile(io.BytesIO(figures_zip(evaluation, evaluation.ratios()))) as archive:
        assert len(archive.namelist()) == 2 * len(paper.inline_shapes)
        assert ODD in "".join(
            ElementTree.fromstring(archive.read("figure-3-ratios.svg")).itertext()
        )
        for name in archive.namelist()[1::2]:
            pixels = np.array(Image.open(archive.open(name)).convert("L"))
            assert (
                pixels.shape[1] > 1200
                and min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) == 255
            )

    paper.core_properties.last_modified_by = "An author"
    paper.save(file)
    with pytest.raises(InputError, match="left as it is"):
        api.report(run, file)
