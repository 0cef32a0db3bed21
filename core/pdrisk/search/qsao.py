"""Quartile snow ablation, reconstructed.

From "Cardiovascular disease prediction and mortality risk assessment using a QSAO-optimized BP
neural network", whose prose gives the best quarter a Gaussian walk and the worst a Lévy walk. The
step sizes are ours, as is keeping a walk only where it helps.
"""

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.sao import SnowAblation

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
