"""How well risks hold over time: concordance, AUC and Brier score, and curves by risk group."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.cohort.survival import FollowUp
from pdrisk.evaluate.calibration import squared_error
from pdrisk.evaluate.difference import auc_influence
from pdrisk.evaluate.discrimination import auc
from pdrisk.evaluate.intervals import Band, Estimate, Z, wilson
from pdrisk.evaluate.predictions import EventRisks, RiskCurves
from pdrisk.evaluate.thresholds import BAND_NAMES
from pdrisk.support.arrays import Floats, Ints

_MOST_ROWS = 6000  # whose pairs are counted
_BLOCK = 256  # events at a time
_FEWEST_EVENTS = 10


def concordance(follow_up: FollowUp, risks: EventRisks) -> Estimate:
    """How often a patient with the event by the horizon outranks one who was still without it then.

    Those who had a competing event stay in the comparison (Wolbers and others, 2014), and pairs
    are weighted for censoring (Uno and others, 2011).
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(risks.risk))[:_MOST_ROWS])
    follow_up, risks = follow_up.take(rows), risks.take(rows)
    time, own = follow_up.duration, follow_up.inverse_staying(follow_up.duration)
    right, pairs = np.zeros((2, len(time)))
    events = np.flatnonzero(follow_up.outcome)
    for block in np.array_split(events, 1 + len(events) // _BLOCK):
        then = time[block, None]
        later = (time > then) | ((time == then) & follow_up.censored)
        stand_for = follow_up.inverse_staying(then)
        weight = own[block, None] * (later * stand_for + (~later & follow_up.competing) * own)
        ordered = weight * (np.sign(risks.risk[block, None] - risks.risk) + 1) / 2
        for total, part in ((right, ordered), (pairs, weight)):
            total += part.sum(axis=0)
            total[block] += part.sum(axis=1)
    if not pairs.any():
        return Estimate()
    index = right.sum() / pairs.sum()
    # Each pair was counted for both its rows. The variance is summed by patient.
    error = 2 * np.linalg.norm(np.bincount(risks.group, right - index * pairs)) / pairs.sum()
    low, high = wilson(index, min(index * (1 - index) / max(error**2, 1e-12), 4 * len(events)))
    return Estimate(float(index), float(low), float(high))


@dataclass(frozen=True)
class OverTime:
    auc: Band
    brier: Floats
    no_model: Floats  # the Brier score of giving everyone the observed risk


def over_time(follow_up: FollowUp, curves: RiskCurves, held_out: EventRisks) -> OverTime:
    """At each of the curves' times by which there are enough patients with and without the event."""
    figures = []
    for time, risk in zip(curves.times, curves.risk.T.astype(float), strict=True):
        by_then = replace(follow_up, horizon=time)
        event, weight = by_then.outcome == 1, by_then.weights()
        if min(event.sum(), (by_then.known & ~event).sum()) >= _FEWEST_EVENTS:
            area, share = auc(event, risk, weight), np.average(event, weights=weight)
            influence = auc_influence(replace(held_out, event=event, risk=risk, weight=weight))
            reach = Z * np.linalg.norm(np.bincount(held_out.group, influence))
            brier = np.average(squared_error(event, risk), weights=weight)
            figures.append(
                (time, area, max(area - reach, 0), min(area + reach, 1), brier, share * (1 - share))
            )
    times, area, low, high, brier, no_model = np.array(figures, float).reshape(-1, 6).T
    return OverTime(Band(times, area, low, high), brier, no_model)


@dataclass(frozen=True)
class GroupCurve:
    name: str
    rows: int
    times: Floats
    observed: Floats
    predicted: Floats


def curves_by_band(follow_up: FollowUp, curves: RiskCurves, band: Ints) -> list[GroupCurve]:
    """Each goes as far as enough of its own patients remain. A very small group has none."""
    groups = []
    for place, name in enumerate(BAND_NAMES):
        if len(rows := np.flatnonzero(band == place)) >= 2 * _FEWEST_EVENTS:
            own = follow_up.take(rows)
            shown = curves.times <= own.end
            times = np.append(0, curves.times[shown])
            predicted = np.append(0, curves.risk[rows][:, shown].mean(axis=0))
            groups.append(
                GroupCurve(name, len(rows), times, own.incidence(own.event, times), predicted)
            )
    return groups
