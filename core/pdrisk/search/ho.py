"""Amiri, Mehrabi Hashjin and others (2024), the hippopotamus optimization algorithm."""

import math
from itertools import count

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import EDGE, WIDTH, Swarm
from pdrisk.support.arrays import Bools, Floats


class Hippopotamus(Swarm):
    """The first half of the members is the herd; the others defend it against predators."""

    def _iterations(self) -> Batches:
        in_herd = np.arange(self.population) < self.population // 2
        for iteration in count(1):
            dominant = self.x[self.f.argmin()].copy()
            followed = self.x + self._each() * (dominant - self._one_or_two() * self.x)
            points = np.where(in_herd[:, None], followed, self._anywhere(self.population))
            points, losses = yield from self._evaluate(points)
            # A defender's point is its predator, which it reacts to but never moves to.
            better = losses < self.f
            moved = better & in_herd
            self.x[moved], self.f[moved] = points[moved], losses[moved]
            yield from self._keep_if_better(
                np.where(in_herd[:, None], self._wander(dominant), self._defend(points, better))
            )
            yield from self._keep_if_better(self.x + self._flight() / iteration)

    def _wander(self, dominant: Floats) -> Floats:
        shape, size = self.x.shape, self.population
        order = self.rng.random((size, size)).argsort(axis=1)
        company = order <= self.rng.integers(size, size=(size, 1))
        mean = company @ self.x / company.sum(axis=1, keepdims=True)
        wide = self._one_or_two() * self.rng.random(shape) + self._one_or_two() - 1
        factor = self._any_of(wide, wide, self._signed(shape), self.rng.random(shape), self._each())
        if math.exp(-self.progress) > 0.6:
            return self.x + factor * (dominant - self._one_or_two() * mean)
        return self._any_of(self.x + factor * (mean - dominant), self._each(-EDGE, EDGE))

    def _defend(self, predators: Floats, stronger: Bools) -> Floats:
        gap = np.abs(predators - self.x)
        gap = np.where(stronger[:, None], gap, 2 * gap + self.rng.random(gap.shape))
        angle = 2 * np.pi * self._each(-1, 1)
        charge = self._each(2, 4) / (self._each(1, 1.5) - self._each(2, 3) * np.cos(angle))
        return 0.05 * self._levy(gap.shape) * predators + charge / np.maximum(gap, 1e-12)

    def _flight(self) -> Floats:
        normal = self.rng.normal(size=(self.population, 1))
        factor = self._any_of(self._signed(self.x.shape), self._each(), normal)
        return self._each() * (WIDTH * factor - EDGE)

    def _one_or_two(self) -> Floats:
        return self.rng.choice([1.0, 2.0], (self.population, 1))

    def _any_of(self, *options: Floats) -> Floats:
        """For each member, its row of one option, with equal odds."""
        return np.choose(self.rng.integers(len(options), size=(self.population, 1)), options)
