"""How risks are spread among patients with the event and without."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Bools, Floats
from pdrisk.evaluate.intervals import ratio
from pdrisk.evaluate.predictions import EventRisks

ROUND_LIMITS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.5, 0.8, 1.0])


@dataclass(frozen=True)
class RiskDistributions:
    edges: Floats
    events: Floats  # the share of the events in each bin
    others: Floats


def risk_distributions(risks: EventRisks) -> RiskDistributions:
    bins = 20 if len(risks.risk) < 2000 else 40
    edges = np.linspace(0, round_limit(float(risks.risk.max())), bins + 1)

    def shares(side: Bools) -> Floats:
        totals, _ = np.histogram(risks.risk[side], edges, weights=risks.weight[side])
        return ratio(totals, totals.sum())

    return RiskDistributions(edges, shares(risks.event), shares(~risks.event))


def round_limit(risk: float) -> float:
    """A round risk at or above this one, for the end of an axis."""
    return float(ROUND_LIMITS[np.searchsorted(ROUND_LIMITS[:-1], risk)])
