"""Recalibrating corrects what is wrong at the horizons, and leaves the rest."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api

ROLES = {"outcome": "Died", "follow_up": "Years", "horizon": 1}


def hospital(rows, seed, level=1.0, strength=1.0, years=8.0):
    """The marker acts for a year. After that the hazard is the same for all."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=rows)
    early = rng.exponential(1 / (0.15 * level * np.exp(strength * marker)))
    time = np.where(early < 1, early, 1 + rng.exponential(2, rows))
    return pd.DataFrame(
        {"Marker": marker, "Years": time.clip(0, years).round(3), "Died": 1 * (time < years)}
    )


@pytest.fixture(scope="module", params=["cox", "logistic"])
def trained(request, tmp_path_factory):
    cohort = api.read_cohort(hospital(4000, 0, years=1.05), **ROLES)
    out = tmp_path_factory.mktemp("run")
    return api.train(cohort, out, model=request.param, optimizer="none", jobs=1)


def test_what_happens_after_the_horizon_does_not_spoil_a_calibrated_model(tmp_path):
    """Its curves go far past its horizon, where its effects have faded."""
    cohort = api.read_cohort(hospital(4000, 0), **ROLES)
    run = api.train(cohort, tmp_path / "run", model="network", effort="quick", candidates=8, jobs=1)
    late = hospital(4000, 1)
    later = late["Years"] > 1  # here the marker's effect even turns round
    late.loc[later, "Years"] = 1 + (late["Years"] - 1) * np.exp(late["Marker"])
    before, after = (
        api.validate(run, late, tmp_path / str(one), recalibrate=one).metrics
        for one in (False, True)
    )
    assert abs(after["calibration_slope"] - 1) < abs(before["calibration_slope"] - 1) + 0.03
    assert after["log_loss"] < before["log_loss"] + 0.001


def test_a_wrong_level_and_slope_are_corrected(trained, tmp_path):
    other = hospital(4000, 1, level=2.5, strength=0.5, years=1.05)
    before, after = (
        api.validate(trained, other, tmp_path / str(one), recalibrate=one).metrics
        for one in (False, True)
    )
    assert before["calibration_slope"] < 0.6 and before["observed_expected"] > 1.5
    assert after["calibration_slope"] == pytest.approx(1, abs=0.07)
    assert after["observed_expected"] == pytest.approx(1, abs=0.03)


def test_where_risks_were_too_low_more_are_flagged_at_the_same_threshold(trained, tmp_path):
    other = hospital(2000, 1, level=3, years=1.05)
    run = api.validate(trained, other, tmp_path / "run", recalibrate=True)
    assert run.decision_rule(run.view()) == trained.decision_rule(trained.view())
    api.export_model(run, tmp_path / "shared.pdrisk")
    before, after = (
        api.predict(model, other[["Marker"]])["flagged"].sum()
        for model in (trained, tmp_path / "shared.pdrisk")
    )
    assert after > 1.5 * before
