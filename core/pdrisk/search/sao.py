"""Deng and Liu (2023), the snow ablation optimizer, and quartile snow ablation, reconstructed.

From "Cardiovascular disease prediction and mortality risk assessment using a QSAO-optimized BP
neural network", whose prose gives the best quarter a Gaussian walk and the worst a Lévy walk. The
step sizes are ours, as is keeping a walk only where it helps.
"""

import math
from itertools import count

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm


def melt_rate(progress: float) -> float:
    return (0.35 + 0.25 * math.expm1(progress) / math.expm1(1)) * math.exp(-progress)


class SnowAblation(Swarm):
    """Vapour scatters around an elite, and meltwater around the shrunken best point.

    Half of the members are vapour at first, and one more with each iteration.
    """

    def _iterations(self) -> Batches:
        for vapour in count(self.population // 2):
            yield from self._iterate(vapour)

    def _iterate(self, vapour: int) -> Batches:
        ranked = self.x[self.ranking]
        better_half = ranked[: self.population // 2].mean(axis=0)
        elite = self.rng.choice(np.vstack([self.best, ranked[1:3], better_half]), self.population)
        is_vapour = self.rng.permutation(self.population)[:, None] < vapour
        centre = np.where(is_vapour, elite, melt_rate(self.progress) * self.best)
        share = np.where(is_vapour, self._each(), self._each(-1, 1))
        spread = share * self.best + (1 - share) * self.x.mean(axis=0) - self.x
        yield from self._replace(centre + self.rng.normal(size=self.x.shape) * spread)


LEVY_SCALE = 0.5


class QuartileSnowAblation(SnowAblation):
    def _iterate(self, vapour: int) -> Batches:
        yield from super()._iterate(vapour)
        quarter = self.population // 4
        top, bottom = self.ranking[:quarter], self.ranking[-quarter:]
        shape = (quarter, self.dimensions)
        gaussian = self.rng.random((quarter, 1)) * self.rng.normal(0, self.x.std(axis=0), shape)
        levy = LEVY_SCALE * self._levy(shape) * (self.x[bottom] - self.best)
        walkers = np.concatenate([top, bottom])
        yield from self._keep_if_better(self.x[walkers] + np.vstack([gaussian, levy]), walkers)
