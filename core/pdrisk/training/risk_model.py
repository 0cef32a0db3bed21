"""A fitted model: all that is needed to score and explain a patient."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.features.encoder import Encoder, Projection
from pdrisk.features.sequences import Sequences
from pdrisk.models.fitted import AnyFittedModel
from pdrisk.models.fitted.base import Walks
from pdrisk.models.fitted.networks import Recurrent
from pdrisk.models.objectives import probabilities
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.support.parallel import in_blocks
from pdrisk.training.calibrator import Calibrator, CutOffs, bounded_risk
from pdrisk.training.drift import Drift, calendar_days
from pdrisk.training.recipe import Recipe
from pdrisk.training.reference import Reference


class Bag(Frozen):
    """One member for each fold; each member is the same weighted mix of parts, in log-odds.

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

    def log_odds(self, inputs: Floats) -> Floats:
        """(members, rows, width)"""
        inputs = self._projected(inputs, self.memory_size)
        return self._mixed(
            [
                part.log_odds(inputs if read is None else inputs[:, read])
                for part, read in self._readers(inputs.shape[1])
            ]
        )

    def along(self, walks: Walks) -> Floats:
        """The members' mean at every point of the walks."""
        if self.projection is not None:  # a component moves with every variable, so no short cut
            return walks.evaluate(lambda rows: self.log_odds(rows).mean(axis=0))
        readers = self._readers(walks.start.shape[1])
        return self._mixed(
            [part.along(walks if read is None else walks.columns(read)) for part, read in readers]
        ).mean(axis=0)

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

    def _mixed(self, log_odds: list[Floats]) -> Floats:
        parts = np.reshape(log_odds, (len(self.members), len(self.weights), *log_odds[0].shape))
        return np.einsum("p,mp...->m...", self.weights.astype(parts.dtype), parts)


BLOCK = 1024  # rows that stay in the cache together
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
    calibrator: Calibrator  # for patients seen now
    drift: Drift | None
    reference: Reference
    cut_offs: CutOffs
    has_signal: bool  # False: its out-of-fold ranking was no better than chance
    settings: dict[str, Any]  # the search's winner
    shares: dict[str, float]  # of each family in a blend
    selected: dict[str, float]  # variable or component → share of the bag that reads it
    networks_trained: int

    def inputs(self, patients: Patients) -> Floats:
        return self.bag.with_memories(self.encoder(patients.values), patients)

    def predict(self, patients: Patients, jobs: int = 1, as_then: bool = False) -> Risks:
        """`as_then` gives each row the level of risk of its own date, and not today's."""
        if self.bag.memory_size:
            blocks = [self.bag.log_odds(block) for block in _blocks(self.inputs(patients))]
        else:
            blocks = in_blocks(
                [partial(self._log_odds, block) for block in _blocks(patients.values)], jobs
            )
        days = calendar_days(patients) if as_then else None
        return self._risks(blocks, 0 if days is None or self.drift is None else self.drift.at(days))

    def as_of(self, patients: Patients) -> Self:
        """With the level of risk of this one row's date."""
        if self.drift is None or (days := calendar_days(patients)) is None:
            return self
        return replace(self, calibrator=self.calibrator.shifted(self.drift.at(days)[0]), drift=None)

    def _log_odds(self, values: Floats) -> Floats:
        return self.bag.log_odds(self.encoder(values))

    def risks(self, inputs: Floats) -> Risks:
        return self._risks([self.bag.log_odds(block) for block in _blocks(inputs)])

    def _risks(self, blocks: list[Floats], shift: Floats | float = 0) -> Risks:
        members = np.concatenate(blocks, axis=1)
        mean, each = members.mean(axis=0), bounded_risk(self.calibrator.log_odds(members) + shift)
        values = (
            bounded_risk(self.calibrator.log_odds(mean) + shift),
            probabilities(mean),
            each.min(axis=0),
            each.max(axis=0),
        )
        return Risks(*(value.round(DECIMALS) for value in values))

    def reference_risk(self, event: int) -> float:
        """Where every explanation starts."""
        return float(self.reference.weight @ self.risks(self.reference.rows).risk[:, event])

    def reference_is_average(self, event: int) -> bool:
        """Whether that may be called the training patients' average risk."""
        return bool(abs(self.reference_risk(event) - self.reference.cohort_risk[event]) < 0.005)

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
        own = min(youden, 0.5) if self.recipe.threshold == "lower" else youden
        return self.cut_offs.chosen.get(self.schema.classes[event], own)

    def decision_rule(self, event: int) -> DecisionRule:
        low, high = self.cut_offs.bands[event].tolist()
        return DecisionRule(event, self.threshold(event), (low, high))


def _blocks(rows: Floats) -> list[Floats]:
    return np.array_split(rows, 1 + len(rows) // BLOCK)
