import numpy as np
import pandas as pd
import pytest

from pdrisk.cohort.history import episode_order, with_episode
from pdrisk.errors import InputError
from tests.cohort.made_up import EPISODES, cohort_of, names, with_episodes

HISTORY = [
    "Episodes so far",
    "Episodes in the last 6 months",
    "Days since last episode",
    "Same germ as last episode",
]


def with_known_patient():
    table, episodes = with_episodes()
    table.loc[0, ["state", "until"]] = "hd", 700
    known = pd.DataFrame(
        {
            "who": "0000",
            "when": [100, 150, 150, 333, 600],
            "germ": ["staph", "staph", "coli", "coli", "fungus"],
            "cells": [1.0, 2.0, 3.0, 4.0, 5.0],
        }
    )
    return table, pd.concat([known, episodes[episodes["who"] != "0000"]], ignore_index=True)


def as_dates(frame, *columns):
    start = pd.Timestamp("2015-01-01")
    return frame.assign(**{name: start + pd.to_timedelta(frame[name], "D") for name in columns})


def by_row(cohort):
    return cohort.patients.frame().set_index(cohort.patients.row).sort_index()


def test_history_and_labels_worked_by_hand():
    cohort = cohort_of(*with_known_patient(), **EPISODES)
    first = by_row(cohort)[:5]
    assert first[HISTORY[0]].tolist() == [1, 3, 3, 4, 5]
    assert first[HISTORY[1]].tolist() == [1, 3, 3, 3, 1]
    assert first[HISTORY[2]].fillna(-1).tolist() == [-1, 50, 50, 183, 267]
    assert first[HISTORY[3]].tolist() == ["no", "yes", "no", "yes", "no"]
    assert cohort.outcome[:5].tolist() == [0, 0, 0, 0, 1]
    assert cohort.patients.label[:5].tolist() == ["0000"] * 5


def test_every_layout_and_row_order_gives_the_same_cohort():
    table, episodes = with_known_patient()
    expected = cohort_of(table, episodes, **EPISODES)
    shuffled = episodes.sample(frac=1, random_state=1)
    for first, second in [
        (table[::-1], shuffled),
        (table.merge(episodes)[::-1], None),
        (as_dates(table, "until"), as_dates(shuffled, "when")),
        (table, shuffled.assign(who=shuffled["who"].astype(int)).rename(columns={"who": "WHO"})),
    ]:
        cohort = cohort_of(first, second, **EPISODES)
        assert cohort.schedule.repeats
        np.testing.assert_array_equal(cohort.patients.values, expected.patients.values)
        np.testing.assert_array_equal(cohort.outcome, expected.outcome)
        np.testing.assert_array_equal(cohort.weight, expected.weight)


def test_later_episodes_change_no_earlier_row():
    table, episodes = with_episodes(300)
    episodes = episodes.sort_values("when")
    early = episodes[episodes["when"] < 750]
    whole = by_row(cohort_of(table, episodes, **EPISODES))
    pd.testing.assert_frame_equal(by_row(cohort_of(table, early, **EPISODES)), whole[: len(early)])


def test_a_clock_in_months_is_read_from_its_name():
    table, episodes = with_known_patient()
    cohort = cohort_of(
        table, episodes.rename(columns={"when": "month"}), **EPISODES | {"time": "month"}
    )
    assert by_row(cohort)[HISTORY[1]][:5].tolist() == [1, 2, 2, 1, 1]
    assert by_row(cohort)[HISTORY[2]][1] == pytest.approx(50 * 365.25 / 12)


def test_stray_episodes_are_reported_by_line():
    table, episodes = with_known_patient()
    episodes = episodes.astype({"when": float})
    episodes.loc[0, "who"], episodes.loc[1, "who"] = "9999", None
    episodes.loc[2, "when"], episodes.loc[4, "when"] = np.nan, 701
    cohort = cohort_of(table, episodes, **EPISODES)
    assert {str(step.what): step.lines for step in cohort.findings.flow if step.left_out} == {
        "Rows without a patient": (2, 3),
        "Rows without a time": (4,),
        "Rows after the end of follow-up": (6,),
    }
    assert by_row(cohort)[HISTORY[0]][3] == 1


def test_tables_that_cannot_be_joined_are_refused():
    table, episodes = with_episodes()
    with pytest.raises(InputError, match="one patient on lines 2, 122"):
        cohort_of(pd.concat([table, table]), episodes, **EPISODES)
    with pytest.raises(InputError, match="same way in both"):
        cohort_of(table, episodes.assign(who=episodes["who"] + "-b"), **EPISODES)
    with pytest.raises(InputError, match="says when each row was"):
        cohort_of(table, episodes, **EPISODES | {"time": None})


def test_columns_that_tell_the_future_are_set_aside():
    table, episodes = with_episodes()
    each = episodes.groupby("who")
    future = {
        "a": each["when"].transform("size"),
        "b": each["when"].shift(-1) - episodes["when"],
        "c": each["when"].shift(-1).fillna(2000),
        "d": each.cumcount(ascending=False),
        "e": each["germ"].shift(-1),
        "f": np.where(each["when"].transform("size") > 1, "recurrent", "single"),
    }
    past = {"g": each.cumcount(), "h": each["when"].diff(), "i": each["germ"].shift()}
    cohort = cohort_of(table, episodes.assign(**future, **past), **EPISODES)
    assert set(cohort.findings.set_aside) == {*future, "who", "when", "until"}


def dated_cohort(**roles):
    table, episodes = with_known_patient()
    table["PD start date"], table["Age at PD start"] = -265, 40 + table.index % 30
    tables = as_dates(table, "until", "PD start date"), as_dates(episodes, "when")
    return cohort_of(*tables, **EPISODES, **roles)


def test_a_start_date_gives_time_on_pd_and_current_age():
    first = by_row(dated_cohort()).iloc[0]
    assert first[["Months on PD", "Current age"]].tolist() == pytest.approx([12, 41], abs=0.01)
    assert "Current age" not in names(dated_cohort(exclude=("current age",)))


def test_a_birth_date_gives_age_without_episodes():
    table, _ = with_episodes()
    table = as_dates(
        table.assign(when=0, until=table["until"] % 300, DOB=-18262 - table.index),
        "until",
        "when",
        "DOB",
    )
    cohort = cohort_of(table, **EPISODES)
    assert not cohort.schedule.repeats
    assert by_row(cohort)["Age at the start"][0] == pytest.approx(50, abs=0.01)


def test_another_episode_today():
    patients = dated_cohort().patients
    longer = with_episode(patients, 0, patients.time[3] + 30)
    np.testing.assert_array_equal(longer.values[:-1], patients.values[:4])
    new, cells = longer.frame().iloc[-1], patients.frame()["cells"][3]
    assert new[["germ", "cells", *HISTORY]].tolist() == ["coli", cells, 5, 2, 30, "yes"]
    assert new["Months on PD"] == pytest.approx((265 + 363) / 365.25 * 12)
    same_day = with_episode(patients, 0, patients.time[3])
    same_day.values[-1, list(patients.frame()).index("cells")] = 0
    assert episode_order(same_day).tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="before the patient's first"):
        with_episode(patients, 0, patients.time[0] - 1)
