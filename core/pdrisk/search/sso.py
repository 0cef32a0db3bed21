"""Cuevas, Cienfuegos, Zaldívar and Pérez-Cisneros (2013), social spider optimization."""

import math

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import EDGE, WIDTH, Swarm
from pdrisk.support.arrays import Floats, Ints


class SocialSpider(Swarm):
    """A spider's weight is its fitness, and heavy spiders shake the web hardest."""

    def _iterations(self) -> Batches:
        females = min(self.population - 2, round(self.population * self.rng.uniform(0.65, 0.9)))
        self._female = np.arange(self.population) < females
        while True:
            points = self._moves()
            outside = np.abs(points) > EDGE
            yield from self._replace(np.where(outside, self._anywhere(self.population), points))
            if children := self._children():
                points, losses = yield from self._evaluate(np.array(children))
                for child, loss in zip(points, losses, strict=True):
                    worst = self.f.argmax()
                    if loss < self.f[worst]:
                        self.x[worst], self.f[worst] = child, loss

    def _weights(self) -> Floats:
        span = np.ptp(self.f)
        return 0.001 + ((self.f.max() - self.f) / span if span else np.ones(self.population))

    def _distances(self) -> Floats:
        squares = np.vecdot(self.x, self.x)
        return np.sqrt(np.maximum(squares[:, None] + squares - 2 * self.x @ self.x.T, 0))

    def _moves(self) -> Floats:
        weight, distance, shape = self._weights(), self._distances(), self.x.shape
        unrest = math.exp(-0.1 - 2.9 * self.progress)

        def vibration(source: Ints) -> Floats:
            apart = distance[np.arange(self.population), source, None] / WIDTH
            return 2 * weight[source, None] * np.exp(-self._each() * apart**2)

        # Females feel any heavier spider, and males only heavier females.
        felt = (weight > weight[:, None]) & (self._female | self._female[:, None])
        nearest = np.where(felt, distance, np.inf).argmin(axis=1)
        to_nearest = (
            felt.any(axis=1, keepdims=True) * vibration(nearest) * (self.x[nearest] - self.x)
        )
        to_best = vibration(np.full(self.population, self.f.argmin())) * (self.best - self.x)
        attraction = self.rng.random(shape) * to_nearest + self.rng.random(shape) * to_best
        female_step = np.where(self._each() < unrest, -attraction, attraction)

        dominant = weight >= np.median(weight[~self._female])
        to_centre = np.average(self.x, axis=0, weights=weight) - self.x
        male_aim = np.where(dominant[:, None], to_nearest, to_centre)
        male_step = self.rng.uniform(-0.5, 1.5, shape) * male_aim
        step = np.where(self._female[:, None], female_step, male_step)
        return self.x + step + unrest * self._signed(shape)

    def _children(self) -> list[Floats]:
        """One for each dominant male with females nearby; each coordinate is one parent's."""
        weight = self._weights()
        mates = self._female & (self._distances() < np.ptp(self.x, axis=0).mean() / 2)
        dominant = ~self._female & (weight > np.median(weight[~self._female]))
        children = []
        for male in np.flatnonzero(dominant & mates.any(axis=1)):
            parents = np.append(np.flatnonzero(mates[male]), male)
            odds = weight[parents] / weight[parents].sum()
            donors = self.rng.choice(parents, self.dimensions, p=odds)
            children.append(self.x[donors, np.arange(self.dimensions)])
        return children
