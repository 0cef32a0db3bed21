"""Follow-up that the user did not name, known by how it goes with the outcome.

If it is ignored, everyone who left early counts as spared, and every risk is too low. If it is
taken for a predictor, it gives the outcome away.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdrisk.clinical.dictionary import look_up
from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.assemble import Study
from pdrisk.cohort.survival import FollowUp
from pdrisk.findings import Answers, Finding, ask, finding
from pdrisk.intake.checks.association import coded, ordered_auc
from pdrisk.intake.checks.names import FEW_TIMES, records_follow_up
from pdrisk.intake.checks.profile import MANY_VALUES, ColumnProfile
from pdrisk.intake.outcome import FEWEST_EVENTS
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.names import split_unit
from pdrisk.tables.table import Column

# The share of events that are missed because follow-up stopped before they could happen.
_CLEARLY_MISSED, _SOME_MISSED = 0.1, 0.03
_STRAYS = 0.1  # of the rows may break a pattern
_ENDS_BEFORE_START = 0.05  # of the rows, at most
_DATES_FILLED, _NUMBERS_FILLED = 0.2, 0.8  # of the rows; an end date is blank while follow-up lasts
_HORIZON_REACH, _HORIZONS_OFFERED = 0.8, 3  # a quantile of follow-up, and a count
_EARLIEST, _EARLY, _LATE = 0.01, 0.1, 0.9  # quantiles of time
_SOON, _AT_ONCE = 0.35, 0.05  # of the median time of those without the event
_SHORTER_AUC = 0.58  # the chance that a time with the event is shorter than one without
_Z_IF_NAMED, _Z_IF_UNNAMED = 3.5, 5  # standard errors by which that chance exceeds a half
_FEWEST_BEFORE, _MOST_BEFORE = 0.25, 0.9  # of the events, that precede nearly all censoring
_SOME_EVENTS, _MANY_EVENTS = 3, 20  # that must be missed, at each of those shares
_FROM_ZERO = 0.27  # a constant hazard gives 0.15, and evenly spread events 0.2
_HORIZONS = {
    "days": (7, 14, 30, 90, 180, 365, 730, 1095, 1826, 3652),
    "weeks": (4, 12, 26, 52, 104, 156, 260),
    "months": (1, 3, 6, 12, 24, 36, 60, 120),
    "years": (0.5, 1, 2, 3, 5, 10),
}


@dataclass(frozen=True)
class FollowUpCheck:
    reasons: dict[str, Finding]  # for durations that end with the outcome
    ignored: bool  # the outcome is an event at any time, for patients followed unequally long


def check_follow_up(
    study: Study, profiles: Mapping[str, ColumnProfile], predictors: Collection[str]
) -> FollowUpCheck:
    """Raises a question unless the spec has settled it. `predictors` are not set aside so far."""
    spec, group = study.spec, study.everyone.group[study.rows]
    event = study.record.spells.outcomes.has_event[study.rows]
    durations = [
        name
        for name in predictors
        if name not in spec.keep and _ends_with_event(profiles[name], event, group)
    ]
    reasons = dict.fromkeys(durations, finding("follow_up"))
    if spec.ignore_follow_up:
        return FollowUpCheck(reasons, True)
    if spec.follow_up is not None:
        if durations:
            name = durations[0]
            raise ask(finding("ask_duration", column=name), {"exclude": [name]}, {"keep": [name]})
        return FollowUpCheck({}, False)
    recorded = list(_recorded(profiles, spec))
    shares = [_share_missed(duration, event) for _, duration, _ in recorded]
    missed = max(shares, default=0.0)
    if (missed >= _CLEARLY_MISSED and missed * event.sum() >= _SOME_EVENTS) or (
        missed >= _SOME_MISSED and missed * event.sum() >= _MANY_EVENTS
    ):
        roles, duration, unit = recorded[shares.index(missed)]
        about = finding("ask_follow_up", column=roles["follow_up"], share=missed)
        raise ask(about, *_with_horizons(roles, duration, unit), {"ignore_follow_up": True})
    for name in durations:
        column = profiles[name].column
        as_follow_up = _with_horizons({"follow_up": name}, column.values, unit_named(column))
        raise ask(
            finding("ask_duration", column=name),
            *as_follow_up,
            {"keep": [name]},
            {"ignore_follow_up": True},
        )
    return FollowUpCheck({}, missed >= _SOME_MISSED)


def end_by_values(
    profiles: Iterable[ColumnProfile], start: ColumnProfile, outcome: Column
) -> str | None:
    """Whatever its name: a date after the start that is there for those with some outcomes alone."""
    ends = []
    for one in profiles:
        if one is start or not one.column.kind == start.column.kind == "date":
            continue
        filled = pd.Series(~one.column.missing).groupby(outcome.codes).transform("mean")
        by_outcome = ((filled < _STRAYS) | (filled > 1 - _STRAYS)).mean() > 1 - _STRAYS
        after_start = ends_later(one, start)
        # Or it is there for all, and those who are still on share the date of the export.
        last_day = np.nanmax(one.column.values, initial=0)
        ends_at_export = (one.column.values == last_day).mean() > _STRAYS
        if after_start and by_outcome and (filled.min() < _STRAYS < filled.max() or ends_at_export):
            ends.append(one)
    return max(ends, key=lambda one: one.filled).name if ends else None


def ends_later(end: ColumnProfile, start: ColumnProfile) -> bool:
    if len(end.column.codes) != len(start.column.codes):  # they are in two tables
        return True
    return bool((end.column.values < start.column.values).mean() < _ENDS_BEFORE_START)


def unit_named(column: Column) -> str:
    """The unit of time that a column's cells or name give, if any."""
    named = [unit for unit in DAYS_IN if mentions(column.unit or column.name, unit)]
    return named[0] if len(named) == 1 else ""


def likely_horizons(duration: Floats, unit: str) -> list[float | str]:
    """Round times that a good share of the patients were followed to, the longest first."""
    reach = float(np.nanquantile(duration, _HORIZON_REACH))
    powers = [size * 10.0**power for power in range(-2, 6) for size in (1, 2, 5)]
    fitting = [one for one in _HORIZONS.get(unit, ()) if one <= reach] or [
        one for one in powers if one <= reach
    ]
    longest = fitting[::-1][:_HORIZONS_OFFERED]
    return [f"{one:g}{unit[0]}" if unit else one for one in longest] or [1.0]


def _with_horizons(roles: Answers, duration: Floats, unit: str) -> list[Answers]:
    return [roles | {"horizon": horizon} for horizon in likely_horizons(duration, unit)]


def _recorded(
    profiles: Mapping[str, ColumnProfile], spec: CohortSpec
) -> Iterator[tuple[Answers, Floats, str]]:
    """Each column that is named as follow-up: the roles that would use it, its lengths and its unit."""
    least_filled = {"date": _DATES_FILLED, "number": _NUMBERS_FILLED}
    clocks = [
        one
        for one in profiles.values()
        if one.column.kind in least_filled
        and one.distinct > FEW_TIMES
        and one.filled > least_filled[one.column.kind] * len(one.column.codes)
        and one.name != spec.outcome
    ]
    ends = [
        one
        for one in clocks
        if records_follow_up(one, spec.outcome, *spec.event)
        or (one.name in spec.exclude and _is_duration(one))
    ]
    starts = [
        one for one in clocks if one.column.kind == "date" and not mentions(one.name, "birth")
    ]
    starts = (
        [profiles[spec.time]]
        if spec.time
        else [one for one in starts if all(one is not end for end in ends)]
    )
    for first in starts if spec.outcome in profiles and not ends else ():
        if name := end_by_values(clocks, first, profiles[spec.outcome].column):
            ends, starts = [profiles[name]], [one for one in starts if one.name != name]
            break
    for profile in (one for one in ends if one.name not in (spec.time, *spec.keep)):
        end = profile.column
        earlier = [
            one.column for one in starts if one.column.kind == end.kind and ends_later(profile, one)
        ]
        if earlier:
            start = min(
                earlier, key=lambda one: not mentions(one.name, "start", "entry", "baseline")
            )
            roles = {"follow_up": end.name} | ({} if spec.time else {"time": start.name})
            if end.kind == "date":  # a blank is then of someone who is still followed
                latest = float(np.nanmax([end.values, start.values]))
                yield roles, np.nan_to_num(end.values, nan=latest) - start.values, "days"
            else:
                yield roles, end.values - start.values, unit_named(end)
        elif end.kind == "number":
            yield {"follow_up": end.name}, end.values, unit_named(end)


def _share_missed(duration: Floats, event: Bools) -> float:
    """By the time at which nine in ten of the events had happened."""
    known = duration >= 0
    duration, event = duration[known], event[known]
    if min(event.sum(), (~event).sum()) < FEWEST_EVENTS:
        return 0.0
    late = float(np.quantile(duration[event], _LATE))
    seen = event & (duration <= late)
    return float(
        1 - seen.sum() / FollowUp(duration, event, np.zeros_like(event), late).weights()[seen].sum()
    )


def _is_duration(profile: ColumnProfile) -> bool:
    """By its name. A rate such as mL/day is none."""
    name = f"{profile.name} {profile.column.unit}"
    rate = re.search(r"(?i)/ ?[dwmy]|\bper\b|_per_", name)
    timed = mentions(name, *TIME) or says_only(profile.name, ("dialysis",))
    return timed and not (rate or mentions(name, "age", "earlier"))


def _ends_with_event(profile: ColumnProfile, event: Bools, group: Ints) -> bool:
    """Events crowd towards zero, as they do in a duration that stops when they happen."""
    if (
        len(profile.numbers) < MANY_VALUES
        or profile.numbers[0] < 0
        or look_up(profile.name, bool(profile.column.unit))
    ):
        return False
    known = ~profile.column.missing
    values, event = profile.column.values[known], event[known]
    patients = np.array([len(np.unique(group[known][side])) for side in (event, ~event)])
    if patients.min() < FEWEST_EVENTS:
        return False
    early_event, median_censored = np.quantile(values[event], _EARLY), np.median(values[~event])
    if early_event > _SOON * median_censored:
        return False
    auc = 1 - ordered_auc(coded(values), event)
    z_score = (auc - 0.5) / np.sqrt((1 / patients).sum() / 12)
    if _is_duration(profile):
        return bool(auc >= _SHORTER_AUC and z_score > _Z_IF_NAMED)
    # With no help from its name: nobody is spared without being followed for a good while.
    unmeasured = not (profile.column.unit or split_unit(profile.name)[1])
    # And events begin at once, where a low measurement has a floor above zero.
    from_zero = early_event < _FROM_ZERO * np.median(values[event])
    before_censoring = (values[event] < np.quantile(values[~event], _EARLIEST)).mean()
    return bool(
        unmeasured
        and from_zero
        and z_score > _Z_IF_UNNAMED
        and _FEWEST_BEFORE < before_censoring < _MOST_BEFORE
        and values.min() < _AT_ONCE * median_censored
    )
