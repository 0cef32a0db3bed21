"""Held-out rows with a known truth, for the tests of statistics and charts."""

import numpy as np
from scipy.special import expit

from pdrisk.evaluate.predictions import EventRisks, Predictions


def rows(event, risk, weight=None, group=None, score=None):
    event, risk = np.asarray(event, dtype=bool), np.asarray(risk, dtype=float)
    count = len(event)
    return EventRisks(
        event,
        risk,
        risk if score is None else score,
        np.ones(count) if weight is None else np.asarray(weight, dtype=float),
        np.arange(count) if group is None else np.asarray(group),
        np.arange(count) % 5,
    )


def simulated(count=600, seed=0, spread=1.3, slope=1.0, shift=0.0, censored=False):
    """The true calibration slope is `slope`, and the log odds are `shift` too high."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(0, spread, count)
    event = rng.random(count) < expit(odds - 1)
    weight = rng.uniform(1, 2, count) * (rng.random(count) > 0.2) if censored else np.ones(count)
    return rows(event & (weight > 0), expit(odds / slope - 1 + shift), weight)


def as_predictions(risks):
    both = np.column_stack([1 - risks.risk, risks.risk])
    position, outcome = np.arange(len(both)), risks.event.astype(int)
    return Predictions(position, outcome, both, both, risks.weight, risks.group, risks.fold)


ALTERNATING = np.arange(40) % 2
SPREAD = np.linspace(0.05, 0.95, 40)
DEGENERATE = {
    "separable": rows(SPREAD > 0.5, SPREAD),
    "certain": rows(ALTERNATING, ALTERNATING),
    "certainly wrong": rows(ALTERNATING, 1 - ALTERNATING),
    "constant": rows(ALTERNATING, np.full(40, 0.3)),
    "all zero": rows(ALTERNATING, np.zeros(40)),
    "no events": rows(np.zeros(40), SPREAD),
    "only events": rows(np.ones(40), SPREAD),
    "one event": rows(np.arange(40) == 30, SPREAD),
    "one patient": rows(ALTERNATING, SPREAD, group=np.zeros(40, dtype=int)),
    "one row": rows([1], [0.4]),
}
