"""Random search: the baseline that every other optimizer has to beat."""

from pdrisk.search.optimizer import Batches, Optimizer


class RandomSearch(Optimizer):
    def _search(self) -> Batches:
        while True:
            yield self.rng.random((self.population, self.dimensions))
