"""What simplicity costs: held-out AUC against the number of variables in a logistic regression."""

from dataclasses import replace
from itertools import islice

import numpy as np

from pdrisk.cohort.cohort import Cohort, Target
from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.features.encoder import Encoder
from pdrisk.features.forward import forward
from pdrisk.models.objectives import sigmoid
from pdrisk.support.ridge import fit_logistic_ridge
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import outer_splits

MOST = 15
_PENALTY = 4.0


def auc_by_variables(
    cohort: Cohort, recipe: Recipe, held_out: EventRisks, event: int
) -> list[Estimate]:
    """For 1, 2, ... variables, on a run's own splits. Each split chooses from its training rows."""
    count = min(MOST, len(cohort.patients.variables))
    margins = np.full((count, len(cohort)), np.nan)
    for split in outer_splits(cohort, recipe):
        training = cohort.take(split.training).with_own_censoring
        encoder, known = Encoder.fit(training.patients, "capped"), training.weight > 0
        inputs = encoder(training.patients.values)[known]
        others = encoder(cohort.patients.values[split.held_out])
        happened = (training.outcome == event)[known]
        weight = training.weight[known] / training.weight[known].mean()
        steps = forward(inputs, encoder.owner, Target(happened.astype(int)), weight)
        order = [variable for variable, _ in islice(steps, count)]
        for size in range(count):
            columns = np.isin(encoder.owner, order[: size + 1])
            point = fit_logistic_ridge(inputs[:, columns], 1.0 * happened, weight, _PENALTY)
            margins[size, split.held_out] = others[:, columns] @ point[:-1] + point[-1]
    return [auc_estimate(replace(held_out, risk=sigmoid(one[~np.isnan(one)]))) for one in margins]
