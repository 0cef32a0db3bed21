"""What a run's figures mean, in plain text. The user's own words are not escaped."""

import numpy as np

from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.triage import Triage
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Rule, View
from pdrisk.support.phrases import counted, percent
from pdrisk.wording.risks import outcome_name

RULE_NAMES: dict[Rule, str] = {
    "half": "Even odds",
    "youden": "Youden's",
    "lower": "Lower of the two",
    "own": "My own",
}
RULE_MEANINGS: dict[Rule, str] = {
    "half": "It flags only when the event is more likely than not.",
    "youden": "It is where the share of events caught plus the share of the others cleared was "
    "highest in training. It ignores what a miss or a false alarm costs.",
    "lower": "It is whichever of 50% and Youden's threshold misses fewer events.",
    "own": "If it was picked by looking at these results, they flatter it a little.",
}
CASE_MIX = (
    "Mean (SD), or share. The difference is in standard deviations: beyond 0.2 either way is "
    "noticeable, and beyond 0.5 is large."
)
_VALIDATIONS = {
    "nested": "Nested cross-validation: each of {patients} was scored by a model that was tuned "
    "and trained without them",
    "holdout": "Hold-out validation: {patients}, drawn at random, played no part in training",
    "centre": "Validation by centre: each of {patients} was scored by a model that never saw "
    "their centre",
    "temporal": "Temporal validation: the latest {patients} played no part in training",
    "external": "External validation: the finished model, unchanged, scored {patients} from "
    "another cohort",
    "recalibrated": "External validation with recalibration: each of {patients} from another "
    "cohort was scored with a calibration learned from the rest of them",
}


def unit_of(evaluation: RunEvaluation) -> str:
    """What the figures count, in the plural."""
    if (cohort := evaluation.run.cohort).episodic:
        return f"{cohort.row_name}s"
    return "patients" if evaluation.one_row_each else "rows"


def the_event(evaluation: RunEvaluation) -> str:
    cohort = evaluation.run.cohort
    name, value = outcome_name(cohort, evaluation.event), " or ".join(cohort.spec.event)

    recorded = "" if value in ("", cohort.classes[evaluation.event]) else f", recorded as “{value}”"
    column = "" if cohort.spec.outcome in name else f", in the column “{cohort.spec.outcome}”"
    return f"Event: {name}{recorded}{column}."


def how_judged(evaluation: RunEvaluation) -> str:
    metrics, unit = evaluation.metrics, unit_of(evaluation)
    text = _VALIDATIONS[evaluation.run.job.validation].format(
        patients=f"{metrics.patients:,} patients"
    )
    among = "them" if unit == "patients" else f"their {metrics.rows:,} {unit}"
    seen = sum(
        step.rows for step in evaluation.run.cohort.findings.flow if step.what.code == "trained_on"
    )
    left_out = (
        f" Left out, since the model learned from them: {counted(seen, 'row')}." if seen else ""
    )
    return f"{text}. Of {among}, {metrics.events:,} had the event.{left_out}"


def censoring(evaluation: RunEvaluation) -> str:
    """Empty if every outcome is known."""
    if not (lost := np.count_nonzero(evaluation.risks.weight == 0)):
        return ""
    return (
        f"Follow-up ended too early to know the outcome of {lost:,} {unit_of(evaluation)}. The others "
        "are weighted to stand for them, so the counts are estimates."
    )


def class_average(evaluation: RunEvaluation) -> str:
    """Empty with two classes."""
    if (classes := len(evaluation.run.model.schema.classes)) == 2:
        return ""
    area = auc_estimate(*map(evaluation.run.predictions.of, range(classes)))
    return f"Averaged over the {classes} classes, each against the rest, the AUC is {area.text()}."


def in_100(evaluation: RunEvaluation, result: Triage) -> str:
    caught, missed, alarms, _ = result.per_100
    return (
        f"Of 100 {unit_of(evaluation)} like these, {caught + missed} have the event. A threshold of "
        f"{percent(result.threshold)} flags {caught + alarms} of the 100: it catches {caught}, "
        f"misses {missed}, and raises {counted(alarms, 'false alarm')}."
    )


def at_threshold(evaluation: RunEvaluation, threshold: float) -> str:
    counts = evaluation.at(threshold).whole_counts
    about = "about " * bool(censoring(evaluation))
    return (
        f"At a threshold of {percent(threshold)}: "
        f"{about}{counts.caught + counts.false_alarms:,} flagged, {counts.missed:,} missed, "
        f"among {sum(counts):,} test {unit_of(evaluation)}"
    )


def expected_in_new_patients(evaluation: RunEvaluation) -> str:
    rates = evaluation.in_new_patients.rates
    own = evaluation.run.fold_youden[:, evaluation.event]
    why = (
        "That can differ from the counts at one threshold, since the threshold is an estimate too: "
        f"here each patient is judged at one found without them ({percent(own.min())} to "
        f"{percent(own.max())})."
        if evaluation.has_folds
        else "The patients judged here played no part in choosing it."
    )
    return (
        f"At Youden's threshold, expect to catch {rates.sensitivity.text('.0%')} of events and to "
        f"clear {rates.specificity.text('.0%')} of the others. {why}"
    )


def threshold_rationale(view: View) -> str:
    own_reason = view.own_reason.get(view.event, "") if view.rule == "own" else ""
    return f"{own_reason} {RULE_MEANINGS[view.rule]}".strip()
