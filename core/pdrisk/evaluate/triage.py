"""What happens if everyone at or above a threshold is flagged: by row, by loss and by patient."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from pdrisk.evaluate.bootstrap import SEED
from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.intervals import Estimate, proportion, ratio
from pdrisk.evaluate.predictions import EventRisks, Predictions
from pdrisk.evaluate.thresholds import HALF, threshold_flagging
from pdrisk.support.arrays import Bools, Floats, Ints

Count = TypeVar("Count", int, float)
CAUGHT, MISSED, FALSE_ALARM, CLEARED = range(4)


class ConfusionCounts(NamedTuple, Generic[Count]):
    """A confusion matrix."""

    caught: Count
    missed: Count
    false_alarms: Count
    cleared: Count


@dataclass(frozen=True)
class Rates:
    accuracy: Estimate
    precision: Estimate  # the positive predictive value
    sensitivity: Estimate  # recall
    f1: Estimate
    mcc: Estimate
    specificity: Estimate
    npv: Estimate
    fpr: Estimate
    fnr: Estimate
    flagged: Estimate  # the share of everyone


@dataclass(frozen=True)
class Triage:
    threshold: float  # NaN where rows were judged by different thresholds
    counts: ConfusionCounts[float]  # weighted, so that they stand for the censored rows too
    rates: Rates

    @property
    def whole_counts(self) -> ConfusionCounts[int]:
        return _apportion(self.counts, round(sum(self.counts)))

    @property
    def per_100(self) -> ConfusionCounts[int]:
        return _apportion(self.counts, 100)


def cell_of(risks: EventRisks, threshold: float | Floats) -> Ints:
    """Each row's place in `ConfusionCounts`."""
    return 2 * ~risks.event + (np.asarray(risks.risk, dtype=float) < threshold)


def rows_in_cell(risks: EventRisks, threshold: float, cell: str) -> Ints:
    """The rows behind a field of `ConfusionCounts`. A row censored early is in none of them."""
    inside = cell_of(risks, threshold) == ConfusionCounts._fields.index(cell)
    return np.flatnonzero(inside & (risks.weight > 0))


def triage(risks: EventRisks, threshold: float | Floats) -> Triage:
    """The result of one threshold, or of one for each row."""
    patients, cell = risks.patients, cell_of(risks, threshold)
    by_patient = np.ascontiguousarray(patients.totals(risks.weight, cell, 4).T)
    counts, squares = by_patient.sum(axis=1), np.bincount(cell, np.square(risks.weight), 4)

    def share(part: list[int], rest: list[int]) -> Estimate:
        chosen, cells = by_patient[part].sum(axis=0), part + rest
        rows = ratio(counts[cells].sum() ** 2, squares[cells].sum())
        return proportion(chosen, chosen + by_patient[rest].sum(axis=0), rows)

    overlap = share([CAUGHT], [MISSED, FALSE_ALARM])
    rates = Rates(
        accuracy=share([CAUGHT, CLEARED], [MISSED, FALSE_ALARM]),
        precision=share([CAUGHT], [FALSE_ALARM]),
        sensitivity=share([CAUGHT], [MISSED]),
        f1=Estimate(*(2 * j / (1 + j) for j in (overlap.value, overlap.low, overlap.high))),
        mcc=_mcc_estimate(counts, patients.drawn_totals(risks.weight, cell, 4)),
        specificity=share([CLEARED], [FALSE_ALARM]),
        npv=share([CLEARED], [MISSED]),
        fpr=share([FALSE_ALARM], [CLEARED]),
        fnr=share([MISSED], [CAUGHT]),
        flagged=share([CAUGHT, FALSE_ALARM], [MISSED, CLEARED]),
    )
    return Triage(
        np.nan if isinstance(threshold, np.ndarray) else float(threshold),
        ConfusionCounts(*counts.tolist()),
        rates,
    )


def class_confusion(predictions: Predictions) -> Floats:
    """Weighted counts, (true class, class given the highest risk)."""
    classes = predictions.risk.shape[1]
    cell = classes * predictions.outcome + predictions.risk.argmax(axis=1)
    return np.bincount(cell, predictions.weight, classes**2).astype(float).reshape(classes, -1)


def mcc(counts: Floats) -> Any:
    """Matthews' correlation of counts (..., 4)."""
    caught, missed, alarms, cleared = np.moveaxis(counts, -1, 0)
    margins = (caught + missed) * (caught + alarms) * (cleared + missed) * (cleared + alarms)
    return ratio(caught * cleared - missed * alarms, np.sqrt(margins))


def _mcc_estimate(counts: Floats, draws: Floats) -> Estimate:
    # Jeffreys' half a patient a cell lets a draw hold errors that the cohort happens to lack.
    unseen = np.random.default_rng(SEED).gamma(0.5, size=draws.shape)
    return Estimate.from_draws(mcc(counts), mcc(draws + unseen))


def _apportion(counts: ConfusionCounts[float], total: int) -> ConfusionCounts[int]:
    """Whole numbers that add up to `total`. A lower threshold never lowers the caught or the alarms."""
    if not any(counts):
        return ConfusionCounts(0, 0, 0, 0)
    # Rounded twice, so that the order of a sum cannot tip an exact half.
    parts = counts.caught + counts.missed, counts.caught, counts.false_alarms
    shares = [round(total * part / sum(counts), 6) for part in parts]
    # Halves go opposite ways, so that two of them cannot take the flagged past a capacity.
    events, caught = (math.ceil(share - 0.5) for share in shares[:2])
    alarms = math.floor(shares[2] + 0.5)
    return ConfusionCounts(caught, events - caught, alarms, total - events - alarms)


@dataclass(frozen=True)
class LossRow:
    loss: str
    rule: str
    score_threshold: float  # for Youden's, the score that flags as many patients
    auc: Estimate  # of the score
    triage: Triage  # `rates.fnr` gives the missed events, and `rates.fpr` the false alarms


def loss_table(runs: Mapping[str, tuple[EventRisks, float]]) -> tuple[LossRow, ...]:
    """Two rows for each loss, from its run's held-out rows and its Youden's threshold.

    That threshold is the run's own, on the risk. One chosen on these rows would flatter itself.
    """
    rows = []
    for loss, (risks, youden) in runs.items():
        scores, at_youden = risks.uncalibrated(), triage(risks, youden)
        area = auc_estimate(scores)
        as_score = threshold_flagging(scores, np.nan_to_num(at_youden.rates.flagged.value))
        rows += [
            LossRow(loss, "0.5", HALF, area, triage(scores, HALF)),
            LossRow(loss, "Youden", as_score, area, at_youden),
        ]
    return tuple(rows)


@dataclass(frozen=True)
class Referrals:
    """Plain counts of patients. The first three had the event within the horizon of an episode."""

    in_time: int
    too_late: int
    never_flagged: int
    used_later: int  # flagged, with the event only beyond every episode's horizon
    unused: int  # flagged, and a competing event ruled the event out
    still_open: int  # flagged, and follow-up ended first: the event may yet come
    reachable: int  # of the events, those with any episode early enough for a flag to be in time

    @property
    def events(self) -> int:
        return self.in_time + self.too_late + self.never_flagged

    @property
    def referred(self) -> int:
        return self.in_time + self.too_late + self.used_later + self.unused + self.still_open


def referrals(
    risks: EventRisks, threshold: float, to_event: Floats, competing: Bools, ahead: float
) -> Referrals:
    """`to_event` is the time from each row to its patient's event, NaN if none was seen.

    `competing` marks the rows whose follow-up ended with a competing event, however late.
    `ahead` is the warning that is needed, in the unit of `to_event`.
    """

    def ever(rows: Bools) -> set[int]:
        return set(risks.group[rows].tolist())

    flag, early = np.asarray(risks.risk, dtype=float) >= threshold, to_event >= ahead
    flagged, events = ever(flag), ever(risks.event)
    in_time = events & ever(flag & early)
    others = flagged - events
    not_used = others - ever(np.isfinite(to_event))
    return Referrals(
        in_time=len(in_time),
        too_late=len(events & flagged - in_time),
        never_flagged=len(events - flagged),
        used_later=len(others - not_used),
        unused=len(not_used & ever(competing)),
        still_open=len(not_used - ever(competing)),
        reachable=len(events & ever(early)),
    )
