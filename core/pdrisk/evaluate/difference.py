"""Whether one model's AUC differs from another's on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

from pdrisk.evaluate.discrimination import Ranking, auc, auc_estimate, class_counts, too_few_errors
from pdrisk.evaluate.intervals import Estimate, Z, finite_or_none, ratio
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.support.arrays import Floats

CLOSE = 0.02  # a wider gap in AUC is never called a tie, however uncertain it is

# "ahead" and "behind" are gaps that are neither close nor proven.
Result = Literal["better", "ahead", "tie", "behind", "worse", "untested"]


def result_of(gap: float, proven: bool) -> Result:
    if np.isnan(gap):
        return "untested"
    if proven:
        return "better" if gap > 0 else "worse"
    if abs(gap) < CLOSE:
        return "tie"
    return "ahead" if gap > 0 else "behind"


@dataclass(frozen=True)
class Difference:
    auc: Estimate  # the first model's less the second's
    p_value: float

    @property
    def result(self) -> Result:
        return result_of(self.auc.value, self.auc.excludes(0))

    def as_json(self) -> dict[str, float | None]:
        p_value = finite_or_none(self.p_value)
        return self.auc.as_json("auc_difference") | {"auc_difference_p": p_value}


def paired_difference(first: EventRisks, second: EventRisks) -> Difference:
    """DeLong's paired test, with weights, and with each patient's rows taken together."""
    return macro_difference([first], [second])


def macro_difference(first: Sequence[EventRisks], second: Sequence[EventRisks]) -> Difference:
    """The same for the average AUC of several classes."""
    if not all(np.array_equal(a.event, b.event) for a, b in zip(first, second, strict=True)):
        raise ValueError("A paired test needs both models' risks for the same rows.")
    areas = np.array([[auc(r.event, r.risk, r.weight) for r in side] for side in (first, second)])
    if np.isnan(areas).any():
        return Difference(Estimate(), np.nan)
    ours, theirs = (
        first[0].patients.totals(np.mean([auc_influence(risks) for risks in side], axis=0))
        for side in (first, second)
    )
    value = float(areas[0].mean() - areas[1].mean())
    below = above = Z * float(np.sqrt(np.square(ours - theirs).sum()))
    counts = [class_counts(risks) for risks in first]
    same = all(np.array_equal(a.risk, b.risk) for a, b in zip(first, second, strict=True))
    if not same and any(map(too_few_errors, areas.ravel(), counts * 2)):
        a, b = auc_estimate(*first), auc_estimate(*second)
        scale = np.sqrt(np.square(ours).sum() * np.square(theirs).sum())
        correlation = float(ratio((ours * theirs).sum(), scale)) if scale > 1e-20 else 0.0
        below = max(below, _combined(a.value - a.low, b.high - b.value, correlation))
        above = max(above, _combined(a.high - a.value, b.value - b.low, correlation))
    towards_zero = max(below if value > 0 else above, 1e-12)
    return Difference(
        Estimate(value, max(value - below, -1.0), min(value + above, 1.0)),
        float(2 * ndtr(-Z * abs(value) / towards_zero)),
    )


def auc_influence(risks: EventRisks) -> Floats:
    """Each row's influence on the AUC. The squares add up to DeLong's variance."""
    ranking = Ranking.of(risks.event, risks.risk, risks.weight)
    events, others = ranking.events.sum(), ranking.others.sum()
    place = np.searchsorted(-ranking.risk, -risks.risk)
    outranks = 1 - ranking.false_alarm_rate + ranking.others / others / 2
    outranked = ranking.sensitivity - ranking.events / events / 2
    area = (ranking.events * outranks).sum() / events
    influence = np.where(
        risks.event, (outranks[place] - area) / events, (outranked[place] - area) / others
    )
    known = risks.weight > 0
    alike = np.where(risks.event, (known & risks.event).sum(), (known & ~risks.event).sum())
    return risks.weight * influence * np.sqrt(alike / np.maximum(alike - 1, 1))


def _combined(one: float, other: float, correlation: float) -> float:
    """The reach of a difference's interval, from those of its two sides (Zou and Donner)."""
    return float(np.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0)))
