"""Which part of the event it would be, such as a death or a transfer, if it came.

This is the vertical modelling of Nicolaie and others (2010). The model gives the risk of the whole
event, and a multinomial ridge regression on those who had it shares that risk out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from pdrisk.cohort.cohort import Cohort
from pdrisk.features.encoder import Encoder
from pdrisk.models.objectives import Hazards, Objective
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.support.frozen import Array, Frozen
from pdrisk.support.ridge import fit_ridge

FEWEST_IN_A_PART = 10  # patients
MOST_PARTS = 4
OTHER = "other"
_OR_OTHER = f" or {OTHER}"
_KIND_NAMES = {"recovered": "recovery", "moved": "moving away"}
_FIRST = ("death", "transfer")
_PENALTIES = (4.0, 12.0, 36.0, 108.0, 324.0)
_TREND_SCALE = 4.0  # the trend runs from -0.5 to 0.5; so scaled, it varies as a column does
_RULED_OUT = 0.1  # the belief that is left in one share for everyone
_PRIOR_PATIENTS = 10  # what the old shares count for in a recalibration
_LEVELLING_STEPS = 20


def ending_name(spec: CohortSpec, ending: str) -> str:
    """Its kind, where that is known, so that all deaths are one part."""
    if (kind := spec.kind_of(ending)) and kind != "still":
        return _KIND_NAMES.get(kind, kind)
    if ending.lower() == OTHER:
        return OTHER
    return ending if any(map(str.isalpha, ending)) else f"{spec.outcome} {ending}"


@dataclass(frozen=True)
class _Events:
    """The rows whose event came within the model's reach."""

    rows: Ints
    name: Texts
    group: Ints
    trend: Floats  # of the interval in which it came
    weight: Floats  # they sum to the number of patients, whose repeated rows are near-copies

    @classmethod
    def of(cls, cohort: Cohort, objective: Objective, scale: float = 1) -> Self | None:
        """`scale` is from the cohort's clock to the objective's."""
        follow_up = cohort.follow_up
        if follow_up is None or follow_up.ending is None or cohort.spec.next:
            return None
        if isinstance(objective, Hazards):
            time = follow_up.duration * scale
            rows = np.flatnonzero(follow_up.event & (time <= objective.edges[-1]))
            trend = objective.trend[np.searchsorted(objective.edges, time[rows]).clip(1) - 1]
            weight: Floats = np.ones(len(rows))
        else:
            rows = np.flatnonzero(cohort.outcome)
            trend, weight = np.zeros(len(rows)), cohort.weight[rows]
        if not len(rows):
            return None
        endings, which = np.unique(follow_up.ending[rows], return_inverse=True)
        names = np.array([ending_name(cohort.spec, str(one)) for one in endings], object)
        group = cohort.patients.group[rows]
        return cls(rows, names[which], group, trend, weight * len(np.unique(group)) / weight.sum())

    def _patients(self, rows: Bools) -> int:
        return len(np.unique(self.group[rows]))

    def part_names(self) -> list[str]:
        """Rare endings are one last part or, if even together they are too few, join the last."""
        counts = {
            name: self._patients(self.name == name) for name in sorted({*self.name} - {OTHER})
        }
        common = [name for name, count in counts.items() if count >= FEWEST_IN_A_PART]
        common.sort(key=lambda name: _FIRST.index(name) - 2 if name in _FIRST else 1 / counts[name])
        if len(common) <= MOST_PARTS and np.isin(self.name, common).all():
            return common
        common = common[: MOST_PARTS - 1]
        if self._patients(~np.isin(self.name, common)) >= FEWEST_IN_A_PART:
            return [*common, OTHER]
        return [*common[:-1], *(last + _OR_OTHER for last in common[-1:])]

    def marks(self, names: tuple[str, ...]) -> Floats:
        """(rows, parts) with each row's weight under its part, if it has one."""
        marks = self.name[:, None] == np.array(names, object)
        if names[-1] == OTHER or names[-1].endswith(_OR_OTHER):
            marks[:, -1] = ~marks[:, :-1].any(axis=1)
        return marks * self.weight[:, None]


class Parts(Frozen):
    """Given the event in interval k, the parts' log-odds are `columns @ weight + trend[k] * late`."""

    names: tuple[str, ...]
    weight: Array  # (the encoder's columns, parts)
    late: Array  # (parts,)
    intercept: Array
    personal: bool  # False: there was little sign that the shares differ between patients

    @classmethod
    def fit(
        cls, cohort: Cohort, encoder: Encoder, objective: Objective, usable: Bools
    ) -> Self | None:
        """None unless the event has two parts or more. It reads the `usable` variables alone."""
        events = _Events.of(cohort, objective)
        if events is None or len(names := tuple(events.part_names())) < 2:
            return None
        columns = encoder(cohort.patients.values[events.rows])
        is_mark = encoder.is_mark
        spread = columns.std(axis=0)
        scale = usable[encoder.owner] / np.where(is_mark | (spread < 1e-6), 1, spread)
        inputs = np.column_stack([columns * scale, events.trend * _TREND_SCALE])
        ages = np.array([one.demographic == "age" for one in cohort.patients.variables])
        is_age = np.append(ages[encoder.owner] & ~is_mark, False)
        weights, intercept, constant = _averaged_ridge(inputs, events.marks(names), is_age)
        return cls(
            names=names,
            weight=weights[:-1] * scale[:, None],
            late=weights[-1] * _TREND_SCALE,
            intercept=intercept,
            personal=constant < _RULED_OUT,
        )

    def shares(self, columns: Floats, trend: Floats | float = 0) -> Floats:
        """(rows, parts), which sum to 1."""
        return softmax(columns @ self.weight + np.outer(trend, self.late) + self.intercept, axis=1)

    def levelled(
        self, cohort: Cohort, encoder: Encoder, objective: Objective, scale: float
    ) -> Self:
        """With another cohort's mix, unless its endings cannot be told to be these parts."""
        events = _Events.of(cohort, objective, scale)
        named = {name.removesuffix(_OR_OTHER) for name in self.names} - {OTHER}
        if events is None or not named <= {*events.name}:
            return self
        marks, columns = events.marks(self.names), encoder(cohort.patients.values[events.rows])
        weight, parts = marks.sum(axis=1), self
        before = np.average(self.shares(columns, events.trend), 0, weight)
        wanted = (marks.sum(axis=0) + _PRIOR_PATIENTS * before) / (weight.sum() + _PRIOR_PATIENTS)
        for _ in range(_LEVELLING_STEPS):
            expected = np.average(parts.shares(columns, events.trend), 0, weight)
            parts = parts.but(intercept=parts.intercept + np.log(wanted / expected))
        return parts


def _averaged_ridge(inputs: Floats, marks: Floats, is_age: Bools) -> tuple[Floats, Floats, float]:
    """The mean of several ridge regressions, by their evidence, and a constant share's part in it.

    Few events cannot choose a penalty by cross-validation, and this needs no random numbers.
    At even odds no column matters. At even odds too the age is spared the others' penalty: it is
    known to tell deaths from transfers, and would be lost among a hundred other columns.
    """
    priors = [(np.zeros(len(is_age)), 1.0)]
    priors += [(np.full(len(is_age), one**-0.5), 1 / len(_PENALTIES)) for one in _PENALTIES]
    if is_age.any():
        priors += [(np.where(is_age, _PENALTIES[0] ** -0.5, sd), odds) for sd, odds in priors]
    weights, intercepts, evidence = zip(
        *(_ridge(inputs, marks, sd) for sd, _ in priors), strict=True
    )
    belief = softmax(np.log([odds for _, odds in priors]) + evidence)
    return np.average(weights, 0, belief), np.average(intercepts, 0, belief), float(belief[0])


def _ridge(inputs: Floats, marks: Floats, sd: Floats) -> tuple[Floats, Floats, float]:
    """Weights with these prior standard deviations, intercepts, and Laplace's log evidence."""
    weight, overall = marks.sum(axis=1, keepdims=True), marks.sum(axis=0) / marks.sum()

    def loss(margins: Floats) -> tuple[float, Floats]:
        logs = log_softmax(margins, axis=1)
        return -float((marks * logs).sum()), weight * np.exp(logs) - marks

    scaled = inputs * sd
    weights, intercept = fit_ridge(scaled, loss, len(overall), penalty=1)
    centred = (scaled - np.average(scaled, 0, weight[:, 0])) * np.sqrt(weight)
    curvature = np.outer(
        np.linalg.svd(centred, compute_uv=False) ** 2,
        np.linalg.eigvalsh(np.diag(overall) - np.outer(overall, overall)).clip(0),
    )
    complexity = (weights**2).sum() + np.log1p(curvature).sum()
    evidence = -loss(scaled @ weights + intercept)[0] - complexity / 2
    return weights * sd[:, None], intercept, evidence
