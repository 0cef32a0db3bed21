"""What a run's figures mean, in plain text. The user's own words are not escaped."""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import row_noun
from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.setting import (
    CAUTIONS,
    Setting,
    patients_trained_on,
    rows_trained_on,
    setting_of,
)
from pdrisk.evaluate.triage import Triage
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Rule, Run, View
from pdrisk.support.phrases import counted, percent
from pdrisk.wording.risks import long_date, outcome_name, row_rules, within
from pdrisk.wording.verdict import cautions

RULE_NAMES: dict[Rule, str] = {
    "half": "Even odds",
    "youden": "Youden's",
    "lower": "Lower of the two",
    "own": "My own",
}
RULE_MEANINGS: dict[Rule, str] = {
    "half": "It flags a risk of 50% or more, which suits a miss that is no worse than a false alarm.",
    "youden": "It is where the share of events caught plus the share of the others cleared was "
    "highest in training. It ignores what a miss or a false alarm costs.",
    "lower": "It is whichever of 50% and Youden's threshold misses fewer events.",
    "own": "It suits a known cost, or a clinic with only so many places. If it was picked by "
    "looking at these results, they flatter it a little.",
}
HORIZONS = (
    "Performance at each horizon, with 95% intervals. Concordance is how often a patient with the "
    "event outranks one still without it then, allowing for competing events and short follow-up."
)
CASE_MIX = (
    "Mean (SD), or share. The difference is in standard deviations: beyond 0.2 either way is "
    "noticeable, and beyond 0.5 is large."
)
_VALIDATIONS = {
    "nested": ("Cross-validation", "each of {} was scored by a model built without them"),
    "holdout": ("Hold-out validation", "{}, drawn at random, played no part in training"),
    "centre": (
        "Validation by centre",
        "each of {} was scored by a model that never saw their centre",
    ),
    "temporal": ("Temporal validation", "the latest {} played no part in training"),
}
_SETTINGS: dict[Setting, tuple[str, str]] = {
    "elsewhere": ("External validation", "{} from another cohort"),
    "later": ("Temporal validation", "{}"),
    "newcomers": ("Validation in other patients", "{} whom the model had not learned from"),
    "unsure": ("Evaluation", "{} whom the model may have learned from"),
    "own": ("Re-evaluation", "{} whom the model learned from"),
}


def study_title(run: Run) -> str:
    return "Development and validation" if run.job.kind == "train" else validation_name(run)


def validation_name(run: Run) -> str:
    if run.job.kind == "train":
        nested = run.job.validation == "nested" and run.job.recipe.optimizer != "none"
        return "Nested cross-validation" if nested else _VALIDATIONS[run.job.validation][0]
    name = _SETTINGS[setting_of(run.cohort)][0]
    return f"{name} with recalibration" if run.job.validation == "recalibrated" else name


def held_out(run: Run) -> str:
    """To go before a noun. Empty where the model may have learned from the rows."""
    return "" if run.cohort.findings.noted("seen_before", "may_have_learned") else "held-out "


def run_cautions(run: Run) -> list[str]:
    said = cautions(run.model)
    if run.job.synthetic and not run.model.schema.synthetic:
        said.append("It is judged here on synthetic patients.")
    return [*said, *map(str, run.cohort.findings.noted(*CAUTIONS))]


def unit_of(evaluation: RunEvaluation) -> str:
    """What the figures count, in the plural."""
    if (cohort := evaluation.run.cohort).schedule.repeats:
        return f"{cohort.row_name}s"
    return "patients" if evaluation.one_row_each else f"{row_noun(cohort)}s"


def the_event(evaluation: RunEvaluation) -> str:
    cohort = evaluation.run.cohort
    name, value = outcome_name(cohort, evaluation.event), " or ".join(cohort.spec.event)
    if table := cohort.spec.next:
        rules = row_rules(cohort, table)
        return f"Event: a new episode of {table}{f' ({rules})' if rules else ''} {within(cohort)}."
    if cohort.spec.timeline:
        return f"Event: a spell on PD ends in {value} {within(cohort)}."
    if cohort.spec.outcome == cohort.spec.death:
        return f"Event: {name}, by the date in “{cohort.spec.death}”."
    recorded = "" if value in ("", cohort.classes[evaluation.event]) else f", recorded as “{value}”"
    column = "" if cohort.spec.outcome in name else f", in the column “{cohort.spec.outcome}”"
    return f"Event: {name}{recorded}{column}."


def how_judged(evaluation: RunEvaluation, with_events: bool = True) -> str:
    run, metrics, unit = evaluation.run, evaluation.metrics, unit_of(evaluation)
    patients = f"{metrics.patients:,} patients"
    by_then = " within the horizon" if run.cohort.follow_up else ""
    events = (
        f"Of them, {metrics.events:,} had the event{by_then}."
        if unit == "patients"
        else f"Of their {metrics.rows:,} {unit}, {metrics.events:,} were followed by the event{by_then}."
    ) * with_events
    if run.job.kind == "train":
        whom = _VALIDATIONS[run.job.validation][1].format(patients)
        return f"{validation_name(run)}: {whom}. {events}".rstrip()
    whom = _SETTINGS[setting_of(run.cohort)][1].format(patients)
    if after := run.cohort.spec.after:
        whom += f", at predictions made after {long_date(after)}"
    how = "The finished model was unchanged."
    if run.cohort.findings.noted("own_patients"):
        how = "Each was scored by the model that had held them out."
    if run.job.validation == "recalibrated":
        how = "Each was scored with a calibration learned from the rest of them."
    said = f"{study_title(run)}: {whom}.", how, events, overlap(run.cohort)
    return " ".join(filter(None, said))


def overlap(cohort: Cohort) -> str:
    """What a validation's patients have to do with the model's own."""
    if rows := rows_trained_on(cohort):
        return f"Left out, since the model learned from them: {counted(rows, 'row')}."
    if setting_of(cohort) != "later":
        return ""
    if (both := patients_trained_on(cohort)) is None:
        return "The model may have learned from earlier predictions for some of these patients."
    return (
        f"The model had learned from earlier predictions for {both:,} of these patients "
        f"({both / cohort.findings.patients:.0%})."
    )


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
    area = auc_estimate(*evaluation.run.predictions.each_class())
    return f"Averaged over the {classes} classes, each against the rest, the AUC is {area.text()}."


def in_100(evaluation: RunEvaluation, result: Triage) -> str:
    caught, missed, alarms, _ = result.per_100
    return (
        f"Of 100 {unit_of(evaluation)} like these, {caught + missed} have the event. A threshold of "
        f"{percent(result.threshold)} flags {caught + alarms} of the 100: it catches {caught}, "
        f"misses {missed}, and raises {counted(alarms, 'false alarm')}."
    )


def at_threshold(evaluation: RunEvaluation, threshold: float) -> str:
    if evaluation.run.cohort.schedule.repeats:
        risks = evaluation.risks
        flagged = risks.risk >= threshold
        everyone, ever, events, warned = (
            len(np.unique(risks.group[rows]))
            for rows in (slice(None), flagged, risks.event, risks.event & flagged)
        )
        return (
            f"At a threshold of {percent(threshold)}: {ever:,} of {everyone:,} patients flagged at some "
            f"time, and {warned:,} of the {events:,} who had the event flagged beforehand"
        )
    counts = evaluation.at(threshold).whole_counts
    about = "about " if censoring(evaluation) else ""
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
        * bool(held_out(evaluation.run))
    )
    return (
        f"At Youden's threshold, expect to catch {rates.sensitivity.text('.0%')} of events and to "
        f"clear {rates.specificity.text('.0%')} of the others. {why}"
    ).rstrip()


def threshold_rationale(run: Run, view: View) -> str:
    if run.threshold_came_with_model:
        return "It came with the model."
    own_reason = view.own_reason.get(view.event, "") if view.rule == "own" else ""
    return f"{own_reason} {RULE_MEANINGS[view.rule]}".strip()
