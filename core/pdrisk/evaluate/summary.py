"""The content of a run's metrics.json."""

from typing import Any

from pdrisk.arrays import Floats
from pdrisk.cohort.cohort import judged_classes
from pdrisk.evaluate.difference import Difference, macro_difference, paired_difference
from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.intervals import finite_or_none
from pdrisk.evaluate.performance import performance
from pdrisk.evaluate.predictions import EventRisks, Predictions


def summarise(
    predictions: Predictions,
    baseline: Predictions | None,
    classes: tuple[str, ...],
    thresholds: Floats,
    fold_thresholds: Floats,
) -> dict[str, Any]:
    """Strict JSON about the last class, and with more than two classes about each.

    `thresholds` has shape (classes,) and `fold_thresholds` (folds, classes). The baseline holds
    the same rows, and is judged at the same thresholds, since both give calibrated risks.
    """
    judged = judged_classes(len(classes))

    def each_class(source: Predictions) -> list[EventRisks]:
        return [source.of(event) for event in judged]

    def block(event: int) -> dict[str, Any]:
        cuts = float(thresholds[event]), fold_thresholds[:, event]
        content = performance(predictions.of(event), *cuts).as_json()
        if baseline is not None:
            content |= _difference(paired_difference(predictions.of(event), baseline.of(event)))
            content["logistic"] = performance(baseline.of(event), *cuts).as_json()
        return content

    blocks = {classes[event]: block(event) for event in judged}
    summary = {"event": classes[-1], **blocks[classes[-1]]}
    if len(classes) == 2:
        return summary
    summary |= auc_estimate(*each_class(predictions)).as_json("auc")
    if baseline is not None:
        summary |= _difference(macro_difference(each_class(predictions), each_class(baseline)))
        macro = auc_estimate(*each_class(baseline)).as_json("auc")
        summary["logistic"] = summary["logistic"] | macro
    return summary | {"classes": blocks}


def _difference(difference: Difference) -> dict[str, float | None]:
    return {
        **difference.auc.as_json("auc_difference"),
        "auc_difference_p": finite_or_none(difference.p_value),
    }
