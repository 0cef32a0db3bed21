"""Suggestions for the roles form. The user confirms every one."""

from collections.abc import Iterable

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.assemble.derived import is_pd_start
from pdrisk.cohort.assemble.outcome import MOST_CLASSES, likely_events
from pdrisk.cohort.checks.grouping import likely_patient
from pdrisk.cohort.checks.names import records_follow_up
from pdrisk.cohort.checks.profile import ColumnProfile
from pdrisk.support.frozen import Frozen
from pdrisk.tables.lookup import find_names, levels_of
from pdrisk.tables.table import Column, Table


class Proposal(Frozen):
    outcomes: dict[str, tuple[str, ...]]  # each column that could be one → its values; best first
    outcome: str | None = None
    event: str | None = None
    patient: str | None = None
    centre: str | None = None
    time: str | None = None
    follow_up: str | None = None  # needs a horizon, which only the user can choose


def propose_roles(table: Table, episodes: Table | None = None) -> Proposal:
    own = [ColumnProfile.of(column) for column in table.columns.values()]
    theirs = [] if episodes is None else [ColumnProfile.of(c) for c in episodes.columns.values()]
    profiles = [*theirs, *own]
    centre = next((profile.name for profile in profiles if profile.is_centre), None)
    possible = [profile for profile in reversed(profiles) if _could_be_outcome(profile)]
    possible.sort(key=lambda profile: -_named_as_outcome(profile.name))
    outcomes = {profile.name: levels_of(profile.column)[1] for profile in possible}
    # Any other yes/no column, such as sex, would be a guess that one click confirms.
    last = [each[-1].name for each in (own, theirs) if each]
    outcome = next((name for name in outcomes if _named_as_outcome(name) or name in last), None)
    patient = likely_patient(own)
    if episodes is not None:
        shared = find_names(list(table.columns), episodes.columns)
        unique = (s.name for s in own if s.name in shared and s.distinct == s.filled)
        patient = patient if patient in shared else next(unique, None)
    repeats = episodes is not None or any(s.name == patient and s.distinct < s.filled for s in own)
    clocks = [s for s in profiles if s.column.kind in ("number", "date") and s.distinct > 5]
    time = _time(theirs or clocks, outcome or "", repeats)
    follow_up = _follow_up(
        [profile for profile in clocks if profile is not time], time, outcome or ""
    )
    if time is not None and follow_up is None and not repeats and time.column.kind != "date":
        time = None
    if time is None and repeats:
        follow_up = None
    return Proposal(
        outcomes=outcomes,
        outcome=outcome,
        event=None
        if outcome is None
        else proposed_event(next(one.column for one in possible if one.name == outcome)),
        patient=patient,
        centre=centre,
        time=None if time is None else time.name,
        follow_up=follow_up,
    )


def _could_be_outcome(profile: ColumnProfile) -> bool:
    few = 2 <= profile.distinct <= MOST_CLASSES and not (profile.numbers % 1).any()
    return few and profile.column.kind != "date" and not profile.is_centre


def proposed_event(column: Column) -> str | None:
    """Of more than two values each may be a class, and only the user knows."""
    likeliest_first = likely_events(column)
    return likeliest_first[0] if len(likeliest_first) == 2 else None


def _named_as_outcome(name: str) -> int:
    """A name such as `smoking status` counts for nothing; on a tie, the last column wins."""
    if says_only(name, ("outcome", "death"), TIME):
        return 2 + mentions(name, "outcome")
    named = mentions(name, "death") or (mentions(name, "outcome") and mentions(name, *TIME))
    return int(named and not mentions(name, "earlier"))


def _time(profiles: Iterable[ColumnProfile], outcome: str, repeats: bool) -> ColumnProfile | None:
    when = (*TIME, "date")
    clocks = [profile for profile in profiles if profile.column.kind in ("number", "date")]
    topics = ("episode", "date", "days") if repeats else ("entry", "episode", "start")
    named = [
        profile
        for profile in clocks
        if says_only(profile.name, topics, when)
        and profile.distinct > 5
        and (mentions(profile.name, *when, "entry") or profile.column.kind == "date")
    ]
    dated = [
        profile
        for profile in clocks
        if profile.column.kind == "date"
        and not (mentions(profile.name, "birth") or records_follow_up(profile, outcome))
        and not (repeats and is_pd_start(profile.name))
    ]
    return next(iter(named or (dated if len(dated) == 1 else [])), None)


def _follow_up(
    profiles: Iterable[ColumnProfile], time: ColumnProfile | None, outcome: str
) -> str | None:
    """It must be filled for nearly everyone, and end after the time on the same clock."""
    for profile in sorted(
        profiles, key=lambda profile: not mentions(profile.name, "follow_up", "end")
    ):
        column = profile.column
        if records_follow_up(profile, outcome) and profile.filled > 0.9 * len(column.codes):
            if time is None and column.kind == "number":
                return profile.name
            if time is not None and column.kind == time.column.kind and _ends_later(profile, time):
                return profile.name
    return None


def _ends_later(end: ColumnProfile, time: ColumnProfile) -> bool:
    if len(end.column.codes) != len(time.column.codes):  # they are in two tables
        return True
    return bool((end.column.values < time.column.values).mean() < 0.05)
