"""What an export's calendar shows: each series' window and holes, and who has fallen silent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.cohort.assemble import Study
from pdrisk.findings import Finding, finding
from pdrisk.intake.calendar.months import MONTH, Months, bulk_end
from pdrisk.intake.calendar.steps import SAME_CHANGE
from pdrisk.intake.checks.values import as_meant
from pdrisk.record.clock import Schedule
from pdrisk.record.dated import DatedTable, Recorded
from pdrisk.record.facts import YEAR, Facts, moments_of
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import day_number
from pdrisk.tables.lookup import find_names

ENDINGS_SERIES = "Endings"
_MOST_PATIENTS = 3000  # show all that more would
_FEWEST_PATIENTS = 20
_SHORTEST_SILENCE, _LONGEST_SILENCE = 120, 2 * YEAR  # days
RARELY_SILENT = 0.005  # of those on PD, at any time


@dataclass(frozen=True)
class Test:
    """All of a measurement's results, as they were meant."""

    dated: DatedTable
    recorded: Recorded
    concept: str = ""
    usual: float | None = None  # its median in a model's own cohort


@dataclass(frozen=True)
class Calendar:
    """Of a study whose times are dates."""

    study: Study
    tables: Sequence[DatedTable]
    tests: Sequence[Test] = ()
    for_a_model: bool = False

    @classmethod
    def of(
        cls,
        study: Study,
        tables: Sequence[DatedTable],
        tests: Sequence[Test] = (),
        for_a_model: bool = False,
    ) -> "Calendar | None":
        spec = study.spec
        calendar = cls(
            study,
            [one for one in tables if not (one.regimens or one.name in spec.exclude)],
            tests,
            for_a_model,
        )
        enough = study.record.spells.clock.dated and len(calendar._spells) >= _FEWEST_PATIENTS
        return calendar if enough else None

    @cached_property
    def patient(self) -> Ints:
        record = self.study.record
        return record.registered if self.study.spec.tables else record.spells.patient

    def _is_sampled(self, patient: Floats | Ints) -> Bools:
        return (patient >= 0) & (patient % (1 + self.patient.max(initial=0) // _MOST_PATIENTS) == 0)

    @cached_property
    def today(self) -> float:
        record = self.study.record
        return record.today or bulk_end(np.append(record.spells.start, record.spells.stop))

    @cached_property
    def _spells(self) -> Ints:
        """Their rows. A patient's episodes or visits are one spell, from the first."""
        spells = self.study.record.spells
        rows = np.flatnonzero(
            self._is_sampled(self.patient)
            & ~np.any([spells.repeated, *(rows for _, rows in self.study.excluded)], axis=0)
            & (spells.start <= self.today)
            & ((spells.length >= 0) | spells.still_on)
        )
        if self.study.schedule is Schedule.ROWS:
            rows = rows[np.lexsort((spells.start[rows], self.patient[rows]))]
            rows = rows[
                np.unique(moments_of(self.patient, spells.stop)[rows], return_index=True)[1]
            ]
        return rows

    @cached_property
    def months(self) -> Months:
        spells, rows = self.study.record.spells, self._spells
        stop = np.nan_to_num(spells.stop[rows], nan=self.today)
        return Months.of(self.patient[rows], spells.start[rows], stop, self.today)

    @cached_property
    def each_ending(self) -> list[tuple[Ints, Floats]]:
        """All endings, the events and the deaths, since each may have its own source."""
        spells, outcomes = self.study.record.spells, self.study.record.spells.outcomes
        each = outcomes.has_ended, outcomes.has_event, outcomes.is_of_kind(self.study.spec, "death")
        ended = (self._spells[(which & ~spells.still_on)[self._spells]] for which in each)
        return [
            self.months.within(moments_of(self.patient[rows], spells.stop[rows])) for rows in ended
        ]

    def endings_quiet(self, backwards: bool) -> float | None:
        every, *others = (self.months.quiet_until(*one, backwards) for one in self.each_ending)
        # More endings give a more exact date, unless some, such as transplants, are still entered.
        partly = backwards and every and self.each_ending[0][1].max() >= every + 1
        days = (*others, every) if partly else (every, *others)
        return next((day for day in days if self.unless_accepted(ENDINGS_SERIES, day)), None)

    def rows(self, moments: np.ndarray) -> tuple[Ints, Floats]:
        return self.months.within(moments[self._is_sampled(moments.real)])

    def results(self, test: Test) -> Facts:
        moments = test.dated.moments[test.recorded.rows]
        known = self._is_sampled(moments.real) & (moments.imag <= self.today)
        values = as_meant(test.recorded.table, test.recorded.column, self.study.spec).values
        return Facts.of_results(moments[known], values[known], numbers=True)

    def accepted(self, series: str) -> list[float]:
        given = self.study.spec.as_recorded
        return [day_number(one) for name in find_names(given, [series]) for one in given[name]]

    def unless_accepted(self, series: str, day: float | None) -> float | None:
        known = day is None or any(abs(day - one) <= SAME_CHANGE for one in self.accepted(series))
        return None if known else day

    # Windows

    @cached_property
    def records_begin(self) -> float | None:
        """Spells begin long before the first ending: the database holds only those who had lasted."""
        return self.endings_quiet(backwards=False)

    def lacks_until(self, dated: DatedTable, on_pd_from: float | None = None) -> float | None:
        spell, pace = self.rows(dated.moments)[0], None
        if dated.layout.rows != "conditions":  # those are mostly from before the start
            pace = len(spell) / max(
                (self.months.stop + 1 - self.months.start)[np.unique(spell)].sum(), 1
            )
        return self.months.lacks_until(dated.moments.real, pace, on_pd_from)

    def table_begins(self, dated: DatedTable) -> float | None:
        """It starts late, or lacks everyone who had left by then."""
        lacking, late = self.lacks_until(dated), None
        if dated.layout.rows != "conditions":
            late = self.months.quiet_until(*self.rows(dated.moments))
        # Where the table simply starts late, its own first row is the better date.
        if late is not None and (lacking is None or lacking - late < YEAR):
            return self.unless_accepted(dated.name, late)
        return self.unless_accepted(dated.name, lacking)

    def starters_from(self, dated: DatedTable) -> float | None:
        """It lacks everyone who started before then, however long they stayed."""
        day = self.table_begins(dated)
        return self.unless_accepted(dated.name, day and self.lacks_until(dated, day))

    def table_ends(self, dated: DatedTable) -> float | None:
        if dated.layout.rows == "conditions":
            return None
        return self.unless_accepted(
            dated.name, self.months.quiet_until(*self.rows(dated.moments), backwards=True)
        )

    def table_hole(self, dated: DatedTable) -> tuple[float, float] | None:
        """Without results a variable is missing, but without episodes it says that there were none."""
        found = self.months.hole(*self.rows(dated.moments)) if dated.of_episodes else None
        return found if found and self.unless_accepted(dated.name, found[1]) else None

    def window(self, dated: DatedTable) -> tuple[float, float]:
        """The days between which a table is complete, as stated or else as it shows."""
        stated = self.study.record.windows
        begins = stated.get(dated.name) or self.table_begins(dated) or -np.inf
        resumes = (self.table_hole(dated) or (0, -np.inf))[1]
        return max(begins, resumes, stated.get("", -np.inf)), self.table_ends(dated) or self.today

    # Endings that are not yet entered

    @cached_property
    def silent_since(self) -> Floats:
        """For each row of a current patient who has had no row of any kind for too long, their last."""
        spells, since = self.study.record.spells, np.full(len(self.patient), np.nan)
        results = [one for one in self.tables if one.layout.rows == "results"]
        if not results:
            return since
        rows = np.concatenate(
            [one.moments[one.counted & (one.time <= self.today)] for one in self.tables]
        )
        spell, day = self.rows(rows)
        days = np.unique(
            moments_of(
                np.append(spell, np.arange(len(self.months.start))),
                np.append(day, self.months.start),
            )
        )
        gaps = np.sort(np.diff(days.imag)[np.diff(days.real) == 0])
        # The share of all time on PD that lies further than each gap from the last row.
        beyond = (gaps[::-1].cumsum()[::-1] - gaps * np.arange(len(gaps), 0, -1)) / max(
            gaps.sum(), 1
        )
        too_long = max(_SHORTEST_SILENCE, gaps[beyond <= RARELY_SILENT].min(initial=np.inf) + MONTH)
        # Where the results themselves stop, or are a baseline alone, silence says nothing.
        until = max(
            one.time[one.counted & (one.time <= self.today)].max(initial=-np.inf) for one in results
        )
        last = pd.Series(rows.imag).groupby(rows.real).max().reindex(self.patient).to_numpy()
        last = np.fmax(last, spells.start)
        silent = spells.at_risk(self.today) & (until - last > too_long)
        usual = silent.sum() < spells.at_risk(self.today).sum() / 2 and too_long < _LONGEST_SILENCE
        return np.where(silent & usual, last, np.nan)

    def notes(self) -> Iterator[Finding]:
        if silent := len(np.unique(self.patient[~np.isnan(self.silent_since)])):
            yield finding("silent_patients", patients=silent)
