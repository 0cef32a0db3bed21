"""Follow-up is respected, whether or not the user names it, and time has a unit."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.cohort.schema import Schema
from pdrisk.findings import OpenQuestions
from pdrisk.support.time_units import DAYS_IN
from pdrisk.wording.risks import outcome_name
from tests.cohort.made_up import died, log_risk, names, questions, ward

QUICK = {"model": "logistic", "optimizer": "none", "validation": "holdout", "jobs": 1}


def followed(shortest, longest, rows=1000, seed=0):
    """The table, each row's months of follow-up, and the true mean risk at two years."""
    table, rng = ward(rows, seed)
    rate = 0.02 * np.exp(log_risk(table))
    death, left = rng.exponential(1 / rate), rng.uniform(shortest, longest, rows)
    return (
        table.assign(Died=(death <= left) * 1),
        np.minimum(death, left).round(2) + 0.01,
        np.mean(1 - np.exp(-24 * rate)),
    )


@pytest.mark.parametrize("name", ["Observation time (months)", "fumonths", "Months on dialysis"])
def test_short_follow_up_is_asked_about(name):
    table, months, truth = followed(1, 40)
    table[name] = months
    [asked] = questions(table)
    assert asked.likely["follow_up"] == name
    assert died(table, follow_up=name, horizon="2y").class_shares[1] == pytest.approx(
        truth, abs=0.035
    )
    ignored = died(table, ignore_follow_up=True)
    assert name not in names(ignored)
    assert outcome_name(ignored, 1) == "Died at any time during follow-up"


def test_follow_up_is_known_by_its_values_under_a_name_that_says_nothing():
    table, months, _ = followed(20, 70)
    assert questions(table.assign(V7=months))[0].likely["follow_up"] == "V7"
    assert "V7" in names(died(table.assign(V7=months), keep=["V7"]))


def test_follow_up_between_two_dates_is_asked_about():
    table, months, _ = followed(1, 40)
    table["PD start date"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(1000), "D")
    table["Last seen"] = table["PD start date"] + pd.to_timedelta((30.4 * months).round(), "D")
    [asked] = questions(table)
    assert died(table, **asked.likely).clock.dated


def test_nothing_is_asked_of_complete_follow_up_or_of_time_before_the_prediction():
    table, months, _ = followed(24, 24)
    table["Follow-up (months)"] = months
    table["Dialysis vintage (months)"] = np.random.default_rng(0).exponential(20, 1000).round()
    cohort = died(table)
    assert names(cohort)[-1] == "Dialysis vintage (months)"
    assert not cohort.spec.ignore_follow_up


def test_a_duration_may_stand_beside_a_date():
    table, months, _ = followed(1, 40)
    table = table.assign(
        Months=months, Start=pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(1000), "D")
    )
    dated, plain = (
        died(table, follow_up="Months", horizon=24, time=time) for time in ("Start", None)
    )
    np.testing.assert_allclose(dated.weight, plain.weight)
    assert outcome_name(dated, 1) == "Died within 2 years"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    table, months, _ = followed(6, 60)
    cohort = died(table.assign(**{"FU (months)": months}), follow_up="FU (months)", horizon=24)
    return api.train(cohort, tmp_path_factory.mktemp("run"), **QUICK)


def test_another_files_clock_is_converted_or_asked_about(run):
    table, months, _ = followed(6, 60, seed=1)
    observed = api.read_validation_cohort(
        run, table.assign(**{"FU (months)": months})
    ).class_shares[1]
    for name, unit in (
        ("FU (days)", "days"),
        ("FU (years)", "years"),
        ("FU (months)", "days"),
        ("FU (months)", "weeks"),
    ):
        other, answers = table.assign(**{name: months * DAYS_IN["months"] / DAYS_IN[unit]}), {}
        if unit not in name:
            with pytest.raises(OpenQuestions) as raised:
                api.read_validation_cohort(run, other)
            answers = raised.value.questions[0].likely
            assert answers == {"time_unit": unit}
        assert api.read_validation_cohort(run, other, **answers).class_shares[1] == pytest.approx(
            observed
        )


def test_validating_at_another_horizon_is_asked_about(run):
    table, months, _ = followed(6, 60, seed=1)
    table["FU (days)"] = months * 30.4375
    assert api.read_validation_cohort(run, table, horizon=730).horizon == 730
    with pytest.raises(OpenQuestions, match="2 years, and it would be judged at 24 days"):
        api.read_validation_cohort(run, table, horizon=24)
    updated = api.validate(run, table, horizon=365, other_horizon=True, recalibrate=True)
    assert outcome_name(updated.model.schema, 1) == "Died within 365 days"


def test_the_clock_does_not_depend_on_the_derived_variables():
    table, months, _ = followed(6, 60, rows=300)
    table = table.assign(id=table.index, **{"End month": months + 3}).loc[table.index.repeat(2)]
    table["Visit month"] = [0, 3] * 300
    roles = {"patient": "id", "time": "Visit month", "follow_up": "End month", "horizon": 12}
    cohort = died(table, **roles, exclude=["Visits in the last 6 months", "Days since last visit"])
    assert Schema.of(cohort).clock.unit == "months"
    assert died(table, **roles).patients.frame()["Days since last visit"].max() == pytest.approx(
        91.3125
    )
