"""A fitted model: all that is needed to score and explain a patient."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.features.encoder import Encoder
from pdrisk.frozen import Frozen
from pdrisk.models.log_odds import probabilities
from pdrisk.parallel import in_blocks
from pdrisk.study.bag import Bag
from pdrisk.study.calibrator import Calibrator
from pdrisk.study.cut_offs import CutOffs
from pdrisk.study.recipe import Recipe
from pdrisk.study.reference import Reference

BLOCK = 1024  # rows that stay in the cache together
DECIMALS = 10  # past these, a sum depends on which rows were computed beside it


@dataclass(frozen=True)
class Risks:
    """Each (rows, classes)."""

    risk: Floats
    score: Floats  # before calibration
    low: Floats  # the lowest risk from any one of the bagged models
    high: Floats


class RiskModel(Frozen):
    cohort: Schema
    recipe: Recipe
    encoder: Encoder
    bag: Bag
    calibrator: Calibrator
    reference: Reference
    cut_offs: CutOffs
    has_signal: bool  # False: its out-of-fold ranking was no better than chance
    settings: dict[str, Any]  # the search's winner
    shares: dict[str, float]  # of each family in a blend
    selected: dict[str, float]  # variable or component → share of the bag that reads it
    networks_trained: int

    def inputs(self, patients: Patients) -> Floats:
        return self.bag.with_memories(self.encoder(patients.values), patients)

    def predict(self, patients: Patients, jobs: int = 1) -> Risks:
        if self.bag.memory_size:
            return self.risks(self.inputs(patients))

        def log_odds(values: Floats) -> Floats:
            return self.bag.log_odds(self.encoder(values))

        return self._risks(
            in_blocks([partial(log_odds, block) for block in _blocks(patients.values)], jobs)
        )

    def risks(self, inputs: Floats) -> Risks:
        return self._risks([self.bag.log_odds(block) for block in _blocks(inputs)])

    def _risks(self, blocks: list[Floats]) -> Risks:
        members = np.concatenate(blocks, axis=1)
        mean, each = members.mean(axis=0), self.calibrator(members)
        values = (self.calibrator(mean), probabilities(mean), each.min(axis=0), each.max(axis=0))
        return Risks(*(value.round(DECIMALS) for value in values))

    def reference_risk(self, event: int) -> float:
        """Where every explanation starts."""
        return float(self.reference.weight @ self.risks(self.reference.rows).risk[:, event])

    def reference_is_average(self, event: int) -> bool:
        """Whether that may be called the training patients' average risk."""
        return bool(abs(self.reference_risk(event) - self.reference.cohort_risk[event]) < 0.005)

    def cautions(self) -> list[str]:
        """What anyone who is shown this model's risks must be told."""
        cautions = []
        if self.cohort.synthetic:
            cautions.append(
                "This model was trained on synthetic patients, and says nothing about real ones."
            )
        if not self.has_signal:
            cautions.append(
                "This model found no usable signal: do not rely on how it ranks patients."
            )
        return cautions

    def class_named(self, name: str | None) -> int:
        """By default the event, or the last of several classes."""
        classes = self.cohort.classes
        if name is not None and name not in classes:
            raise InputError(
                f"The model has no class {name!r}. Its classes are: {', '.join(classes)}."
            )
        return len(classes) - 1 if name is None else classes.index(name)

    def threshold(self, event: int) -> float:
        """The recipe's own threshold."""
        youden = float(self.cut_offs.youden[event])
        return min(youden, 0.5) if self.recipe.threshold == "lower" else youden


def _blocks(rows: Floats) -> list[Floats]:
    return np.array_split(rows, 1 + len(rows) // BLOCK)
