"""Every ending has a stored meaning, and one that has none is a question."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.findings import OpenQuestions
from tests.intake.units import DAY, ROLES, TODAY, cohort_of, export, list_of, lives

PEOPLE, BLOODS = export(*lives(1))
CURRENT, DEAD = PEOPLE["Finished"].isna(), PEOPLE["Fate"] == "Deceased"
TABLE = {"table": {"Bloods": BLOODS}, "followed_until": TODAY.date()}


def asked(work, *arguments, **answers):
    with pytest.raises(OpenQuestions) as raised:
        work(*arguments, **answers)
    return raised.value.questions


def with_fate(rows, fate):
    return PEOPLE.assign(Fate=PEOPLE["Fate"].mask(rows, fate))


def some(rows, count):
    return rows & (rows.cumsum() <= count)


@pytest.fixture(scope="module")
def clean():
    return cohort_of(PEOPLE, BLOODS)


def test_the_first_files_meanings_come_from_its_dates_and_are_stored(clean):
    assert (clean.spec.censored, clean.spec.still_on) == (("Emigrated",), ("Dialysing",))


@pytest.mark.parametrize(
    "work", [api.predict, api.clinic, api.read_validation_cohort, api.cohort_to_retrain]
)
def test_another_word_for_death_is_asked_wherever_it_turns_up(other_unit_run, work):
    [question] = asked(work, other_unit_run, with_fate(some(DEAD, 30), "Died"), **TABLE)
    assert question.likely == {"event": ["Deceased", "Switched", "Died"]}


@pytest.mark.parametrize("answer", [["Died"], "Died", ["Deceased", "Switched", "Died"]])
def test_with_its_answer_it_counts_as_the_event(other_unit_run, clean, answer):
    people = with_fate(some(DEAD, 30), "Died")
    cohort = api.read_validation_cohort(other_unit_run, people, event=answer, **TABLE)
    assert cohort.follow_up.event.sum() == clean.follow_up.event.sum()
    assert len(api.predict(other_unit_run, people, event=answer, **TABLE)) == len(clean)


def test_it_is_asked_of_a_first_file_and_of_a_stored_spec(clean):
    [question] = asked(cohort_of, with_fate(some(DEAD, 30), "Died"), BLOODS)
    assert question.likely["event"][-1] == "Died"
    people = with_fate(some(DEAD, 30), "Stopped treatment")
    [question] = asked(api.read_cohort, people, spec=clean.spec, table={"Bloods": BLOODS})
    assert question.likely is None


def test_dates_outrank_words_on_the_list(other_unit_run):
    waiting, gone = some(CURRENT, 9), some(PEOPLE["Fate"] == "Graft", 6)
    unclear = some(CURRENT & ~waiting, 1)
    fate = PEOPLE["Fate"].mask(waiting, "On the transplant list").mask(gone, "Moved, still active")
    people = PEOPLE.assign(Fate=fate.mask(unclear, "Hospice"))
    likely = {
        one.finding.facts["value"]: one.likely
        for one in asked(list_of, other_unit_run, people, BLOODS)
    }
    assert likely == {
        "On the transplant list": {"still_on": ["On the transplant list"]},
        "Moved, still active": {"censored": ["Moved, still active"]},
        "Hospice": None,
    }
    answers = {
        "still_on": ["On the transplant list", "Moved, still active"],
        "censored": ["Hospice"],
    }
    listed = list_of(other_unit_run, people, BLOODS, **answers)
    assert set(listed["patient"]) == set(PEOPLE["Ref"][CURRENT & ~unclear])


def test_a_row_that_nobody_closed_ends_with_the_death_in_a_later_one(other_unit_run, clean):
    rows = some(DEAD & (PEOPLE["Finished"] - PEOPLE["Began"] > 200 * DAY), 12)
    unclosed = PEOPLE[rows].assign(Finished=pd.NaT, Fate="Dialysing")
    people = pd.concat([PEOPLE.assign(Began=PEOPLE["Began"] + rows * 100 * DAY), unclosed])
    cohort = cohort_of(people, BLOODS)
    np.testing.assert_allclose(cohort.follow_up.duration, clean.follow_up.duration)
    np.testing.assert_array_equal(cohort.follow_up.event, clean.follow_up.event)
    assert len(list_of(other_unit_run, people, BLOODS)) == CURRENT.sum()


def test_deaths_without_a_date_are_asked_about_and_can_end_at_the_last_result(clean):
    people = PEOPLE.assign(Finished=PEOPLE["Finished"].mask(some(DEAD, 20)))
    [question] = asked(cohort_of, people, BLOODS)
    assert question.likely == {"incomplete": "last-record"}
    first = cohort_of(people, BLOODS, **question.likely).first_predictions()
    assert first.follow_up.event.sum() == PEOPLE["Fate"].isin(ROLES["event"]).sum()
    shorter = clean.first_predictions().follow_up.duration - first.follow_up.duration
    assert (shorter > 0).sum() == 20 and shorter.max() <= 70
    assert cohort_of(people, BLOODS, incomplete="leave-out").findings.patients == len(PEOPLE) - 20


def test_a_missing_start_is_blamed_on_the_start():
    [question] = asked(cohort_of, PEOPLE.assign(Began=PEOPLE["Began"].mask(some(DEAD, 20))), BLOODS)
    assert str(question.finding).startswith("'Began' is missing") and question.likely is None


@pytest.mark.parametrize("fate", [None, "Still on PD"])
def test_ends_without_a_reason_are_asked_about(clean, fate):
    people = with_fate(some(DEAD, 20), fate).replace("Dialysing", "Still on PD")
    [question] = asked(cohort_of, people, BLOODS)
    assert (question.finding.facts["rows"], question.likely) == (20, None)
    np.testing.assert_array_equal(
        cohort_of(people, BLOODS, **question.choices[0]).outcome, clean.outcome
    )
    assert cohort_of(people, BLOODS, **question.choices[-1]).findings.patients == len(PEOPLE) - 20


def test_a_rare_ending_stays_at_home(tmp_path):
    people = with_fate(some(PEOPLE["Fate"] == "Emigrated", 1), "Went to her son in Oslo")
    run = api.train(
        cohort_of(people, BLOODS), tmp_path / "run", model="cox", optimizer="none", jobs=1
    )
    api.export_model(run, tmp_path / "model.pdrisk")
    with zipfile.ZipFile(tmp_path / "model.pdrisk") as archive:
        assert "Oslo" not in json.dumps(json.loads(archive.read("model.json")))
    assert len(list_of(tmp_path / "run", people, BLOODS)) == CURRENT.sum()
    assert len(list_of(tmp_path / "model.pdrisk", people, BLOODS)) == CURRENT.sum()
    assert len(asked(api.read_validation_cohort, tmp_path / "model.pdrisk", people, **TABLE)) == 1


@pytest.mark.parametrize("as_duration", [False, True])
def test_a_blank_reason_beside_a_last_seen_date_loses_no_survivor(clean, as_duration):
    people = with_fate(CURRENT, None).fillna({"Finished": TODAY})
    roles = {"time_unit": "days"} if as_duration else {}
    if as_duration:
        people["Finished"] = (people["Finished"] - people["Began"]).dt.days
    [question] = asked(cohort_of, people, BLOODS, **roles)
    assert question.likely == {"still_on": ["(no reason)"]}
    cohort = cohort_of(people, BLOODS, **roles | question.likely)
    np.testing.assert_allclose(cohort.weight, clean.weight)


@pytest.mark.parametrize("later_by", [-30, 0, 30, 4000])
def test_no_open_row_outlasts_a_death_with_one_prediction_either(tmp_path, later_by):
    rows = some(DEAD & (PEOPLE["Finished"] - PEOPLE["Began"]).between(60 * DAY, 200 * DAY), 8)
    began = (PEOPLE["Began"] + later_by * DAY).clip(upper=TODAY)
    people = pd.concat(
        [PEOPLE, PEOPLE.assign(Began=began, Finished=pd.NaT, Fate="Dialysing")[rows]]
    )
    cohort = api.read_cohort(people, **ROLES | {"every": None})
    assert len(cohort) == len(PEOPLE)
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none", jobs=1)
    assert len(api.clinic(run, people, followed_until=TODAY.date(), reasons=False)) == CURRENT.sum()


def test_the_list_asks_for_a_renamed_end_and_reason(other_unit_run):
    people = PEOPLE.rename(columns={"Finished": "Fin", "Fate": "Motif"})
    found = asked(list_of, other_unit_run, people, BLOODS)
    assert found[0].likely == {"columns": {"Fate": "Motif"}}
    assert (
        len(list_of(other_unit_run, people, BLOODS, columns={"Fate": "Motif", "Finished": "Fin"}))
        == CURRENT.sum()
    )
    current = PEOPLE[CURRENT].drop(columns=["Finished", "Fate"])
    assert len(list_of(other_unit_run, current, BLOODS)) == CURRENT.sum()


def test_scoring_asks_for_a_renamed_reason_beside_the_ends(other_unit_run):
    def read(people, **answers):
        return api.read_patients(other_unit_run.model, people, table={"Bloods": BLOODS}, **answers)

    people, answer = PEOPLE.rename(columns={"Fate": "Motif"}), {"columns": {"Fate": "Motif"}}
    assert asked(read, people)[0].likely == answer
    matched = read(people, **answer)
    assert len(set(matched.patients.label[~matched.left])) == CURRENT.sum()


def test_a_kind_of_the_event_is_not_censored_unasked():
    [question] = asked(cohort_of, with_fate(some(DEAD, 12), "Deceased - sepsis"), BLOODS)
    assert question.finding.facts["value"] == "Deceased - sepsis"
    spared = cohort_of(PEOPLE.replace("Emigrated", "Left, not switched"), BLOODS)
    assert spared.spec.censored == ("Left, not switched",)


def test_an_ending_that_was_not_named_is_censored_only_if_the_event_could_still_come():
    people = export(*lives())[0].replace({"Graft": "Transplanted", "Emigrated": "Moved away"})
    roles = ROLES | {"competing": None, "every": None}
    spec = api.read_cohort(people, **roles).spec
    assert (spec.competing, spec.censored) == (("Transplanted",), ("Moved away",))
    assert api.read_cohort(people, censored=["(any other)"], **roles).spec.competing == ()
    with pytest.raises(OpenQuestions) as asked:
        api.read_cohort(people.replace("Transplanted", "Code 7"), **roles)
    assert [(one.finding.facts["value"], one.likely) for one in asked.value.questions] == [
        ("Code 7", None)
    ]


def test_a_withdrawal_is_asked_about_and_not_taken_for_moving_away():
    people = with_fate(some(DEAD, 25), "Withdrew from dialysis")
    people = people.replace({"Emigrated": "Moved away", "Graft": "Transplant"})
    [question] = asked(cohort_of, people, BLOODS, competing=[])
    assert question.finding.facts["value"] == "Withdrew from dialysis" and question.likely is None
