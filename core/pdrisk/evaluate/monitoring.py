"""Whether a model is still right: what happened against what it predicted since its data end."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.intervals import Estimate, Z
from pdrisk.evaluate.performance import Metrics
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.evaluate.verdict import POOR_AUC, Verdict

FEWEST_EVENTS = 25  # patients, before a quiet result means anything
MATTERS = 1.2  # observed against expected, either way
_MOST_YEARS_IN_HALVES = 3
Status = Literal["too_early", "too_low", "too_high", "ranks_badly", "faulty", "holds"]


@dataclass(frozen=True)
class Period:
    name: str
    expected: float
    observed: Estimate  # empty while too few of its predictions have reached the horizon


@dataclass(frozen=True)
class Monitoring:
    metrics: Metrics
    events: int  # patients
    ratio: Estimate  # observed over expected, allowing for chance in the training cohort too
    periods: tuple[Period, ...]

    @property
    def status(self) -> Status:
        if self.ratio.excludes(1) and not 1 / MATTERS < self.ratio.value < MATTERS:
            return "too_low" if self.ratio.value > 1 else "too_high"
        verdict, enough = Verdict(self.metrics), self.events >= FEWEST_EVENTS
        if enough and self.metrics.auc.high < POOR_AUC:
            return "ranks_badly"
        if verdict.faults or (enough and verdict.calibration == "unusable"):
            return "faulty"
        return "holds" if enough else "too_early"


def monitor(
    cohort: Cohort, risks: EventRisks, metrics: Metrics, training_events: int
) -> Monitoring:
    """`cohort` holds the rows of `risks`, and has dates."""
    against, own = metrics.observed_expected, Z**2 / max(training_events, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        below, above = (
            np.sqrt(np.log(end / against.value) ** 2 + own) for end in (against.low, against.high)
        )
    ratio = Estimate(against.value, against.value / np.exp(below), against.value * np.exp(above))
    dates = pd.to_datetime(np.asarray(cohort.patients.time), unit="D")
    enough = cohort.patients_by_class.min() >= 2 * FEWEST_EVENTS
    halves = enough and dates.year.nunique() <= _MOST_YEARS_IN_HALVES
    keys, periods = np.asarray(2 * dates.year + (dates.month > 6 if halves else 0)), []
    for key in np.unique(keys):
        rows = np.flatnonzero(keys == key)
        part = cohort.take(rows)
        theirs = replace(risks.take(rows), weight=part.weight)
        reached = part.follow_up is None or part.follow_up.enough_reach_horizon
        observed = Estimate()
        if reached:
            observed = theirs.patients.share(theirs.event, theirs.weight)
        year, half = divmod(key, 2)
        name = f"{('Jan–Jun', 'Jul–Dec')[half]} {year}" if halves else f"{year}"
        periods.append(Period(name, float(theirs.risk.mean()), observed))
    return Monitoring(metrics, len(np.unique(risks.group[risks.event])), ratio, tuple(periods))
