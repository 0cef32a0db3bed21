"""The state and the moves that population methods share.

Their equations act on the box [-5, 5] in each dimension, not on the cube. Many are drawn towards
zero, which in the cube would mean the smallest settings and an empty mask; some hold absolute step
lengths, so the box's width is part of their definition.
"""

from abc import abstractmethod
from collections.abc import Generator

import numpy as np

from pdrisk.search.optimizer import Batches, Optimizer
from pdrisk.support.arrays import Floats, Ints

EDGE = 5.0
WIDTH = 2 * EDGE

Shape = int | tuple[int, ...]


class Swarm(Optimizer):
    """Every batch is built from the state before it, so a whole population trains at once."""

    x: Floats  # (population, dimensions): where each member is
    f: Floats  # each member's loss
    leaders: Floats  # the four best points ever evaluated, best first
    leader_losses: Floats

    @abstractmethod
    def _iterations(self) -> Batches:
        """Everything after the first, uniform, population."""

    def _search(self) -> Batches:
        self.leaders, self.leader_losses = np.empty((0, self.dimensions)), np.empty(0)
        yield from self._replace(self._anywhere(self.population))
        yield from self._iterations()

    @property
    def best(self) -> Floats:
        return self.leaders[0]

    @property
    def ranking(self) -> Ints:
        """The members, best first."""
        return np.argsort(self.f, kind="stable")

    def _evaluate(self, points: Floats) -> Generator[Floats, Floats, tuple[Floats, Floats]]:
        """Ask for one batch; return it, clipped to the box, with its losses."""
        points = np.clip(points, -EDGE, EDGE)
        losses = yield (points + EDGE) / WIDTH
        self.leaders, self.leader_losses = fittest(
            4, (self.leaders, self.leader_losses), (points, losses)
        )
        return points, losses

    def _replace(self, points: Floats) -> Batches:
        self.x, self.f = yield from self._evaluate(points)

    def _keep_if_better(self, points: Floats, members: Ints | None = None) -> Batches:
        """Offer each of `members` (everyone by default) its own point."""
        members = np.arange(self.population) if members is None else members
        points, losses = yield from self._evaluate(points)
        better = losses < self.f[members]
        self.x[members[better]], self.f[members[better]] = points[better], losses[better]

    def _anywhere(self, count: int) -> Floats:
        return EDGE * self._signed((count, self.dimensions))

    def _signed(self, shape: Shape) -> Floats:
        return self.rng.uniform(-1, 1, shape)

    def _each(self, low: float = 0, high: float = 1) -> Floats:
        """One uniform draw for each member, as a column."""
        return self.rng.uniform(low, high, (self.population, 1))

    def _levy(self, shape: Shape) -> Floats:
        """Heavy-tailed steps of index 1.5, by Mantegna's method."""
        above, below = self.rng.normal(size=shape), self.rng.normal(size=shape)
        return 0.6966 * above / np.abs(below) ** (2 / 3)


def fittest(count: int, *batches: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """The best points of some (points, losses), with their losses. The earlier wins a tie."""
    points, losses = (np.concatenate(part) for part in zip(*batches, strict=True))
    kept = np.argsort(losses, kind="stable")[:count]
    return points[kept], losses[kept]
