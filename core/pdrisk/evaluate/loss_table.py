"""Each training loss at a score of 0.5 and at Youden's threshold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.evaluate.thresholds import HALF, threshold_for_capacity
from pdrisk.evaluate.triage import Triage, triage


@dataclass(frozen=True)
class LossRow:
    loss: str
    rule: str
    score_threshold: float  # for Youden's, the score that flags as many patients
    auc: Estimate  # of the score
    triage: Triage  # `rates.fnr` gives the missed events, and `rates.fpr` the false alarms


def loss_table(runs: Mapping[str, tuple[EventRisks, float]]) -> tuple[LossRow, ...]:
    """Two rows for each loss, from its run's held-out rows and its Youden's threshold.

    That threshold is the run's own, on the risk. One chosen on these rows would flatter itself.
    """
    rows = []
    for loss, (risks, youden) in runs.items():
        scores, at_youden = risks.uncalibrated(), triage(risks, youden)
        area = auc_estimate(scores)
        as_score = threshold_for_capacity(scores, np.nan_to_num(at_youden.rates.flagged.value))
        rows += [
            LossRow(loss, "0.5", HALF, area, triage(scores, HALF)),
            LossRow(loss, "Youden", as_score, area, at_youden),
        ]
    return tuple(rows)
