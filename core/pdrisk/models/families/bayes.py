"""Gaussian naive Bayes."""

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.gaussians import Gaussians
from pdrisk.search.space import Choice, Settings


def _fit(sample: Sample, settings: Settings) -> Gaussians:
    from sklearn.naive_bayes import GaussianNB

    fitted = GaussianNB(var_smoothing=settings["smoothing"]).fit(
        sample.scaled, sample.outcome, sample.weight
    )
    mean, variance = fitted.theta_, np.maximum(fitted.var_, 1e-9)
    return Gaussians(
        quadratic=(-(sample.scale**2) / (2 * variance)).T,
        linear=(sample.scale * mean / variance).T,
        constant=np.log(fitted.class_prior_)
        - (mean**2 / variance + np.log(variance)).sum(axis=1) / 2,
    )


FAMILY = Family(
    "Naive Bayes",
    "Treats each variable as independent evidence.",
    {"smoothing": Choice((0.001, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0), default=0.1)},
    one_by_one(_fit),
    libraries=("sklearn.naive_bayes",),
)
