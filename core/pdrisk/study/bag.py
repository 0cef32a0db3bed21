"""The trained models that together give a patient's log-odds."""

from collections.abc import Iterator

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.patients import Patients
from pdrisk.features.projection import Projection
from pdrisk.features.sequences import Sequences
from pdrisk.frozen import Array, Frozen
from pdrisk.models.predictors import AnyPredictor
from pdrisk.models.predictors.recurrent import Recurrent
from pdrisk.models.predictors.walks import Walks


class Bag(Frozen):
    """One member for each fold; each member is the same weighted mix of parts, in log-odds.

    Its inputs are the encoder's columns, then each LSTM's memory of the earlier episodes. With
    that memory spelt out, every model is a function of one row, and is explained the same way.
    """

    members: tuple[tuple[AnyPredictor, ...], ...]
    weights: Array  # (parts,)
    projection: Projection | None = None

    @property
    def _parts(self) -> list[AnyPredictor]:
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

    def _readers(self, inputs: int) -> Iterator[tuple[AnyPredictor, Ints | None]]:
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
