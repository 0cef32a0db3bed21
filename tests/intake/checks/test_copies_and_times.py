"""Leaks that hide in a dated table or in other times, and real predictors that look like them."""

import numpy as np
import pandas as pd
import pytest

from tests.cohort.made_up import died, names, ward
from tests.intake.units import TODAY, cohort_of, export, lives


def followed(rows=700, seed=4):
    table, rng = ward(rows, seed)
    death, left = rng.exponential(900, rows), rng.uniform(100, 2500, rows)
    return table.assign(Days=np.minimum(death, left).round() + 1, Died=(death <= left) * 1), rng


def test_a_leak_that_is_copied_onto_dated_rows_goes_too_and_keeps_its_badge():
    people, bloods = export(*lives(2))
    people["Z"] = np.where(people["Fate"].isin(["Deceased", "Switched"]), "X", None)
    bloods["Mark"] = bloods["Ref"].map(people.set_index("Ref")["Z"].fillna("O"))
    cohort = cohort_of(people, bloods)
    assert {"Z", "Mark"} <= set(cohort.findings.reasons) and "Mark" not in names(cohort)
    kept = cohort_of(people, bloods, keep=["Mark"])
    assert "Mark" in names(kept) and kept.findings.kept["Mark"].code == "gives_away"


def test_times_to_other_events_go_with_their_marks_and_join_no_patients():
    table, rng = followed()
    for name in ("u", "v", "w"):
        when = np.where(rng.random(700) < 0.4, rng.integers(5, 90, 700), 9999)
        table[name], table[f"{name}1"] = np.minimum(when, table["Days"]), (when < table["Days"]) * 1
    cohort = died(table.drop(columns=["Age", "Albumin"]), follow_up="Days", horizon=365)
    assert (names(cohort), cohort.findings.patients) == (["Sex"], 700)


def test_a_mark_of_the_first_deaths_goes_but_a_grave_sign_stays():
    table, rng = followed()
    early = (table["Died"] == 1) & (table["Days"] < 45)
    table = table.assign(Q=early * 1, Shock=(rng.random(700) < np.where(early, 0.6, 0.03)) * 1)
    cohort = died(table, follow_up="Days", horizon=365)
    assert cohort.findings.reasons["Q"].code == "ends_at_once" and "Shock" in names(cohort)


@pytest.mark.parametrize("seed", range(4))
def test_a_measurement_that_is_low_in_those_who_die_is_a_predictor(seed):
    table, rng = ward(500, seed)
    table["Eosinophils"] = np.where(
        table["Died"], rng.lognormal(-2, 0.75, 500), rng.lognormal(-0.9, 0.3, 500)
    ).round(3)
    assert "Eosinophils" in names(died(table))


def test_where_the_clock_is_age_the_age_at_entry_is_a_predictor():
    table, rng = followed()
    table = table.assign(In=table.pop("Age").clip(20) + rng.random(700))
    table["Out"] = table["In"] + table.pop("Days") / 365.25
    assert "In" in names(died(table, time="In", follow_up="Out", horizon=1, time_unit="years"))


def test_a_few_rows_that_end_before_they_start_are_left_out_and_listed():
    table, _ = followed()
    table.loc[:3, "Days"] = -2
    flow = died(table, follow_up="Days", horizon=365).findings.flow
    assert [step.rows for step in flow if step.left_out] == [4]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("Surgeon who placed the catheter", ["Adeyemi", "Brandt", "Costa"]),
        ("Seen", ["Adeyemi, MD", "Brandt RN", "Locum"]),
        ("Contact at ward", ["a@example.org", "b@example.org", "c@example.org"]),
    ],
)
def test_staff_are_known_by_heading_or_by_value(column, values):
    table, rng = ward()
    assert (
        died(table.assign(**{column: rng.choice(values, 400)})).findings.reasons[column].code
        == "staff"
    )


def test_staff_can_be_declared_and_their_tick_boxes_go():
    table, rng = ward()
    who = pd.Series(rng.choice(["Adeyemi", "Brandt", "Costa"], 400))
    cohort = died(
        table.assign(Firm=who).join(pd.get_dummies(who, "Consultant") * 1), people=["firm"]
    )
    assert names(cohort) == ["Age", "Sex", "Albumin"]


def test_with_dates_too_and_for_a_time_that_its_name_gives_away():
    people, bloods = export(*lives(3))
    rng = np.random.default_rng(0)
    days = (people["Finished"].fillna(TODAY) - people["Began"]).dt.days
    first, second = rng.integers(1, 900, (2, len(people)))
    people = people.assign(tp=np.minimum(first, days), Hernia=(second < days) * 1)
    people["Days to first hernia"] = np.where(second < days, second, np.nan)
    ends = bloods["Ref"].map(people.set_index("Ref")["Finished"].fillna(TODAY))
    bloods["K7"] = (ends - bloods["Taken"]).dt.days
    used = names(cohort_of(people, bloods))
    assert not [name for name in used if name.startswith(("tp", "Hernia", "Days to", "K7"))]
    assert "Albumin (g/L)" in used
