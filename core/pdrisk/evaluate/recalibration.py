"""Adjusting a model's risks to another hospital."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from pdrisk.arrays import Floats, Ints
from pdrisk.errors import InputError
from pdrisk.evaluate.bootstrap import SEED
from pdrisk.evaluate.intervals import FEW
from pdrisk.evaluate.logistic import fit_logistic, log_odds
from pdrisk.evaluate.predictions import EventRisks

FOLDS = 10
LEAST_SLOPE = 0.05
SLOPE_RIDGE = 1.0  # a standard normal prior on the slope's distance from 1


@dataclass(frozen=True)
class Recalibration:
    """A straight line on the log odds. Its slope is positive, so patients keep their order."""

    intercept: float
    slope: float

    def apply(self, risk: Floats) -> Floats:
        return expit(self.intercept + self.slope * log_odds(risk))


def fit_recalibration(risks: EventRisks) -> Recalibration:
    """The line for future patients. Judge it with `cross_recalibrated`, not on these rows."""
    _require_events(risks)
    return _fit(risks)


def cross_recalibrated(risks: EventRisks) -> EventRisks:
    """The same rows, each with the risk from a line that other patients fitted."""
    _require_events(risks)
    fold, risk = _folds(risks), np.empty(len(risks.risk))
    for held_out in fold == np.arange(FOLDS)[:, None]:
        risk[held_out] = _fit(risks.take(~held_out)).apply(risks.risk[held_out])
    return replace(risks, risk=risk)


def _fit(risks: EventRisks) -> Recalibration:
    odds = log_odds(risks.risk)
    design = np.column_stack([np.ones_like(odds), odds])
    ridge = np.array([0, SLOPE_RIDGE])
    intercept, change = fit_logistic(
        design, risks.event, risks.weight, odds, ridge, np.array([0.0, -1])
    )
    if 1 + change >= LEAST_SLOPE:
        return Recalibration(float(intercept), float(1 + change))
    (intercept,) = fit_logistic(design[:, :1], risks.event, risks.weight, LEAST_SLOPE * odds)
    return Recalibration(float(intercept), LEAST_SLOPE)


def _folds(risks: EventRisks) -> Ints:
    """Patients dealt out in turn: first those with an event, then those known to have none."""
    _, patient = np.unique(risks.group, return_inverse=True)
    kinds = [np.bincount(patient, risks.weight * side) > 0 for side in (~risks.event, risks.event)]
    order = np.lexsort([np.random.default_rng(SEED).random(len(kinds[0])), *kinds])[::-1]
    return (np.argsort(order) % FOLDS)[patient]


def _require_events(risks: EventRisks) -> None:
    for side, words in ((risks.event, "with"), (~risks.event, "without")):
        count = len(np.unique(risks.group[side & (risks.weight > 0)]))
        if count < FEW:
            raise InputError(
                f"Recalibration needs at least {FEW} patients {words} the event, and this cohort "
                f"has {count}. Add patients, or use the risks as they are."
            )
