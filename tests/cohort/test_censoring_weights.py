"""Weights from a model of censoring stand for everyone, also where some cannot reach the horizon."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdrisk import api
from pdrisk.charts.over_time import incidence_figure
from pdrisk.cohort.survival import FollowUp


def stopped_on_one_day(patients=800):
    rng = np.random.default_rng(1)
    age = rng.normal(62, 12, patients).round()
    days = np.ceil(rng.exponential(1200, patients))
    return pd.DataFrame({"Age": age, "days": days.clip(0, 400), "died": 1 * (days <= 400)})


def test_late_predictions_that_cannot_reach_the_horizon_do_not_inflate_the_risk():
    cohort = api.read_cohort(
        stopped_on_one_day(3000), outcome="died", follow_up="days", horizon="180d", every="60d"
    )
    assert cohort.weight.mean() == pytest.approx(1)
    assert cohort.class_shares[1] == pytest.approx(-np.expm1(-180 / 1200), abs=0.015)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.floats(0, 3))
def test_modelled_weights_average_one_however_wrong_the_model(seed, spread):
    rng = np.random.default_rng(seed)
    duration, cause = rng.integers(1, 30, 200) * 1.0, rng.integers(0, 3, 200)
    follow_up = FollowUp(duration, cause == 1, cause == 2, 20, None, rng.normal(0, spread, 200))
    assert follow_up.weights().mean() == pytest.approx(1)
    assert follow_up.incidence(follow_up.event, np.array([20]))[0] == pytest.approx(
        np.average(follow_up.outcome, weights=follow_up.weights())
    )


def test_they_still_undo_censoring_that_goes_with_risk():
    rng = np.random.default_rng(0)
    frail = rng.random(40_000) < 0.5
    ended, lost = rng.exponential(np.where(frail, 1, 10)), rng.exponential(np.where(frail, 1, 20))
    follow_up = FollowUp(np.minimum(ended, lost), ended < lost, np.zeros(40_000, bool), 1.5)
    truth = np.mean(ended <= 1.5)

    def observed(one):
        return np.average(one.outcome, weights=one.weights())

    assert observed(follow_up) < truth - 0.04
    modelled = replace(follow_up, leaving=np.log(np.where(frail, 20, 1)))
    assert observed(modelled) == pytest.approx(truth, abs=0.01)


def test_the_incidence_chart_is_exact_at_the_horizon_and_at_each_tick():
    days = np.ceil(np.random.default_rng(0).exponential(1300, 1000)).clip(0, 2555)
    frame = pd.DataFrame({"x": np.arange(1000) % 7, "days": days, "died": 1 * (days < 2555)})
    chart = incidence_figure(
        api.read_cohort(frame, outcome="died", follow_up="days", horizon="400d")
    )
    [curve] = chart.data
    for day in (365.25, 400, 730.5):
        [place] = np.flatnonzero(np.isclose(curve.x, day / 365.25))
        assert curve.y[place] == pytest.approx(np.mean(days <= day))
