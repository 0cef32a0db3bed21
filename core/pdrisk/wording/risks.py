"""Variables, outcomes and changes of risk in a clinician's words. All of it is plain text."""

import math
import re
from datetime import date, timedelta
from pathlib import Path

from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.cohort.schema import Schema
from pdrisk.storage.job_folder import Job
from pdrisk.support.phrases import shortened
from pdrisk.support.time_units import DAYS_IN

_FIRST_DAY = date(1970, 1, 1)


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
    horizon = "" if job.horizon is None else f" by {length_of_time(job.horizon, job.unit)}"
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
    return f"{_FIRST_DAY + timedelta(days=time):%d %b %Y}" if dated else f"{time:g}"
