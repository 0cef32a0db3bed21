"""A support vector machine with a radial kernel; each class against the rest."""

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.similarity import Kernel
from pdrisk.search.space import Choice, Settings

# The margin at ±1 stands for odds of about 4 to 1; the calibrator does the rest.
LOG_ODDS_A_MARGIN = 1.4


def _fit(sample: Sample, settings: Settings) -> Kernel:
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.svm import SVC

    rows = sample.scaled
    gamma = settings["sharpness"] / max(float(rows.var(axis=0).sum()), 1e-6)
    kernel = rbf_kernel(rows, gamma=gamma)
    outputs = sample.objective.width
    weight, bias = np.zeros((len(rows), outputs), np.float32), np.zeros(outputs, np.float32)
    for output, event in enumerate(range(sample.classes - outputs, sample.classes)):
        is_event = sample.outcome == event
        # Without balancing, a rare event is all inside the margin and its ranking is noise.
        share = np.average(is_event, weights=sample.weight)
        balanced = sample.weight / np.where(is_event, 2 * share, 2 * (1 - share))
        fitted = SVC(C=settings["cost"], kernel="precomputed").fit(kernel, is_event, balanced)
        weight[fitted.support_, output] = LOG_ODDS_A_MARGIN * fitted.dual_coef_[0]
        bias[output] = LOG_ODDS_A_MARGIN * fitted.intercept_[0] + np.log(share / (1 - share))
    support = weight.any(axis=1)
    return Kernel(
        rows=rows[support], scale=sample.scale, gamma=gamma, weight=weight[support], bias=bias
    )


FAMILY = Family(
    "Support vector machine",
    "Draws a smooth boundary between outcomes. It holds patients' rows, so it cannot be exported.",
    {
        "cost": Choice((0.1, 0.3, 1.0, 3.0, 10.0, 100.0), default=1.0),
        "sharpness": Choice((0.01, 0.05, 0.15, 0.5, 1.5), default=0.5),
    },
    one_by_one(_fit, most_rows=2500),
    exportable=False,
    libraries=("sklearn.svm",),
    seconds=(0.002, 0.025),
)
