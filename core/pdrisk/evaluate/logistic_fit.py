"""Small logistic regressions, fitted for many sets of weights at once."""

import numpy as np
from scipy.special import expit, logit

from pdrisk.support.arrays import Bools, Floats

SUREST = 1e-12  # risks of exactly 0 and 1 are moved this far inside
MOST_STEPS = 200
TOLERANCE = 1e-4  # of the last step, on the log odds; the error left is about its square


def log_odds(risk: Floats) -> Floats:
    return logit(np.clip(np.asarray(risk, dtype=float), SUREST, 1 - SUREST))


def fit_logistic(
    design: Floats,
    event: Bools,
    weight: Floats,
    offset: Floats | float = 0.0,
    ridge: Floats | float = 0.0,
    start: Floats | float = 0.0,
) -> Floats:
    """Coefficients (..., terms) for a design (rows, terms) and weights (..., rows).

    They are NaN where the weights are all zero, and where the fit does not settle.
    """
    terms = design.shape[1]
    weights = weight.reshape(-1, len(event))
    products = (design[:, :, None] * design[:, None, :]).reshape(len(event), -1)
    furthest = np.abs(design).max(axis=0)
    penalty = np.eye(terms) * (ridge + 1e-12)
    fitted = np.zeros((len(weights), terms)) + start
    fitted[weights.sum(axis=1) <= 0] = np.nan
    moving = np.flatnonzero(np.isfinite(fitted[:, 0]))
    for _ in range(MOST_STEPS):
        if not len(moving):
            break
        now, held = fitted[moving], weights[moving]
        risk = expit(now @ design.T + offset)
        gradient = (held * (event - risk)) @ design - ridge * now
        curvature = ((held * risk * (1 - risk)) @ products).reshape(-1, terms, terms)
        curvature *= 1 + 1e-12 * np.eye(terms)  # never singular, whatever the weights' scale
        step = np.linalg.solve(curvature + penalty, gradient[..., None])[..., 0]
        # Newton's step, shortened so that the loss is sure to fall however far off the start is.
        reach = np.maximum(np.abs(step) @ furthest, 1e-300)
        fitted[moving] += step * (np.log1p(reach) / reach)[:, None]
        moving = moving[reach > TOLERANCE]
    fitted[moving] = np.nan
    return fitted.reshape(*weight.shape[:-1], terms)
