"""What a model's held-out figures amount to. wording/verdict.py says it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pdrisk.evaluate.difference import Result, result_of
from pdrisk.evaluate.intervals import FEW, TAIL, Estimate
from pdrisk.evaluate.performance import Metrics
from pdrisk.evaluate.predictions import EventRisks

CHANCE = 0.5 + 1e-9
SUSPICIOUS_AUC = 0.9
AUC_MATTERS = 0.01
Grade = Literal["very well", "well", "moderately well", "only weakly"]
POOR_AUC, FAIR_AUC = 0.6, 0.7
_GRADES: dict[Grade, float] = {"very well": 0.9, "well": 0.8, "moderately well": FAIR_AUC}
# A fault is named if its interval excludes 1 and it is large enough to matter. Risks are believed
# only if both intervals rule out a large fault.
SLOPE_MATTERS, SLOPE_RULED_OUT = (0.87, 1.15), (0.7, 1.4)
LEVEL_MATTERS, LEVEL_RULED_OUT = (0.9, 1.1), (0.75, 1.3)
_FEWEST_IN_A_GROUP = 20  # patients
_FULL_WEIGHT = 0.95  # a lower mean weight means that nobody in a group was followed to the horizon
_GAP_MATTERS = 0.2  # as a share of the expected risk, or of its complement if that is less

Separation = Literal["one_outcome", "reversed", "no_signal", "suspicious", "uncertain", "shown"]
Calibration = Literal[
    "unusable", "faulty", "uneven", "any_time", "agrees", "too_few_errors", "too_wide"
]
Fault = Literal["too high", "too low", "too extreme", "too close together"]
AgainstBaseline = Literal["is_baseline", "level"] | Result


@dataclass(frozen=True)
class Unevenness:
    """Centres or periods in which the mean risk is clearly not what happened."""

    kind: Literal["centres", "periods"]
    judged: int
    gaps: tuple[float, ...]  # of those that are off


@dataclass(frozen=True)
class Verdict:
    metrics: Metrics
    difference: Estimate = field(default_factory=Estimate)  # in AUC, from the baseline's
    is_baseline: bool = False
    uneven: tuple[Unevenness, ...] = ()
    any_time: bool = False  # follow-up was ignored, so what happened is not fully known
    drift: tuple[float, float] | None = None  # the mean risk at the first dates' level, and today's
    baseline: str = "logistic"  # the model that it is set against

    @property
    def separation(self) -> Separation:
        auc = self.metrics.auc
        if np.isnan(auc.value):
            return "one_outcome"
        if not has_signal(auc):
            return "reversed" if auc.high < 1 - CHANCE else "no_signal"
        if auc.value > SUSPICIOUS_AUC:
            return "suspicious"
        return "uncertain" if auc.low < POOR_AUC and auc.value >= FAIR_AUC else "shown"

    @property
    def grade(self) -> Grade:
        """Of the AUC as it is printed."""
        printed = round(self.metrics.auc.value, 2)
        return next((grade for grade, least in _GRADES.items() if printed >= least), "only weakly")

    @property
    def faults(self) -> list[Fault]:
        slope, level = self.metrics.calibration_slope, self.metrics.observed_expected
        faults: list[Fault] = []
        if _at_fault(level, LEVEL_MATTERS):
            faults.append("too high" if level.value < 1 else "too low")
        if has_signal(self.metrics.auc) and _at_fault(slope, SLOPE_MATTERS):
            faults.append("too extreme" if slope.value < 1 else "too close together")
        return faults

    @property
    def calibration(self) -> Calibration:
        slope, level = self.metrics.calibration_slope, self.metrics.observed_expected
        if not has_signal(self.metrics.auc):
            return "unusable"
        if self.faults:
            return "faulty"
        if self.uneven:
            return "uneven"
        if self.any_time:
            return "any_time"
        if _inside(slope, SLOPE_RULED_OUT) and _inside(level, LEVEL_RULED_OUT):
            return "agrees"
        return "too_few_errors" if np.isnan(slope.low) else "too_wide"

    @property
    def comparison(self) -> AgainstBaseline:
        gap, proven = self.difference.value, self.difference.excludes(0)
        if self.is_baseline:
            return "is_baseline"
        return "level" if proven and abs(gap) < AUC_MATTERS else result_of(gap, proven)


def has_signal(auc: Estimate) -> bool:
    return auc.low > CHANCE


def is_weak(auc: Estimate) -> bool:
    return round(auc.value, 2) < FAIR_AUC or auc.low < POOR_AUC


def unevenness(
    kind: Literal["centres", "periods"], groups: Iterable[EventRisks]
) -> list[Unevenness]:
    """Each group brings its own censoring weights. The list is empty if none is off."""
    from scipy.special import ndtri

    figures = []
    for risks in groups:
        if _can_be_judged(risks):
            expected, observed = risks.risk.mean(), np.average(risks.event, weights=risks.weight)
            error = _error_if_right(risks, observed)
            figures.append((abs(observed - expected), error, min(expected, 1 - expected)))
    clearly = ndtri(1 - TAIL / max(1, len(figures)))
    gaps = tuple(
        float(gap)
        for gap, error, rarer in figures
        if gap > max(clearly * error, _GAP_MATTERS * rarer)
    )
    return [Unevenness(kind, len(figures), gaps)] if gaps and len(figures) > 1 else []


def _can_be_judged(risks: EventRisks) -> bool:
    if len(np.unique(risks.group)) < _FEWEST_IN_A_GROUP or risks.weight.mean() <= _FULL_WEIGHT:
        return False
    # If the longest follow-up ends in an event, the weights are full and the risk is far too high.
    spared = np.unique(risks.group[(risks.weight > 0) & ~risks.event])
    return bool(risks.weight.all()) or len(spared) >= FEW


def _error_if_right(risks: EventRisks, observed: float) -> float:
    """Of the observed risk, if the model's were true: that of independent rows, times a design effect.

    The spread between patients is no measure by itself, since it shrinks when events are few.
    """
    errors = risks.weight * (risks.event - risks.risk - observed + risks.risk.mean())
    by_patient = np.bincount(np.unique(risks.group, return_inverse=True)[1], errors)
    by_row = float(errors @ errors)
    design_effect = max(1, float(by_patient @ by_patient) / max(by_row, 1e-12))
    by_chance = float(risks.weight**2 @ (risks.risk * (1 - risks.risk)))
    variance = design_effect * max(by_chance, by_row)
    return float(np.sqrt(variance) / risks.weight.sum())


def _at_fault(figure: Estimate, matters: tuple[float, float]) -> bool:
    return figure.excludes(1) and not matters[0] <= figure.value <= matters[1]


def _inside(figure: Estimate, limits: tuple[float, float]) -> bool:
    return limits[0] <= figure.low and figure.high <= limits[1]
