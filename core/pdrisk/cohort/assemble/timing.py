"""When each row's prediction is made, and how long it was followed."""

import numpy as np

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.assemble.outcome import OutcomeCodes
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import on_lines
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.table import Column, Table


def clock_values(column: Column) -> Floats:
    if column.kind not in ("number", "date"):
        raise InputError(
            f"Column {column.name!r} should hold dates or numbers, but holds text such as "
            f"{max(column.texts, key=len, default='')!r}. Correct it, or choose another column."
        )
    return column.settled().values


def days_per_step(table: Table, spec: CohortSpec) -> float:
    """A clock of numbers counts days, unless the time or follow-up column names another unit."""
    for name in filter(None, (spec.time, spec.follow_up)):
        column = table.columns[name]
        for unit, days in DAYS_IN.items():
            if column.kind == "number" and mentions(f"{name} {column.unit}", unit):
                return days
    return 1.0


def durations(table: Table, spec: CohortSpec, episodic: bool) -> Floats | None:
    """From each row's prediction to the end of follow-up; negative only for a late episode."""
    if spec.follow_up is None:
        return None
    end = table.columns[spec.follow_up]
    start = None if spec.time is None else table.columns[spec.time]
    duration = clock_values(end) - (0 if start is None else clock_values(start))
    _check_same_clock(start, end)
    # Subtraction can leave an event on the horizon a hair beyond it.
    duration = duration.round(9)
    early = duration < 0
    if early.sum() > (len(table) / 2 if episodic else 0):
        finding = "is negative" if start is None else f"ends before {start.name!r}"
        advice = "" if start is None else ", or leave the time out if follow-up is a duration"
        raise InputError(
            f"Follow-up in {end.name!r} {finding} on {on_lines(table.lines[early], early.sum())} "
            f"of {table.name}. Correct or blank those cells{advice}."
        )
    return duration


def _check_same_clock(start: Column | None, end: Column) -> None:
    if start is None and end.kind == "date":
        raise InputError(
            f"Follow-up in {end.name!r} holds dates, so its start is needed too. "
            "Name the column of dates on which the prediction is made (--time)."
        )
    if start is not None and start.kind != end.kind:
        raise InputError(
            f"{start.name!r} holds {start.kind}s and {end.name!r} holds {end.kind}s, but time and "
            "follow-up must be on one clock. Give the end of follow-up in the same form, or leave "
            "the time out if follow-up is a duration."
        )


def check_everyone_followed(duration: Floats, status: OutcomeCodes, spec: CohortSpec) -> None:
    """A date of death, say, is blank for survivors, and leaving them out would inflate risks."""
    blanks = [np.isnan(duration[status.codes == place]) for place in range(len(status.levels))]
    usual = min((blank.mean() for blank in blanks if len(blank) >= 10), default=0)
    for level, blank in zip(status.levels, blanks, strict=True):
        if blank.sum() >= 10 and blank.mean() > usual + 0.3:
            raise InputError(
                f"Follow-up in {spec.follow_up!r} is missing for {blank.mean():.0%} of the rows "
                f"where {status.name!r} is {level!r}. Leaving them out would distort every risk: "
                "fill in when each of these patients was last seen."
            )


def check_horizon(duration: Floats, spec: CohortSpec, horizon: float) -> None:
    longest = np.max(duration, initial=0)
    if longest < horizon:
        raise InputError(
            f"Nobody was followed up to the horizon of {horizon:g}: the longest follow-up in "
            f"{spec.follow_up!r} is {longest:g}. Choose a shorter horizon, in that column's unit "
            "or in days for dates."
        )
