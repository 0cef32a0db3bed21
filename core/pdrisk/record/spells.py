"""Each row's time at risk: the one answer to "who is at risk on this day?"."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pdrisk.errors import InputError
from pdrisk.record.clock import DATED, Clock
from pdrisk.record.outcomes import Outcomes, has_no_end
from pdrisk.record.spec import BLANK, CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import DAYS_IN, parse_span
from pdrisk.tables.table import Column, Table

LAST_SEEN_LATELY = 120  # days before the export
_HAIR = 1e-9  # of rounding


@dataclass(frozen=True)
class Spells:
    """One for each row of the table that predictions start from."""

    patient: Ints
    start: Floats  # on the clock; 0 if the table has no times
    length: Floats  # NaN where the start or the end is not known
    outcomes: Outcomes
    still_on: Bools  # on the date of the export
    clock: Clock
    unit: str  # of the follow-up column's own numbers, and so of a span without a unit
    repeated: Bools  # part of another row's spell; see `merged`

    @classmethod
    def read(
        cls,
        table: Table,
        spec: CohortSpec,
        patient: Ints,
        outcomes: Outcomes,
        last_record: Floats | None = None,
    ) -> Self:
        """Dates outrank words, and nothing after the export counts.

        `last_record` is the time of each row's patient's last dated fact.
        """
        start, end = (table.columns[name] if name else None for name in (spec.time, spec.follow_up))
        clock, unit = _clock(start, end, spec)
        begins = clock_values(start) if start else np.zeros(len(table))
        length = np.full(len(table), np.nan)
        if end is not None and clock.dated and end.kind == "number":  # a duration
            length = clock_values(end) * DAYS_IN[unit]
        elif end is not None:
            length = clock_values(end) - begins
        stop = end.values if end and end.kind == "date" else begins + length
        ongoing = still_on(outcomes, end, spec, stop if clock.dated else None)
        if spec.incomplete == "last-record" and last_record is not None:
            length = np.where(np.isnan(length) & ~ongoing, last_record - begins, length)
        if spec.followed_until:
            longest = np.maximum(spec.last_day - begins, 0)
            ends_later = length > spec.last_day - begins
            no_end = has_no_end(end) if end and end.kind == "date" else end is None
            length = np.minimum(np.where(ongoing & no_end, np.inf, length), longest)
            outcomes, ongoing = outcomes.with_value(BLANK, ends_later), ongoing | ends_later
        # Subtraction can leave an event on the horizon a hair beyond it.
        length = length.round(9)
        return cls(patient, begins, length, outcomes, ongoing, clock, unit, np.zeros_like(ongoing))

    @property
    def stop(self) -> Floats:
        return self.start + self.length

    def at_risk(self, day: Floats | float) -> Bools:
        """Started by the end of that day, and not yet left."""
        to_come = self.start >= day + self.clock.dated + _HAIR
        return ~self.repeated & ~to_come & (self.still_on | (day + _HAIR < self.stop))

    def length_of(self, span: float | str) -> float:
        """On the clock."""
        length, unit = parse_span(span)
        unit = unit or self.unit
        return round(length * DAYS_IN[unit] / self.clock.days, 9) if unit else length

    def chained(self) -> Self:
        """A row that stops only because its patient's next begins is followed to the last stop."""
        order = np.lexsort((self.stop, self.start, self.patient))
        before, after = order[:-1], order[1:]
        # Dates may give a row's last day, and the next row's first.
        gap = self.start[after] - self.stop[before]
        goes_on = (
            (self.patient[before] == self.patient[after])
            & ~self.outcomes.has_ended[before]
            & (gap > -_HAIR)
            & (gap < self.clock.dated + _HAIR)
        )
        lasts = np.flatnonzero(np.append(~goes_on, True))
        ends_as = np.empty(len(order), int)
        ends_as[order] = order[lasts[np.searchsorted(lasts, np.arange(len(order)))]]
        return self._ending_as(ends_as)

    def merged(self, final: Bools) -> Self:
        """With a patient's overlapping rows as one spell, which ends as the last to begin does.

        A row that nobody closed never outlasts one that ended, and none follows a `final` one.
        """
        start = np.nan_to_num(self.start, nan=np.inf)
        stop = np.fmax(self.stop, start)
        # Of two with one start, the row that knows of an end is the newer.
        order = np.lexsort((stop, start, self.patient))
        order = order[np.bincount(self.patient)[self.patient[order]] > 1]
        ends_as, repeated = np.arange(len(start)), np.zeros(len(start), bool)
        first = -1
        for row in order[np.isfinite(start[order])].tolist():
            last = ends_as[first]
            overlaps = final[last] or start[row] < stop[last] or start[row] == start[last]
            if first < 0 or self.patient[row] != self.patient[first] or not overlaps:
                first = row
                continue
            repeated[row] = True
            ends_later = stop[row] > stop[last] and not (self.still_on[row] or final[last])
            if start[row] > start[last] and (self.still_on[last] or ends_later):
                ends_as[first] = row
        return replace(self._ending_as(ends_as), repeated=repeated)

    def _ending_as(self, ends_as: Ints) -> Self:
        later_by = np.nan_to_num(self.start[ends_as] - self.start)
        return replace(
            self,
            length=(self.length[ends_as] + later_by).round(9),
            outcomes=replace(self.outcomes, codes=self.outcomes.codes[ends_as]),
            still_on=self.still_on[ends_as],
        )


def still_on(
    outcomes: Outcomes, end: Column | None, spec: CohortSpec, stop: Floats | None
) -> Bools:
    """Who has not left by the date of the export. `stop` has the ends as dates, if they can be."""
    # Where no value is kept for those still on, as with 0 and 1, the dates alone must tell.
    undecided = (outcomes.codes < 0) if spec.still_on else ~outcomes.has_ended
    if end is None or stop is None:
        return outcomes.says_still_on | undecided
    today = spec.last_day
    no_end = has_no_end(end)
    if end.kind == "date" and outcomes.is_open_ended(end):
        stays = (outcomes.says_still_on & (no_end | (stop == today))) | (undecided & no_end)
    else:
        stays = outcomes.says_still_on | (undecided & (no_end | (stop >= today - LAST_SEEN_LATELY)))
    return stays | (stop > today)


def _clock(start: Column | None, end: Column | None, spec: CohortSpec) -> tuple[Clock, str]:
    """And the unit of the follow-up column's numbers."""
    end_is_date = end is not None and end.kind == "date"
    if start is not None and start.kind == "date":
        return DATED, "days" if end is None or end_is_date else spec.time_unit or "days"
    if spec.followed_until or spec.after or spec.windows or end_is_date:
        needs = (
            f"Follow-up in {spec.follow_up!r} holds dates" if end_is_date else "A date was given"
        )
        raise InputError(
            f"{needs}, so its start is needed too. Name the column of dates on which the prediction is made.",
            "time",
        )
    return Clock(unit=spec.time_unit or ""), spec.time_unit or ""


def clock_values(column: Column) -> Floats:
    if column.kind not in ("number", "date"):
        raise InputError(
            f"Column {column.name!r} should hold dates or numbers, but holds text such as "
            f"{max(column.texts, key=len, default='')!r}. Correct it, or choose another column."
        )
    return column.settled().values
