"""The cause-specific Cox model, and the regression whose effects may change with time."""

from dataclasses import replace

import numpy as np

from pdrisk.cohort.survival import cox_loss
from pdrisk.models.families import logistic
from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.families.logistic import PENALTY, one_layer
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.objectives import Hazards
from pdrisk.search.space import Settings
from pdrisk.support.ridge import fit_ridge


def _fit_cox(sample: Sample, settings: Settings) -> Layers:
    """Each cause by its own partial likelihood. The baseline hazards are the objective's."""
    objective, time = sample.objective, np.asarray(sample.target.time)
    assert isinstance(objective, Hazards)
    inputs, followed = sample.scaled[:, sample.kept].astype(float), time <= objective.edges[-1]
    weight, bias = np.zeros((inputs.shape[1], objective.width)), np.zeros(objective.width)
    seen, expected = (one.sum(axis=2) for one in objective.counts(sample.target))
    for cause in np.flatnonzero(seen.any(axis=0)):
        loss = cox_loss(time, (sample.target.label == cause + 1) & followed)
        weight[:, cause] = fit_ridge(inputs, loss, 1, settings["penalty"])[0][:, 0]
        bias[cause] = np.log(
            seen[:, cause].sum() / (expected[:, cause] @ np.exp(inputs @ weight[:, cause]))
        )
    return one_layer(weight, bias, sample)


FAMILY = Family(
    "Cox regression",
    "The classical model of time to an event: each variable multiplies the hazard. It has a formula to print.",
    {"penalty": PENALTY},
    one_by_one(_fit_cox),
    learns="only hazards",
    scaling="capped",
    printable=True,
    seconds=(0.004, 0.008),
)
# Under the loss of hazards, a ridge regression fits each effect and its change with time.
CHANGING = replace(FAMILY, title="Regression", train=logistic.FAMILY.train)
