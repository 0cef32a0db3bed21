"""Karaboga (2005), the artificial bee colony."""

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm
from pdrisk.support.arrays import Floats, Ints


class BeeColony(Swarm):
    """Each member is a food source, which bees try to improve one coordinate at a time."""

    def _iterations(self) -> Batches:
        self._failures = np.zeros(self.population, dtype=int)
        sources = np.arange(self.population)
        while True:
            points = self._neighbours(sources)
            stalest = self._failures.argmax()
            if self._failures[stalest] > self.x.size:
                # A scout abandons the source: whatever it finds is accepted.
                points[stalest], self.f[stalest] = self._anywhere(1)[0], np.inf
            yield from self._visit(sources, points)
            favoured = self.rng.choice(sources, self.population, p=self._appeal())
            yield from self._visit(favoured, self._neighbours(favoured))

    def _appeal(self) -> Floats:
        nectar = (1 + np.abs(self.f)) ** -np.sign(self.f)
        appeal = 0.1 + 0.9 * nectar / nectar.max()
        return appeal / appeal.sum()

    def _neighbours(self, sources: Ints) -> Floats:
        count = len(sources)
        others = (sources + self.rng.integers(1, self.population, count)) % self.population
        changed = self.rng.integers(self.dimensions, size=(count, 1)) == np.arange(self.dimensions)
        points = self.x[sources]
        return points + changed * self._each(-1, 1) * (points - self.x[others])

    def _visit(self, sources: Ints, points: Floats) -> Batches:
        points, losses = yield from self._evaluate(points)
        # In turn, because several bees may visit one source.
        for source, point, loss in zip(sources, points, losses, strict=True):
            self._failures[source] += 1
            if loss < self.f[source]:
                self.x[source], self.f[source], self._failures[source] = point, loss, 0
