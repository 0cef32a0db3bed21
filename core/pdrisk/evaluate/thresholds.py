"""Ways to choose a threshold. A patient is flagged when risk >= threshold."""

import numpy as np

from pdrisk.arrays import Bools, Floats
from pdrisk.evaluate.discrimination import Ranking

HALF = 0.5
ROUNDING = 1e-12


def youden_threshold(event: Bools, risk: Floats, weight: Floats) -> float:
    """The threshold with the highest sensitivity + specificity; of equals, the lowest.

    It lies midway between two patients' risks, so that rounding moves neither across it. Where no
    threshold beats chance it is the share of events, Youden's threshold of any calibrated risk.
    """
    known = weight > 0
    event, risk, weight = event[known], risk[known], weight[known]
    if event.all() or not event.any():
        return HALF
    ranking = Ranking.of(event, risk, weight)
    gain = ranking.sensitivity - ranking.false_alarm_rate
    if gain.max() <= ROUNDING:
        return float(np.average(event, weights=weight))
    return _just_below(ranking.risk, np.flatnonzero(gain >= gain.max() - ROUNDING)[-1])


def _just_below(descending: Floats, position: int) -> float:
    """A threshold that flags the distinct risks up to `position`, and no more."""
    flagged = descending[position]
    if position + 1 == len(descending):
        return float(flagged)
    middle = (flagged + descending[position + 1]) / 2
    return float(middle if middle > descending[position + 1] else flagged)
