"""A unit's export as it is, against plain pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sksurv.nonparametric import cumulative_incidence_competing_risks

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from tests.cohort.made_up import names
from tests.made_up import UNIT

DEMO = api.demo("pd-unit", 200)
ID, START, END, REASON, ALBUMIN = (
    "Patient ID",
    "PD start date",
    "PD end date",
    "Reason for ending",
    "Albumin (g/L)",
)
LABS, EPISODES = DEMO.tables.values()
UNTIL, DAY = pd.Timestamp(DEMO.spec.followed_until), pd.Timedelta(days=1)


def read(patients=DEMO.table, labs=LABS, episodes=EPISODES, **changes):
    spec = DEMO.spec.but(**changes)
    return api.read_cohort(patients, spec=spec, table={"Labs": labs, "Peritonitis": episodes})


def rows_of(cohort):
    when = pd.Timestamp(0) + pd.to_timedelta(cohort.patients.time, "D")
    return cohort.patients.frame().assign(**{ID: cohort.patients.label, "when": when})


def left_out(steps):
    return {step.what.code: step.rows for step in steps[1:] if step.lines}


@pytest.fixture(scope="module")
def whole():
    return read()


def test_predictions_and_observed_risk_equal_a_plain_calculation(whole):
    days = (DEMO.table[END].fillna(UNTIL) - DEMO.table[START]) / DAY
    cause = DEMO.table[REASON].map({"Death": 1, "Transfer to HD": 1, "Transplant": 2}).fillna(0)
    plain = pd.DataFrame(
        [
            (left, kind)
            for total, kind in zip(days, cause, strict=True)
            for left in np.arange(total, 0, -91.3125)
        ]
    )
    assert len(whole) == len(plain)
    times, risks = cumulative_incidence_competing_risks(plain[1].astype(int), plain[0])
    assert whole.class_shares[1] == pytest.approx(risks[1][times <= 365.25][-1], abs=1e-9)


def test_each_variable_is_what_was_known_on_the_day(whole):
    for row in rows_of(whole).sample(40, random_state=0).to_dict("records"):
        labs = LABS[
            (LABS[ID] == row[ID])
            & LABS["Sample date"].between(row["when"] - 365 * DAY, row["when"])
        ][ALBUMIN]
        past = EPISODES[(EPISODES[ID] == row[ID]) & (EPISODES["Episode date"] <= row["when"])]
        born = DEMO.table.set_index(ID).loc[row[ID], "Date of birth"]
        expected = {
            ALBUMIN: labs.iloc[-1] if len(labs) else np.nan,
            "Albumin, 12-month average": labs.mean(),
            "Albumin, 12-month change": labs.iloc[-1] - labs.iloc[0] if len(labs) > 1 else np.nan,
            "Peritonitis so far": len(past),
            "Peritonitis in the last 6 months": (
                past["Episode date"] >= row["when"] - 183 * DAY
            ).sum(),
            "Days since peritonitis": (row["when"] - past["Episode date"].max()).days
            if len(past)
            else np.nan,
            "Current age": (row["when"] - born) / DAY / 365.25,
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)
        assert row["Last organism"] == (past["Organism"].iloc[-1] if len(past) else "none yet")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.dates(pd.Timestamp("2018-01-01").date(), UNTIL.date()))
def test_nothing_dated_after_a_prediction_changes_its_variables(whole, seed, day):
    rng, cut = np.random.default_rng(seed), pd.Timestamp(day)
    labs, episodes, patients = LABS.copy(), EPISODES.copy(), DEMO.table.copy()
    later = labs["Sample date"] > cut
    labs.loc[later, ALBUMIN] = rng.integers(20, 45, later.sum())
    labs = labs[~later | (rng.random(len(labs)) < 0.7)].sample(frac=1, random_state=seed)
    more = episodes.sample(30, random_state=seed).assign(
        **{"Episode date": cut + DAY * rng.integers(1, 400, 30)}
    )
    ended = patients[END] > cut
    patients.loc[ended, REASON] = rng.permutation(patients.loc[ended, REASON])
    before, after = (
        rows.set_index([ID, "when"]).sort_index()[
            lambda rows: rows.index.get_level_values(1) < cut + DAY
        ]
        for rows in (rows_of(whole), rows_of(read(patients, labs, pd.concat([episodes, more]))))
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_a_workbook_and_a_long_table_in_two_units_give_the_same_cohort(whole):
    long = LABS.melt([ID, "Sample date"], var_name="Test", value_name="Result")
    long[["Test", "Unit"]] = long["Test"].str.extract(r"(.+) \((.+)\)")
    other = (long["Test"] == "Albumin") & (long.index % 4 == 0)
    long.loc[other, "Result"], long.loc[other, "Unit"] = long["Result"] / 10, "g/dL"
    for cohort in (
        api.read_cohort(DEMO.export(), spec=DEMO.spec),
        read(labs=long.sample(frac=1, random_state=0)),
    ):
        assert [one.title for one in cohort.patients.variables] == [
            one.title for one in whole.patients.variables
        ]
        np.testing.assert_allclose(cohort.patients.values, whole.patients.values, atol=1e-8)


def test_a_blank_end_is_asked_about_and_a_blank_reason_beside_it_is_still_at_risk(whole):
    with pytest.raises(OpenQuestions, match="followed_until='2023-12-"):
        read(followed_until=None)
    blank = read(DEMO.table.replace({REASON: {"Still on PD": None}}))
    np.testing.assert_array_equal(blank.weight, whole.weight)


def test_an_earlier_date_on_a_later_export_gives_the_earlier_export(whole):
    cohort = read(DEMO.later.table, *DEMO.later.tables.values())
    np.testing.assert_array_equal(cohort.patients.values, whole.patients.values)
    np.testing.assert_array_equal(cohort.follow_up.cause, whole.follow_up.cause)


def test_a_landmark_has_only_those_still_at_risk_then():
    cohort = read(every=None, landmark="6m")
    days = (DEMO.table[END].fillna(UNTIL) - DEMO.table[START]) / DAY - 182.625
    assert cohort.follow_up.duration.tolist() == pytest.approx(days[days > 0].tolist())
    assert left_out(cohort.findings.flow) == {"before_landmark": (days <= 0).sum()}


def test_stray_and_repeated_rows_are_listed_and_two_spells_are_one_patient():
    gone = DEMO.table[DEMO.table[END] < "2020-01-01"]
    again = gone[:1].assign(
        **{START: pd.Timestamp("2021-01-01"), END: pd.NaT, REASON: "Still on PD"}
    )
    strays = pd.DataFrame(
        {
            ID: ["nobody", *gone[ID][1:4]],
            "Sample date": pd.to_datetime(["2020-01-01", None, "2001-01-01", "2023-01-01"]),
            ALBUMIN: 30,
        }
    )
    cohort = read(
        pd.concat([DEMO.table, DEMO.table[5:7], again]), pd.concat([LABS, strays]), every=None
    )
    assert (len(cohort), cohort.findings.patients, cohort.schedule.repeats) == (201, 200, False)
    assert left_out(cohort.findings.flow) == {"repeats_patient": 2}
    assert left_out(cohort.findings.tables[0].steps) == dict.fromkeys(
        ("row_of_nobody", "row_undated", "row_after_end", "row_before_start"), 1
    )


def test_columns_that_were_overwritten_are_set_aside_and_a_true_baseline_is_merged():
    labs, episodes = LABS.groupby(ID), EPISODES.groupby(ID)
    columns = {
        "a": labs[ALBUMIN].last() / 10,
        "b": episodes.size(),
        "c": episodes["Organism"].last(),
        "d": labs["CRP (mg/L)"].mean(),
        "Baseline albumin (g/dL)": labs[ALBUMIN].first() / 10,
    }
    patients = DEMO.table.join(pd.DataFrame(columns), ID).fillna({"b": 0})
    cohort = read(patients, LABS[LABS.duplicated(ID)])
    assert {
        name for name, why in cohort.findings.reasons.items() if why.code == "overwritten"
    } == set("abcd")
    assert "Baseline albumin (g/dL)" not in names(cohort)
    first = rows_of(cohort).groupby(ID).head(1).set_index(ID)[ALBUMIN]
    assert first.dropna().to_dict() == pytest.approx(labs[ALBUMIN].first().to_dict())


def test_each_rule_is_a_step_of_the_flow():
    cohort = read(
        every=None, horizon="3y", only=["age>=50", "Modality = apd", f"{START} < 2022-06-30"]
    )
    born = DEMO.table["Date of birth"]
    met = [
        born + pd.DateOffset(years=50) <= DEMO.table[START],
        DEMO.table["Modality"] == "APD",
        DEMO.table[START] < "2022-06-30",
    ]
    remaining = np.logical_and.accumulate(met).sum(axis=1)
    assert [step.rows for step in cohort.findings.flow if step.left_out] == (
        -np.diff([200, *remaining])
    ).tolist()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"only": ["__import__('os')"]}, "is not a rule"),
        ({"only": ["Age >= 1 + 1"]}, "not clearly a number"),
        ({"only": ["Modality = HD"]}, "holds only"),
        ({"only": [f"{REASON} != Transplant"]}, "known only afterwards"),
        ({"every": "1d"}, "Choose a longer step"),
    ],
)
def test_refusals_name_their_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        read(**changes)


def test_each_table_has_its_own_order_of_day_and_month():
    episodes = EPISODES[EPISODES["Episode date"].dt.day <= 12]
    written = episodes.assign(**{"Episode date": episodes["Episode date"].dt.strftime("%m/%d/%Y")})
    with pytest.raises(OpenQuestions) as raised:
        read(episodes=written)
    [asked] = raised.value.questions
    assert asked.choices[1] == {"table_options": {"Peritonitis": {"day_first": False}}}
    np.testing.assert_array_equal(
        read(episodes=written, **asked.choices[1]).patients.values,
        read(episodes=episodes).patients.values,
    )


def test_predicting_at_each_blood_test_calls_it_a_visit():
    spec = DEMO.spec.but(every=None, table=("Peritonitis",))
    cohort = api.read_cohort(DEMO.export(), spec=spec, episodes="Labs")
    assert (cohort.row_name, len(cohort)) == ("visit", len(LABS))
    assert {"Visits so far", "Peritonitis so far"} <= set(names(cohort))


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ({"exclude": ["Albumen, 12-month average"]}, "Did you mean 'Albumin, 12-month average'"),
        ({"exclude": ["Days since admission"]}, "no column or variable 'Days since admission'"),
        ({"table_options": {"Lab": {"day_first": True}}}, "no table 'Lab'. The tables are 'Labs'"),
    ],
)
def test_a_misspelt_name_is_refused(answers, said):
    with pytest.raises(InputError, match=said):
        api.read_cohort(UNIT.export(), spec=UNIT.spec, **answers)


def test_a_variable_of_another_schedule_may_stay_excluded():
    spec = UNIT.spec.but(every=None, exclude=["Albumin, 12-month average", "Current age"])
    assert "Albumin (g/L)" in api.read_cohort(UNIT.export(), spec=spec).patients.frame()


def test_an_export_whose_dates_were_shifted_is_followed_until_its_last():
    def shifted(frame):
        dates = frame.select_dtypes("datetime")
        return frame.assign(**{name: dates[name] + pd.Timedelta(days=65_000) for name in dates})

    with pytest.raises(OpenQuestions) as asked:
        api.read_cohort(shifted(UNIT.table), spec=UNIT.spec.but(table=(), followed_until=None))
    assert asked.value.questions[0].likely["followed_until"].startswith("2201-12")
