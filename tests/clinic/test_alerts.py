"""A tiny unit on its first day, whose every alert is worked out by hand."""

import pandas as pd
import pytest

from pdrisk import api
from pdrisk.clinic.agenda import Agenda
from pdrisk.findings import OpenQuestions
from pdrisk.wording.agenda import about_missing_tests

PEOPLE = pd.DataFrame({"MRN": list("ABCDEFGH"), "Commenced": pd.Timestamp("2023-02-10")})
USUAL = {"K": 4.4, "Alb": 3.6}


def labs(*odd, people="ABCDEFGH", days=("2024-02-03", "2024-04-03", "2024-06-03")):
    usual = [(who, day, *one) for who in people for day in days for one in USUAL.items()]
    rows = pd.DataFrame([*usual, *odd], columns=["MRN", "Drawn", "Test", "Value"])
    return rows.assign(Drawn=pd.to_datetime(rows["Drawn"], format="ISO8601"))


def agenda_of(people=PEOPLE, **tables):
    roles = {"patient": "MRN", "time": "Commenced", "followed_until": "2024-06-30"}
    return Agenda(api.read_unit(people, table=tables, **roles))


def alerts(**tables):
    return {
        who: each for who, each in agenda_of(**tables).table[["patient", "alerts"]].values if each
    }


def test_only_the_latest_result_counts_in_whatever_unit():
    odd = [
        ("A", "2024-06-12", "K", 3.1),
        ("B", "2024-05-12", "K", 3.1),
        ("C", "2024-06-12", "Alb", 2.4),
        ("D", "2024-06-12", "Alb", 3.0),
        ("E", "2024-06-12 09:00", "K", 6.9),
        ("E", "2024-06-12 15:00", "K", 4.6),
        ("F", "2024-07-02", "K", 2.9),
        ("G", "2024-06-12", "K", 3.5),
        ("H", "2024-06-12", "K", 47),
    ]
    assert alerts(Labs=labs(*odd)) == {
        "A": ["Potassium 3.1 mmol/L on 12 Jun"],
        "C": ["Alb 2.4 g/dL on 12 Jun"],
        "D": ["Alb 3 g/dL on 12 Jun, down from 3.6"],
    }


def test_adequacy_goes_by_urine_too_and_is_overdue_after_a_year():
    adequacy = pd.DataFrame(
        [
            ("A", "2024-03-01", 1.6, 0.05),
            ("B", "2024-03-01", 1.6, 0.9),
            ("C", "2023-04-20", 2.0, 1.1),
            *((who, "2024-01-15", 2.1, 1.2) for who in "EFGH"),
        ],
        columns=["MRN", "Done", "Kt/V", "Urine output (L)"],
    )
    assert alerts(Labs=labs(), Adequacy=adequacy) == {
        "A": ["Kt/V 1.6 per week on 1 Mar, with Urine output 0.05 L"],
        "C": ["No adequacy test for 14 months"],
        "D": ["No adequacy test in 16 months on PD"],
    }


def test_silence_is_one_alert_and_an_episode_is_recent_for_a_month():
    results = pd.concat([labs(people="BCDEFGH"), labs(people="A", days=["2024-01-03"])])
    episodes = pd.DataFrame({"MRN": ["B", "C"], "Onset": ["2024-06-20", "2024-05-20"]})
    assert alerts(Labs=results, Peritonitis=episodes) == {
        "A": ["No record of any kind for 5 months"],
        "B": ["Peritonitis on 20 Jun"],
    }


def test_what_is_true_of_most_patients_is_said_once():
    agenda = agenda_of(Labs=labs(days=["2023-02-11", "2023-05-11"]))
    assert not agenda.table["alerts"].map(bool).any()
    assert "8 of the 8 patients" in str(agenda.alerts.notes[0])


def test_a_unit_that_the_values_leave_open_is_asked():
    bloods = pd.DataFrame({"MRN": list("ABCD"), "Drawn": "2024-06-03", "Haemoglobin": 8.2})
    with pytest.raises(OpenQuestions, match="does not say in what unit") as asked:
        agenda_of(Bloods=bloods)
    assert asked.value.questions[0].likely is None


def test_a_bare_list_that_gains_a_column_of_ends_is_asked_about_it():
    people = PEOPLE.assign(**{"PD stop date": [pd.Timestamp("2024-05-05"), *[pd.NaT] * 7]})
    with pytest.raises(OpenQuestions) as asked:
        agenda_of(people)
    unit = api.read_unit(people, patient="MRN", time="Commenced", **asked.value.questions[0].likely)
    assert Agenda(unit).patients == list("BCDEFGH")


def test_a_bound_is_a_result_and_a_laboratorys_remark_is_none():
    odd = [
        *((who, "2024-06-12", "CRP (mg/L)", "<5") for who in "BCDEFGH"),
        ("A", "2024-06-12", "CRP (mg/L)", ">200"),
        ("B", "2024-06-12", "K", ">6.0"),
        ("C", "2024-06-12", "K", "<6.5"),
        *((who, "2024-06-12", "K", "haemolysed") for who in "DEF"),
    ]
    assert alerts(Labs=labs(*odd)) == {
        "A": ["CRP >200 mg/L on 12 Jun"],
        "B": ["Potassium >6 mmol/L on 12 Jun"],
    }


def test_a_word_among_volumes_of_urine_is_asked_about():
    urine = pd.DataFrame(
        {"MRN": list("ABCDEFGH") * 2, "Done": ["2024-01-15"] * 8 + ["2024-03-01"] * 8}
    )
    urine["Urine output (mL)"] = [*range(500, 1800, 100), *["anuric"] * 3]
    with pytest.raises(OpenQuestions, match="'anuric' means '0'"):
        agenda_of(Adequacy=urine)


def test_a_test_whose_values_do_not_fit_is_not_called_absent():
    unit = agenda_of(Labs=labs(*((who, "2024-06-12", "Sodium", "sent") for who in "ABC"))).unit
    assert about_missing_tests(unit).endswith(
        "for Sodium: the results under that name do not fit it."
    )
    assert about_missing_tests(unit).count("Sodium") == 1
