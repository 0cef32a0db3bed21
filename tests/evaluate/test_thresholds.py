from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from pdrisk.errors import InputError
from pdrisk.evaluate import thresholds
from pdrisk.evaluate.curves import decision_curve
from pdrisk.evaluate.thresholds import band_of, default_bands
from pdrisk.evaluate.triage import (
    ConfusionCounts,
    Referrals,
    loss_table,
    referrals,
    rows_in_cell,
    triage,
)
from tests.evaluate.samples import DEGENERATE, rows, simulated

SIX = rows([1, 1, 0, 1, 0, 0], [0.9, 0.7, 0.5, 0.5, 0.2, 0.6], weight=[1, 2, 1, 1, 5, 0])


def test_a_risk_at_the_threshold_is_flagged_and_a_censored_row_is_in_no_cell():
    result = triage(SIX, 0.5)
    assert (result.counts, result.per_100) == ((4, 0, 1, 5), (40, 0, 10, 50))
    assert [rows_in_cell(SIX, 0.5, cell).tolist() for cell in ConfusionCounts._fields] == [
        [0, 1, 3],
        [],
        [2],
        [4],
    ]


def test_per_100_adds_up_and_keeps_its_events_at_every_threshold():
    risks = simulated(337, censored=True)
    results = [triage(risks, threshold).per_100 for threshold in np.linspace(0, 1, 30)]
    assert {sum(cells) for cells in results} == {100}
    assert len({cells.caught + cells.missed for cells in results}) == 1


@pytest.mark.parametrize("patients, censored", [(200, False), (337, True)])
def test_per_100_never_shows_fewer_caught_or_fewer_alarms_at_a_lower_threshold(patients, censored):
    risks = simulated(patients, censored=censored)
    results = [triage(risks, threshold) for threshold in np.linspace(1, 0, 300)]
    cells, exact = (
        np.array([getattr(one, name) for one in results]) for name in ("per_100", "counts")
    )
    assert (np.diff(cells[:, [0, 2]], axis=0) >= 0).all() and cells.min() == 0
    assert np.abs(cells - 100 * exact / exact[0].sum()).max() <= 1


@pytest.mark.parametrize(
    ("target", "threshold"), [(0.25, 0.8), (0.75, 0.6), (0.76, 0.35), (1, 0.35)]
)
def test_a_target_sensitivity_is_just_met(target, threshold):
    assert thresholds.threshold_for_sensitivity(SIX, target) == pytest.approx(threshold)


@pytest.mark.parametrize(
    ("capacity", "flagged"), [(0, 0), (0.1, 0), (0.2, 10), (0.5, 30), (0.9, 50), (1, 100)]
)
def test_a_capacity_is_never_exceeded(capacity, flagged):
    cells = triage(SIX, thresholds.threshold_for_capacity(SIX, capacity)).per_100
    assert cells.caught + cells.false_alarms == flagged


@pytest.mark.parametrize("seed", range(5))
def test_neither_the_clinic_nor_the_sentence_goes_past_a_capacity(seed):
    """Censored patients weigh nothing, but would have been seen too."""
    risks = simulated(337 + seed, censored=True)
    for capacity in range(1, 100):
        threshold = thresholds.threshold_for_capacity(risks, capacity / 100)
        cells = triage(risks, threshold).per_100
        assert min(cells) >= 0 and cells.caught + cells.false_alarms <= capacity
        assert np.mean(risks.risk >= threshold) <= capacity / 100


def test_at_a_trade_off_of_nine_to_one_nine_false_alarms_cancel_one_catch():
    threshold = thresholds.threshold_for_trade_off(9)
    curve = decision_curve(rows(np.arange(10) == 0, np.full(10, 0.1)), np.array([threshold]))
    assert (threshold, *curve.model.y, *curve.flag_all) == pytest.approx((0.1, 0, 0))


def test_impossible_targets_are_refused():
    with pytest.raises(InputError, match="120%"):
        thresholds.threshold_for_capacity(SIX, 1.2)
    with pytest.raises(InputError, match="above 0"):
        thresholds.threshold_for_trade_off(0)
    with pytest.raises(InputError, match="No patient"):
        thresholds.threshold_for_sensitivity(DEGENERATE["no events"], 0.8)


def test_youden_lies_midway_across_a_gap():
    assert thresholds.youden_threshold(
        np.array([False, True]), np.array([0.1, 0.7]), np.ones(2)
    ) == pytest.approx(0.4)


def test_who_changes_side_includes_censored_rows():
    assert thresholds.changing_side(SIX.risk, 0.7, 0.5).tolist() == [5, 2, 3]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_default_bands_are_distinct_and_round(risks):
    low, high = default_bands(np.array(risks))
    assert 0 < low < high < 1
    assert (low, high) == (round(low, 4), round(high, 4))


def test_bands_are_thirds():
    assert default_bands(np.linspace(0, 0.6, 100)) == (0.2, 0.4)
    assert default_bands(np.linspace(0, 0.006, 100)) == (0.002, 0.004)
    assert band_of(np.array([0.19, 0.2, 0.4]), (0.2, 0.4)).tolist() == [0, 1, 2]


def test_a_weighted_score_misses_fewer_at_a_half_but_not_at_youden():
    plain = simulated()
    weighted = replace(plain, score=expit(logit(plain.risk) + 1))
    table = loss_table({"Plain": (plain, 0.3), "Weighted": (weighted, 0.3)})
    plain_half, plain_youden, half, youden = (row.triage.counts.missed for row in table)
    assert half == (weighted.event & (weighted.score < 0.5)).sum() < plain_half
    assert youden == plain_youden
    assert table[3].score_threshold == pytest.approx(expit(logit(0.3) + 1), abs=0.005)


def test_referrals_count_each_patient_once():
    never = np.nan
    patient, event, risk, weight, to_transfer = np.array(
        [
            (0, 0, 0.6, 1, 300),  # flagged early, although not again
            (0, 1, 0.1, 1, 20),
            (1, 1, 0.1, 1, 150),  # flagged only a month before
            (1, 1, 0.6, 1, 30),
            (2, 1, 0.1, 1, 100),
            (3, 0, 0.6, 1, 900),
            (4, 0, 0.6, 1, never),  # died
            (4, 0, 0.7, 1, never),
            (5, 0, 0.6, 0, never),
            (6, 0, 0.1, 1, never),
            (7, 0, 0.6, 1, never),  # passed the horizon, but could still transfer
        ]
    ).T
    risks = rows(event, risk, weight, patient.astype(int))
    counts = referrals(risks, 0.5, to_transfer, competing=patient == 4, ahead=91)
    assert counts == Referrals(1, 1, 1, used_later=1, unused=1, still_open=2, reachable=3)
    assert (counts.events, counts.referred) == (3, 6)
