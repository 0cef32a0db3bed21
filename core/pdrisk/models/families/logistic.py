"""Logistic regression with a ridge penalty: the baseline for every other model."""

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.objectives import summed_loss
from pdrisk.search.space import Choice, Settings
from pdrisk.support.arrays import Floats
from pdrisk.support.ridge import fit_logistic_ridge, fit_ridge

# A ladder, so that a search never fits one again. The loss is flat between its rungs.
PENALTY = Choice(
    (0.01, 0.1, 0.3, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 100.0, 300.0, 1000.0), default=1.0
)
_MOST_FOR_NEWTON = 60  # inputs; its steps cost their square


def coefficients(inputs: Floats, sample: Sample, penalty: float) -> tuple[Floats, Floats]:
    inputs = inputs.astype(float)
    if sample.objective.width == 1 and inputs.shape[1] <= _MOST_FOR_NEWTON:
        point = fit_logistic_ridge(inputs, sample.targets[:, 0], sample.weight, penalty)
        return point[:-1, None], point[-1:]
    loss = summed_loss(sample.objective, sample.targets, sample.weight)
    return fit_ridge(inputs, loss, sample.objective.width, penalty)


def one_layer(weight: Floats, bias: Floats, sample: Sample) -> Layers:
    """From the weights of the inputs that the sample keeps."""
    every = np.zeros((len(sample.scale), len(bias)), np.float32)
    every[sample.kept] = weight * sample.scale[sample.kept, None]
    return Layers(weights=(every,), biases=(bias.astype(np.float32),))


def _fit(sample: Sample, settings: Settings) -> Layers:
    weight, bias = coefficients(sample.scaled[:, sample.kept], sample, settings["penalty"])
    return one_layer(weight, bias, sample)


FAMILY = Family(
    "Logistic regression",
    "The classical risk score: each variable adds its own share. It has a formula to print.",
    {"penalty": PENALTY},
    one_by_one(_fit),
    scaling="capped",
    printable=True,
    seconds=(0.0005, 0.003),
)
