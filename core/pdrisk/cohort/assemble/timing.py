"""When each row's prediction is made, how long it was followed, and on which clock."""

from dataclasses import dataclass

import numpy as np

from pdrisk.cohort.assemble.outcome import OutcomeCodes
from pdrisk.cohort.checks.unnamed_follow_up import likely_horizons, unit_named
from pdrisk.cohort.clock import DATED, Clock, Horizon
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.findings import Answers, Finding, OpenQuestions, ask, finding
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import on_lines
from pdrisk.support.time_units import DAYS_IN, parse_span
from pdrisk.tables.table import Column, Table

_LONGEST_MONTHS, _LONGEST_YEARS = 360, 25  # that a cohort is followed for


def clock_values(column: Column) -> Floats:
    if column.kind not in ("number", "date"):
        raise InputError(
            f"Column {column.name!r} should hold dates or numbers, but holds text such as "
            f"{max(column.texts, key=len, default='')!r}. Correct it, or choose another column."
        )
    return column.settled().values


@dataclass(frozen=True)
class Timing:
    clock: Clock
    time: Floats | None = None
    duration: Floats | None = None  # to the end of follow-up; negative only for a late episode
    unit: str = ""  # of the follow-up column's own numbers, and so of a horizon without a unit

    def length(self, span: float | str) -> float:
        """On the clock."""
        length, unit = parse_span(span)
        unit = unit or self.unit
        return round(length * DAYS_IN[unit] / self.clock.days, 9) if unit else length


def read_timing(table: Table, spec: CohortSpec, episodic: bool) -> Timing:
    start, end = (
        None if name is None else table.columns[name] for name in (spec.time, spec.follow_up)
    )
    time = None if start is None else clock_values(start)
    dated = start is not None and start.kind == "date"
    numbered = [column for column in (end, start) if column is not None and column.kind != "date"]
    unit = _unit(numbered, spec, dated, episodic) if numbered else "days" * dated
    clock = DATED if dated else Clock(unit=unit)
    if end is None:
        return Timing(clock, time, None, unit)
    duration = clock_values(end)
    if end.kind == "date" and not dated:
        raise InputError(
            f"Follow-up in {end.name!r} holds dates, so its start is needed too. "
            "Name the column of dates on which the prediction is made.",
            "time",
        )
    if dated and end.kind == "number":  # beside a date, a number is a duration
        duration = duration * DAYS_IN[unit]
    elif time is not None:
        duration = duration - time
    # Subtraction can leave an event on the horizon a hair beyond it.
    duration = duration.round(9)
    early = duration < 0
    if early.sum() > (len(table) / 2 if episodic else 0):
        found = "is negative" if start is None else f"ends before {start.name!r}"
        advice = "" if start is None else ", or leave the time out if follow-up is a duration"
        raise InputError(
            f"Follow-up in {end.name!r} {found} on {on_lines(table.lines[early], early.sum())} "
            f"of {table.name}. Correct or blank those cells{advice}."
        )
    return Timing(clock, time, duration, unit)


def _unit(columns: list[Column], spec: CohortSpec, dated: bool, episodic: bool) -> str:
    """It may stay unknown, where no result depends on it."""
    named = next(filter(None, map(unit_named, columns)), "")
    if unit := spec.time_unit or named:
        return unit
    longest = max(np.nanmax(np.abs(clock_values(column)), initial=0) for column in columns)
    if episodic and not dated and longest > _LONGEST_MONTHS:
        return "days"
    if episodic or dated or any(isinstance(span, str) for span in spec.horizon):
        likely = (
            "days"
            if longest > _LONGEST_MONTHS
            else "months"
            if longest > _LONGEST_YEARS
            else "years"
        )
        raise ask_time_unit(
            finding("ask_time_unit", column=columns[0].name, longest=float(longest)), likely
        )
    return ""


def ask_time_unit(about: Finding, likely: str) -> OpenQuestions:
    return ask(about, *({"time_unit": unit} for unit in dict.fromkeys([likely, *DAYS_IN])))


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


def settled_horizons(timing: Timing, duration: Floats, spec: CohortSpec) -> tuple[Horizon, ...]:
    """`duration` is that of the counted rows."""
    longest = float(np.max(duration, initial=0))
    beyond = [span for span in spec.horizon if timing.length(span) > longest]
    if spec.horizon and not beyond:
        spans = {
            timing.length(span): span if isinstance(span, str) else f"{span:g}"
            for span in reversed(spec.horizon)
        }
        lengths = dict.fromkeys(map(timing.length, spec.horizon))
        return tuple(Horizon(span=spans[length], length=length) for length in lengths)
    about = finding(
        "ask_horizon",
        column=spec.follow_up,
        longest=longest,
        unit=timing.clock.unit,
        given=next(iter(beyond), None),
    )
    reached = [span for span in spec.horizon if span not in beyond]
    others: list[Answers] = [
        {"horizon": one} for one in likely_horizons(duration, timing.clock.unit)
    ]
    raise ask(about, *[{"horizon": reached}] * bool(reached), *others)
