"""How well risks put events above non-events. Weights have shape (..., rows)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pdrisk.evaluate.intervals import FEW, Estimate, Z, ratio
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.support.arrays import Bools, Floats


@dataclass(frozen=True)
class Ranking:
    """The weight of events and of non-events at each distinct risk, from the highest down."""

    risk: Floats
    events: Floats  # (..., distinct risks)
    others: Floats

    @classmethod
    def of(cls, event: Bools, risk: Floats, weight: Floats) -> Self:
        risk = np.asarray(risk, dtype=float)
        order = np.argsort(-risk, kind="stable")
        starts = np.flatnonzero(np.diff(risk[order], prepend=np.inf))
        ordered = np.asarray(weight, dtype=float)[..., order]
        of_events = ordered * event[order]
        return cls(
            risk[order][starts],
            np.add.reduceat(of_events, starts, axis=-1),
            np.add.reduceat(ordered - of_events, starts, axis=-1),
        )

    @property
    def thresholds(self) -> Floats:
        """For each risk, the threshold midway to the next lower one."""
        below = np.append(self.risk[1:], 0.0)
        middle = (self.risk + below) / 2
        return np.where(middle > below, middle, self.risk)

    @property
    def sensitivity(self) -> Floats:
        """With each risk in turn as the threshold."""
        return _running_share(self.events)

    @property
    def false_alarm_rate(self) -> Floats:
        return _running_share(self.others)


def known_ranking(risks: EventRisks) -> Ranking:
    """The ranking of the rows whose outcome is known."""
    known = risks.weight > 0
    return Ranking.of(risks.event[known], risks.risk[known], risks.weight[known])


def auc(event: Bools, risk: Floats, weight: Floats) -> Any:
    """The chance that an event outranks a non-event, a tie counting half. NaN without both."""
    ranking = Ranking.of(event, risk, weight)
    above = ranking.events.cumsum(axis=-1) - ranking.events / 2
    pairs = ranking.events.sum(axis=-1) * ranking.others.sum(axis=-1)
    return np.minimum(ratio((ranking.others * above).sum(axis=-1), pairs), 1.0)


def auc_estimate(*classes: EventRisks) -> Estimate:
    """The AUC with its interval; of several classes on the same rows, their macro average."""
    values = np.array([auc(risks.event, risks.risk, risks.weight) for risks in classes])
    if np.isnan(values).any():
        return Estimate()
    drawn = (risks.drawn for risks in classes)
    shifts = [auc(d.event, d.risk, d.draws) - auc(d.event, d.risk, d.weight) for d in drawn]
    draws = np.clip(values.mean() + np.mean(shifts, axis=0), 0, 1)
    estimate = Estimate.from_draws(values.mean(), draws)
    counts = [class_counts(risks) for risks in classes]
    if not any(map(too_few_errors, values, counts)):
        return estimate
    return estimate.widened(*np.mean(list(map(_newcombe, values, counts)), axis=0))


def class_counts(risks: EventRisks) -> tuple[float, float]:
    """The effective number of patients with the event, and without."""
    events, patients = risks.weight * risks.event, risks.patients
    return patients.effective_count(events), patients.effective_count(risks.weight - events)


def too_few_errors(area: float, counts: tuple[float, float]) -> bool:
    """Whether so few patients are out of order that resampling them understates the doubt."""
    return min(counts) * min(area, 1 - area) < FEW


def _newcombe(area: float, counts: tuple[float, float]) -> tuple[float, float]:
    """The score interval of an AUC, which keeps its width at 1."""
    events, others = counts
    true = np.append(np.linspace(0, 1, 10_001), area)
    shape = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((events + others) / 2 - 1) * shape) / (events * others)
    plausible = true[np.square(true - area) <= Z**2 * variance]
    return plausible.min(), plausible.max()


def _running_share(weight: Floats) -> Floats:
    running = weight.cumsum(axis=-1)
    return ratio(running, running[..., -1:])
