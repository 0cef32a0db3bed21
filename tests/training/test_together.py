"""Units that pass only model files. Their patients are made up, so the true risks are known."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.wording.methods import model_methods
from pdrisk.wording.together import SUMMARY, forests
from pdrisk.wording.verdict import cautions, next_step

pytestmark = pytest.mark.slow
QUICK = {"optimizer": "none", "jobs": 1}
NOISE = [f"Marker {letter}" for letter in "ABCDEFGH"]
FOLLOWED = {"outcome": "Fate", "event": "Died", "competing": "Transplant", "censored": "Alive"}
FOLLOWED |= {"follow_up": "Years followed", "horizon": "1y"}


def unit(seed, patients=200, level=0.0, sign=1):
    """The table, and each patient's true log-odds."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(50, 10, (patients, 8)).round(2), columns=NOISE)
    table["Age"] = rng.normal(60, 12, patients).round(1)
    table["Albumin (g/L)"] = rng.normal(35, 4, patients).round(1)
    table["Diabetes"] = rng.choice(["Yes", "No"], patients)
    score = 0.05 * (table["Age"] - 60) - 0.15 * (table["Albumin (g/L)"] - 35)
    score = sign * (score + 0.8 * (table["Diabetes"] == "Yes") - 0.4).to_numpy() - 1 + level
    return table.assign(Died=1 * (rng.random(patients) < expit(score))), score


def followed(seed, **choices):
    table, score = unit(seed, **choices)
    rates = np.array([np.exp(score), np.full(len(score), 0.1), np.full(len(score), 0.15)])
    times = np.random.default_rng(seed + 1000).exponential(1 / rates)
    fates = np.array(["Died", "Transplant", "Alive"])[times.argmin(axis=0)]
    either = rates[0] + rates[1]
    table = table.drop(columns="Died").assign(Fate=fates, **{"Years followed": times.min(axis=0)})
    return table, rates[0] / either * -np.expm1(-either)


def exported(folder, name, table, model="logistic", **roles):
    """The file alone, as another unit would get it."""
    cohort = api.read_cohort(table, **(roles or {"outcome": "Died"}))
    run = api.train(cohort, folder / f"run-{name}", model=model, **QUICK)
    api.export_model(run, folder / f"{name}.pdrisk")
    return folder / f"{name}.pdrisk"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("units")


@pytest.fixture(scope="module")
def others(folder):
    """Their risks are about double ours."""
    return [exported(folder, f"unit-{seed}", unit(seed, 400, level=1)[0]) for seed in (1, 2, 3)]


@pytest.fixture(scope="module")
def hazard_models(folder):
    return [
        exported(folder, f"cox-{seed}", followed(seed, patients=400)[0], "cox", **FOLLOWED)
        for seed in (4, 5)
    ]


@pytest.fixture(scope="module")
def ours():
    return api.read_cohort(unit(0)[0], outcome="Died")


@pytest.fixture(scope="module")
def together(folder, ours, others):
    return api.train(ours, folder / "together", model="logistic", with_=others, **QUICK)


NEW, TRUE_SCORE = unit(99, 4000)


def error_of(model):
    return np.std(logit(api.predict(model, NEW)["risk"]) - TRUE_SCORE)


def test_together_is_nearer_the_truth_and_keeps_our_level(folder, ours, together):
    alone = api.train(ours, folder / "alone", model="logistic", **QUICK)
    assert error_of(together) < 0.75 * error_of(alone)
    own_risks = api.predict(together, unit(0)[0])["risk"]
    assert own_risks.mean() == pytest.approx(ours.outcome.mean(), abs=0.015)
    metrics = json.loads((together.folder.path / "metrics.json").read_text())
    assert metrics["alone"]["auc"] == pytest.approx(alone.metrics["auc"], abs=1e-9)
    assert metrics["alone"]["auc_difference"] == pytest.approx(
        metrics["auc"] - alone.metrics["auc"]
    )
    widths = [
        np.mean((one := api.predict(run, NEW))["risk_high"] - one["risk_low"])
        for run in (together, alone)
    ]
    assert widths[0] < widths[1]


def test_theirs_alone_is_what_their_files_give(others, together):
    table = unit(0)[0]
    risks = [api.predict(one, table)["risk"] for one in others]
    for risk, block in zip(risks, together.metrics["others"]["each"], strict=True):
        assert block["auc"] == pytest.approx(roc_auc_score(table["Died"], risk))
        assert block["observed_expected"] == pytest.approx(table["Died"].mean() / risk.mean())


def test_a_reversed_model_gets_no_share(folder, ours, others):
    wrong = exported(folder, "reversed", unit(7, 1500, sign=-1)[0])
    run = api.train(ours, model="logistic", with_=[others[0], wrong], **QUICK)
    shares = [one.share for one in run.model.together.lenders]
    assert shares[0] > 0.3 and shares[1] == 0


def test_the_exported_file_stands_alone_and_explains_itself(folder, together):
    api.export_model(together, path := folder / "mixed.pdrisk")
    risks = api.predict(path, NEW[:20])["risk"].to_numpy()
    assert risks == pytest.approx(api.predict(together, NEW[:20])["risk"])
    reasons = api.explain(path, NEW[:20])
    assert reasons.reference + reasons.contributions.sum(axis=1) == pytest.approx(risks, abs=1e-4)
    assert b"unit-1" not in zipfile.ZipFile(path).read("model.json")


def test_the_manuscript_says_what_was_borrowed(together):
    text = " ".join(one.text for one in model_methods(together))
    assert "averaged with 3 finished models from other units" in text
    assert "200 rows of the local unit" in text


def test_a_model_in_other_units_and_names_is_translated(folder, ours):
    table = unit(1, 400, level=1)[0]
    american = table.drop(columns="Albumin (g/L)").rename(columns={"Died": "Death"})
    american["Serum albumin (g/dL)"] = table["Albumin (g/L)"] / 10
    model = exported(folder, "american", american, outcome="Death")
    run = api.train(ours, model="logistic", with_=model, **QUICK)
    mine = unit(0)[0]
    mine["Serum albumin (g/dL)"] = mine.pop("Albumin (g/L)") / 10
    theirs = roc_auc_score(mine["Died"], api.predict(model, mine)["risk"])
    assert run.metrics["others"]["auc"] == pytest.approx(theirs)


def test_refusals_give_their_reason(folder, ours, others, together, hazard_models):
    table = unit(8)[0].rename(columns={"Died": "Peritonitis"})
    later = pd.concat([unit(0)[0], unit(9, 30)[0]], ignore_index=True)
    wider = later.assign(CRP=np.random.default_rng(0).gamma(2, 5, len(later)))
    api.export_model(together, mixed := folder / "holds-unit-1.pdrisk")
    theirs = api.read_cohort(unit(1, 400, level=1)[0], outcome="Died")
    for cohort, models, reason in [
        (ours, exported(folder, "other", table, outcome="Peritonitis"), "another outcome"),
        (ours, hazard_models[0], "another outcome"),
        (ours, exported(folder, "later", later), "learned from some of these patients"),
        (ours, exported(folder, "wider", wider), "learned from some of these patients"),
        (ours, exported(folder, "narrower", later.drop(columns="Marker A")), "learned from some"),
        (ours, [others[0], api.pool(others[:2])], "count twice"),
        (theirs, mixed, "holds a model that did"),
        (ours, [others[0], others[0]], "count twice"),
    ]:
        with pytest.raises(InputError, match=reason):
            api.train(cohort, model="logistic", with_=models, **QUICK)
    for model in (mixed, others[0]):
        with pytest.raises(InputError, match="cannot test it"):
            api.validate(model, unit(1, 400, level=1)[0])


def test_the_name_of_a_yes_or_no_says_what_happened_and_by_when(folder):
    def named(seed, name):
        return unit(seed)[0].rename(columns={"Died": name})

    lead = exported(folder, "lead", named(20, "Died within 2 years"), outcome="Died within 2 years")
    for name in ("death_2y", "1-year all-cause mortality"):
        assert api.lenders_for(api.read_cohort(named(21, name), outcome=name), lead)
    for name, reason in {
        "Died within 90 days": "too far",
        "Cardiac death 2y": "another outcome",
        "Alive at 2 years": "another outcome",
    }.items():
        with pytest.raises(InputError, match=reason):
            api.lenders_for(api.read_cohort(named(21, name), outcome=name, event="1"), lead)
    with pytest.raises(InputError, match="too far"):
        api.pool([lead, exported(folder, "sooner", named(21, "Died 1y"), outcome="Died 1y")])
    for name, is_likely in {"death_2y": True, "Peritonitis within 2 years": False}.items():
        with pytest.raises(OpenQuestions) as asked:
            api.read_cohort(named(21, name), like=lead)
        assert [bool(one.likely) for one in asked.value.questions] == [is_likely]


def test_a_unit_with_its_own_word_for_the_event_learns_with_the_lead(hazard_models):
    table = followed(22)[0].rename(columns={"Fate": "Reason"}).replace("Died", "RIP")
    roles = FOLLOWED | {"outcome": "Reason", "event": "RIP"}
    assert api.lenders_for(api.read_cohort(table, like=hazard_models[0], **roles), hazard_models)


def test_like_goes_without_what_a_unit_lacks_and_asks_about_a_namesake(others):
    table = unit(10)[0].drop(columns="Marker A").assign(Extra=np.arange(200) % 7)
    cohort = api.read_cohort(table, like=others[0])
    assert {one.name for one in cohort.patients.variables} == set(table) - {"Died", "Extra"}
    assert cohort.findings.noted("lacks_variables")[0].facts["names"] == ["Marker A"]
    assert cohort.findings.noted("spare_columns")[0].facts["names"] == ["Extra"]
    run = api.train(cohort, like=others[0], jobs=1)
    assert run.job.recipe.model == "logistic" and run.model.together is None
    with pytest.warns(api.FileWarning):
        risk = api.predict(others[0], table, absent=["Marker A"])["risk"]
    assert run.model.others_here.auc[0] == pytest.approx(
        roc_auc_score(table["Died"], risk), abs=0.005
    )
    with pytest.raises(OpenQuestions, match="Serum albumin"):
        api.read_cohort(table.rename(columns={"Albumin (g/L)": "Serum albumin"}), like=others[0])


def test_a_pool_is_the_mean_of_the_log_odds(folder, others):
    model = api.pool(others, folder / "pooled.pdrisk")
    each = [logit(api.predict(one, NEW)["risk"]) for one in others]
    events = [unit(seed, 400, level=1)[0]["Died"].sum() for seed in (1, 2, 3)]
    pooled = logit(api.predict(folder / "pooled.pdrisk", NEW)["risk"])
    assert np.abs(pooled - np.average(each, 0, events)).max() < 0.05
    assert any("level of risk is theirs" in one for one in cautions(model))
    reasons = api.explain(model, NEW[:5])
    assert reasons.reference + reasons.contributions.sum(axis=1) == pytest.approx(
        expit(pooled[:5]), abs=1e-4
    )
    (forest,) = forests({one.stem: api.load_model(one) for one in others})
    assert forest.units[-1] == SUMMARY and len(forest.figures["auc"]) == 4
    assert (folder / "pooled-units.html").read_text().count("image/svg") == 3


def test_hazards_are_pooled_and_borrowed_at_another_horizon(hazard_models):
    new, truth = followed(98, patients=2000)
    each = [api.predict(one, new)["risk"] for one in hazard_models]
    pooled = api.predict(api.pool(hazard_models), new)["risk"]
    assert pooled.mean() == pytest.approx(np.mean(each), abs=0.01)
    assert np.std(pooled - truth) < np.mean([np.std(one - truth) for one in each])
    cohort = api.read_cohort(followed(6)[0], **FOLLOWED | {"horizon": ["2y", "1y"]})
    runs = [
        api.train(cohort, model="cox", with_=models, **QUICK) for models in (None, hazard_models)
    ]
    alone, together = (
        np.std(api.predict(run, new, horizon=["1y"])["risk"] - truth) for run in runs
    )
    assert together < alone and "alone" in runs[1].at(1).metrics


def test_classes_are_matched_by_name(folder):
    def graded(seed, names):
        table, score = unit(seed, 300)
        noisy = score + np.random.default_rng(seed).logistic(size=300)
        return table.drop(columns="Died").assign(Grade=np.array(names)[np.digitize(noisy, [-2, 0])])

    names = ["Mild", "Moderate", "Severe"]
    models = [
        exported(folder, f"graded-{seed}", graded(seed, names), outcome="Grade")
        for seed in (11, 12)
    ]
    run = api.train(
        api.read_cohort(graded(13, names), outcome="Grade"), model="logistic", with_=models, **QUICK
    )
    assert run.metrics["others"]["auc"] > 0.6
    for model in (run, api.pool(models)):
        risks = api.predict(model, NEW)
        assert np.corrcoef(risks["risk_Severe"], TRUE_SCORE)[0, 1] > 0.85


def test_a_small_unit_is_told_its_next_step(ours):
    advice = next_step(RunEvaluation(api.train(ours, model="logistic", **QUICK), 1))
    assert f"{ours.outcome.sum()} patients who had the event" in advice
    assert "chosen on clinical grounds, or learn with other units' models" in advice


def test_intervals_hold_the_true_risk(others):
    """Over the three units, since one cohort's errors all go the same way."""
    table, score = unit(97, 1000, level=1)
    each = [api.predict(one, table) for one in others]
    assert all(
        ((one["risk_low"] < one["risk"]) & (one["risk"] < one["risk_high"])).all() for one in each
    )
    held = [(one["risk_low"] <= expit(score)) & (expit(score) <= one["risk_high"]) for one in each]
    assert np.mean(held) > 0.9
    assert np.mean([one["risk_high"] - one["risk_low"] for one in each]) < 0.35
