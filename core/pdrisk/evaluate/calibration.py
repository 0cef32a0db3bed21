"""Whether risks can be believed: slope, intercept and curve. Weights have shape (..., rows)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from pdrisk.evaluate.discrimination import class_counts
from pdrisk.evaluate.intervals import FEW, SMALLEST_SHOWN, Band, Estimate, wilson
from pdrisk.evaluate.logistic_fit import fit_logistic, log_odds
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.support.arrays import Bools, Floats


def calibration_slope(event: Bools, risk: Floats, weight: Floats) -> Any:
    """The slope of the outcome on the risk's log odds: below 1, risks are too extreme.

    NaN where none exists: one outcome only, constant risks, or risks that part the outcomes.
    """
    odds = log_odds(risk)
    design = np.column_stack([np.ones_like(odds), odds - odds.mean()])
    weight = weight * _outcomes_overlap(event, odds, weight)[..., None]
    return fit_logistic(design, event, weight)[..., 1][()]


def calibration_intercept(event: Bools, risk: Floats, weight: Floats) -> Any:
    """The shift in log odds that the risks need, the slope being fixed at 1."""
    both = (weight[..., event].sum(axis=-1) > 0) & (weight[..., ~event].sum(axis=-1) > 0)
    weight = weight * both[..., None]
    return fit_logistic(np.ones((len(event), 1)), event, weight, log_odds(risk))[..., 0][()]


def squared_error(event: Bools, risk: Floats) -> Floats:
    """Each row's part in the Brier score."""
    return np.square(event - np.asarray(risk, dtype=float))


def surprise(event: Bools, risk: Floats) -> Floats:
    """Each row's part in the log loss."""
    return np.logaddexp(0, np.where(event, -1, 1) * log_odds(risk))


def _outcomes_overlap(event: Bools, odds: Floats, weight: Floats) -> Bools:
    def extremes(side: Bools) -> tuple[Floats, Floats]:
        present = weight[..., side] > 0
        return (
            np.where(present, odds[side], np.inf).min(axis=-1, initial=np.inf),
            np.where(present, odds[side], -np.inf).max(axis=-1, initial=-np.inf),
        )

    (lowest_event, highest_event), (lowest_other, highest_other) = map(extremes, (event, ~event))
    return (lowest_event < highest_other) & (lowest_other < highest_event)


ROWS_A_BIN = 30
MOST_BINS = 10
POINTS = 80
RIDGE = 0.01  # just enough to keep the fit to a draw without overlap finite


@dataclass(frozen=True)
class Bin:
    mean_risk: float
    observed: Estimate
    rows: int


@dataclass(frozen=True)
class CalibrationCurve:
    smooth: Band | None  # None where the data cannot bear a curve
    bins: tuple[Bin, ...]


def calibration_curve(risks: EventRisks, bins: int | None = None) -> CalibrationCurve:
    """For the score's curve, pass `risks.uncalibrated()`."""
    risks = risks.take(risks.weight > 0)
    bins = bins or int(np.clip(len(risks.risk) // ROWS_A_BIN, 3, MOST_BINS))
    return CalibrationCurve(_smooth(risks), _bins(risks, bins))


def _bins(risks: EventRisks, count: int) -> tuple[Bin, ...]:
    """Equal risks stay together, and a bin that is left too small joins its neighbour."""
    order = np.argsort(risks.risk, kind="stable")
    ordered, rows = risks.risk[order], len(order)
    starts = [0]
    for risk in ordered[np.arange(1, count) * rows // count]:
        for side in ("left", "right"):
            start = int(np.searchsorted(ordered, risk, side))
            if min(start - starts[-1], rows - start) >= SMALLEST_SHOWN:
                starts.append(start)
                break
    return tuple(
        Bin(
            float(np.average(part.risk, weights=part.weight)),
            part.patients.share(part.event, part.weight),
            len(part.risk),
        )
        for part in map(risks.take, np.split(order, starts[1:]))
    )


def _smooth(risks: EventRisks) -> Band | None:
    """A logistic regression of the outcome on a natural cubic spline of the risk's log odds."""
    counts = class_counts(risks)
    if min(counts) < FEW or np.isnan(calibration_slope(risks.event, risks.risk, risks.weight)):
        return None
    odds = log_odds(risks.risk)
    shares = [0.05, 0.35, 0.65, 0.95] if min(counts) >= 100 else [0.1, 0.5, 0.9]
    knots = np.unique(np.quantile(odds, shares))
    # The ends are left off: few patients lie there, and the very ends are single patients' risks.
    end = max(0.01, SMALLEST_SHOWN / len(odds))
    lowest, highest = np.quantile(risks.risk, [end, 1 - end])
    shown = np.linspace(lowest, highest, POINTS)
    at = _spline(log_odds(shown), knots)
    fitted = fit_logistic(_spline(odds, knots), risks.event, risks.weight, ridge=RIDGE)
    if np.isnan(fitted).any():
        return None
    drawn = risks.drawn
    design = _spline(log_odds(drawn.risk), knots)
    draws = fit_logistic(design, drawn.event, drawn.draws, ridge=RIDGE, start=fitted)
    band = Band.from_draws(shown, expit(at @ fitted), expit(draws @ at.T))
    # No point of the curve is known better than if every patient stood there.
    return band.widened(*wilson(band.y, risks.patients.effective_count(risks.weight)))


def _spline(odds: Floats, knots: Floats) -> Floats:
    """The design of a curve that is cubic between the knots and straight outside them."""
    terms = [np.ones_like(odds), odds]
    if len(knots) > 2:
        cubes = np.maximum(odds - knots[:, None], 0) ** 3
        bends = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        terms += list((bends[:-1] - bends[-1]) / (knots[-1] - knots[0]))
    return np.column_stack(terms)
