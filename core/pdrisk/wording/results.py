"""A run's results in a journal's language: what was found, with no advice to its user."""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import late_entry, patients_with
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.triage import Triage, triage
from pdrisk.record.clock import Schedule
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run
from pdrisk.support.phrases import counted, joined, percent
from pdrisk.wording.definitions import counted_from_then
from pdrisk.wording.risks import long_date, median_follow_up, within
from pdrisk.wording.verdict import BASELINES

_BAND = "The shading is a 95% band."
# Of the charts of performance, in the manuscript's order.
CAPTIONS = {
    "roc": f"ROC curve, with the threshold marked. {_BAND}",
    "calibration": "Calibration. Each point is an equal share of the predictions, with its 95% "
    "interval. Any curve is a spline.",
    "decision-curve": f"Net benefit at each threshold of risk. {_BAND}",
    "risk-distributions": "Distribution of predicted risk, with and without the event.",
    "risk-bands": "Observed (solid) and predicted (dotted) incidence in each band of risk.",
    "auc-over-time": f"AUC for the event by each time. {_BAND[:-1]}, from DeLong's variance.",
}


def participants(evaluation: RunEvaluation) -> str:
    cohort = evaluation.run.cohort
    follow_up, patients = cohort.follow_up, cohort.findings.patients
    had = follow_up.event if follow_up else cohort.outcome == evaluation.event
    text = (
        f"The analysis included {patients:,} patients{_their_rows(cohort)}.{_late(cohort)} Of the "
        f"patients, {patients_with(cohort, had):,} had the outcome"
        f"{' at least once' if cohort.spec.next else ''}"
    )
    return f"{text} during follow-up. {median_follow_up(cohort)}" if follow_up else f"{text}."


def _their_rows(cohort: Cohort) -> str:
    counts, in_spells = [], cohort.spec.timeline and cohort.schedule is not Schedule.ROWS
    if in_spells:
        counts.append(f"{counted(len(cohort.first_predictions()), 'spell')} on PD")
    if len(cohort) > cohort.findings.patients and (cohort.spec.every or not in_spells):
        counts.append(counted(len(cohort), cohort.row_name))
    return f", with {joined(counts)}" if counts else ""


def _late(cohort: Cohort) -> str:
    if not (day := late_entry(cohort)):
        return ""
    count = next(step.rows for step in cohort.findings.flow if step.what.code == "enter_late")
    return (
        f" When the records began, on {long_date(day)}, {count:,} "
        f"{'was' if count == 1 else 'were'} already on PD, and {counted_from_then(cohort)}."
    )


def performance(evaluation: RunEvaluation) -> str:
    verdict, metrics = evaluation.verdict, evaluation.metrics
    outcome = f"For the outcome {when}, the" if (when := within(evaluation.run.cohort)) else "The"
    said = [
        f"{outcome} AUC was {_with_interval(metrics.auc)}.",
        f"The mean predicted risk was {metrics.mean_risk.value:.1%} and the observed risk "
        f"{metrics.observed_risk.value:.1%}, a ratio of observed to expected of "
        f"{_with_interval(metrics.observed_expected)}.",
        f"The calibration slope was {_with_interval(metrics.calibration_slope)}.",
    ]
    said += [
        f"The mean risk was clearly off in {len(one.gaps)} of {one.judged} {one.kind}, by up to "
        f"{100 * max(one.gaps):.0f} percentage points."
        for one in verdict.uneven
    ]
    if verdict.comparison not in ("untested", "is_baseline"):
        said.append(
            f"The model's AUC less that of {BASELINES[verdict.baseline]} was "
            f"{_with_interval(verdict.difference, '.3f')}."
        )
    for name, score in evaluation.comparators.items():
        turned = ", with a lower score taken as the higher risk" if score.reversed else ""
        said.append(
            f"“{name}” had an AUC of {_with_interval(score.auc)}{turned}, and the "
            f"model's less that was {_with_interval(score.difference.auc, '.3f')}."
        )
    if verdict.drift:
        said.append(
            f"For the same patients, the mean risk was {verdict.drift[0]:.0%} at the level of the "
            f"first dates and {verdict.drift[1]:.0%} at that of the latest."
        )
    return " ".join(said)


def updating(evaluation: RunEvaluation) -> str:
    """What a recalibration changed. Empty for a run that holds no risks from before it."""
    run = evaluation.run
    if run.uncorrected is None:
        return ""
    risks, factor = run.uncorrected.of(evaluation.event), run.metrics["slope_factor"]
    before, at = headline_metrics(risks), run.threshold(run.view())
    slope = "The slope was not fitted again."
    if factor != 1:
        scale = "log relative hazard" if run.model.end else "log odds"
        slope = f"The slope was fitted again, which multiplied the {scale} by {factor:.2f}."
    return (
        f"Before recalibration, the AUC was {_with_interval(before.auc)}, the ratio of observed to "
        f"expected {_with_interval(before.observed_expected)} and the calibration slope "
        f"{_with_interval(before.calibration_slope)}. {slope} The mean risk went from "
        f"{before.mean_risk.value:.1%} to {evaluation.metrics.mean_risk.value:.1%}. The threshold "
        f"of {percent(at)} flagged {_flagged(triage(risks, at))} in 100 before, and "
        f"{_flagged(evaluation.at(at))} after."
    )


def _flagged(result: Triage) -> int:
    return result.per_100.caught + result.per_100.false_alarms


def threshold(run: Run) -> str:
    view = run.view()
    found_on = "this cohort" if run.job.validation == "recalibrated" else "the training patients"
    youden = f"Youden's, from the risks of {found_on}"
    if run.model.together and run.model.together.pooled and run.job.validation == "external":
        youden = "one unit's Youden's threshold, moved to the pooled model's level of risk"
    origin = {
        "half": "was even odds",
        "youden": f"was {youden}",
        "lower": f"was the lower of 50% and {youden}",
        "own": "came with the model" if run.threshold_came_with_model else "was set by the analyst",
    }[view.rule]
    return f"The threshold of {percent(run.threshold(view))} {origin}."


def _with_interval(figure: Estimate, style: str = ".2f") -> str:
    if np.isnan(figure.value):
        return "not estimable"
    if np.isnan(figure.low):
        return f"{figure.value:z{style}}"
    return f"{figure.value:z{style}} (95% CI {figure.interval(style)})"
