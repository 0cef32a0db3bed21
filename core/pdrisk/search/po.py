"""Abdollahzadeh and others (2024), the puma optimizer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm, fittest
from pdrisk.support.arrays import Floats


@dataclass(eq=False)
class Tactic:
    """A way of moving, and the record by which it is chosen. Lists hold the latest three."""

    move: Callable[[], Floats]
    gains: list[float] = field(default_factory=list)
    waits: list[int] = field(default_factory=lambda: [1, 1, 1])
    idle: int = 1
    trust: float = 0.99

    def score(self, smallest_gain: float) -> float:
        pace = (self.gains[0] / self.waits[0] + sum(self.gains) / sum(self.waits)) / 2
        return self.trust * pace + (1 - self.trust) * 0.3 * self.idle * smallest_gain


class Puma(Swarm):
    """Tries both exploring and exploiting, then runs whichever has lately gained more."""

    def _iterations(self) -> Batches:
        explore, exploit = Tactic(self._explore), Tactic(self._exploit)
        yield from self._try_both(explore, exploit)
        previous, gains = explore, explore.gains + exploit.gains
        while True:
            smallest = min(filter(None, gains), default=0)
            lead = explore.score(smallest) - exploit.score(smallest)
            chosen, other = (explore, exploit) if lead > 0 else (exploit, explore)
            before = self.leader_losses[0]
            yield from self._keep_if_better(chosen.move())
            gains.append(before - self.leader_losses[0])
            chosen.gains = [gains[-1], *chosen.gains[:2]]
            if chosen is not previous:
                for tactic in (chosen, other):
                    tactic.waits = [tactic.idle, *tactic.waits[:2]]
            previous, chosen.idle, other.idle = chosen, 1, other.idle + 1
            if lead:
                chosen.trust, other.trust = 0.99, max(other.trust - 0.01, 0.01)

    def _try_both(self, *tactics: Tactic) -> Batches:
        reached = dict.fromkeys(tactics, self.f.min())
        for _ in range(3):
            batches = [(self.x, self.f)]
            for tactic in tactics:
                points, losses = yield from self._evaluate(tactic.move())
                batches.append((points, losses))
                lowest = min(self.f.min(), losses.min())
                tactic.gains.append(abs(lowest - reached[tactic]))
                reached[tactic] = lowest
            self.x, self.f = fittest(self.population, *batches)

    def _explore(self) -> Floats:
        size = self.population
        offsets = 1 + self.rng.random((size - 1, size)).argsort(axis=0)[:4]
        a, b, c, e = self.x[(np.arange(size) + offsets) % size]  # four distinct others
        donor = a + self._each(-1, 1) * (2 * (a - b) - (c - e))
        donor = np.where(self._each() < 0.5, self._anywhere(size), donor)
        crossed = self.rng.random(self.x.shape) < 0.2 + 0.8 * self.ranking.argsort()[:, None] / size
        crossed[np.arange(size), self.rng.integers(self.dimensions, size=size)] = True
        return np.where(crossed, donor, self.x)

    def _exploit(self) -> Floats:
        partner = self.rng.choice(self.x, self.population)
        # A scalar mean, divided once more by the population, as in the authors' code.
        mean = self.x.mean() / self.population
        run = (mean * partner + np.sign(self._each(-1, 1)) * self.x) / self._each(1, 3)
        reach = self._each(0, 2) * np.exp(self.rng.normal(size=self.x.shape))
        pounce = self.best + reach * (partner - self.x)
        draw = self._each()
        return np.select([draw < 0.5, draw < 0.665], [run, pounce], self._leap())

    def _leap(self) -> Floats:
        w, z1, z2, z3 = self.rng.normal(size=(4, *self.x.shape))
        share = self._each(-1, 1)
        own = z2 * math.exp(2 - 2 * self.progress) * self.x
        prey = w * z3**2 * np.cos(self._each(0, 2) * w) * self.best
        axis = self._each(-1, 1) + z1
        along = np.vecdot(axis, share * own + (1 - share) * prey) / np.vecdot(axis, axis)
        return self._each(0, 2) * along[:, None] - self.best
