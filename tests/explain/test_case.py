from dataclasses import replace

import numpy as np
import pytest

from pdrisk import api
from pdrisk.cohort.history import own_rows
from pdrisk.cohort.patients import Variable
from pdrisk.errors import InputError
from pdrisk.explain.case import Case, changeable
from pdrisk.explain.explanation import Contribution, PatientExplanation
from pdrisk.intake.typed import as_typed, read_typed
from pdrisk.training.drift import Drift
from pdrisk.wording.assessment import in_brief, main_reasons
from pdrisk.wording.risks import outcome_name


def place_of(run, name):
    return [variable.name for variable in run.model.schema.variables].index(name)


@pytest.mark.parametrize("name", ["binary_run", "three_class_run", "episode_run"])
def test_a_patient_alone_gets_their_held_out_risk_and_reasons_that_sum_to_it(name, request):
    run = request.getfixturevalue(name)
    for held_out in range(0, len(run.predictions.position), 41):
        position = int(run.predictions.position[held_out])
        case = Case.among(run.fold_model(run.fold_of(position)), run.cohort.patients, position)
        explanation = case.explanation(1)
        assert case.risk(1) == pytest.approx(run.predictions.risk[held_out, 1], abs=1e-9)
        steps = sum(step.contribution for step in explanation.steps())
        assert explanation.reference + steps == pytest.approx(case.risk(1), abs=1e-9)


@pytest.mark.parametrize("text", ["31.7", "31,7", " 31.7 g/L", "", "n/a", "-4", "58"])
def test_a_typed_value_is_read_as_a_file_would_be(binary_run, text):
    place, file = place_of(binary_run, "Albumin (g/L)"), api.demo("pd-cardio", 500, 12).table[:1]
    matched = api.read_patients(binary_run, file.assign(**{"Albumin (g/L)": text}))
    typed = read_typed(binary_run.model.schema, place, text)
    np.testing.assert_equal(typed.value, matched.patients.values[0, place])
    assert typed.note == matched.notes[0]
    assert bool(typed.note) == (text in ("-4", "58"))


@pytest.mark.parametrize("text", ["3.2", "3.2 g/dL", "low"])
def test_a_typed_value_in_another_unit_or_in_none_is_refused(binary_run, text):
    with pytest.raises(InputError, match=r"Albumin: .* in g/L"):
        read_typed(binary_run.model.schema, place_of(binary_run, "Albumin (g/L)"), text)


@pytest.fixture
def one_patient(episode_run):
    """A patient with three episodes: the case at their last, and their rows of the two tables."""
    patients, demo = episode_run.cohort.patients, api.demo("pd-peritonitis", 300)
    group = np.flatnonzero(np.bincount(patients.group) == 3)[0]
    last = own_rows(patients, int(np.flatnonzero(patients.group == group)[0]))[-1]
    case = Case.among(episode_run.model, patients, int(last))
    table, episodes = (one[one["Patient ID"] == case.label] for one in (demo.table, demo.episodes))
    return case, table, episodes.sort_values("Episode date").reset_index(drop=True)


def test_a_changed_episode_gets_the_risk_of_a_file_with_that_change(episode_run, one_patient):
    case, table, episodes = one_patient
    organism, age = (place_of(episode_run, n) for n in ("Organism", "Age at PD start (years)"))
    relapse = case.changed({organism: case.patients.values[1, organism]})
    episodes.loc[2, "Organism"] = episodes.loc[1, "Organism"]
    assert relapse.values[place_of(episode_run, "Same Organism as last episode")] == 1
    filed = api.predict(episode_run, table, episodes=episodes)["risk"]
    assert relapse.risks.risk[:, 1] == pytest.approx(filed.to_numpy(), abs=1e-9)

    now = place_of(episode_run, "Current age")
    older = case.changed({age: case.values[age] + 10})
    assert older.values[now] == pytest.approx(case.values[now] + 10)


def test_another_episode_gets_the_risk_of_a_file_that_has_it(episode_run, one_patient):
    case, table, episodes = one_patient
    episodes.loc[3] = episodes.loc[2]
    later = np.datetime64(str(episodes.loc[2, "Episode date"]), "D") + 45
    episodes["Episode date"] = [*map(str, episodes["Episode date"][:3]), str(later)]
    filed = api.predict(episode_run, table, episodes=episodes)["risk"]
    assert case.with_episode(45).risks.risk[:, 1] == pytest.approx(filed.to_numpy(), abs=1e-9)


def test_a_typed_first_episode_gets_the_risk_of_a_filed_one(episode_run, one_patient):
    case, table, episodes = one_patient
    schema, first = episode_run.model.schema, case.patients.values[0]
    typed = {
        place: first[place]
        if schema.variables[place].levels
        else read_typed(schema, place, as_typed(schema.variables[place], first[place])).value
        for place in changeable(schema)
    }
    filed = api.predict(episode_run, table, episodes=episodes[:1])["risk"][0]
    assert Case.blank(episode_run.model).changed(typed).risk(1) == pytest.approx(filed, abs=1e-5)


def test_the_sentence_starts_with_the_side_that_won_and_names_no_trifle():
    reasons = [
        Contribution(Variable(name=n, kind="number"), 1, c)
        for n, c in (("a", -0.2), ("b", 0.1), ("c", -0.05), ("d", 1e-5))
    ]
    explanation = PatientExplanation(tuple(reasons), reference=0.3, risk=0.15)
    assert (
        main_reasons(explanation)
        == "The risk is lowered most by “a: 1” and “c: 1”. It is raised most by “b: 1”."
    )
    assert in_brief(explanation) == "a: 1 (−20.0); b: 1 (+10.0); c: 1 (−5.0)"


def test_a_horizon_is_stated_only_where_there_is_one(binary_run, episode_run):
    assert outcome_name(binary_run.model.schema, 1) == binary_run.cohort.spec.outcome
    assert outcome_name(episode_run.model.schema, 1) == "transfer within 183 days"


def test_with_drift_each_row_has_its_own_periods_risk_whichever_is_open(unit_run):
    model, patients = unit_run.model, unit_run.cohort.patients
    shifts = np.outer([1.5, 0], np.eye(model.objective.width)[0])
    model = replace(model, drift=Drift(days=np.quantile(patients.time, [0, 1]), shifts=shifts))
    rows = np.flatnonzero(patients.group == np.bincount(patients.group).argmax())
    cases = [Case.among(model, patients, row) for row in rows[[0, -1]]]
    np.testing.assert_array_equal(cases[0].risks.risk, cases[1].risks.risk)
    for case in cases:
        assert case.explanation(1).risk == pytest.approx(case.risk(1))


def test_a_what_if_moves_no_value_that_has_a_field_of_its_own(unit_run):
    names = [one.name for one in unit_run.model.schema.variables]
    latest, average = map(names.index, ("Albumin (g/L)", "Albumin, 12-month average"))
    case = Case.among(unit_run.model, unit_run.cohort.patients, 5)
    np.testing.assert_array_equal(
        np.delete(case.changed({latest: 11}).values, latest), np.delete(case.values, latest)
    )
    assert Case.blank(unit_run.model).changed({latest: 22}).values[average] == 22
