"""What every optimizer promises, and random search, which the others have to beat."""

from abc import ABC, abstractmethod
from collections.abc import Generator

import numpy as np
from numpy.typing import ArrayLike

from pdrisk.support.arrays import Floats

# Yields batches of points, and receives each batch's losses.
Batches = Generator[Floats, Floats, None]

# Stands for a failure until a finite loss is known: worse than any, yet safe in arithmetic.
_FAILED = 1e30


class Optimizer(ABC):
    """Minimises. The caller owns the loop: `while not done: tell(losses of ask())`.

    Batches may differ in size, and hold exactly `budget` points in all. A loss that is not finite
    counts as just worse than the worst so far.
    """

    def __init__(
        self, dimensions: int, population: int, budget: int, rng: np.random.Generator
    ) -> None:
        self.dimensions = dimensions
        self.population = population
        self.budget = budget
        self.rng = rng
        self.told = 0
        self._worst = -np.inf
        self._batches = self._search()
        self._batch = next(self._batches)

    @abstractmethod
    def _search(self) -> Batches:
        """The method itself, without end. It is never resumed after the budget is spent."""

    @property
    def done(self) -> bool:
        return self.told >= self.budget

    @property
    def progress(self) -> float:
        return self.told / self.budget

    def ask(self) -> Floats:
        """The points that await their losses, as (points, dimensions)."""
        return self._batch[: self.budget - self.told].copy()

    def tell(self, losses: ArrayLike) -> None:
        self.told += len(self.ask())
        if not self.done:
            self._batch = self._batches.send(self._without_failures(np.asarray(losses, float)))

    def _without_failures(self, losses: Floats) -> Floats:
        finite = np.isfinite(losses)
        self._worst = losses[finite].max(initial=self._worst)
        failed = np.nextafter(self._worst, np.inf) if np.isfinite(self._worst) else _FAILED
        return np.where(finite, losses, failed)


class RandomSearch(Optimizer):
    def _search(self) -> Batches:
        while True:
            yield self.rng.random((self.population, self.dimensions))
