"""Every headline figure with its interval, and the content of a run's metrics.json."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdrisk.cohort.cohort import Cohort, judged_classes
from pdrisk.evaluate.bootstrap import PatientTotals
from pdrisk.evaluate.calibration import (
    calibration_intercept,
    calibration_slope,
    squared_error,
    surprise,
)
from pdrisk.evaluate.difference import macro_difference, paired_difference
from pdrisk.evaluate.discrimination import auc_estimate, class_counts, too_few_errors
from pdrisk.evaluate.intervals import FEW, Estimate, figures_as_json, finite_or_none, ratio, wilson
from pdrisk.evaluate.over_time import concordance
from pdrisk.evaluate.predictions import EventRisks, Predictions
from pdrisk.evaluate.thresholds import HALF
from pdrisk.evaluate.triage import triage
from pdrisk.support.arrays import Bools, Floats


@dataclass(frozen=True)
class Metrics:
    """The figures that need no threshold."""

    rows: int
    patients: int
    events: int  # rows, unweighted
    auc: Estimate
    brier: Estimate
    log_loss: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate
    observed_risk: Estimate  # weighted
    mean_risk: Estimate  # plain, over all rows: a censored patient has a risk too
    observed_expected: Estimate


def headline_metrics(risks: EventRisks) -> Metrics:
    observed, expected, observed_expected = observed_and_expected(risks)
    area = auc_estimate(risks)
    slope = _fitted(calibration_slope, risks)
    if too_few_errors(area.value, class_counts(risks)):
        # With few errors a fitted slope runs steep, and its draws run steeper still.
        reach = (slope.high - slope.low) / 2
        slope = slope.widened(slope.value - reach, slope.value + reach)
    return Metrics(
        rows=len(risks.event),
        patients=risks.patients.count,
        events=int((risks.event & (risks.weight > 0)).sum()),
        auc=area,
        brier=_mean_loss(squared_error, risks),
        log_loss=_mean_loss(surprise, risks),
        calibration_slope=slope,
        calibration_intercept=_fitted(calibration_intercept, risks),
        observed_risk=observed,
        mean_risk=expected,
        observed_expected=observed_expected,
    )


def _mean(values: Floats | Bools, weight: Floats, patients: PatientTotals) -> tuple[float, Floats]:
    """A weighted mean in the cohort, and in each draw."""
    weighted = weight * values
    draws = ratio(patients.drawn_totals(weighted), patients.drawn_totals(weight))
    return float(ratio(weighted.sum(), weight.sum())), draws[:, 0]


def _mean_loss(loss: Callable[[Bools, Floats], Floats], risks: EventRisks) -> Estimate:
    estimate = Estimate.from_draws(
        *_mean(loss(risks.event, risks.risk), risks.weight, risks.patients)
    )
    if np.isnan(estimate.low):
        return estimate
    # A cohort this size can miss a few patients who turn out the other way: leave room for them.
    _, unseen = wilson(0.0, risks.patients.effective_count(risks.weight))
    if_wrong = np.average(loss(~risks.event, risks.risk), weights=risks.weight)
    with_them = estimate.value + unseen * (if_wrong - estimate.value)
    return estimate.widened(with_them, with_them)


def _fitted(metric: Callable[[Bools, Floats, Floats], Any], risks: EventRisks) -> Estimate:
    value, drawn = metric(risks.event, risks.risk, risks.weight), risks.drawn
    if np.isnan(value):
        return Estimate()
    cohort, *draws = metric(drawn.event, drawn.risk, np.vstack([drawn.weight, drawn.draws]))
    return Estimate.from_draws(value, value + np.array(draws) - cohort)


def observed_and_expected(risks: EventRisks) -> tuple[Estimate, Estimate, Estimate]:
    """The observed risk, the mean risk, and the first over the second."""
    observed = risks.patients.share(risks.event, risks.weight)
    _, observed_draws = _mean(risks.event, risks.weight, risks.patients)
    expected, expected_draws = _mean(risks.risk, np.ones(len(risks.risk)), risks.patients)
    against = Estimate.from_draws(
        ratio(observed.value, expected), ratio(observed_draws, expected_draws)
    )
    if min(class_counts(risks)) < FEW:
        against = against.widened(ratio(observed.low, expected), ratio(observed.high, expected))
    return observed, Estimate.from_draws(expected, expected_draws), against


def brief(predictions: Predictions, against: Predictions | None = None) -> dict[str, Any]:
    """The headline figures of a rival, and by how much the model `against` it is ahead."""
    classes = predictions.risk.shape[1]
    content = figures_as_json(headline_metrics(predictions.of(classes - 1)))
    if classes > 2:
        content |= auc_estimate(*predictions.each_class()).as_json("auc")
    gap = against and macro_difference(against.each_class(), predictions.each_class())
    return content | (gap.as_json() if gap else {})


def summarise(
    predictions: Predictions,
    baselines: Mapping[str, Predictions],
    cohort: Cohort,
    thresholds: Floats,
    fold_thresholds: Floats,
) -> dict[str, Any]:
    """Strict JSON about the last class, and with more than two classes about each.

    `thresholds` has shape (classes,) and `fold_thresholds` (folds, classes). A baseline holds the
    same rows, and is judged at the same thresholds, since both give calibrated risks.
    """
    classes, judged = cohort.classes, judged_classes(len(cohort.classes))
    follow_up = cohort.follow_up and cohort.follow_up.take(predictions.position)

    def figures(source: Predictions, event: int) -> dict[str, Any]:
        risks, youden = source.of(event), float(thresholds[event])
        # Each fold is judged by the threshold that its own training rows chose.
        in_new_patients = triage(risks, fold_thresholds[risks.fold, event])
        content = {
            **figures_as_json(headline_metrics(risks)),
            "youden_threshold": finite_or_none(youden),
            **figures_as_json(triage(risks, youden).rates, "_at_youden"),
            **figures_as_json(triage(risks, HALF).rates, "_at_half"),
            "expected_in_new_patients": figures_as_json(in_new_patients.rates),
        }
        return content | (concordance(follow_up, risks).as_json("c_index") if follow_up else {})

    def block(event: int) -> dict[str, Any]:
        content = figures(predictions, event)
        for name, baseline in baselines.items():
            difference = paired_difference(predictions.of(event), baseline.of(event)).as_json()
            content[name] = figures(baseline, event) | difference
            if name == "logistic":
                content |= difference
        return content

    blocks = {classes[event]: block(event) for event in judged}
    summary = {"event": classes[-1], **blocks[classes[-1]]}
    if len(classes) == 2:
        return summary
    summary |= auc_estimate(*predictions.each_class()).as_json("auc")
    if baseline := baselines.get("logistic"):
        difference = macro_difference(predictions.each_class(), baseline.each_class()).as_json()
        macro = auc_estimate(*baseline.each_class()).as_json("auc")
        summary |= difference | {"logistic": summary["logistic"] | macro | difference}
    return summary | {"classes": blocks}
