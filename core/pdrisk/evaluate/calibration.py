"""Whether risks can be believed. Weights have shape (..., rows)."""

from typing import Any

import numpy as np

from pdrisk.arrays import Bools, Floats
from pdrisk.evaluate.logistic import fit_logistic, log_odds


def calibration_slope(event: Bools, risk: Floats, weight: Floats) -> Any:
    """The slope of the outcome on the risk's log odds: below 1, risks are too extreme.

    NaN where none exists: one outcome only, constant risks, or risks that part the outcomes.
    """
    odds = log_odds(risk)
    design = np.column_stack([np.ones_like(odds), odds - odds.mean()])
    fitted = _fit_where(_outcomes_overlap(event, odds, weight), design, event, weight, 0.0)
    return fitted[..., 1][()]


def calibration_intercept(event: Bools, risk: Floats, weight: Floats) -> Any:
    """The shift in log odds that the risks need, the slope being fixed at 1."""
    both = (weight[..., event].sum(axis=-1) > 0) & (weight[..., ~event].sum(axis=-1) > 0)
    return _fit_where(both, np.ones((len(event), 1)), event, weight, log_odds(risk))[..., 0][()]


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


def _fit_where(
    possible: Bools, design: Floats, event: Bools, weight: Floats, offset: Floats | float
) -> Floats:
    weight = weight * possible[..., None]
    if weight.ndim == 1:
        return fit_logistic(design, event, weight, offset)
    # Draws lie close together, so the fit to their average saves most of the steps.
    start = fit_logistic(design, event, weight.reshape(-1, len(event)).mean(axis=0), offset)
    return fit_logistic(design, event, weight, offset, start=np.nan_to_num(start))
