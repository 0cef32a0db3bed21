"""One figure from several units' figures, allowing that the units truly differ."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, stdtrit

from pdrisk.evaluate.intervals import TAIL, Estimate, Z

# Each figure is combined on the scale on which it is nearest to normal (Snell and others, 2018).
_SCALES = {
    "auc": (logit, expit),
    "observed_expected": (np.log, np.exp),
    "calibration_slope": (np.positive, np.positive),
}


def random_effects(name: str, figures: Sequence[Estimate]) -> Estimate:
    """By restricted maximum likelihood, with Hartung and Knapp's interval, never narrowed by it."""
    from scipy.optimize import minimize_scalar

    there, back = _SCALES[name]
    with np.errstate(divide="ignore", invalid="ignore"):
        values, low, high = there(np.array([[one.value, one.low, one.high] for one in figures])).T
    variances = ((high - low) / (2 * Z)) ** 2
    known = np.isfinite(values + variances) & (variances > 0)
    values, variances = values[known], variances[known]
    if len(values) < 2:
        return Estimate()

    def deviance(between: float) -> float:
        weight = 1 / (variances + between**2)
        off = values - np.average(values, weights=weight)
        return float(weight @ off**2 - np.log(weight).sum() + np.log(weight.sum()))

    between = minimize_scalar(
        deviance, bounds=(0, np.ptp(values) + 1e-9), options={"xatol": 1e-7}
    ).x
    weight, freedom = 1 / (variances + between**2), len(values) - 1
    mean = np.average(values, weights=weight)
    scatter = max(1, weight @ (values - mean) ** 2 / freedom)
    reach = stdtrit(freedom, 1 - TAIL) * np.sqrt(scatter / weight.sum())
    return Estimate(*back(mean + np.array([0, -reach, reach])).tolist())
