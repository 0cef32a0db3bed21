"""Shi (2011), "Brain Storm Optimization Algorithm"."""

import math

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm
from pdrisk.support.arrays import Floats, Ints

CLUSTERS = 5


class BrainStorm(Swarm):
    """New ideas are noisy copies or blends of the clusters' members, most often their best."""

    def _iterations(self) -> Batches:
        while True:
            lateness = (self.progress - 0.5) * self.budget / (20 * self.population)
            step = (1 - math.tanh(lateness / 2)) / 2  # 1 / (1 + exp), without its overflow
            noise = self.rng.random(self.x.shape) * self.rng.normal(size=self.x.shape)
            yield from self._keep_if_better(self._ideas(self._clusters()) + step * noise)

    def _clusters(self) -> Ints:
        """Each member's cluster after five rounds of k-means; empty clusters are dropped."""
        centres = self.rng.choice(self.x, CLUSTERS, replace=False)
        for _ in range(5):
            nearest = np.square(self.x[:, None] - centres).sum(axis=2).argmin(axis=1)
            belongs = np.unique(nearest)[:, None] == nearest
            centres = belongs @ self.x / belongs.sum(axis=1, keepdims=True)
        return belongs.argmax(axis=0)

    def _ideas(self, cluster: Ints) -> Floats:
        sizes = np.bincount(cluster)
        starts = np.cumsum(sizes) - sizes
        ordered = self.x[np.lexsort((self.f, cluster))]  # by cluster, the head of each first
        heads = ordered[starts]
        if self.rng.random() < 0.2:
            heads[self.rng.integers(len(heads))] = self._anywhere(1)[0]

        alone = self._each() < 0.8
        first, second = self.rng.integers(len(sizes), size=(2, self.population))
        pair = np.stack(
            [np.where(alone[:, 0], self.rng.choice(cluster, len(first)), first), second]
        )
        members = ordered[starts[pair] + self.rng.integers(sizes[pair])]
        one, other = np.where(self._each() < np.where(alone, 0.4, 0.5), heads[pair], members)
        share = np.where(alone, 1, self._each())
        return share * one + (1 - share) * other
