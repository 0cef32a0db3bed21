"""A table of patients as an export has it: who is still at risk, who is listed twice, who is eligible."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import mentions, says_only
from pdrisk.cohort.eligibility import Rule
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.errors import InputError
from pdrisk.findings import Finding, ask, finding
from pdrisk.intake.checks.names import NAMES_PEOPLE, suspected
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.derived import is_pd_start
from pdrisk.intake.join import MOST_REPEATS, Joined
from pdrisk.intake.outcome import BLANK, OutcomeCodes, find_level
from pdrisk.intake.timing import Timing
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import DAYS_IN, as_date, day_number
from pdrisk.tables.lookup import find_column, find_names, levels_of
from pdrisk.tables.table import Column, Table

Reasons = list[tuple[Finding, Bools]]  # why rows are left out, in the order of the flow
_LONGEST_QUIET = 120  # days without a new date, after which a later one is a slip of the hand


def export_date(joined: Joined) -> date:
    """As given, or else the latest date in the tables."""
    spec, table = joined.spec, joined.table
    if spec.followed_until:
        return spec.followed_until
    own = find_names([name for name in (spec.time, spec.follow_up) if name], table.columns).values()
    dates = [table.columns[name].values for name in own if table.columns[name].kind == "date"]
    days = np.sort(pd.unique(np.concatenate([*dates, *(one.time for one in joined.dated)])))
    days = days[~np.isnan(days)]
    # A few dates in the future are slips. Where most are, they were shifted for privacy.
    if (past := days <= day_number(date.today())).mean() > 0.5:
        days = days[past]
    if len(days) > 20:
        usual = np.median(np.diff(days[-50:]))
        strays = np.flatnonzero(np.diff(days[-4:]) > max(_LONGEST_QUIET, 20 * usual))
        days = days[: strays[0] - 3] if len(strays) else days
    return as_date(days[-1]) if len(days) else date.today()


def has_no_end(end: Column) -> Bools:
    """Blank, or a word such as "ongoing". A mistyped date is an end all the same."""
    wordy = [
        not any(map(str.isdigit, end.texts[int(k)])) for k in np.flatnonzero(np.isnan(end.numbers))
    ]
    open_ = np.append(np.zeros(len(end.texts), bool), True)
    open_[np.flatnonzero(np.isnan(end.numbers))] = wordy
    return open_[end.codes]


def outcome_column(table: Table, spec: CohortSpec) -> Column:
    """With neither a reason nor an end, a patient is still at risk: that blank is a value."""
    column, end = table.columns[spec.outcome], table.columns.get(spec.follow_up or "")
    if end is None or end.kind != "date":
        return column
    neither = (column.codes < 0) & has_no_end(end)
    if not neither.any() or not (spec.followed_until or neither.mean() > 0.05):
        return column
    codes, levels = levels_of(column.settled())
    codes, texts = np.where(neither, len(levels), codes), (*levels, BLANK)
    return replace(
        column, kind="category", codes=codes, texts=texts, numbers=np.full(len(texts), np.nan)
    )


def still_followed(joined: Joined, status: OutcomeCodes) -> Bools:
    """The rows whose blank end means that the patient was followed until the export."""
    spec, end = joined.spec, joined.table.columns.get(joined.spec.follow_up or "")
    if end is None or end.kind != "date":
        return np.zeros(len(joined.table), bool)
    blank, ended = has_no_end(end), status.has_ended
    sizes = np.bincount(status.codes + 1)
    share = (np.bincount(status.codes + 1, blank) / np.maximum(sizes, 1))[status.codes + 1]
    still = blank & ~ended & (status.codes >= 0)
    if named := (still & (share >= 0.9)).sum() >= 3:
        still &= share >= 0.5  # beside "Still on PD", a "Moved away" without a date has left
    elsewhere = blank[ended].mean() if ended.any() else 0
    many = still.sum() >= 10 and still.sum() / (~ended).sum() > 0.05 + 2 * elsewhere
    if spec.followed_until is None and (named or many):
        raise ask(
            finding("ask_followed_until", column=end.name, rows=int(still.sum())),
            {"followed_until": export_date(joined).isoformat()},
        )
    return still & (spec.followed_until is not None)


def departures(joined: Joined, timing: Timing, today: float | None) -> tuple[Bools, Floats]:
    """Who has left by the date of a file to score, and until when each is known to be at risk."""
    spec, table = joined.spec, joined.table
    status, column = table.columns.get(spec.outcome), table.columns.get(spec.follow_up or "")
    ended, still = np.zeros((2, len(table)), bool)
    if status is not None and (column is not None or mentions(spec.outcome, "death")):
        codes, levels = levels_of(status)
        named = [find_level(levels, value) for value in (*spec.event, *spec.competing)]
        gone = [
            place in named
            or mentions(level, "death", "transfer", "transplant", "recovered", "moved")
            for place, level in enumerate(levels)
        ]
        stays = [
            place not in named and mentions(level, "still") for place, level in enumerate(levels)
        ]
        ended, still = (np.array([*each, False])[codes] for each in (gone, stays))
        ended &= ~still
    if column is None or column.kind != ("date" if today is not None else "number"):
        if column is not None and column.kind == "number" and today is not None:  # a duration
            end = np.asarray(timing.start) + column.values * DAYS_IN[spec.time_unit or "days"]
            return ended & ~(end > today), np.where(ended, np.minimum(end, today), today)
        return ended, np.full(len(table), np.nan if today is None else today)
    if today is None:
        return ended, column.values
    end, open_ = column.settled().values, has_no_end(column)
    # Where no end is blank, it is the day on which the patient was last seen.
    over = ~open_ & ~still & ~(end >= today - (0 if open_.any() else _LONGEST_QUIET))
    left = (ended | over | (open_.any() & ~still & (end == today))) & ~(end > today)
    return left, np.where(left, end, today)


def repeated_rows(group: Ints, timing: Timing, spec: CohortSpec) -> Bools | None:
    """In a table of spells on PD, the rows that overlap another of their patient's. None for visits."""
    scheduled = bool(spec.landmark or spec.every)
    if (
        spec.episodes
        or timing.start is None
        or not (scheduled or spec.table or is_pd_start(spec.time or ""))
    ):
        return None
    start = np.nan_to_num(timing.start, nan=np.inf)
    end = (
        start
        if timing.duration is None
        else np.fmax(np.asarray(timing.time) + timing.duration, start)
    )
    # Of two with one start, the row that knows of an end is the newer, and an open one lasts longest.
    order = np.lexsort((end, start, group))
    before = (
        pd.DataFrame({"start": start[order], "end": end[order]})
        .groupby(group[order])
        .cummax()
        .groupby(group[order])
        .shift()
    )
    repeated = np.zeros(len(group), bool)
    repeated[order] = (
        (start[order] < before["end"]) | (start[order] == before["start"])
    ) & np.isfinite(start[order])
    if repeated.sum() <= max(2, MOST_REPEATS * len(group)):
        return repeated
    if scheduled:
        raise InputError(
            "Predicting at a landmark or at fixed steps needs one row for each spell on PD, and "
            f"{repeated.mean():.0%} of "
            "these rows repeat a patient. Give a table of patients, with this one as a dated table.",
            "table",
        )
    return None


def ineligible(table: Table, spec: CohortSpec, timing: Timing, training: bool) -> Reasons:
    reasons = []
    for rule in map(Rule.parsed, spec.only):
        column = _column_for(rule, table, timing).settled()
        if column.name in (spec.outcome, spec.follow_up):
            raise InputError(
                f"{column.name!r} is known only afterwards, so it cannot say who is eligible. Name a "
                "competing event, or predict at a landmark.",
                "only",
            )
        reasons += [
            (finding("eligibility_unknown", column=rule.column), column.missing),
            (finding("not_eligible", rule=str(rule)), ~rule.met(column, training)),
        ]
    return reasons


def private_rules(table: Table, spec: CohortSpec, timing: Timing, patient: Ints) -> list[str]:
    """The rules that name a patient, a member of staff, or a group of a few."""
    found = []
    for rule in map(Rule.parsed, spec.only):
        column = _column_for(rule, table, timing)
        if (
            str(rule) in spec.private_rules
            or column.name == spec.patient
            or suspected(ColumnProfile.of(column), spec) in NAMES_PEOPLE
            or rule.picks_out(column, patient) < FEWEST_PATIENTS
        ):
            found.append(str(rule))
    return found


def birth_column(table: Table) -> str | None:
    return next(
        (
            name
            for name, one in table.columns.items()
            if one.kind == "date" and mentions(name, "birth")
        ),
        None,
    )


def age_at(day: Floats, birth: Floats) -> Floats:
    """In years, with a birthday exactly whole."""
    years = (day - birth) / DAYS_IN["years"]
    then, born = (pd.to_datetime(one, unit="D") for one in (day, birth))
    completed = then.year - born.year - (then.month * 32 + then.day < born.month * 32 + born.day)
    return np.clip(years, completed, completed + 0.9999)


def _column_for(rule: Rule, table: Table, timing: Timing) -> Column:
    birth = birth_column(table)
    if find_names([rule.column], table.columns) or not (
        birth and timing.clock.dated and says_only(rule.column, ("age",), ("start", "dialysis"))
    ):
        return find_column(table, rule.column)
    ages = age_at(np.asarray(timing.start), table.columns[birth].settled().values)
    return Column(rule.column, "number", np.arange(len(table)), (), ages)
