"""Mirjalili and Lewis (2016), "The Whale Optimization Algorithm"."""

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm
from pdrisk.support.arrays import Floats


class Whale(Swarm):
    def _iterations(self) -> Batches:
        while True:
            yield from self._replace(np.where(self._each() < 0.5, self._spiral(), self._encircle()))

    def _spiral(self) -> Floats:
        turn = self._each(-1 - self.progress, 1)
        return self.best + np.abs(self.best - self.x) * np.exp(turn) * np.cos(2 * np.pi * turn)

    def _encircle(self) -> Floats:
        """Short steps close in on the best point; long ones follow other whales."""
        step = 2 * (1 - self.progress) * self._each(-1, 1)
        partners = self.rng.integers(self.population, size=self.x.shape)
        prey = np.where(np.abs(step) < 1, self.best, np.take_along_axis(self.x, partners, axis=0))
        return prey - step * np.abs(self._each(0, 2) * prey - self.x)
