"""Patients with their outcomes: what a model is trained and judged on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pdrisk.cohort.audit import Findings
from pdrisk.cohort.clock import Clock
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints, Texts


@dataclass(frozen=True)
class FollowUp:
    duration: Floats  # from each row's prediction to its event, competing event or censoring
    event: Bools  # follow-up ended with the event, whether before or after the horizon
    competing: Bools
    horizon: float

    def take(self, rows: Ints) -> Self:
        return type(self)(self.duration[rows], self.event[rows], self.competing[rows], self.horizon)

    def weights(self) -> Floats:
        """Inverse Kaplan-Meier chance of staying under follow-up; 0 if censored early."""
        censored = ~(self.event | self.competing)
        times, position = np.unique(self.duration, return_inverse=True)
        lost = np.bincount(position, weights=censored)
        later = len(position) - np.cumsum(np.bincount(position))
        # At a tie events come first, so they are not at risk of being censored then.
        staying = np.cumprod(1 - lost / np.maximum(later + lost, 1))
        before = np.searchsorted(times, np.minimum(self.duration, self.horizon))
        known = ~censored | (self.duration >= self.horizon)
        return known / np.append(1.0, staying)[before]


@dataclass(frozen=True)
class Cohort:
    patients: Patients
    outcome: Ints  # a position in `classes` for each row
    classes: tuple[str, ...]  # with two, the second is the event
    spec: CohortSpec
    name: str = ""
    centre: Texts | None = None
    follow_up: FollowUp | None = None
    episodic: bool = False  # patients have rows in time order, and history variables
    synthetic: bool = False
    findings: Findings = field(default_factory=Findings)

    statuses: tuple[str, ...] = ()  # every value of the outcome column
    source: str = ""  # the `digest` of the files that it was read from

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def clock(self) -> Clock:
        return self.patients.clock

    @property
    def horizon(self) -> float | None:
        """In the clock's unit."""
        return None if self.follow_up is None else self.follow_up.horizon

    @cached_property
    def weight(self) -> Floats:
        """Censoring weights, from these rows alone, so a training share learns its own."""
        return np.ones(len(self)) if self.follow_up is None else self.follow_up.weights()

    @property
    def class_shares(self) -> Floats:
        """Each class's observed risk."""
        return np.bincount(self.outcome, self.weight, len(self.classes)) / self.weight.sum()

    @property
    def patients_by_class(self) -> Ints:
        """Of those whose outcome is known. A patient with several rows may be in several classes."""
        known, group = self.weight > 0, self.patients.group
        classes = range(len(self.classes))
        return np.array([len(np.unique(group[known & (self.outcome == k)])) for k in classes])

    @property
    def row_name(self) -> str:
        return "episode" if self.episodic else "row"

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            patients=self.patients.take(rows),
            outcome=self.outcome[rows],
            centre=None if self.centre is None else self.centre[rows],
            follow_up=None if self.follow_up is None else self.follow_up.take(rows),
        )


def judged_classes(classes: int) -> range:
    """Those that are set against the rest in turn: of two, the event alone."""
    return range(classes) if classes > 2 else range(1, 2)


def event_name(spec: CohortSpec, classes: tuple[str, ...]) -> str:
    """What is predicted: the event or, of several classes, their column."""
    return spec.outcome if len(classes) > 2 or classes[1] == "event" else classes[1]
