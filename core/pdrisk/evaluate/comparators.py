"""An existing score or risk in the file, judged beside the model on the same rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit

from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.difference import Difference, paired_difference
from pdrisk.evaluate.discrimination import auc, auc_estimate
from pdrisk.evaluate.intervals import Estimate, figures_as_json
from pdrisk.evaluate.logistic_fit import fit_logistic
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.predictions import EventRisks, Predictions
from pdrisk.support.arrays import Floats


@dataclass(frozen=True)
class Comparator:
    model: EventRisks  # of the held-out rows that have the score
    own: EventRisks  # a score is turned into a risk by a fit to these very rows, which favours it
    is_risk: bool
    reversed: bool  # a higher score means a lower risk

    @classmethod
    def of(cls, risks: EventRisks, values: Floats) -> Self | None:
        """None if the rows that have it hold only one outcome."""
        model, values = risks.take(~np.isnan(values)), values[~np.isnan(values)]
        if len(np.unique(model.event[model.weight > 0])) < 2:
            return None
        turned = bool(auc(model.event, values, model.weight) < 0.5)
        is_risk = bool(
            values.min() >= 0 and values.max() <= 1 and (values % 1).any() and not turned
        )
        risk = values.clip(1e-6, 1 - 1e-6)
        if not is_risk:
            score = (values - values.mean()) / (values.std() or 1) * (-1 if turned else 1)
            design = np.column_stack([np.ones(len(score)), score])
            level, slope = np.nan_to_num(
                fit_logistic(design, model.event, model.weight, ridge=0.01)
            )
            risk = expit(level + max(slope, 1e-3) * score)
        return cls(model, replace(model, risk=risk, score=risk), is_risk, turned)

    @cached_property
    def difference(self) -> Difference:
        """The model's AUC less its own."""
        return paired_difference(self.model, self.own)

    @cached_property
    def auc(self) -> Estimate:
        return auc_estimate(self.own)

    def as_json(self) -> dict[str, Any]:
        own = (
            figures_as_json(headline_metrics(self.own)) if self.is_risk else self.auc.as_json("auc")
        )
        about = {"rows": len(self.own.risk), "is_risk": self.is_risk, "reversed": self.reversed}
        return own | self.difference.as_json() | about


def comparators(cohort: Cohort, predictions: Predictions, event: int) -> dict[str, Comparator]:
    risks = predictions.of(event)
    each = {
        name: Comparator.of(risks, values[predictions.position])
        for name, values in cohort.comparators.items()
    }
    return {name: one for name, one in each.items() if one}
