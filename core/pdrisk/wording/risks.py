"""Variables, outcomes and changes of risk in a clinician's words. All of it is plain text."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from pdrisk.cohort.clock import Horizon
from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.cohort.eligibility import Rule
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import CohortSpec
from pdrisk.storage.job_folder import Job
from pdrisk.support.phrases import joined, shortened
from pdrisk.support.time_units import DAYS_IN, as_date, parse_span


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


def length_of_time(length: float, unit: str) -> str:
    """Days that make exactly so many years or months were asked for as such."""
    for longer in ("years", "months"):
        count = length / DAYS_IN[longer]
        if unit == "days" and count >= 1 and math.isclose(count, round(count)):
            length, unit = round(count), longer
    return f"{length:,.6g} {unit.removesuffix('s') if length == 1 else unit}".rstrip()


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


def span_text(span: float | str, unit: str = "") -> str:
    """As the user typed it. `unit` is for a bare number."""
    length, own = parse_span(span)
    return length_of_time(length, own or unit)


def eligibility(spec: CohortSpec) -> list[str]:
    """The rules, apart from any that names a patient."""
    return [
        rule.replace(" >= ", " ≥ ").replace(" <= ", " ≤ ").replace(" != ", " ≠ ")
        for rule in spec.only
        if Rule.parsed(rule).column != spec.patient
    ]


def the_question(cohort: Cohort, horizons: Sequence[Horizon]) -> str:
    """What is predicted, for whom and when, in one sentence."""
    spec, unit = cohort.spec, cohort.clock.unit
    if not spec.event:
        return f"Which of the {len(cohort.classes)} values does “{spec.outcome}” take?"
    event = event_name(spec, cohort.classes)
    by = within(cohort)
    if len(horizons) > 1:
        by = f"within {joined([length_of_time(one.length, unit) for one in horizons])}"
    start = f"“{spec.time}”" if spec.time else "the start"
    when = (
        f"{span_text(spec.landmark, unit)} after {start}"
        if spec.landmark
        else f"at {start}"
        if spec.time or spec.every
        else ""
    )
    if spec.every:
        when += f" and every {span_text(spec.every, unit)} after"
    elif cohort.episodic:
        when = f"at each {cohort.row_name}"
    rules = eligibility(spec)
    parts = (
        f"What is the risk of “{event}” {by}".rstrip(),
        when and f"predicted {when}",
        rules and f"in patients with {joined(rules)}",
        spec.competing and f"with {joined([f'“{one}”' for one in spec.competing])} competing",
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part) + "?"


def median_follow_up(cohort: Cohort) -> str:
    follow_up, clock = cohort.first_predictions().follow_up, cohort.clock
    if follow_up is None or math.isnan(median := follow_up.median()):
        return "Too few patients were censored to give a median follow-up."
    days = median * clock.days
    unit = clock.unit and ("years" if days >= 730 else "months" if days >= 90 else "days")
    return (
        f"Median follow-up is {length_of_time(float(f'{days / DAYS_IN.get(unit, 1):.2g}'), unit)}."
    )
