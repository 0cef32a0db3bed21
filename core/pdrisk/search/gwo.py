"""Mirjalili, Mirjalili and Lewis (2014), "Grey Wolf Optimizer", and Grey Wolf Marking, reconstructed.

From "Grey Wolf Marking-Optimized Deep Learning Framework for Cardiovascular Event Prediction in
Peritoneal Dialysis Patients". As printed, its update puts the whole pack on one point, and it gives
no rule for the weights λ. Ours applies them to the grey wolf's three encircling moves.
"""

import numpy as np

from pdrisk.search.optimizer import Batches
from pdrisk.search.swarm import Swarm
from pdrisk.support.arrays import Floats


class GreyWolf(Swarm):
    """Each wolf encircles the three best points so far, more tightly as the budget is spent."""

    def _iterations(self) -> Batches:
        shape = (3, *self.x.shape)
        while True:
            leaders = self.leaders[:3, None]
            distance = np.abs(2 * self.rng.random(shape) * leaders - self.x)
            moves = leaders - 2 * (1 - self.progress) * self._signed(shape) * distance
            weights = self.leader_weights(self.leader_losses)
            yield from self._replace(np.average(moves, axis=0, weights=weights))

    @staticmethod
    def leader_weights(losses: Floats) -> Floats:
        """The three leaders' shares of a move, given the four best losses in order."""
        return np.full(3, 1 / 3)


class GreyWolfMarking(GreyWolf):
    @staticmethod
    def leader_weights(losses: Floats) -> Floats:
        """λ: each leader counts by its lead over the fourth best."""
        lead = losses[3] - losses[:3]
        return lead / lead.sum() if lead.any() else GreyWolf.leader_weights(losses)
