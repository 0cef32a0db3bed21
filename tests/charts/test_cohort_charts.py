import numpy as np
import pandas as pd
import pytest

from pdrisk.api.inputs import _export
from pdrisk.charts.calendar import MOST_TESTS, calendar_chart
from pdrisk.charts.cohort import timelines_chart
from pdrisk.findings import OpenQuestions
from pdrisk.intake.build import assemble
from pdrisk.intake.calendar.strands import strands_of
from pdrisk.record.spec import CohortSpec
from tests.intake.units import DAY, ROLES, export, lives

PEOPLE, BLOODS = export(*lives())
ALBUMIN, CHANGED = "Albumin (g/L)", pd.Timestamp("2023-01-01")


def assembled(tables, people=PEOPLE, **answers):
    files, answers = _export(people, table=tables, **ROLES | answers)
    return assemble(files, CohortSpec(outcome="Fate").answered(answers))


def trace(chart, name):
    return next(one for one in chart.data if one.name == name)


def places(chart, name):
    marks, rows = trace(chart, name), chart.layout.yaxis.ticktext
    days = pd.to_datetime(list(marks.x), unit="ms")
    return [
        (text, rows[row], day) for text, row, day in zip(marks.text, marks.y, days, strict=True)
    ]


def test_a_question_stands_on_its_test_among_forty():
    rng = np.random.default_rng(0)
    others = {f"Marker {k}": rng.normal(50, 5, len(BLOODS)).round(1) for k in range(38)}
    later = BLOODS["Taken"] >= CHANGED
    bloods = BLOODS.assign(**others | {"Marker 37": others["Marker 37"] * np.where(later, 2, 1)})
    with pytest.raises(OpenQuestions) as asked:
        assembled({"Bloods": bloods})
    calendar, questions = asked.value.calendar, asked.value.questions
    chart = calendar_chart(calendar, questions)
    [(number, row, day)] = places(chart, "Question")
    assert (number, row) == ("1", "Marker 37") and abs(day - CHANGED) < 15 * DAY
    assert len(chart.layout.yaxis.ticktext) == 3 + MOST_TESTS
    assert len(calendar_chart(calendar, questions, True).layout.yaxis.ticktext) == 3 + 40


def test_shares_and_levels_are_those_counted_by_hand():
    smokers = PEOPLE[PEOPLE["Smoker"] == "yes"]
    diagnoses = pd.DataFrame(
        {"Ref": smokers["Ref"], "Diagnosed": smokers["Began"] - 900 * DAY, "ICD10": "J44.9"}
    )
    layout = {"Diagnoses": {"rows": "conditions", "test": "ICD10"}}
    calendar = assembled({"Bloods": BLOODS, "Diagnoses": diagnoses}, table_options=layout)[2]
    first, after = pd.Timestamp("2022-04-01"), pd.Timestamp("2022-07-01")
    quarter = list(pd.to_datetime(calendar.months.quarters, unit="D")).index(first)
    current = PEOPLE[(PEOPLE["Began"] < after) & ~(PEOPLE["Finished"] < first)]
    on_pd = len(current)
    taken = BLOODS[BLOODS["Taken"].between(first, after, "left")]
    strands = {one.name: one for one in strands_of(calendar)}
    assert strands[ALBUMIN].share[quarter] == pytest.approx(taken["Ref"].nunique() / on_pd)
    assert strands[ALBUMIN].level[quarter] == taken[ALBUMIN].median()
    assert strands["Diagnoses"].share[quarter] == pytest.approx((current["Smoker"] == "yes").mean())
    left = PEOPLE["Finished"].between(first, after, "left").sum()
    assert strands["Endings"].share[quarter] == pytest.approx(left / on_pd)
    assert {"Gap", "Question", "Answered"}.isdisjoint(
        one.name for one in calendar_chart(calendar).data
    )


def test_what_was_answered_and_a_test_that_stops_are_marked():
    later, phosphate = BLOODS["Taken"] >= CHANGED, "Phosphate (mmol/L)"
    bloods = BLOODS.assign(
        **{ALBUMIN: BLOODS[ALBUMIN].mask(later), "Alb": BLOODS[ALBUMIN].where(later) / 10},
        **{phosphate: BLOODS[phosphate].mask(later)},
    )
    calendar = assembled(
        {"Bloods": bloods},
        same_test={"Alb": ALBUMIN},
        scale={ALBUMIN: {"from 2023-01-01": 10}},
        as_recorded={"Endings": ["2021-03-01"]},
        table_options={"Bloods": {"from": "2019-06-01"}},
    )[2]
    chart, renamed = calendar_chart(calendar), bloods["Taken"][later].min()
    marks = places(chart, "Answered")
    assert ("complete from here", "<b>Bloods</b>", pd.Timestamp("2019-06-01")) in marks
    assert ("as recorded", "<b>Endings</b>", pd.Timestamp("2021-03-01")) in marks
    assert [
        text for text, row, day in marks if row == ALBUMIN and abs(day - renamed) < 9 * DAY
    ] == ["converted, renamed"]
    assert trace(chart, "No predictions before 01 Jun 2019")
    gap = trace(chart, "Gap")
    assert abs(pd.Timestamp(gap.x[0], unit="ms") - CHANGED) < 15 * DAY
    assert chart.layout.yaxis.ticktext[round(gap.y[0])] == phosphate


def test_each_spell_has_a_lane_and_old_rows_do_not_squeeze_it():
    people = PEOPLE.copy()
    own = people.index[(people["Fate"] == "Switched") & (people["Finished"] < "2021")][0]
    first = people.loc[own]
    again = first.to_dict() | {
        "Began": pd.Timestamp("2022-01-01"),
        "Finished": pd.Timestamp("2023-03-01"),
        "Fate": "Graft",
    }
    people = pd.concat([people, pd.DataFrame([again])], ignore_index=True)
    onsets = BLOODS[["Ref", "Taken"]][(BLOODS["Ref"] != first["Ref"])][::4]
    theirs = pd.DataFrame(
        {"Ref": first["Ref"], "Taken": pd.to_datetime(["2005-01-01", "2022-02-01", "2022-09-01"])}
    )
    tables = {"Bloods": BLOODS, "Peritonitis": pd.concat([onsets, theirs], ignore_index=True)}
    cohort, history, _ = assembled(tables, people, next="Peritonitis")
    group = cohort.patients.group[cohort.patients.label == first["Ref"]][:1]
    chart = timelines_chart(cohort, history, group)
    assert chart.layout.yaxis.ticktext == tuple(f"{first['Ref']}<br>spell {k}" for k in (1, 2))
    endings = [one for one in chart.data if one.text]
    assert [one.text for one in endings] == [(" Switched",), ("", "", " Graft")]
    assert np.array(endings[1].x) * 365.25 / 12 == pytest.approx([31, 243, 424])
    low, high = chart.layout.xaxis.range
    assert -0.1 * high < low < min(trace(chart, "Peritonitis").x)
    legend = [trace(chart, name).marker.color for name in ("Prediction", *tables)]
    assert len(set(legend)) == 3
