"""A timeline of treatments, as spells on PD."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.record.dated import DatedTable
from pdrisk.record.deaths import death_dates, word_for_death
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.join import Joined, first_rows, listed_again
from pdrisk.record.outcomes import find_level
from pdrisk.record.spec import DEATH, END, NOTHING_FOLLOWS, ON_PD, CohortSpec, EndingKind
from pdrisk.support.phrases import on_lines
from pdrisk.tables.lookup import find_names, levels_of
from pdrisk.tables.table import Column

_CONSECUTIVE = 1  # days: a row may give its last day, and the next its first
_NEVER = 3650  # days after the last row began: such an end stands for none
_MOST_SLIPS = 0.05  # of the rows


class Stretch(NamedTuple):
    start: float
    stop: float  # infinite while it is open
    row: int
    treatment: str
    on_pd: bool
    kind: EndingKind | None


class Spell(NamedTuple):
    patient: int
    start: float
    stop: float
    ending: str


def at_each_spell(joined: Joined, timeline: DatedTable) -> Joined:
    """A row for each spell, with its patient's columns and its start, end and ending."""
    spec, layout = joined.spec, timeline.layout
    _check_slips(timeline)
    today = spec.last_day
    patient_row = first_rows(joined)
    died, undated = death_dates(joined.table, spec)
    reader = _Reader(timeline, spec)
    spells = []
    for patient, stretches in _by_patient(timeline, spec, today):
        own = patient_row[patient]
        found = list(reader.spells(patient, stretches, died[own] if died[own] <= today else np.inf))
        if undated[own] and found and found[-1].ending == ON_PD:
            found[-1] = found[-1]._replace(ending=DEATH)
        spells += found
    if not spells:
        raise InputError(
            f"No row of {timeline.table.name} is a stretch on PD. Say which of its treatments are.",
            "on_pd",
        )
    patients, starts, stops, endings = (np.array(one) for one in zip(*spells, strict=True))
    own_columns = (
        Column.of_dates(str(layout.time), starts),
        Column.of_dates(layout.until or END, np.where(np.isinf(stops), np.nan, stops)),
        Column.of_labels(str(layout.test), endings.astype(object)),
    )
    table = joined.table.take(patient_row[patients])
    # Under such a name, the patients' own column would be the treatment on the day of the export.
    namesakes = find_names([one.name for one in own_columns], table.columns).values()
    columns = {name: one for name, one in table.columns.items() if name not in namesakes}
    notes = [*timeline.table.notes, *listed_again(joined, "first_row_used")]
    notes += [
        finding(
            code,
            table=timeline.name,
            count=int(rows.sum()),
            lines=timeline.table.lines[rows][:8].tolist(),
        )
        for code, rows in reader.doubts.items()
        if rows.any()
    ]
    if never := len(patient_row) - len(np.unique(patients)):
        notes.append(finding("never_on_pd", patients=never, table=timeline.name))
    stays = np.array(reader.stays, float).reshape(-1, 3).T
    return replace(
        joined,
        spec=spec.but(
            **dict(
                zip(
                    ("time", "follow_up", "outcome"), (one.name for one in own_columns), strict=True
                )
            )
        ),
        table=replace(
            table,
            columns=columns | {one.name: one for one in own_columns},
            notes=(*table.notes, *notes),
        ),
        registered=patients,
        died_soon_after=reader.died_soon_after,
        off_pd=Facts.of_stretches(moments_of(stays[0], stays[1]), stays[2]),
    )


def _check_slips(timeline: DatedTable) -> None:
    for why, rows in timeline.left_out:
        if why.code == "row_end_unreadable" and rows.sum() > max(2, _MOST_SLIPS * len(rows)):
            raise InputError(
                f"{timeline.layout.until!r} is no date on {on_lines(timeline.table.lines[rows], rows.sum())} "
                f"of {timeline.table.name}. Correct those cells, or say that their value means none.",
                "missing",
            )
    if (backwards := timeline.until < timeline.time).sum() > max(2, _MOST_SLIPS * len(backwards)):
        lines = on_lines(timeline.table.lines[backwards], backwards.sum())
        raise InputError(
            f"{timeline.layout.until!r} is before {timeline.layout.time!r} on {lines} of "
            f"{timeline.table.name}. Correct those cells, or check which column is which.",
            "follow_up",
        )


def _by_patient(
    timeline: DatedTable, spec: CohortSpec, today: float
) -> Iterator[tuple[int, list[Stretch]]]:
    """Each patient's rows, so that of two at once the later here is the one in force."""
    codes, treatments = levels_of(timeline.table.columns[str(timeline.layout.test)])
    kinds, stop = list(map(spec.kind_of, treatments)), np.nan_to_num(timeline.until, nan=np.inf)
    stop[stop > np.nanmax(timeline.time) + _NEVER] = np.inf
    order = np.lexsort((codes, timeline.on_pd, -stop, timeline.time, timeline.registered))
    order = order[(timeline.counted & (timeline.time <= today))[order]]
    for patient, rows in groupby(order.tolist(), lambda row: int(timeline.registered[row])):
        yield (
            patient,
            [
                Stretch(
                    timeline.time[row],
                    stop[row],
                    row,
                    treatments[codes[row]],
                    timeline.on_pd[row],
                    kinds[codes[row]],
                )
                for row in rows
            ],
        )


class _Reader:
    """Reads one patient after another, and keeps what it bridged and what it doubted."""

    def __init__(self, timeline: DatedTable, spec: CohortSpec) -> None:
        self.temporary, self.has_ends = spec.temporary_days, bool(timeline.layout.until)
        treatments = levels_of(timeline.table.columns[str(timeline.layout.test)])[1]
        # A death is one ending, whether a row or a date records it, unless the user tells them apart.
        usual = word_for_death(treatments, spec)
        self.words_for_death = {DEATH: usual} | {
            one: one
            if find_level((*spec.event, *spec.competing), one) >= 0 or not spec.death
            else usual
            for one in treatments
        }
        self.died_soon_after = Counter[str]()
        rows = len(timeline.table)
        self.stays: list[tuple[int, float, float]] = []
        self.doubts = {
            code: np.zeros(rows, bool) for code in ("unclosed", "overlapping", "outlasts_death")
        }

    def spells(self, patient: int, stretches: list[Stretch], died: float) -> Iterator[Spell]:
        deaths = [(one.start, one.treatment) for one in stretches if one.kind == "death"]
        died = died if died < np.inf or not deaths else deaths[0][0]
        death = self.words_for_death[deaths[0][1] if deaths else DEATH]
        stretches = [self._closed(one, stretches[k + 1 :]) for k, one in enumerate(stretches)]
        spans: list[list[float]] = []
        for start, stop in sorted(self._time_on_pd(stretches, died)):
            gap = start - spans[-1][1] if spans else np.inf
            if not self._is_short(gap):
                spans.append([start, stop])
                continue
            if gap > _CONSECUTIVE:
                self.stays.append((patient, spans[-1][1], start))
            spans[-1][1] = max(spans[-1][1], stop)
        for start, stop in spans:
            following = [
                one
                for one in stretches
                if not one.on_pd
                and one.kind != "death"
                and (one.start >= stop or one.stop > stop)
                and self._is_short(one.start - stop)
            ]
            if stop == np.inf:
                ending = ON_PD
            elif self._is_short(died - stop) and all(one.kind != "transplant" for one in following):
                ending = death
                self.died_soon_after.update({one.treatment for one in following})
            else:
                ending = following[-1].treatment if following else NOTHING_FOLLOWS
            yield Spell(patient, start, stop, ending)

    def _is_short(self, days: float) -> bool:
        return days < self.temporary or days <= _CONSECUTIVE

    def _closed(self, one: Stretch, later: list[Stretch]) -> Stretch:
        """A row that nobody closed ends as the next begins, unless that is a short stay within it."""
        for other in later:
            is_short_stay = (
                not other.on_pd
                and other.kind in (None, "transfer")
                and 0 < other.stop - other.start < self.temporary
            )
            if one.stop == np.inf and not is_short_stay and (other.start, other.stop) != one[:2]:
                self.doubts["unclosed"][one.row] = self.has_ends and one.on_pd
                return one._replace(stop=other.start)
            if other.start < one.stop and (one.on_pd or other.on_pd):
                self.doubts["overlapping"][other.row] = True
        return one

    def _time_on_pd(self, stretches: list[Stretch], died: float) -> Iterator[tuple[float, float]]:
        """Another treatment that begins during a row of PD interrupts it. A death ends it."""
        for place, one in enumerate(stretches):
            if not one.on_pd:
                continue
            self.doubts["outlasts_death"][one.row] = one.stop > died
            start, stop = one.start, min(one.stop, died)
            for other in stretches[place + 1 :]:
                if not other.on_pd and other.start < stop:
                    if start < other.start:
                        yield start, other.start
                    start = max(start, other.stop)
            if start < stop or start == stop == one.start:
                yield start, stop
