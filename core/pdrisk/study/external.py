"""A finished model on another hospital's cohort."""

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.cohort import Cohort
from pdrisk.study.calibrator import Calibrator
from pdrisk.study.cut_offs import CutOffs
from pdrisk.study.risk_model import RiskModel
from pdrisk.study.splits import OUTER_FOLDS, deal, require_every_class
from pdrisk.study.validation import Validated, predict_rows


def validate_externally(model: RiskModel, cohort: Cohort, recalibrate: bool = False) -> Validated:
    """With `recalibrate`, each row is judged by a calibrator and a threshold that it did not teach."""
    everyone = np.arange(len(cohort))
    if not recalibrate:
        return Validated(model, [model], predict_rows(cohort, [model], [everyone]))
    require_every_class(cohort, "In this cohort", "Validate without recalibrating.")
    log_odds = model.bag.log_odds(model.inputs(cohort.patients)).mean(axis=0)
    fold = deal(cohort, OUTER_FOLDS, np.random.default_rng(model.recipe.seed))
    models = [
        _recalibrated(model, cohort, log_odds, everyone[fold != k]) for k in range(OUTER_FOLDS)
    ]
    predictions = predict_rows(cohort, models, [everyone[fold == k] for k in range(OUTER_FOLDS)])
    return Validated(_recalibrated(model, cohort, log_odds, everyone), models, predictions)


def _recalibrated(model: RiskModel, cohort: Cohort, log_odds: Floats, rows: Ints) -> RiskModel:
    weight = cohort.take(rows).weight
    known = rows[weight > 0]
    evidence = cohort.outcome[known], weight[weight > 0]
    calibrator = Calibrator.fit(log_odds[known], *evidence, expected_slope=model.calibrator.slope)
    return model.but(
        calibrator=calibrator, cut_offs=CutOffs.fit(calibrator(log_odds[known]), *evidence)
    )
