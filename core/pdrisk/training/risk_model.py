"""A fitted model: all that is needed to score and explain a patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.evaluate.thresholds import HALF, DecisionRule
from pdrisk.features.encoder import Encoder, Projection
from pdrisk.features.sequences import Sequences
from pdrisk.models.fitted import AnyFittedModel
from pdrisk.models.fitted.base import Walks
from pdrisk.models.fitted.networks import Layers, Recurrent
from pdrisk.models.objectives import Hazards, Objective
from pdrisk.record.clock import SAME_HORIZON, Horizon
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.support.parallel import in_blocks
from pdrisk.support.time_units import DAYS_IN, length_of_time, parse_span
from pdrisk.training.calibrator import SMALLEST_RISK, Calibrator, CutOffs
from pdrisk.training.drift import Drift, calendar_days
from pdrisk.training.parts import Parts
from pdrisk.training.recipe import Recipe
from pdrisk.training.reference import Reference
from pdrisk.training.tested import Tested


class Bag(Frozen):
    """One member for each fold; each member is the same weighted mix of parts, in margins.

    Its inputs are the encoder's columns, then each LSTM's memory of the earlier episodes. With
    that memory spelt out, every model is a function of one row, and is explained the same way.
    """

    members: tuple[tuple[AnyFittedModel, ...], ...]
    weights: Array  # (parts,)
    projection: Projection | None = None

    @property
    def _parts(self) -> list[AnyFittedModel]:
        return [part for member in self.members for part in member]

    @property
    def memory_size(self) -> int:
        return sum(part.memory_size for part in self._parts if isinstance(part, Recurrent))

    def with_memories(self, columns: Floats, patients: Patients) -> Floats:
        if not self.memory_size:
            return columns
        steps, own = Sequences.of(patients).steps(), self._projected(columns)
        memories = [
            part.memories(own, steps) for part in self._parts if isinstance(part, Recurrent)
        ]
        return np.hstack([columns, *memories])

    def margins(self, inputs: Floats) -> Floats:
        """(members, rows, width)"""
        inputs = self._projected(inputs, self.memory_size)
        each = [
            part.margins(inputs if read is None else inputs[:, read])
            for part, read in self._readers(inputs.shape[1])
        ]
        parts = np.reshape(each, (len(self.members), len(self.weights), *each[0].shape))
        return np.einsum("p,mp...->m...", self.weights.astype(parts.dtype), parts)

    def along(self, walks: Walks) -> Floats:
        """The members' mean at every point of the walks."""
        if self.projection is not None:  # a component moves with every variable, so no short cut
            return walks.evaluate(lambda rows: self.margins(rows).mean(axis=0))
        shares = (np.tile(self.weights, len(self.members)) / len(self.members)).tolist()
        parts = list(zip(shares, self._readers(walks.start.shape[1]), strict=True))
        networks = [(share, part) for share, (part, _) in parts if isinstance(part, Layers)]
        others = [
            share * part.along(walks if read is None else walks.columns(read))
            for share, (part, read) in parts
            if not isinstance(part, Layers)
        ]
        if networks:
            others.append(Layers.summed_along(networks, walks))
        return np.sum(others, axis=0)

    def _projected(self, inputs: Floats, memory_size: int = 0) -> Floats:
        if self.projection is None:
            return inputs
        columns, memories = np.hsplit(inputs, [inputs.shape[1] - memory_size])
        return np.hstack([self.projection(columns), memories])

    def _readers(self, inputs: int) -> Iterator[tuple[AnyFittedModel, Ints | None]]:
        """Each part, with the inputs that it reads if not all."""
        shared = start = inputs - self.memory_size
        for part in self._parts:
            if isinstance(part, Recurrent):
                yield part, np.r_[:shared, start : start + part.memory_size]
                start += part.memory_size
            else:
                yield part, None


BLOCK = 1024  # rows that stay in the cache together
_SAME_RISK = 0.005  # half a point
DECIMALS = 10  # past these, a sum depends on which rows were computed beside it


@dataclass(frozen=True)
class Risks:
    """Each (rows, classes)."""

    risk: Floats
    score: Floats  # before calibration
    low: Floats  # the lowest risk from any one of the bagged models
    high: Floats


@dataclass(frozen=True, eq=False)
class RiskModel:
    schema: Schema
    recipe: Recipe
    encoder: Encoder
    bag: Bag
    objective: Objective
    calibrator: Calibrator  # for patients seen now
    drift: Drift | None
    parts: Parts | None  # of the event, such as death and transfer
    references: tuple[Reference, ...]  # one for each horizon
    all_cut_offs: tuple[CutOffs, ...]
    has_signal: bool  # False: its out-of-fold ranking was no better than chance
    settings: dict[str, Any]  # the search's winner
    shares: dict[str, float]  # of each family in a blend
    selected: dict[str, float]  # variable or component → share of the bag that reads it
    networks_trained: int
    tested: tuple[Tested, ...] = ()  # at each horizon, once a run has judged it

    @property
    def place(self) -> int:
        """Of the horizon that its risks are for. One that it was not trained for goes by the main."""
        lengths = np.array([one.length for one in self.schema.horizons] or [0])
        near = np.isclose(lengths, self.schema.horizon or 0, rtol=SAME_HORIZON)
        return int(near.argmax())

    @property
    def reference(self) -> Reference:
        return self.references[self.place]

    @property
    def cut_offs(self) -> CutOffs:
        return self.all_cut_offs[self.place]

    @property
    def end(self) -> float | None:
        """How far its curves go; None for a model of yes or no."""
        return float(self.objective.edges[-1]) if isinstance(self.objective, Hazards) else None

    def at(self, horizon: float | None) -> Self:
        """With its risks for another time, on its own clock, if it gives risk over time."""
        if self.end is None or horizon is None or horizon == self.schema.horizon:
            return self
        if horizon > self.end * (1 + SAME_HORIZON):
            end = length_of_time(self.end, self.schema.clock.unit)
            why = (
                "since repeated predictions stop at their longest horizon. Train it with this one too"
                if self.schema.spec.every
                else "after which too few of its patients remained. Choose an earlier horizon"
            )
            raise InputError(f"The model gives risks up to {end}, {why}.", "horizon")
        return replace(self, schema=self.schema.but(horizon=horizon))

    @property
    def at_rule_horizon(self) -> Self:
        """At the horizon that its threshold and bands are for."""
        horizons = self.schema.horizons
        return self.at(horizons[self.place].length if horizons else None)

    def for_cohort(self, cohort: Cohort) -> Self:
        """At that cohort's horizon, whatever its clock."""
        if cohort.horizon is None:
            return self
        return self.at(round(cohort.horizon * self.schema.steps_in_one_of(cohort), 9))

    def horizons(self, spans: Sequence[float | str]) -> list[Horizon]:
        """As the user typed them, on its own clock. Raises unless it gives a risk at each."""
        clock, found = self.schema.clock, []
        for span in spans:
            length, unit = parse_span(span)
            if unit and not clock.unit:
                raise InputError(
                    "This model does not know its unit of time. Give the horizon as a plain number.",
                    "horizon",
                )
            length = round(length * DAYS_IN[unit] / clock.days, 9) if unit else length
            is_own = np.isclose(length, self.schema.horizon or 0, rtol=SAME_HORIZON)
            if self.end is None and not is_own:
                raise InputError(
                    "This model gives a risk for its own horizon alone. For risk over time, "
                    "train the blend or cox on a cohort with follow-up.",
                    "horizon",
                )
            self.at(length)  # raises past the end of its curves
            found.append(
                Horizon(span=span if isinstance(span, str) else f"{span:g}", length=length)
            )
        return found

    def inputs(self, patients: Patients) -> Floats:
        return self.bag.with_memories(self.encoder(patients.values), patients)

    def predict(self, patients: Patients, jobs: int = 1, as_then: bool = False) -> Risks:
        """`as_then` gives each row the level of risk of its own date, and not today's."""
        return self._risks(self._members(patients, jobs), self._shift(patients) if as_then else 0)

    def curves(self, patients: Patients, times: Floats, as_then: bool = False) -> Floats:
        """(rows, times, causes): the chance that the event, or a competing one, has come by then."""
        margins = self.calibrator.margins(self._members(patients).mean(axis=0))
        margins = margins + self._shift(patients) if as_then else margins
        curves = np.stack([self.calibrator.incidence(margins, time) for time in times], axis=1)
        # Squeezed as its risks are, but from a start at 0.
        curves *= 1 - 2 * SMALLEST_RISK
        curves[:, np.asarray(times) > 0, 0] += SMALLEST_RISK
        return curves.round(DECIMALS)

    def average_curve(self, times: Floats) -> Floats:
        """The event's, for the patients that it learned from."""
        margins = self.calibrator.margins(self.bag.margins(self.reference.rows).mean(axis=0))
        risks = (self.calibrator.incidence(margins, time)[:, 0] for time in times)
        return np.array([self.reference.weight @ risk for risk in risks])

    def risk_from_now(self, patients: Patients, waited: Floats) -> Floats:
        """Of the event by the horizon, for rows that have been free of it for so long already."""
        margins = self.calibrator.margins(self._members(patients).mean(axis=0))
        risk = self.calibrator.incidence(margins, self.schema.horizon or 0, waited)
        return (SMALLEST_RISK + risk[:, 0] * (1 - 2 * SMALLEST_RISK)).round(DECIMALS)

    @property
    def part_names(self) -> tuple[str, ...]:
        return self.parts.names if self.parts else ()

    def part_risks(
        self, patients: Patients, risk: Floats, waited: Floats | float = 0
    ) -> dict[str, Floats]:
        """These rows' `risk` by the horizon, shared out among the event's parts, if it has any."""
        if self.parts is None:
            return {}
        columns, objective = self.encoder(patients.values), self.calibrator.objective
        if isinstance(objective, Hazards):
            # Each interval has its own shares, so no part's risk falls as the horizon grows.
            margins = self.calibrator.margins(self._members(patients).mean(axis=0)).astype(float)
            horizon, edges = self.schema.horizon or 0, objective.edges
            by_edge = [
                objective.but(edges=edges.clip(0, edge)).incidence(margins, horizon, waited)[:, :1]
                for edge in edges
            ]
            each = [self.parts.shares(columns, trend) for trend in objective.trend]
            shares = ((np.diff(by_edge, axis=0) + 1e-30) * each).sum(axis=0)
            shares /= shares.sum(axis=1, keepdims=True)
        else:
            shares = self.parts.shares(columns)
        return dict(zip(self.parts.names, (risk * shares.T).round(DECIMALS), strict=True))

    def having_waited(self, time: float) -> Self:
        """The same for one patient, as a model whose clock starts now."""
        if not time or not isinstance(self.objective, Hazards):
            return self
        edges = (self.objective.edges - time).clip(0)
        calibrator = self.calibrator.but(objective=self.calibrator.objective.but(edges=edges))
        return replace(
            self, objective=self.objective.but(edges=edges), calibrator=calibrator, drift=None
        )

    def _members(self, patients: Patients, jobs: int = 1) -> Floats:
        """Each member's margins."""
        if self.bag.memory_size:
            return self._margins_of_inputs(self.inputs(patients))
        tasks = [partial(self._margins_of_values, block) for block in _blocks(patients.values)]
        return np.concatenate(in_blocks(tasks, jobs), axis=1)

    def _margins_of_values(self, values: Floats) -> Floats:
        return self.bag.margins(self.encoder(values))

    def _margins_of_inputs(self, inputs: Floats) -> Floats:
        return np.concatenate([self.bag.margins(block) for block in _blocks(inputs)], axis=1)

    def _shift(self, patients: Patients) -> Floats | float:
        """Of each row's calibrated margins, to the level of its own date."""
        days = calendar_days(patients)
        return 0 if days is None or self.drift is None else self.drift.at(days)

    def as_of(self, patients: Patients) -> Self:
        """With the level of risk of this one row's date."""
        if self.drift is None or (days := calendar_days(patients)) is None:
            return self
        return replace(self, calibrator=self.calibrator.shifted(self.drift.at(days)[0]), drift=None)

    def risks(self, inputs: Floats) -> Risks:
        return self._risks(self._margins_of_inputs(inputs))

    def _risks(self, members: Floats, shift: Floats | float = 0) -> Risks:
        mean, horizon = members.mean(axis=0), self.schema.horizon
        risk, each = (
            self.calibrator.risks(self.calibrator.margins(one) + shift, horizon)
            for one in (mean, members)
        )
        values = (risk, self.objective.risks(mean, horizon), each.min(axis=0), each.max(axis=0))
        return Risks(*(value.round(DECIMALS) for value in values))

    def reference_risk(self, event: int) -> float:
        """Where every explanation starts."""
        return float(self.reference.weight @ self.risks(self.reference.rows).risk[:, event])

    def reference_is_average(self, event: int) -> bool:
        """Whether that may be called the training patients' average risk."""
        return bool(
            abs(self.reference_risk(event) - self.reference.cohort_risk[event]) < _SAME_RISK
        )

    def class_named(self, name: str | None) -> int:
        """By default the event, or the last of several classes."""
        classes = self.schema.classes
        if name is not None and name not in classes:
            raise InputError(
                f"The model has no class {name!r}. Its classes are: {', '.join(classes)}."
            )
        return len(classes) - 1 if name is None else classes.index(name)

    def threshold(self, event: int) -> float:
        """The one that the user chose, or else the recipe's."""
        youden = float(self.cut_offs.youden[event])
        own = min(youden, HALF) if self.recipe.threshold == "lower" else youden
        return self.cut_offs.chosen.get(self.schema.classes[event], own)

    def decision_rule(self, event: int) -> DecisionRule:
        low, high = self.cut_offs.bands[event].tolist()
        return DecisionRule(event, self.threshold(event), (low, high))


def _blocks(rows: Floats) -> list[Floats]:
    return np.array_split(rows, 1 + len(rows) // BLOCK)
