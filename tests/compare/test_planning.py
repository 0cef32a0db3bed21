from dataclasses import replace

import numpy as np
import pytest

from pdrisk import api
from pdrisk.compare.plan import LOGISTIC, STUDIES, make_plan
from pdrisk.errors import InputError
from tests.compare.small import cardio, cohort_of, with_a_gap_in_every_row


@pytest.fixture(scope="module")
def cohort():
    return cardio()


def test_logistic_regression_and_random_search_always_take_part_on_one_budget(cohort):
    plan = make_plan(cohort, ["network"], ["gwm", "qsao", "gwm"], effort="standard")
    assert plan.names == ["Grey wolf marking", "Quartile snow ablation", "Random search", LOGISTIC]
    assert set(plan.random_twins.values()) == {"Random search"} and plan.baseline == LOGISTIC
    assert {one.recipe.budget.candidates for one in plan.contenders} == {160}


def test_a_pairing_without_meaning_is_skipped_with_its_reason(cohort):
    plan = make_plan(cohort, ["network", "tree", "lstm"], ["poa"])
    assert [(one.recipe.model, one.recipe.optimizer) for one in plan.contenders] == [
        ("network", "poa"),
        ("network", "random"),
        ("tree", "random"),
        ("logistic", "random"),
    ]
    assert "no network weights" in plan.skipped[0] and "episodes" in plan.skipped[1]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"models": ["tree"], "optimizers": ["poa"]}, "no network weights"),
        ({"models": ["lstm"]}, "has no episodes"),
        ({"models": ["logistic"]}, "needs a rival"),
        ({"models": ["oracle"]}, "no model 'oracle'"),
        ({"optimizers": ["luck"]}, "no optimizer 'luck'"),
        ({"study": "other"}, "no study 'other'"),
        ({"study": "ablation", "models": ["tree"]}, "its own model"),
        ({"repeats": 0}, "repeats"),
        ({"seed": -1}, "seed"),
    ],
)
def test_refusals(cohort, choices, message):
    with pytest.raises(InputError, match=message):
        make_plan(cohort, **choices)


def test_cohorts_that_cannot_answer_are_refused_at_once(cohort):
    with pytest.raises(InputError, match="incomplete rows are deleted"):
        make_plan(with_a_gap_in_every_row(cohort), study="missing")
    with pytest.raises(InputError, match="too rare"):
        make_plan(replace(cohort, outcome=(np.arange(len(cohort)) < 6).astype(int)))


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize("models", [[], ["logistic"], ["tree", "network"]])
def test_a_studys_contenders_all_differ(cohort, study, models):
    plan = make_plan(cohort, [] if STUDIES[study].base else models, study=study)
    recipes = [one.recipe.model_dump_json() for one in plan.contenders]
    assert len(set(recipes)) == len(recipes) >= len(STUDIES[study].variants)
    baseline = plan.contenders[plan.names.index(plan.baseline)].recipe
    assert baseline == make_plan(cohort).contenders[-1].recipe


def test_splits_keep_patients_whole_and_smaller_shares_are_tested_on_the_same_ones():
    cohort = cohort_of(api.demo("pd-peritonitis", 400))
    plan, group = make_plan(cohort), cohort.patients.group
    whole = plan.split(cohort, 0)
    assert len(whole.training) + len(whole.held_out) == len(cohort)
    assert set(whole.held_out) != set(plan.split(cohort, 1).held_out)
    for share in (0.4, 0.6, 0.8):
        split = plan.split(cohort, 0, share)
        assert np.array_equal(split.held_out, whole.held_out)
        assert not set(group[split.training]) & set(group[split.held_out])
        assert len(set(group[split.training])) / len(set(group)) == pytest.approx(share, abs=0.01)


def test_a_studys_title_names_its_model_and_optimizer(cohort):
    title = make_plan(cohort, ["tree"], ["qsao"], "pca").title
    assert title == "With and without PCA (Decision tree · Quartile snow ablation)"
    assert make_plan(cohort, study="loss").title.endswith("(Neural network · Random search)")
    assert "Neural network · Grey wolf marking" in make_plan(cohort, study="ablation").title
