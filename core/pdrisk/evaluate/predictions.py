"""Held-out predictions: all that evaluation ever sees."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pdrisk.cohort.cohort import judged_classes
from pdrisk.evaluate.bootstrap import BootstrapSample, PatientTotals
from pdrisk.support.arrays import Bools, ByRow, Floats, Ints


@dataclass(frozen=True)
class EventRisks(ByRow):
    """One class against the rest."""

    event: Bools
    risk: Floats  # calibrated
    score: Floats  # before calibration
    weight: Floats  # 0 for a row censored before the horizon
    group: Ints  # the patient, who is the unit that the bootstrap draws
    fold: Ints

    @cached_property
    def patients(self) -> PatientTotals:
        return PatientTotals(self.group)

    @cached_property
    def drawn(self) -> BootstrapSample:
        return BootstrapSample.of(self.event, self.risk, self.weight, self.patients)

    def uncalibrated(self) -> Self:
        """The same rows with the score in the risk's place, so that any figure can judge it."""
        return replace(self, risk=self.score)


@dataclass(frozen=True)
class Predictions:
    position: Ints  # of each held-out row in its cohort
    outcome: Ints
    risk: Floats  # (rows, classes)
    score: Floats  # (rows, classes)
    weight: Floats
    group: Ints
    fold: Ints  # which model held the row out

    def of(self, event: int) -> EventRisks:
        return EventRisks(
            self.outcome == event,
            self.risk[:, event],
            self.score[:, event],
            self.weight,
            self.group,
            self.fold,
        )

    def each_class(self) -> list[EventRisks]:
        """The classes that are judged: the event, or each of more than two."""
        return [self.of(event) for event in judged_classes(self.risk.shape[1])]


@dataclass(frozen=True)
class RiskCurves:
    """Held-out rows' risks of the event over time."""

    times: Floats
    risk: Floats  # (rows, times)
