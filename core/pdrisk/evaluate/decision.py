"""Decision curves: the net benefit of acting on the model, on everyone, or on no one."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.evaluate.bootstrap import PatientTotals
from pdrisk.evaluate.distributions import round_limit
from pdrisk.evaluate.intervals import Band, ratio
from pdrisk.evaluate.predictions import EventRisks


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit, in events caught per patient. Flagging no one gives 0."""

    model: Band  # by threshold
    flag_all: Floats


def decision_curve(risks: EventRisks, thresholds: Floats | None = None) -> DecisionCurve:
    """`thresholds` rise, and lie below 1. By default they span the risks that the model gives."""
    if thresholds is None:
        # Past 80% a few false alarms swamp the curve, and no clinic waits to be that sure.
        limit = min(round_limit(float(np.quantile(risks.risk, 0.99))), 0.8)
        thresholds = np.round(np.linspace(0, limit, 81), 6)
    cell = 2 * np.searchsorted(thresholds, risks.risk, side="right") + risks.event
    cells = 2 * (len(thresholds) + 1)
    totals = np.bincount(cell, risks.weight, cells).astype(float)
    draws = PatientTotals(risks.group).drawn_totals(risks.weight, cell, cells)
    share = ratio(totals[1::2].sum(), totals.sum())
    return DecisionCurve(
        Band.from_draws(
            thresholds, _net_benefit(totals, thresholds), _net_benefit(draws, thresholds)
        ),
        share - (1 - share) * thresholds / (1 - thresholds),
    )


def _net_benefit(totals: Floats, thresholds: Floats) -> Floats:
    """From the weights of non-events and events, in turn, by how many thresholds they reach."""
    by_step = totals.reshape(*totals.shape[:-1], -1, 2)
    reaching = np.flip(np.flip(by_step, -2).cumsum(axis=-2), -2)[..., 1:, :]
    # A threshold's odds price one false alarm in caught events.
    gain = reaching[..., 1] - reaching[..., 0] * thresholds / (1 - thresholds)
    return ratio(gain, totals.sum(axis=-1, keepdims=True))
