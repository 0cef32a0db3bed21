"""From a model's log-odds to a risk that can be believed, and the cut-offs on that risk."""

from typing import Self

import numpy as np
from pydantic import Field

from pdrisk.evaluate.thresholds import default_bands, youden_threshold
from pdrisk.models.objectives import from_logs, probabilities
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen

SMALLEST_SLOPE = 0.02  # a negative slope would turn every explanation upside down
SLOPE_PRECISION = 4.0  # of its prior: a standard deviation of 0.5
SMALLEST_RISK = 1e-4  # no cohort supports more certainty than this


class Calibrator(Frozen):
    """Platt scaling; with more than two classes, one slope and an intercept for each."""

    slope: float
    intercept: Array  # (width,)

    @classmethod
    def fit(cls, log_odds: Floats, outcome: Ints, weight: Floats, expected_slope: float) -> Self:
        from scipy.optimize import minimize

        classes, width = max(2, log_odds.shape[1]), log_odds.shape[1]
        weight = weight / weight.mean()
        # Platt's softened targets keep the fit finite when the classes separate.
        doubt = 1 / (np.bincount(outcome)[outcome, None] + 2)
        target = np.where(np.eye(classes, dtype=bool)[outcome], 1 - doubt, doubt / (classes - 1))
        centre = np.average(log_odds, axis=0, weights=weight)
        centred = log_odds - centre

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            risk = probabilities(point[0] * centred + point[1:])
            error = (weight[:, None] * (risk - target))[:, -width:]
            off = point[0] - expected_slope
            loss = (
                -weight @ (target * np.log(risk + 1e-300)).sum(axis=1)
                + SLOPE_PRECISION * off**2 / 2
            )
            return loss, np.append(
                (error * centred).sum() + SLOPE_PRECISION * off, error.sum(axis=0)
            )

        start = np.append(1 / (1 + centred.std()), np.zeros(width))
        bounds = [(SMALLEST_SLOPE, None)] + [(None, None)] * width
        point = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
        return cls(slope=point[0], intercept=point[1:] - point[0] * centre)

    def steepened(self, factor: float, log_odds: Floats, outcome: Ints, weight: Floats) -> Self:
        """A steeper slope, with the intercept that still gives these rows their observed risk."""
        observed = np.bincount(outcome, weight) / weight.sum()
        slope = factor * self.slope
        intercept = self.intercept + (self.slope - slope) * np.average(log_odds, 0, weight)
        for _ in range(10):
            expected = np.average(probabilities(slope * log_odds + intercept), 0, weight)
            intercept = intercept + from_logs(np.log(observed / expected))
        return type(self)(slope=slope, intercept=intercept)

    def shifted(self, shift: Floats) -> Self:
        return self.but(intercept=self.intercept + shift)

    def log_odds(self, raw: Floats) -> Floats:
        return self.slope * raw + self.intercept.astype(raw.dtype)

    def __call__(self, raw: Floats) -> Floats:
        return bounded_risk(self.log_odds(raw))


def bounded_risk(log_odds: Floats) -> Floats:
    """Squeezed, not clipped, so that the most extreme patients keep their order."""
    risk = probabilities(log_odds)
    return risk + SMALLEST_RISK * (1 - risk.shape[-1] * risk)


class CutOffs(Frozen):
    """On the scale of risk, for each class against the rest."""

    youden: Array  # (classes,)
    bands: Array  # (classes, 2)
    chosen: dict[str, float] = Field(default_factory=dict)  # a class → the user's own threshold

    @classmethod
    def fit(cls, risk: Floats, outcome: Ints, weight: Floats) -> Self:
        """From risks that the model gave to rows it was not trained on."""
        return cls(
            youden=np.array(
                [youden_threshold(outcome == k, one, weight) for k, one in enumerate(risk.T)]
            ),
            bands=np.array([default_bands(one) for one in risk.T]),
        )
