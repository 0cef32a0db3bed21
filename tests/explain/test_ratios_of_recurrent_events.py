"""Hazard ratios where events recur, patients enter late, or predictions are dropped off PD.

Each is set against statsmodels, on rows at risk that are worked out here from the true courses.
"""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from pdrisk import api
from pdrisk.explain.ratios import ratios
from tests.intake import renal

STEP, OPENS = 90, 1200


def cox(rows):
    """From (entry, exit, event, value). A row is at risk only after its entry."""
    entry, stop, event, value = np.array(rows, float).T
    return np.exp(
        PHReg(stop, value[:, None], event, entry=entry + 0.01, ties="efron").fit().params[0]
    )


def ratio_per_unit(cohort, name):
    row = ratios(cohort).table.set_index("variable").loc[name]
    return row["alone_ratio"] ** (1 / row["per"])


@pytest.mark.parametrize("opens", [0, OPENS])
def test_the_next_episodes_ratio_is_andersen_and_gills_on_the_clock_of_pd(opens):
    whole, rows = renal.lives(size=110), []
    girth, settled = whole["people"].set_index("Ref")["Girth"], renal.TODAY - 30
    for ref, start, stop, _ in whole["spells"].itertuples(index=False):
        stays = whole["stays"][whole["stays"]["Ref"] == ref]
        infections = whole["Infections"]["Noted"][whole["Infections"]["Ref"] == ref]
        end = min(stop, settled)
        days = [
            day
            for day in range(max(start, opens), end, STEP)
            if not ((stays["start"] <= day) & (day < stays["stop"])).any()
        ]
        for day, until in zip(days, [*days[1:], end], strict=False):
            first = min(infections[infections > day], default=np.inf)
            rows.append((day - start, min(first, until) - start, first <= until, girth[ref]))
    since = {"recorded_from": (renal.ZERO + opens * renal.DAY).date()} if opens else {}
    cohort = renal.cohort_of(renal.export(whole), next="Infections", every=f"{STEP}d", **since)
    assert "off_pd" in [step.what.code for step in cohort.findings.flow]
    assert ratio_per_unit(cohort, "Girth") == pytest.approx(cox(rows), rel=1e-4)


def test_those_who_enter_late_join_the_risk_set_at_their_true_time_on_pd():
    rng, size, today = np.random.default_rng(0), 900, 2400
    marker, began = rng.normal(size=size).round(2), rng.integers(0, today - 10, size)
    days = 1 + (900 * (rng.exponential(size=size) / 2**marker) ** (1 / 2.5)).astype(int)
    ended, kept = began + days <= today, began + days > OPENS
    people = pd.DataFrame(
        {
            "Marker": marker,
            "PD start": renal.dated(began),
            "PD end": renal.dated(np.where(ended, began + days, np.nan)),
            "Fate": np.where(ended, "Died", "On PD"),
        }
    )
    cohort = api.read_cohort(
        people[kept],
        outcome="Fate",
        event="Died",
        time="PD start",
        follow_up="PD end",
        horizon="1y",
        recorded_from=(renal.ZERO + OPENS * renal.DAY).date(),
        followed_until=(renal.ZERO + today * renal.DAY).date(),
    )
    rows = np.column_stack(
        [(OPENS - began).clip(0), np.minimum(days, today - began), ended, marker]
    )
    found = ratio_per_unit(cohort, "Marker")
    assert found == pytest.approx(cox(rows[kept]), rel=1e-4)
    assert found == pytest.approx(2, rel=0.1)
