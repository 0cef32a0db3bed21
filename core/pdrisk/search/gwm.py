"""Grey Wolf Marking, reconstructed.

From "Grey Wolf Marking-Optimized Deep Learning Framework for Cardiovascular Event Prediction in
Peritoneal Dialysis Patients". As printed, its update puts the whole pack on one point, and it gives
no rule for the weights λ. Ours applies them to the grey wolf's three encircling moves.
"""

from pdrisk.arrays import Floats
from pdrisk.search.gwo import GreyWolf


class GreyWolfMarking(GreyWolf):
    @staticmethod
    def leader_weights(losses: Floats) -> Floats:
        """λ: each leader counts by its lead over the fourth best."""
        lead = losses[3] - losses[:3]
        return lead / lead.sum() if lead.any() else GreyWolf.leader_weights(losses)
