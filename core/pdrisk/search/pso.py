"""Kennedy and Eberhart (1995), "Particle swarm optimization", with a falling inertia."""

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import EDGE, WIDTH, Swarm

PULL = 2.0
TOP_SPEED = WIDTH / 5


class ParticleSwarm(Swarm):
    """`x` holds the best point that each particle has visited, and `position` where it is now."""

    def _iterations(self) -> Batches:
        position, velocity = self.x.copy(), TOP_SPEED * self._signed(self.x.shape)
        while True:
            own, shared = PULL * self.rng.random((2, *self.x.shape))
            pull = own * (self.x - position) + shared * (self.best - position)
            inertia = 0.9 - 0.5 * self.progress
            velocity = np.clip(inertia * velocity + pull, -TOP_SPEED, TOP_SPEED)
            aim = position + velocity
            position = np.clip(aim, -EDGE, EDGE)
            velocity[position != aim] = 0
            yield from self._keep_if_better(position)
