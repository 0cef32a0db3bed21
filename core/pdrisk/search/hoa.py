"""Oladejo, Ekwe and Mirjalili (2024), the hiking optimization algorithm."""

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm


class Hiking(Swarm):
    def _iterations(self) -> Batches:
        each = (self.population, 1)
        while True:
            # Angles of 0 to 50 are taken as radians, as most implementations take them.
            slope = np.tan(self.rng.integers(51, size=each))
            tobler_speed = 6 * np.exp(-3.5 * np.abs(slope + 0.05))
            to_leader = self.best - self.rng.integers(1, 3, each) * self.x
            step = tobler_speed + self.rng.random(self.x.shape) * to_leader
            yield from self._keep_if_better(self.x + step)
