"""Suggestions for the roles form. The user confirms every one."""

from collections.abc import Iterable

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.assemble.derived import is_pd_start
from pdrisk.cohort.assemble.outcome import MOST_CLASSES, default_event
from pdrisk.cohort.checks.grouping import likely_patient
from pdrisk.cohort.checks.names import records_follow_up
from pdrisk.cohort.checks.profile import Shape
from pdrisk.support.frozen import Frozen
from pdrisk.tables.lookup import find_names, levels_of
from pdrisk.tables.table import Table


class Proposal(Frozen):
    outcomes: dict[str, tuple[str, ...]]  # each column that could be one → its values; best first
    outcome: str | None = None
    event: str | None = None
    patient: str | None = None
    centre: str | None = None
    time: str | None = None
    follow_up: str | None = None  # needs a horizon, which only the user can choose


def propose_roles(table: Table, episodes: Table | None = None) -> Proposal:
    own = [Shape.of(column) for column in table.columns.values()]
    theirs = [] if episodes is None else [Shape.of(c) for c in episodes.columns.values()]
    shapes = [*theirs, *own]
    centre = next((shape.name for shape in shapes if shape.is_centre), None)
    possible = [shape for shape in reversed(shapes) if _could_be_outcome(shape)]
    possible.sort(key=lambda shape: -_named_as_outcome(shape.name))
    outcomes = {shape.name: levels_of(shape.column)[1] for shape in possible}
    # Any other yes/no column, such as sex, would be a guess that one click confirms.
    last = [each[-1].name for each in (own, theirs) if each]
    outcome = next((name for name in outcomes if _named_as_outcome(name) or name in last), None)
    patient = likely_patient(own)
    if episodes is not None:
        shared = find_names(list(table.columns), episodes.columns)
        unique = (s.name for s in own if s.name in shared and s.distinct == s.filled)
        patient = patient if patient in shared else next(unique, None)
    repeats = episodes is not None or any(s.name == patient and s.distinct < s.filled for s in own)
    clocks = [s for s in shapes if s.column.kind in ("number", "date") and s.distinct > 5]
    time = _time(theirs or clocks, outcome or "", repeats)
    follow_up = _follow_up([shape for shape in clocks if shape is not time], time, outcome or "")
    if time is not None and follow_up is None and not repeats and time.column.kind != "date":
        time = None
    if time is None and repeats:
        follow_up = None
    return Proposal(
        outcomes=outcomes,
        outcome=outcome,
        event=None if outcome is None else default_event(outcomes[outcome]),
        patient=patient,
        centre=centre,
        time=None if time is None else time.name,
        follow_up=follow_up,
    )


def _could_be_outcome(shape: Shape) -> bool:
    few = 2 <= shape.distinct <= MOST_CLASSES and not (shape.numbers % 1).any()
    return few and shape.column.kind != "date" and not shape.is_centre


def _named_as_outcome(name: str) -> int:
    """A name such as `smoking status` counts for nothing; on a tie, the last column wins."""
    if says_only(name, ("outcome", "death"), TIME):
        return 2 + mentions(name, "outcome")
    named = mentions(name, "death") or (mentions(name, "outcome") and mentions(name, *TIME))
    return int(named and not mentions(name, "earlier"))


def _time(shapes: Iterable[Shape], outcome: str, repeats: bool) -> Shape | None:
    when = (*TIME, "date")
    clocks = [shape for shape in shapes if shape.column.kind in ("number", "date")]
    topics = ("episode", "date", "days") if repeats else ("entry", "episode", "start")
    named = [
        shape
        for shape in clocks
        if says_only(shape.name, topics, when)
        and shape.distinct > 5
        and (mentions(shape.name, *when, "entry") or shape.column.kind == "date")
    ]
    dated = [
        shape
        for shape in clocks
        if shape.column.kind == "date"
        and not (mentions(shape.name, "birth") or records_follow_up(shape, outcome))
        and not (repeats and is_pd_start(shape.name))
    ]
    return next(iter(named or (dated if len(dated) == 1 else [])), None)


def _follow_up(shapes: Iterable[Shape], time: Shape | None, outcome: str) -> str | None:
    """It must be filled for nearly everyone, and end after the time on the same clock."""
    for shape in sorted(shapes, key=lambda shape: not mentions(shape.name, "follow_up", "end")):
        column = shape.column
        if records_follow_up(shape, outcome) and shape.filled > 0.9 * len(column.codes):
            if time is None and column.kind == "number":
                return shape.name
            if time is not None and column.kind == time.column.kind and _ends_later(shape, time):
                return shape.name
    return None


def _ends_later(end: Shape, time: Shape) -> bool:
    if len(end.column.codes) != len(time.column.codes):  # they are in two tables
        return True
    return bool((end.column.values < time.column.values).mean() < 0.05)
