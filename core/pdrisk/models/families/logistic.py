"""Logistic regression with a ridge penalty: the baseline for every other model."""

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.networks import Layers
from pdrisk.search.space import Real, Settings


def _fit(sample: Sample, settings: Settings) -> Layers:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=1 / settings["penalty"], max_iter=2000).fit(
        sample.scaled, sample.outcome, sample.weight
    )
    weight = (fitted.coef_ * sample.scale).T
    return Layers(
        weights=(weight.astype(np.float32),), biases=(fitted.intercept_.astype(np.float32),)
    )


FAMILY = Family(
    "Logistic regression",
    "The classical risk score: each variable adds its own share.",
    {"penalty": Real(0.01, 1000, default=1, log=True)},
    one_by_one(_fit),
)
