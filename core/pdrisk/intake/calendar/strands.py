"""Each series of a calendar by quarter, and what was answered about it, for its chart."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.findings import Answers
from pdrisk.intake.calendar.reading import ENDINGS_SERIES, Calendar
from pdrisk.record.dated import DatedTable
from pdrisk.record.spec import days_of
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.time_units import as_date, day_number
from pdrisk.tables.lookup import find_names


class Strand(NamedTuple):
    """One series, with an entry for each quarter."""

    name: str
    table: str
    share: Floats  # of those on PD have it
    window: tuple[float, float]  # before and after these days it has next to nothing
    level: Floats | None = None  # the median result
    is_test: bool = False


def strands_of(calendar: Calendar) -> list[Strand]:
    """The endings, then each table, each followed by its tests."""
    found = []
    if calendar.study.spec.follow_up:
        found.append(Strand(ENDINGS_SERIES, "", *_coverage(calendar, *calendar.each_ending[0])))
    for dated in calendar.tables:
        lasting = dated.layout.rows == "conditions"
        share = (
            _share_ever(calendar, dated)
            if lasting
            else _share(calendar, *calendar.rows(dated.moments))
        )
        window = calendar.table_begins(dated) or -np.inf, calendar.table_ends(dated) or np.inf
        found.append(Strand(dated.name, dated.name, share, window))
        if dated.layout.rows == "results":
            found += _test_strands(calendar, dated)
    return found


def _test_strands(calendar: Calendar, dated: DatedTable) -> Iterator[Strand]:
    """Under a model's name for each, which is the one that its questions use."""
    spec = calendar.study.spec
    tests = {one.recorded.column.name: one for one in calendar.tests if one.dated is dated}
    known = [*tests, *(spec.columns.get(name, name) for name in tests), *spec.exclude]
    for name, test in tests.items():
        results = calendar.results(test)
        quarter = np.searchsorted(calendar.months.quarters, results.moments.imag, "right") - 1
        level = pd.Series(results.values).groupby(quarter).median()
        level = level.reindex(range(len(calendar.months.quarters))).to_numpy()
        yield Strand(
            name, dated.name, *_coverage(calendar, *calendar.rows(results.moments)), level, True
        )
    shown = find_names(known, dated.filled_rows).values()
    for name, rows in dated.filled_rows.items():
        if name not in shown and len(rows):
            coverage = _coverage(calendar, *calendar.rows(dated.moments[rows]))
            yield Strand(name, dated.name, *coverage, is_test=True)


def _share(calendar: Calendar, spell: Ints, day: Floats) -> Floats:
    return calendar.months.by_quarter(spell, day) / calendar.months.on_pd.clip(1)


def _share_ever(calendar: Calendar, dated: DatedTable) -> Floats:
    """With a row by then. Diagnoses are mostly older than PD, and would look like gaps."""
    months = calendar.months
    first = pd.Series(dated.moments.imag).groupby(dated.moments.real).min()
    since = np.maximum(first.reindex(months.patient).to_numpy(), months.start)
    has = since <= months.stop
    return months.touching(since[has], months.stop[has]) / months.on_pd.clip(1)


def _coverage(calendar: Calendar, spell: Ints, day: Floats) -> tuple[Floats, tuple[float, float]]:
    begins, ends = (calendar.months.quiet_until(spell, day, way) for way in (False, True))
    return _share(calendar, spell, day), (begins or -np.inf, ends or np.inf)


def answered_on(calendar: Calendar) -> Iterator[tuple[str, float, Answers]]:
    """What the spec says of the calendar: each answer with its series and its day."""
    spec = calendar.study.spec
    for name, day in calendar.study.record.windows.items():
        since = str(as_date(day))
        answer = {"table_options": {name: {"from": since}}} if name else {"recorded_from": since}
        yield name or ENDINGS_SERIES, day, answer
    for name, factors in spec.scale.items():
        for period, factor in factors.items():
            yield name, min(days_of(period), key=abs), {"scale": {name: {period: factor}}}
    for name, dates in spec.as_recorded.items():
        for date in dates:
            yield name, day_number(date), {"as_recorded": {name: [str(date)]}}
    for dated in calendar.tables if spec.same_test else ():
        apart = replace(dated, spec=dated.spec.but(same_test={})).filled_rows
        for other, written in find_names(spec.same_test, apart).items():
            days, name = dated.time[apart[written]], spec.same_test[other]
            if np.isfinite(days).any():
                yield name, float(np.nanmin(days)), {"same_test": {other: name}}
