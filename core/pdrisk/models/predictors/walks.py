"""Paths from reference rows to patients, one variable at a time: the unit of work of SHAP."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdrisk.arrays import Floats, Ints


@dataclass(frozen=True)
class Walks:
    start: Floats  # (walks, columns)
    end: Floats
    turn: Ints  # the step, from 1, at which each column takes its end value
    steps: int

    def columns(self, which: Ints) -> Self:
        return type(self)(self.start[:, which], self.end[:, which], self.turn[:, which], self.steps)

    def rows(self) -> Floats:
        """Every point on the way: (steps + 1, walks, columns)."""
        return np.where(np.arange(self.steps + 1)[:, None, None] >= self.turn, self.end, self.start)

    def times(self, weight: Floats, bias: Floats | float = 0) -> Floats:
        """`rows() @ weight + bias`, from each step's few changes instead of its whole row."""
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
