"""Patients with their outcomes: what a model is trained and judged on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pdrisk.cohort.audit import Findings
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.survival import FollowUp, with_leaving
from pdrisk.record.clock import Clock, Horizon, Schedule
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import ByRow, Floats, Ints, Texts


@dataclass(frozen=True)
class Target(ByRow):
    """What a model learns to give: each row's class, or the cause and the time of its ending."""

    label: Ints
    time: Floats | None = None


@dataclass(frozen=True)
class Cohort:
    patients: Patients
    outcome: Ints  # a position in `classes` for each row
    classes: tuple[str, ...]  # with two, the second is the event
    spec: CohortSpec
    name: str = ""
    centre: Texts | None = None
    follow_up: FollowUp | None = None  # at the horizon that `outcome` is for
    horizons: tuple[Horizon, ...] = ()  # the main one first
    schedule: Schedule = Schedule.START
    synthetic: bool = False
    findings: Findings = field(default_factory=Findings)

    statuses: tuple[str, ...] = ()  # every value of the outcome column
    source: str = ""  # the `digest` of the files that it was read from
    owner: str = ""  # the stored cohort that it is, to which its runs belong
    row_name: str = "row"  # what each row is: an episode, a visit, a prediction, or just a row
    comparators: dict[str, Floats] = field(default_factory=dict)  # existing scores, by column

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def clock(self) -> Clock:
        return self.patients.clock

    @property
    def horizon(self) -> float | None:
        """In the clock's unit."""
        return None if self.follow_up is None else self.follow_up.horizon

    def at(self, horizon: float | None) -> Self:
        """The same rows, with their outcomes by another time."""
        if self.follow_up is None or horizon is None or horizon == self.horizon:
            return self
        follow_up = replace(self.follow_up, horizon=horizon)
        return replace(self, outcome=follow_up.outcome, follow_up=follow_up)

    def with_horizon_first(self) -> Self:
        """The one that it is `at` becomes the main one, which is all that a yes or no learns."""
        horizons = sorted(self.horizons, key=lambda one: one.length != self.horizon)
        if tuple(horizons) == self.horizons:
            return self
        spec = self.spec.but(horizon=[one.span for one in horizons])
        return replace(self, horizons=tuple(horizons), spec=spec)

    def target(self, hazards: bool) -> Target:
        if hazards and self.follow_up is not None:
            return Target(self.follow_up.cause, self.follow_up.duration)
        return Target(self.outcome)

    @cached_property
    def with_own_censoring(self) -> Self:
        """With the model of censoring, if one is needed, learned from these rows alone."""
        if self.follow_up is None:
            return self
        furthest = max((one.length for one in self.horizons), default=self.follow_up.horizon)
        modelled = with_leaving(replace(self.follow_up, horizon=furthest), self.patients)
        return replace(self, follow_up=replace(self.follow_up, leaving=modelled.leaving))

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

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            patients=self.patients.take(rows),
            outcome=self.outcome[rows],
            centre=None if self.centre is None else self.centre[rows],
            comparators={name: values[rows] for name, values in self.comparators.items()},
            follow_up=None if self.follow_up is None else self.follow_up.take(rows),
        )

    def first_predictions(self) -> Self:
        """Where a prediction is repeated at fixed steps, each spell once, as it began."""
        return (
            self.take(np.unique(self.patients.row, return_index=True)[1])
            if self.spec.every
            else self
        )


def judged_classes(classes: int) -> range:
    """Those that are set against the rest in turn: of two, the event alone."""
    return range(classes) if classes > 2 else range(1, 2)


def event_name(spec: CohortSpec, classes: tuple[str, ...]) -> str:
    """What is predicted: the event or, of several classes, their column."""
    return spec.outcome if len(classes) > 2 or classes[1] == "event" else classes[1]
