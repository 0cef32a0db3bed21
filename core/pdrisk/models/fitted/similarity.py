"""Models made of training patients' rows. They stay in their run and are never exported."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from pdrisk.models.fitted.base import FittedModel
from pdrisk.models.objectives import from_shares
from pdrisk.support.arrays import Floats
from pdrisk.support.frozen import Array

MOST_DISTANCES = 2_000_000  # held at once


class Similarity(FittedModel):
    rows: Array  # already scaled
    scale: Array

    def margins(self, inputs: Floats) -> Floats:
        rows = self.rows.astype(inputs.dtype)
        lengths = (rows**2).sum(axis=1)
        blocks = np.array_split(inputs * self.scale, 1 + len(inputs) * len(rows) // MOST_DISTANCES)
        return np.concatenate(
            [
                self._from_distances((block**2).sum(axis=1)[:, None] - 2 * block @ rows.T + lengths)
                for block in blocks
            ]
        )

    @abstractmethod
    def _from_distances(self, squared: Floats) -> Floats: ...


class Neighbours(Similarity):
    kind: Literal["neighbours"] = "neighbours"
    votes: Array  # (rows, classes): each row's weight, under its class
    count: int

    def _from_distances(self, squared: Floats) -> Floats:
        # All who tie with the last neighbour vote, so that rounding never picks between them.
        reach = np.partition(squared, self.count - 1, axis=1)[:, self.count - 1, None]
        votes = (squared <= reach + 1e-4).astype(squared.dtype) @ self.votes
        return from_shares(votes / votes.sum(axis=1, keepdims=True))


class Kernel(Similarity):
    kind: Literal["kernel"] = "kernel"
    gamma: float
    weight: Array  # (rows, width)
    bias: Array

    def _from_distances(self, squared: Floats) -> Floats:
        return np.exp(-self.gamma * squared) @ self.weight + self.bias
