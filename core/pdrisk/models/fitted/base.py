"""A trained model as plain arrays, and the walks along which SHAP asks it for log-odds."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Frozen

MOST_CELLS = 2_000_000  # of rows that are spelt out at once


@dataclass(frozen=True)
class Walks:
    start: Floats  # (walks, columns)
    end: Floats
    turn: Ints  # the step, from 1, at which each column takes its end value
    steps: int

    def columns(self, which: Ints) -> Self:
        return type(self)(self.start[:, which], self.end[:, which], self.turn[:, which], self.steps)

    def evaluate(self, function: Callable[[Floats], Floats]) -> Floats:
        """A function of rows at every point, the slow way: (steps + 1, walks, outputs)."""
        steps = np.arange(self.steps + 1)[:, None, None]
        blocks = np.array_split(
            steps, min(len(steps), 1 + len(steps) * self.start.size // MOST_CELLS)
        )
        points = (np.where(block >= self.turn, self.end, self.start) for block in blocks)
        outputs = [function(rows.reshape(-1, self.start.shape[1])) for rows in points]
        return np.concatenate(outputs).reshape(len(steps), len(self.start), -1)

    def times(self, weight: Floats, bias: Floats | float = 0) -> Floats:
        """`row @ weight + bias` at every point, from each step's few changes instead of its whole row."""
        product = (self._changes @ weight).reshape(self.steps + 1, len(self.start), -1)
        product[0] = self.start @ weight + bias
        for step in range(self.steps):  # several times faster than np.cumsum on this axis
            product[step + 1] += product[step]
        return product

    @cached_property
    def _changes(self) -> Any:
        from scipy.sparse import csr_array

        change = self.end - self.start
        walk, column = np.nonzero(change)
        where = (self.turn[walk, column].astype(int) * len(change) + walk, column)
        shape = ((self.steps + 1) * len(change), change.shape[1])
        return csr_array((change[walk, column], where), shape=shape)


class FittedModel(Frozen):
    @abstractmethod
    def margins(self, inputs: Floats) -> Floats:
        """(rows, inputs) to (rows, width), at the precision of the inputs."""

    def along(self, walks: Walks) -> Floats:
        """The log-odds at every point: (steps + 1, walks, width)."""
        return walks.evaluate(self.margins)
