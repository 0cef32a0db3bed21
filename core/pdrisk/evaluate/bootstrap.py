"""The seeded bootstrap of patients. A draw is a set of weights."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import expit

from pdrisk.evaluate.intervals import Estimate, effective_count, proportion
from pdrisk.evaluate.logistic_fit import log_odds
from pdrisk.support.arrays import Bools, Floats, Ints

DRAWS = 1000
SEED = 0
MOST_UNITS = 2000
CLASS_QUANTILES = 64
LOG_ODDS_STEPS = 16


class PatientTotals:
    """Sums by patient, and by bootstrap draw.

    Past `MOST_UNITS`, whole patients are dealt at random into that many units, which are drawn
    instead. A sum keeps its variance, and the cost of the draws stops growing with the cohort.
    """

    def __init__(self, group: Ints) -> None:
        labels, self._patient = np.unique(group, return_inverse=True)
        self.count = len(labels)

    def totals(self, values: Floats, cell: Ints | int = 0, cells: int = 1) -> Floats:
        """The rows' values summed by patient and cell: (patients, cells)."""
        return _table(self._patient, self.count, cell, cells, values)

    def drawn_totals(self, values: Floats, cell: Ints | int = 0, cells: int = 1) -> Floats:
        """The rows' values summed by draw and cell: (draws, cells)."""
        units = min(self.count, MOST_UNITS)
        unit = np.random.default_rng(SEED).permutation(self.count) % units
        return _times_drawn(units) @ _table(unit[self._patient], units, cell, cells, values)

    def effective_count(self, weight: Floats) -> float:
        return effective_count(self.totals(weight))

    def share(self, chosen: Bools, weight: Floats) -> Estimate:
        part, whole = self.totals(weight * chosen), self.totals(weight)
        return proportion(part, whole, effective_count(weight))


@dataclass(frozen=True)
class BootstrapSample:
    """Every draw of a set of risks, as weights on a few hundred stand-in rows.

    Rows with one outcome and nearly one risk share a stand-in, so that a metric costs the same at
    any size. Only intervals use them: each figure itself comes from the real rows.
    """

    event: Bools
    risk: Floats
    weight: Floats  # (stand-ins,): the cohort itself
    draws: Floats  # (draws, stand-ins)

    @classmethod
    def of(cls, event: Bools, risk: Floats, weight: Floats, patients: PatientTotals) -> Self:
        odds = log_odds(risk)
        known = weight > 0
        step = np.searchsorted(_edges(odds[known], event[known]), odds, side="right")
        labels, cell = np.unique(2 * step + event, return_inverse=True)
        # Both outcomes of a step share its risk, so that ties stay ties.
        steps = labels // 2
        middle = np.bincount(step, odds)[steps] / np.bincount(step)[steps]
        return cls(
            labels % 2 == 1,
            expit(middle),
            np.bincount(cell, weight).astype(float),
            patients.drawn_totals(weight, cell, len(labels)),
        )


def _edges(odds: Floats, event: Bools) -> Floats:
    """Cuts that leave little of either outcome, and little of the range, in any one step."""
    if not len(odds):
        return odds
    shares = np.linspace(0, 1, CLASS_QUANTILES)
    cuts = [np.linspace(odds.min(), odds.max(), LOG_ODDS_STEPS)]
    cuts += [
        np.quantile(side, shares, method="nearest")
        for side in (odds[event], odds[~event])
        if len(side)
    ]
    # A step for each of the rarer outcome's cuts alone keeps small samples exactly in order.
    rarer = odds[event if event.mean() < 0.5 else ~event]
    if len(rarer) <= CLASS_QUANTILES:
        cuts.append(np.nextafter(rarer, np.inf))
    return np.unique(np.concatenate(cuts))


def _table(row: Ints, rows: int, cell: Ints | int, cells: int, values: Floats) -> Floats:
    sums = np.bincount(row * cells + cell, values, rows * cells)
    return np.asarray(sums, dtype=float).reshape(rows, cells)


@lru_cache(maxsize=4)
def _times_drawn(units: int) -> Floats:
    picks = np.random.default_rng(SEED).integers(units, size=(DRAWS, units))
    picks += units * np.arange(DRAWS)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
