"""A likely answer is one that the values support."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.intake.propose import propose_roles
from pdrisk.tables.read import read_table
from tests.cohort.made_up import as_file, died, names, questions, ward
from tests.intake.test_endings import BLOODS, PEOPLE, TABLE, asked
from tests.intake.units import cohort_of


def test_a_date_that_stands_still_does_not_date_the_rows():
    bloods = BLOODS.rename(columns={"Taken": "DT2"})
    bloods.insert(1, "DT1", bloods["Ref"].map(PEOPLE.set_index("Ref")["Began"]))
    [question] = asked(cohort_of, PEOPLE, bloods)
    assert question.likely == {"table_options": {"Bloods": {"time": "DT2"}}}


def test_a_measurement_does_not_date_the_rows():
    people = PEOPLE.dropna().assign(Days=lambda rows: (rows["Finished"] - rows["Began"]).dt.days)
    since = (BLOODS["Taken"] - BLOODS["Ref"].map(PEOPLE.set_index("Ref")["Began"])).dt.days
    bloods = pd.DataFrame({"Ref": BLOODS["Ref"], "v1": BLOODS["Albumin (g/L)"], "v2": since})
    roles = {"time": None, "follow_up": "Days", "followed_until": None}
    [question] = asked(cohort_of, people.drop(columns=["Began", "Finished"]), bloods, **roles)
    assert question.likely == {"table_options": {"Bloods": {"time": "v2"}}}


@pytest.mark.parametrize("name", ["Date PD stopped", "PD ceased", "Came off", "Z9"])
def test_an_end_is_known_by_its_values(name):
    people = PEOPLE.rename(columns={"Finished": name, "Began": "PD start", "Fate": "Outcome"})
    proposal = propose_roles(read_table(as_file(people)))
    assert (proposal.time, proposal.follow_up) == ("PD start", name)


def test_a_missing_date_is_never_likely_to_be_a_postcode(other_unit_run):
    people = PEOPLE.assign(Postcode="LS1 4AP")
    [question] = asked(
        api.clinic, other_unit_run, people.rename(columns={"Began": "On from"}), **TABLE
    )
    assert question.likely == {"columns": {"Began": "On from"}}
    assert (
        asked(api.clinic, other_unit_run, people.drop(columns="Began"), **TABLE)[0].likely is None
    )


def test_one_column_is_never_taken_for_two(tmp_path):
    table, rng = ward()
    table = table.assign(
        **{
            "Albumin (g/dL)": table.pop("Albumin") / 10,
            "Hb (g/dL)": rng.normal(11, 1, 400).round(1),
        }
    )
    run = api.train(died(table), tmp_path / "run", model="logistic", optimizer="none", jobs=1)
    new = table.drop(columns="Albumin (g/dL)").rename(columns={"Hb (g/dL)": "Hemoglobin (g/dL)"})
    assert [one.likely for one in asked(api.predict, run, new)] == [
        {"absent": ["Albumin (g/dL)"]},
        {"columns": {"Hb (g/dL)": "Hemoglobin (g/dL)"}},
    ]
    with pytest.raises(InputError, match="given for both"):
        api.predict(
            run, new, columns=dict.fromkeys(["Albumin (g/dL)", "Hb (g/dL)"], "Hemoglobin (g/dL)")
        )


def test_the_calendar_year_is_not_the_follow_up():
    rng = np.random.default_rng(3)
    year, death = rng.integers(2001, 2016, 900), rng.exponential(9, 900)
    seen = 2017 - year - rng.random(900)
    table = pd.DataFrame(
        {
            "Year": year,
            "Weight": rng.normal(70, 9, 900).round(),
            "Survival years": np.minimum(death, seen).round(2),
            "Died": (death <= seen) * 1,
        }
    )
    [question] = questions(table)
    assert question.likely["follow_up"] == "Survival years"


def test_a_duration_under_an_unknown_name_is_asked_about():
    table, rng = ward(600)
    death, left = rng.exponential(700, 600), rng.uniform(0, 2000, 600)
    table = table.assign(obsdays=np.minimum(death, left).round() + 1, Died=(death <= left) * 1)
    assert questions(table)[0].likely["follow_up"] == "obsdays"


def test_why_no_cohort_follows_from_a_likely_answer_is_told():
    with pytest.raises(OpenQuestions) as raised:
        died(ward(20)[0].assign(Died=["died", "well"] * 4 + ["well"] * 12))
    assert "too few events" in raised.value.refusal.message


def test_a_visit_number_needs_no_unit_and_visits_get_averages_and_changes():
    table, rng = ward(150)
    visits = table.loc[table.index.repeat(4)].reset_index(names="Patient")
    visits = visits.assign(
        Visit=np.tile([1, 2, 3, 4], 150), Albumin=rng.normal(34, 4, 600).round(1)
    )
    assert names(died(visits, patient="Patient", time="Visit"))[3:] == ["Visits so far"]
    visits["Day"] = visits.pop("Visit") * 150
    patients = died(visits, patient="Patient", time="Day").patients
    rows = patients.frame().set_index(patients.row).sort_index()
    albumin = visits.groupby("Patient")["Albumin"]
    year = albumin.rolling(3, min_periods=1)
    np.testing.assert_allclose(rows["Albumin, 12-month average"], year.mean())
    np.testing.assert_allclose(
        rows["Albumin, 12-month change"], albumin.diff(2).fillna(albumin.diff()), atol=1e-7
    )


def test_a_99_is_asked_about_only_where_it_stands_out():
    table, rng = ward(400)
    weight = rng.normal(85, 16, 400).round(1).clip(max=135)
    weight[:5] = 99
    assert (died(table.assign(Weight=weight)).patients.frame()["Weight"] == 99).sum() >= 5
    ages = rng.integers(25, 89, 400)
    ages[:12] = 99
    assert questions(table.assign(Age=ages))[0].likely == {"missing": {"Age": ["99"]}}


def test_a_misspelt_value_is_noted():
    cohort = died(ward()[0], same={"Sex": {"Femal": "F"}})
    assert "never holds 'Femal'" in str(cohort.findings.noted("no_such_value")[0])


def test_codes_are_paired_by_how_common_they_are_and_tests_by_the_dictionary(tmp_path):
    table, rng = ward()
    table["Diabetes"] = np.where(rng.random(400) < 0.3, "yes", "no")
    run = api.train(died(table), tmp_path / "run", model="logistic", optimizer="none", jobs=1)
    for codes in ({"yes": "1", "no": "2"}, {"yes": "2", "no": "1"}):
        [question] = asked(api.predict, run, table.assign(Diabetes=table["Diabetes"].map(codes)))
        assert question.likely == {
            "same": {"Diabetes": {code: word for word, code in codes.items()}}
        }
    assert (
        asked(api.predict, run, table.rename(columns={"Albumin": "Prealbumin"}))[0].likely is None
    )


def test_a_saturation_of_99_is_no_code():
    table, rng = ward()
    cohort = died(table.assign(SpO2=rng.normal(97, 1.5, 400).round().clip(90, 99)))
    assert cohort.patients.frame()["SpO2"].max() == 99


def test_unnamed_follow_up_is_found_although_current_patients_have_no_end():
    people = PEOPLE.assign(Died=(PEOPLE["Fate"] == "Deceased") * 1)
    people = people.drop(columns="Fate").rename(columns={"Began": "Start", "Finished": "End"})
    assert questions(people)[0].likely["follow_up"] == "End"


def test_a_word_among_numbers_is_not_likely_to_be_missing():
    table, rng = ward()
    urine = np.where(rng.random(400) < 0.3, "anuric", rng.integers(100, 1500, 400).astype(str))
    [question] = questions(table.assign(Urine=urine))
    assert question.likely is None and {"same": {"Urine": {"anuric": "0"}}} in question.choices
