"""From a model's margins to a risk that can be believed, and the cut-offs on that risk."""

from typing import Self

import numpy as np
from pydantic import Field

from pdrisk.cohort.cohort import Cohort, Target
from pdrisk.evaluate.thresholds import default_bands, youden_threshold
from pdrisk.models.objectives import Classes, Hazards, Objective, from_logs, probabilities
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen

SMALLEST_SLOPE = 0.02  # a negative slope would turn every explanation upside down
SLOPE_PRECISION = 4.0  # of its prior: a standard deviation of 0.5
SMALLEST_RISK = 1e-4  # no cohort supports more certainty than this
_LEVELLING_STEPS = 10


class Calibrator(Frozen):
    """Calibrated margins are `slope * margins + intercept`, which `objective` links to risk."""

    slope: Array  # one for all the margins, or one for each
    intercept: Array  # (width,)
    objective: Objective  # for hazards, with a baseline of its own

    @classmethod
    def fit(
        cls,
        objective: Objective,
        margins: Floats,
        target: Target,
        weight: Floats,
        expected_slope: Floats,
        steadiness: Floats,
    ) -> Self:
        """`margins` are from single models. The slope is made steeper by `steadiness`, for their mean."""
        centre: Floats = np.average(margins, axis=0, weights=weight)
        like_the_mean = centre + (margins - centre) / np.sqrt(steadiness)
        if isinstance(objective, Hazards):
            slope: Floats = _hazard_slopes(objective, margins - centre, target, expected_slope)
            slope = steadiness * slope
            levelled = objective.levelled(target, slope * (like_the_mean - centre))
            return cls(slope=slope, intercept=-slope * centre, objective=levelled)
        single, intercept = _platt(
            objective, margins - centre, target.label, weight, float(expected_slope[0])
        )
        slope = steadiness * single
        intercept = intercept - slope * centre
        intercept += levelled_intercept(slope * like_the_mean + intercept, target.label, weight)
        return cls(slope=slope, intercept=intercept, objective=objective)

    def shifted(self, shift: Floats) -> Self:
        return self.but(intercept=self.intercept + shift)

    def margins(self, raw: Floats) -> Floats:
        return self.slope.astype(raw.dtype) * raw + self.intercept.astype(raw.dtype)

    def risks(self, margins: Floats, horizon: float | None) -> Floats:
        """From calibrated margins."""
        return bounded(self.objective.risks(margins, horizon))

    def __call__(self, raw: Floats, horizon: float | None) -> Floats:
        """From the model's own margins to risks."""
        return self.risks(self.margins(raw), horizon)

    def incidence(self, margins: Floats, time: float, since: Floats | float = 0) -> Floats:
        """(rows, causes) from calibrated margins, for a model of hazards."""
        assert isinstance(self.objective, Hazards)
        return self.objective.incidence(margins, time, since)


def levelled_intercept(margins: Floats, outcome: Ints, weight: Floats) -> Floats:
    """The shift that gives these rows their observed risk."""
    observed, shift = np.bincount(outcome, weight) / weight.sum(), np.zeros(margins.shape[1])
    for _ in range(_LEVELLING_STEPS):
        expected = np.average(probabilities(margins + shift), 0, weight)
        shift += from_logs(np.log(observed / expected))
    return shift


def _platt(
    objective: Classes, centred: Floats, outcome: Ints, weight: Floats, expected: float
) -> tuple[float, Floats]:
    """One slope, and an intercept for each margin."""
    from scipy.optimize import minimize

    # Platt's softened targets keep the fit finite when the classes separate.
    classes, doubt = objective.count, 1 / (np.bincount(outcome)[outcome, None] + 2)
    targets = np.where(np.eye(classes, dtype=bool)[outcome], 1 - doubt, doubt / (classes - 1))
    weight = weight / weight.mean()

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        risk, off = probabilities(point[0] * centred + point[1:]), point[0] - expected
        error = (weight[:, None] * (risk - targets))[:, -objective.width :]
        log_loss = -weight @ (targets * np.log(risk + 1e-300)).sum(axis=1)
        loss = log_loss + SLOPE_PRECISION * off**2 / 2
        return loss, np.append((error * centred).sum() + SLOPE_PRECISION * off, error.sum(axis=0))

    start = np.append(1 / (1 + centred.std()), np.zeros(objective.width))
    bounds = [(SMALLEST_SLOPE / max(1, centred.std()), None)] + [(None, None)] * objective.width
    point = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return point[0], point[1:]


def _hazard_slopes(objective: Hazards, centred: Floats, target: Target, expected: Floats) -> Floats:
    """One for each margin, with the level of each cause and interval left free."""
    from scipy.optimize import minimize

    seen, exposed = (one.reshape(len(centred), -1) for one in objective.counts(target))
    totals, at_events = seen.sum(axis=0), (centred * (seen @ objective.design)).sum(axis=0)

    def loss_and_gradient(slope: Floats) -> tuple[float, Floats]:
        hazards = exposed * np.exp(np.minimum((slope * centred) @ objective.design.T, 30))
        sums, off = hazards.sum(axis=0) + 1e-300, slope - expected
        loss = totals @ np.log(sums) - at_events @ slope + SLOPE_PRECISION * off @ off / 2
        gradient = (centred * ((hazards * totals / sums) @ objective.design)).sum(axis=0)
        return loss, gradient - at_events + SLOPE_PRECISION * off

    bounds = [(SMALLEST_SLOPE / max(1, centred.std()), None)] + [(0, None)] * (objective.width - 1)
    start = np.maximum(expected, 0.5) / max(1, centred.std())
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds).x


def bounded(risk: Floats) -> Floats:
    """Squeezed, not clipped, so that the most extreme patients keep their order."""
    return risk + SMALLEST_RISK * (1 - risk.shape[-1] * risk)


class CutOffs(Frozen):
    """On the scale of risk, for each class against the rest."""

    youden: Array  # (classes,)
    bands: Array  # (classes, 2)
    chosen: dict[str, float] = Field(default_factory=dict)  # a class → the user's own threshold

    @classmethod
    def fit(cls, risk: Floats, cohort: Cohort, rows: Ints) -> Self:
        """From the risks that the model gave to these rows without training on them."""
        outcome, weight = cohort.outcome[rows], cohort.weight[rows]
        youden = [youden_threshold(outcome == k, one, weight) for k, one in enumerate(risk.T)]
        return cls(youden=np.array(youden), bands=np.array([default_bands(one) for one in risk.T]))
