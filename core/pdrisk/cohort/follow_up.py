"""Follow-up to a horizon, and the weights that make up for censoring."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class FollowUp:
    duration: Floats  # from each row's prediction to its event, competing event or censoring
    event: Bools  # follow-up ended with the event, whether before or after the horizon
    competing: Bools
    horizon: float

    def take(self, rows: Ints) -> Self:
        return type(self)(self.duration[rows], self.event[rows], self.competing[rows], self.horizon)

    def weights(self) -> Floats:
        """Inverse Kaplan-Meier chance of staying under follow-up; 0 if censored early."""
        censored = ~(self.event | self.competing)
        times, position = np.unique(self.duration, return_inverse=True)
        lost = np.bincount(position, weights=censored)
        later = len(position) - np.cumsum(np.bincount(position))
        # At a tie events come first, so they are not at risk of being censored then.
        staying = np.cumprod(1 - lost / np.maximum(later + lost, 1))
        before = np.searchsorted(times, np.minimum(self.duration, self.horizon))
        known = ~censored | (self.duration >= self.horizon)
        return known / np.append(1.0, staying)[before]
