"""The list and its printout for a timeline's export."""

from dataclasses import replace

import numpy as np
import pytest

from pdrisk import api
from pdrisk.clinic.agenda import Agenda, ModelInUse
from pdrisk.clinic.meetings import MeetingModel
from pdrisk.clinic.reasons import Caveat, Change, _main_changes
from pdrisk.cohort.patients import Derivation, Variable
from pdrisk.explain.case import Case
from pdrisk.report.documents import render_clinic_list, render_patient_summary
from pdrisk.training.fit import fit
from pdrisk.training.recipe import Recipe
from pdrisk.wording.agenda import Rows
from pdrisk.wording.assessment import Assessment, condition_text, part_figures
from pdrisk.wording.clinic import _caveats_text, part_titles, rounded_parts
from tests.intake.renal import cohort_of, export, lives

WHOLE = lives()
STAY = WHOLE["stays"].sort_values("start").iloc[-1]
TABLES = export(WHOLE, STAY["start"] + 1)


@pytest.fixture(scope="module")
def clinic():
    model = fit(cohort_of(TABLES), Recipe(model="cox", optimizer="none"))
    return api.read_clinic(model, **TABLES)


@pytest.fixture(scope="module")
def rows(clinic):
    return api.clinic(clinic.model, clinic, reasons=False)


def assessed(clinic, patient):
    place, today = clinic.labels.tolist().index(patient), clinic.today
    model = clinic.model.having_waited(today.waited[place])
    case = Case.among(model, today.patients, int(today.position[place]), as_then=False)
    return Assessment(case, case.explanation(1), model.decision_rule(1), "")


def test_the_parts_add_up_on_the_list_and_are_the_same_for_one_patient(clinic, rows):
    parts = part_titles(clinic.model)
    assert parts == {"risk_death": "Death", "risk_transfer": "Transfer"}
    assert rows["risk"].isna().any()
    total = rows[list(parts)].sum(axis=1, min_count=1)
    assert total.tolist() == pytest.approx(rows["risk"].tolist(), nan_ok=True)
    rounded = rounded_parts(rows, parts).sum(axis=1, min_count=1)
    np.testing.assert_array_equal(rounded, (100 * rows["risk"]).round())
    one = assessed(clinic, rows["patient"][0])
    assert [*one.parts.values()] == pytest.approx(rows.loc[0, list(parts)].tolist(), abs=1e-6)
    assert " + ".join(part_figures(one.parts, one.risk)) in render_patient_summary(one, "")


def test_the_printout_names_apart_those_who_are_off_pd(clinic):
    about = MeetingModel(key="", event="", title="", threshold=0.2)
    agenda = Agenda(clinic.unit, [ModelInUse(about, clinic, clinic.model.decision_rule(1))])
    page = render_clinic_list(agenda, Rows(agenda).to_show([], None), "", [])
    apart, listed = page.split("Off PD for now")[1].split("<table>")
    assert f"{STAY['Ref']} (In-centre HD" in apart and STAY["Ref"] not in listed


def test_every_ending_competes_with_an_episode_and_an_episode_has_no_parts(clinic, rows):
    cohort = cohort_of(TABLES, next="Infections")
    model = fit(cohort, clinic.model.recipe)
    one = replace(assessed(clinic, rows["patient"][0]), case=Case.among(model, cohort.patients, 0))
    assert model.parts is None and "“death, transfer or transplant” first" in one.frequency


def derived(name, rule, table="Stays"):
    return Variable(name=name, kind="number", derivation=Derivation(rule=rule, table=table))


def test_conditions_are_said_as_a_clinician_would():
    each = [derived("On senna", "has"), derived("Has gout", "has")]
    said = [condition_text(one, has, news) for one in each for news in (0, 1) for has in (0, 1)]
    assert said[:4] == ["Not on senna", "On senna", "Stopped senna", "Started senna"]
    assert said[4:] == ["No gout", "Has gout", "No longer has gout", "Now has gout"]


def test_an_episodes_details_do_not_crowd_out_the_episode_or_the_results():
    each = [derived(name, "latest") for name in ("Code", "Ward", "Route")]
    each += [derived("Albumin", "latest", "Results"), derived("Stays so far", "so_far")]
    told = _main_changes([Change(one, 0, 1, 1 - place / 10) for place, one in enumerate(each)])
    assert [one.variable.name for one in told] == ["Stays so far", "Code", "Albumin"]


def test_like_caveats_are_one_sentence():
    old = [Caveat(derived(name, "latest"), "old", 7 + k) for k, name in enumerate("ABCD")]
    assert _caveats_text([*old, Caveat(derived("E", "latest"), "missing")]) == [
        "A, B and 2 more are 7 to 10 months old.",
        "E is missing.",
    ]
