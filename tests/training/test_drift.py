"""New patients get the latest period's level of risk."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.explain.case import Case
from pdrisk.storage.evaluation import RunEvaluation
from tests.cohort.made_up import died, log_risk, ward

QUICK = {"model": "logistic", "optimizer": "none", "validation": "nested", "jobs": 1}


def over_the_years(trend, first, last, seed):
    table, rng = ward(2500, seed)
    years = rng.uniform(first, last, 2500)
    risk = 1 / (1 + np.exp(1 - log_risk(table) - trend(years)))
    start = pd.Timestamp("2012-01-01") + pd.to_timedelta((365 * years).round(), "D")
    return table.assign(Start=start, Died=(rng.random(2500) < risk) * 1), risk


@pytest.mark.parametrize(
    "trend",
    [lambda years: -0.17 * (years - 5), lambda years: 0.3 * np.minimum(years - 4, 0)],
    ids=["falling", "levelled"],
)
def test_new_patients_get_the_latest_level(trend):
    run = api.train(died(over_the_years(trend, 0, 10, 0)[0], time="Start"), **QUICK)
    new, truth = over_the_years(trend, 10, 10.5, 1)
    assert api.predict(run, new)["risk"].mean() == pytest.approx(truth.mean(), abs=0.045)
    verdict = RunEvaluation(run, 1).verdict
    assert (verdict.calibration, verdict.drift is not None) == ("agrees", True)
    # A cohort patient is explained at the risk that they were judged at.
    case = Case.among(run.fold_model(run.fold_of(0)), run.cohort.patients, 0)
    assert case.risk(1) == pytest.approx(run.predictions.risk[0, 1])


def test_late_entrants_short_follow_up_is_no_drift():
    table, rng = ward(3000)
    start, death = (
        rng.uniform(0, 2200, 3000).round(),
        rng.exponential(1500 / np.exp(log_risk(table))),
    )
    dates = [
        pd.Timestamp("2015-01-01") + pd.to_timedelta(days.round(), "D")
        for days in (start, np.minimum(start + death, 2200))
    ]
    table = table.assign(Start=dates[0], End=dates[1], Died=(start + death <= 2200) * 1)
    run = api.train(died(table, time="Start", follow_up="End", horizon="2y"), **QUICK)
    assert run.model.drift is None
    assert RunEvaluation(run, 1).verdict.uneven == ()
