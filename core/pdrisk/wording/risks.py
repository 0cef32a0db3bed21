"""Variables, outcomes and changes of risk in a clinician's words. All of it is plain text."""

import math
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.cohort.describe import late_entry
from pdrisk.cohort.schema import Schema
from pdrisk.record.clock import Horizon, Schedule
from pdrisk.record.spec import NO_REASON, CohortSpec
from pdrisk.storage.job_folder import Job
from pdrisk.support.phrases import joined, shortened
from pdrisk.support.time_units import DAYS_IN, as_date, length_of_time, parse_span
from pdrisk.tables.lookup import find_names
from pdrisk.training.risk_model import RiskModel


def points(change: float) -> str:
    """A change of risk in percentage points, such as +3.1."""
    rounded = round(100 * change, 1 if abs(change) >= 0.001 else 2)
    return f"{rounded:+}".replace("-", "−") if rounded else "0"


def outcome_name(schema: Schema | Cohort, event: int) -> str:
    """What the risk is of, and by when."""
    name = event_name(schema.spec, schema.classes)
    if len(schema.classes) > 2:
        name = f"{name}: {schema.classes[event]}"
    return f"{name} {within(schema)}".rstrip()


def within(schema: Schema | Cohort) -> str:
    """Such as "within 183 days", or nothing if the outcome has no horizon."""
    if schema.horizon is None:
        return "at any time during follow-up" if schema.spec.ignore_follow_up else ""
    unknown = "" if schema.clock.unit else f" (in the unit of “{schema.spec.follow_up}”)"
    return f"within {length_of_time(schema.horizon, schema.clock.unit)}{unknown}"


def rule_horizon_note(model: RiskModel) -> list[str]:
    """For risks at a horizon that the model has no threshold for."""
    if (ruled := model.at_rule_horizon) is model:
        return []
    return [
        f"Bands, and flags unless you give a threshold, go by the risk {within(ruled.schema)}, "
        "for which the model's cut-offs were set."
    ]


def run_subject(job: Job) -> str:
    horizon = "" if job.horizon is None else f" within {length_of_time(job.horizon, job.unit)}"
    return f"{job.outcome}{horizon} · {job.cohort_name}"


def run_name(job: Job) -> str:
    """What it predicts and for whom come first, since those tell runs apart."""
    return f"{run_subject(job)} · {job.title}"


def file_stem(job: Job) -> str:
    """For the names of a run's exports."""
    horizon = "" if job.horizon is None else length_of_time(job.horizon, job.unit)
    method = "comparison" if job.kind == "compare" else job.recipe.model
    words = re.findall(
        r"[^\W_]+",
        f"{shortened(job.outcome)} {horizon} {shortened(Path(job.cohort_name).stem)} {method}",
    )
    return "-".join(words).lower() + f"-{job.created.astimezone():%Y-%m-%d}"


def moment(time: float, dated: bool) -> str:
    return f"{as_date(time):%d %b %Y}" if dated else f"{time:g}"


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def span_text(span: float | str, unit: str = "") -> str:
    """As the user typed it. `unit` is for a bare number."""
    length, own = parse_span(span)
    return length_of_time(length, own or unit)


def eligibility(spec: CohortSpec) -> list[str]:
    """The rules, apart from any that could identify someone."""
    return [_with_signs(rule) for rule in spec.only if rule not in spec.private_rules]


def _with_signs(rule: str) -> str:
    return rule.replace(" >= ", " ≥ ").replace(" <= ", " ≤ ").replace(" != ", " ≠ ")


def row_rules(cohort: Cohort, table: str) -> str:
    """Which of a dated table's rows count."""
    where = cohort.spec.where
    rules = [_with_signs(rule) for name in find_names(where, [table]) for rule in where[name]]
    return joined(rules) if rules else ""


def in_quotes(values: Sequence[str]) -> str:
    return joined([f"“{value}”" for value in values])


def start_name(spec: CohortSpec, otherwise: str) -> str:
    if spec.timeline:
        return "the start of each spell on PD"
    return f"“{spec.time}”" if spec.time else otherwise


def the_question(cohort: Cohort, horizons: Sequence[Horizon]) -> str:
    """What is predicted, for whom and when, in one sentence."""
    spec, unit = cohort.spec, cohort.clock.unit
    if not spec.event:
        return f"Which of the {len(cohort.classes)} values does “{spec.outcome}” take?"
    event = f"“{event_name(spec, cohort.classes)}”"
    if spec.next:
        rules_met = row_rules(cohort, spec.next)
        event = f"a new episode of “{spec.next}”" + (f" ({rules_met})" if rules_met else "")
    by = within(cohort)
    if len(horizons) > 1:
        by = f"within {joined([length_of_time(one, unit) for one in sorted(one.length for one in horizons)])}"
    start = start_name(spec, "the start")
    when = f"at {start}" if spec.time or spec.every else ""
    if spec.landmark:
        when = f"{span_text(spec.landmark, unit)} after {start}"
    if day := late_entry(cohort):
        when += f" (or on {long_date(day)}, if that is later)"
    if spec.every:
        when += f" and every {span_text(spec.every, unit)} after"
    elif cohort.schedule.repeats:
        when = f"at each {cohort.row_name}"
    parts = [f"What is the risk of {event} {by}".rstrip()]
    if when:
        parts.append(f"predicted {when}")
    if rules := eligibility(spec):
        parts.append(f"in patients with {joined(rules)}")
    if spec.all_competing:
        each = [
            "leaving for no recorded reason" if one == NO_REASON else f"“{one}”"
            for one in spec.all_competing
        ]
        parts.append(f"with {joined(each)} competing")
    return ", ".join(parts) + "?"


def median_follow_up(cohort: Cohort) -> str:
    """Both medians, since few patients stay for as long as they could have been followed."""
    firsts = cohort.first_predictions()
    if cohort.schedule is Schedule.ROWS:
        firsts = cohort.take(np.unique(cohort.patients.group, return_index=True)[1])
    follow_up, clock = firsts.follow_up, cohort.clock
    assert follow_up is not None

    def text(length: float) -> str:
        days = length * clock.days
        unit = clock.unit and ("years" if days >= 365 else "months" if days >= 90 else "days")
        return length_of_time(float(f"{days / DAYS_IN.get(unit, 1):.2g}"), unit)

    since = "From the first prediction, the" if late_entry(cohort) else "The"
    if cohort.schedule.repeats:
        since = f"From the first {cohort.row_name}, the"
    if cohort.spec.timeline and cohort.schedule is not Schedule.ROWS:
        since = "From the first prediction in each spell, the"
    until = "to an episode or the end of follow-up" if cohort.spec.next else "at risk"
    at_risk = f"{since} median time {until} was {text(float(np.median(follow_up.duration)))}."
    if math.isnan(potential := follow_up.median()):
        return f"{at_risk} Too few patients were censored to give a median follow-up."
    return f"{at_risk} Median follow-up, by the reverse Kaplan-Meier method, was {text(potential)}."
