"""When each row's prediction is made, how long it was followed, and on which clock."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.findings import Answers, Finding, OpenQuestions, ask, finding
from pdrisk.intake.checks.grouping import MOST_ROWS_A_PATIENT
from pdrisk.intake.checks.unnamed_follow_up import likely_horizons, unit_named
from pdrisk.intake.outcome import OutcomeCodes
from pdrisk.record.clock import DATED, Clock, Horizon
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.phrases import on_lines
from pdrisk.support.time_units import DAYS_IN, day_number, parse_span
from pdrisk.tables.source import MAX_ROWS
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
    start: Floats | None = None  # each row's own time
    time: Floats | None = None  # of its first prediction, which is later by any landmark
    duration: Floats | None = None  # from then to the end of follow-up
    unit: str = ""  # of the follow-up column's own numbers, and so of a span without a unit

    def length(self, span: float | str) -> float:
        """On the clock."""
        length, unit = parse_span(span)
        unit = unit or self.unit
        return round(length * DAYS_IN[unit] / self.clock.days, 9) if unit else length


def read_timing(
    table: Table, spec: CohortSpec, episodic: bool, still: Bools | None = None
) -> Timing:
    """Follow-up stops at the date of the export, and for the `still` rows it runs until then."""
    start, end = (
        None if name is None else table.columns[name] for name in (spec.time, spec.follow_up)
    )
    scheduled = bool(spec.landmark or spec.every or spec.table)
    time = clock_values(start) if start else np.zeros(len(table)) if scheduled else None
    dated = start is not None and start.kind == "date"
    numbered = [column for column in (end, start) if column is not None and column.kind != "date"]
    unit = (
        _unit(numbered, spec, dated, episodic, scheduled)
        if numbered
        else "days"
        if dated
        else spec.time_unit or "days" * scheduled
    )
    timing = Timing(DATED if dated else Clock(unit=unit), time, time, None, unit)
    if not dated and (spec.followed_until or spec.after or (end and end.kind == "date")):
        needs = (
            f"Follow-up in {end.name!r} holds dates"
            if end and end.kind == "date"
            else "A date was given"
        )
        raise InputError(
            f"{needs}, so its start is needed too. Name the column of dates on which the prediction is made.",
            "time",
        )
    if end is not None:
        timing = replace(timing, duration=_duration(table, end, timing, spec, still))
        _check_ends_later(table, np.asarray(timing.duration) < 0, spec, episodic)
    if not spec.landmark:
        return timing
    wait = timing.length(spec.landmark)
    duration = None if timing.duration is None else (timing.duration - wait).round(9)
    return replace(timing, time=np.asarray(time) + wait, duration=duration)


def _duration(
    table: Table, end: Column, timing: Timing, spec: CohortSpec, still: Bools | None
) -> Floats:
    duration, time = clock_values(end), timing.time
    if timing.clock.dated and end.kind == "number":  # beside a date, a number is a duration
        duration = duration * DAYS_IN[timing.unit]
    elif time is not None:
        duration = duration - time
    if spec.followed_until and time is not None:
        longest = np.maximum(day_number(spec.followed_until) - time, 0)
        duration = np.minimum(
            duration if still is None else np.where(still, np.inf, duration), longest
        )
    # Subtraction can leave an event on the horizon a hair beyond it.
    return duration.round(9)


def _check_ends_later(table: Table, early: Bools, spec: CohortSpec, episodic: bool) -> None:
    """An export has a few such slips, and an episode may come after the end. Those are left out."""
    export = spec.table or spec.followed_until or spec.every or spec.landmark
    if early.sum() > len(table) * (0.5 if episodic else 0.05 if export else 0):
        found = "is negative" if spec.time is None else f"ends before {spec.time!r}"
        advice = "" if spec.time is None else ", or leave the time out if follow-up is a duration"
        raise InputError(
            f"Follow-up in {spec.follow_up!r} {found} on {on_lines(table.lines[early], early.sum())} "
            f"of {table.name}. Correct or blank those cells{advice}."
        )


def prediction_steps(duration: Floats, step: float) -> tuple[Ints, Floats]:
    """Each row as often as it is at risk at a step, and how long after its first that is."""
    counts = np.maximum(1, np.ceil(np.nan_to_num(duration) / step - 1e-9))
    if counts.max(initial=0) > MOST_ROWS_A_PATIENT or counts.sum() > MAX_ROWS:
        raise InputError(
            f"This step gives {counts.sum():,.0f} predictions, and up to {counts.max():,.0f} for one patient. The "
            f"limits are {MAX_ROWS:,} and {MOST_ROWS_A_PATIENT:,}. Choose a longer step.",
            "every",
        )
    rows = np.repeat(np.arange(len(counts)), counts.astype(int))
    return rows, (np.arange(len(rows)) - np.searchsorted(rows, rows)) * step


def _unit(
    columns: list[Column], spec: CohortSpec, dated: bool, episodic: bool, scheduled: bool
) -> str:
    """It may stay unknown, where no result depends on it."""
    named = next(filter(None, map(unit_named, columns)), "")
    if unit := spec.time_unit or named:
        return unit
    longest = max(np.nanmax(np.abs(clock_values(column)), initial=0) for column in columns)
    if episodic and not dated and longest > _LONGEST_MONTHS:
        return "days"
    if episodic or scheduled or dated or any(isinstance(span, str) for span in spec.horizon):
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
