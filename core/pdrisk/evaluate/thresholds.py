"""Ways to choose a threshold and the bands. A patient is flagged when risk >= threshold."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.evaluate.discrimination import Ranking, known_ranking
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.support.arrays import Bools, Floats, Ints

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
    return float(ranking.thresholds[gain >= gain.max() - ROUNDING][-1])


def threshold_for_sensitivity(risks: EventRisks, sensitivity: float) -> float:
    """The highest threshold that catches at least this share of the events."""
    _require_share("sensitivity", sensitivity)
    ranking = known_ranking(risks)
    if not ranking.events.any():
        raise InputError("No patient here had the event, so set the threshold another way.")
    return float(ranking.thresholds[ranking.sensitivity >= sensitivity - ROUNDING][0])


def threshold_for_capacity(risks: EventRisks, capacity: float) -> float:
    """The lowest threshold that flags no more than this share: of all the rows, and as weighted."""
    _require_share("capacity", capacity)
    everyone = replace(risks, weight=np.ones(len(risks.risk)))
    return max(threshold_flagging(risks, capacity), threshold_flagging(everyone, capacity))


def threshold_flagging(risks: EventRisks, share: float) -> float:
    """The lowest threshold that flags no more than this weighted share."""
    ranking = known_ranking(risks)
    flagged = (ranking.events + ranking.others).cumsum()
    within = ranking.thresholds[flagged <= (share + ROUNDING) * flagged[-1]]
    return float(within[-1] if len(within) else np.nextafter(ranking.risk[0], np.inf))


def threshold_for_trade_off(false_alarms: float) -> float:
    """The best threshold if one missed event is as bad as this many false alarms."""
    if not 0 < false_alarms < np.inf:
        raise InputError(
            f"One missed event cannot be worth {false_alarms:g} false alarms. "
            "Give a number above 0."
        )
    return 1 / (1 + false_alarms)


def changing_side(risk: Floats, one: float, other: float) -> Ints:
    """The rows that only the lower of two thresholds flags, highest risk first."""
    risk = np.asarray(risk, dtype=float)
    rows = np.flatnonzero((risk >= one) != (risk >= other))
    return rows[np.argsort(-risk[rows], kind="stable")]


def _require_share(name: str, share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError(f"A {name} of {share:.0%} is not possible. Give one from 0% to 100%.")


BAND_NAMES = ("Low", "Medium", "High")


def default_bands(risk: Floats) -> tuple[float, float]:
    """Two distinct cut-offs inside 0 to 1: the thirds of the risks, as round as they can be."""
    thirds = np.quantile(np.asarray(risk, dtype=float), [1 / 3, 2 / 3]).tolist()
    for decimals in (2, 3, 4):
        low, high = (round(third, decimals) for third in thirds)
        if 0 < low < high < 1:
            return low, high
    low = min(max(round(thirds[0], 2), 0.01), 0.98)
    return low, round(min(max(thirds[1], low + 0.01), 0.99), 2)


def band_of(risk: Floats | float, cut_offs: tuple[float, float]) -> Ints:
    """Each risk's place in `BAND_NAMES`. A risk at a cut-off is in the band above it."""
    return np.asarray(np.searchsorted(cut_offs, risk, side="right"))


@dataclass(frozen=True)
class DecisionRule:
    """What a risk is of, and what it is held against."""

    event: int
    threshold: float
    bands: tuple[float, float]

    def band(self, risk: float) -> str:
        return BAND_NAMES[int(band_of(risk, self.bands))]

    def flag(self, risk: float) -> str:
        return "Flagged" if risk >= self.threshold else "Not flagged"
