"""What an export's calendar shows, and the questions that it raises."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammainc

from pdrisk.clinical.dictionary import dictionary
from pdrisk.cohort.assemble import Study
from pdrisk.cohort.cohort import Cohort
from pdrisk.findings import Answers, Finding, OpenQuestions, Question, finding, question
from pdrisk.intake.calendar.months import MONTH, Months, bulk_end
from pdrisk.intake.calendar.renamed import renamed_tests
from pdrisk.intake.calendar.steps import SAME_CHANGE, find_step
from pdrisk.intake.checks.values import as_meant
from pdrisk.record.clock import Schedule
from pdrisk.record.dated import DatedTable, Recorded
from pdrisk.record.facts import YEAR, Facts, moments_of
from pdrisk.record.spec import days_of
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import as_date, day_number
from pdrisk.tables.lookup import find_names

_MOST_PATIENTS = 3000  # show all that more would
_FEWEST_PATIENTS = 20
_MATTERS = 45  # days of predictions or of follow-up, before a gap changes a result
_SMALL_LOSS = 0.3  # of the predictions may go, before it is likelier that the table should
_SHORTEST_SILENCE, _LONGEST_SILENCE = 120, 2 * YEAR  # days
_RARELY_SILENT = 0.005  # of those on PD, at any time
_FEWEST_SILENT, _SILENT_SHARE = 3, 0.05  # patients, and their share of those with the event
_BY_CHANCE = 0.001


class Strand(NamedTuple):
    """One series, with an entry for each quarter."""

    name: str
    table: str
    share: Floats  # of those on PD have it
    window: tuple[float, float]  # before and after these days it has next to nothing
    level: Floats | None = None  # the median result
    is_test: bool = False


@dataclass(frozen=True)
class Test:
    """All of a measurement's results, as they were meant."""

    dated: DatedTable
    recorded: Recorded
    concept: str = ""
    usual: float | None = None  # its median in a model's own cohort


def events_in(cohort: Cohort) -> int | None:
    """The patients with the event, if the calendar bears on their outcomes."""
    follow_up = cohort.follow_up
    return None if follow_up is None else len(np.unique(cohort.patients.group[follow_up.event]))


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
    def _patient(self) -> Ints:
        record = self.study.record
        return record.registered if self.study.spec.tables else record.spells.patient

    def _is_sampled(self, patient: Floats | Ints) -> Bools:
        return (patient >= 0) & (
            patient % (1 + self._patient.max(initial=0) // _MOST_PATIENTS) == 0
        )

    @cached_property
    def today(self) -> float:
        record = self.study.record
        return record.today or bulk_end(np.append(record.spells.start, record.spells.stop))

    @cached_property
    def _spells(self) -> Ints:
        """Their rows. A patient's episodes or visits are one spell, from the first."""
        spells = self.study.record.spells
        rows = np.flatnonzero(
            self._is_sampled(self._patient)
            & ~np.any([spells.repeated, *(rows for _, rows in self.study.excluded)], axis=0)
            & (spells.start <= self.today)
            & ((spells.length >= 0) | spells.still_on)
        )
        if self.study.schedule is Schedule.ROWS:
            rows = rows[np.lexsort((spells.start[rows], self._patient[rows]))]
            rows = rows[
                np.unique(moments_of(self._patient, spells.stop)[rows], return_index=True)[1]
            ]
        return rows

    @cached_property
    def months(self) -> Months:
        spells, rows = self.study.record.spells, self._spells
        stop = np.nan_to_num(spells.stop[rows], nan=self.today)
        return Months.of(self._patient[rows], spells.start[rows], stop, self.today)

    @cached_property
    def _each_ending(self) -> list[tuple[Ints, Floats]]:
        """All endings, the events and the deaths, since each may have its own source."""
        spells, outcomes = self.study.record.spells, self.study.record.spells.outcomes
        deaths = np.array(
            [*(self.study.spec.kind_of(one) == "death" for one in outcomes.levels), False]
        )
        each = (outcomes.has_ended, outcomes.has_event, deaths[outcomes.codes])
        ended = (self._spells[(which & ~spells.still_on)[self._spells]] for which in each)
        return [
            self.months.within(moments_of(self._patient[rows], spells.stop[rows])) for rows in ended
        ]

    @property
    def _endings(self) -> tuple[Ints, Floats]:
        return self._each_ending[0]

    def _endings_quiet(self, backwards: bool) -> float | None:
        days = (self.months.quiet_until(*one, backwards) for one in self._each_ending)
        found = [day for day in days if day and self._unless_accepted(self._ends, day)]
        # The more endings a series has, the more exact is its beginning.
        return min(found, default=None) if backwards else next(iter(found), None)

    def _rows(self, moments: np.ndarray) -> tuple[Ints, Floats]:
        return self.months.within(moments[self._is_sampled(moments.real)])

    def _results(self, test: Test) -> Facts:
        moments = test.dated.moments[test.recorded.rows]
        known = self._is_sampled(moments.real) & (moments.imag <= self.today)
        values = as_meant(test.recorded.table, test.recorded.column, self.study.spec).values
        return Facts.of_results(moments[known], values[known], numbers=True)

    def _accepted(self, series: str) -> list[float]:
        given = self.study.spec.as_recorded
        return [day_number(one) for name in find_names(given, [series]) for one in given[name]]

    def _unless_accepted(self, series: str, day: float | None) -> float | None:
        known = day is None or any(abs(day - one) <= SAME_CHANGE for one in self._accepted(series))
        return None if known else day

    @property
    def _ends(self) -> str:
        """The name of the series of endings."""
        return "Endings"

    # Windows

    @cached_property
    def records_begin(self) -> float | None:
        """Spells begin long before the first ending: the database holds only those who had lasted."""
        return self._endings_quiet(backwards=False)

    def _lacks_until(self, dated: DatedTable, on_pd_from: float | None = None) -> float | None:
        spell, pace = self._rows(dated.moments)[0], None
        if dated.layout.rows != "conditions":  # those are mostly from before the start
            pace = len(spell) / max(
                (self.months.stop + 1 - self.months.start)[np.unique(spell)].sum(), 1
            )
        return self.months.lacks_until(dated.moments.real, pace, on_pd_from)

    def table_begins(self, dated: DatedTable) -> float | None:
        """It starts late, or lacks everyone who had left by then."""
        lacking, late = self._lacks_until(dated), None
        if dated.layout.rows != "conditions":
            late = self.months.quiet_until(*self._rows(dated.moments))
        # Where the table simply starts late, its own first row is the better date.
        if late is not None and (lacking is None or lacking - late < YEAR):
            return self._unless_accepted(dated.name, late)
        return self._unless_accepted(dated.name, lacking)

    def table_ends(self, dated: DatedTable) -> float | None:
        if dated.layout.rows == "conditions":
            return None
        return self._unless_accepted(
            dated.name, self.months.quiet_until(*self._rows(dated.moments), backwards=True)
        )

    def table_hole(self, dated: DatedTable) -> tuple[float, float] | None:
        """Without results a variable is missing, but without episodes it says that there were none."""
        found = self.months.hole(*self._rows(dated.moments)) if dated.of_episodes else None
        return found if found and self._unless_accepted(dated.name, found[1]) else None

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
        spells, since = self.study.record.spells, np.full(len(self._patient), np.nan)
        results = [one for one in self.tables if one.layout.rows == "results"]
        if not results:
            return since
        rows = np.concatenate(
            [one.moments[one.counted & (one.time <= self.today)] for one in self.tables]
        )
        spell, day = self._rows(rows)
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
        too_long = max(
            _SHORTEST_SILENCE, gaps[beyond <= _RARELY_SILENT].min(initial=np.inf) + MONTH
        )
        # Where the results themselves stop, or are a baseline alone, silence says nothing.
        until = max(
            one.time[one.counted & (one.time <= self.today)].max(initial=-np.inf) for one in results
        )
        last = pd.Series(rows.imag).groupby(rows.real).max().reindex(self._patient).to_numpy()
        last = np.fmax(last, spells.start)
        silent = spells.at_risk(self.today) & (until - last > too_long)
        usual = silent.sum() < spells.at_risk(self.today).sum() / 2 and too_long < _LONGEST_SILENCE
        return np.where(silent & usual, last, np.nan)

    def notes(self) -> Iterator[Finding]:
        if silent := len(np.unique(self._patient[~np.isnan(self.silent_since)])):
            yield finding("silent_patients", patients=silent)

    # Questions

    def check(self, time: Floats, events: int | None = None) -> None:
        """Asks what bears on predictions at these times. `events` are counted if outcomes matter too."""
        time = time[~np.isnan(time)]
        if not len(time):
            return
        questions = [
            *self._about_names(),
            *self._about_levels(time),
            *self._about_table_ends(time, events),
        ]
        if events is not None:
            questions = [*self._about_beginnings(time), *questions]
            questions = (
                questions or [*self._about_holes(time)] or [*self._about_last_endings(events)]
            )
        if questions:
            raise OpenQuestions(*questions, calendar=self)

    def _question(
        self,
        code: str,
        series: str,
        day: float,
        *choices: Answers,
        supported: bool = True,
        **facts: object,
    ) -> Question:
        about = finding(code, series=series, date=str(as_date(day)), **facts)
        return question(
            about, *choices, {"as_recorded": {series: [str(as_date(day))]}}, supported=supported
        )

    def _about_beginnings(self, time: Floats) -> Iterator[Question]:
        def matters(day: float | None) -> bool:
            return day is not None and time.min() < day - _MATTERS

        stated = self.study.record.windows
        if "" not in stated and (day := self.records_begin) and matters(day):
            yield self._question(
                "ask_recorded_from",
                self._ends,
                day,
                {"recorded_from": str(as_date(day))},
                first=str(as_date(self.months.start.min())),
            )
            return
        for dated in self.tables:
            day, spec = self.table_begins(dated), self.study.spec
            started = self._unless_accepted(dated.name, day and self._lacks_until(dated, day))
            if started and spec.time and not self.for_a_model:
                rule = {"only": [*spec.only, f"{spec.time} >= {as_date(started)}"]}
                yield self._question(
                    "ask_table_starters", dated.name, started, rule, *self._without(dated)
                )
            elif day and matters(day) and dated.name not in stated:
                choices = [
                    {"table_options": {dated.name: {"from": str(as_date(day))}}},
                    *self._without(dated),
                ]
                if (time >= day).mean() < _SMALL_LOSS / 2:
                    choices.reverse()
                yield self._question(
                    "ask_table_from", dated.name, day, *choices, share=float((time < day).mean())
                )

    def _about_holes(self, time: Floats) -> Iterator[Question]:
        of_endings = next(filter(None, (self.months.hole(*one) for one in self._each_ending)), None)
        holes = {one.name: self.table_hole(one) for one in self.tables} | {self._ends: of_endings}
        for series, hole in holes.items():
            if hole and time.min() < hole[1] - _MATTERS and self._unless_accepted(series, hole[1]):
                stops, resumes = (str(as_date(day)) for day in hole)
                later: Answers = {"table_options": {series: {"from": resumes}}}
                choices = [
                    {"recorded_from": resumes} if series == self._ends else later,
                    self._until(hole[0]),
                ]
                if (time < hole[0]).sum() > (time >= hole[1]).sum():
                    choices.reverse()
                yield self._question("ask_hole", series, hole[1], *choices, stops=stops)

    def _without(self, dated: DatedTable) -> list[Answers]:
        return (
            []
            if dated.name == self.study.spec.next
            else [{"absent" if self.for_a_model else "exclude": [dated.name]}]
        )

    def _about_table_ends(self, time: Floats, events: int | None) -> Iterator[Question]:
        for dated in self.tables:
            needed = (
                self.today
                if events is not None and dated.name == self.study.spec.next
                else time.max()
            )
            if (day := self.table_ends(dated)) and needed > day + _MATTERS:
                choices = [self._until(day), *self._without(dated)]
                if events is not None and (time > day).mean() > _SMALL_LOSS:
                    choices.reverse()
                # A list of so long ago would not be today's.
                likely = events is not None or self.today - day < YEAR / 2 + MONTH
                yield self._question(
                    "ask_table_stops",
                    dated.name,
                    day,
                    *choices,
                    supported=likely,
                    until=str(as_date(self.today)),
                )

    def _until(self, day: float) -> Answers:
        """The date of an export in which follow-up ends on that day."""
        stated = self.study.spec.followed_until
        return {
            "followed_until": str(as_date(day + (day_number(stated) - self.today if stated else 0)))
        }

    def _about_last_endings(self, events: int) -> Iterator[Question]:
        """Too few are recorded of late, or patients have fallen silent who could overturn the result."""
        day = self._endings_quiet(backwards=True)
        if day:
            yield self._question(
                "ask_endings_stop",
                self._ends,
                day,
                self._until(day),
                until=str(as_date(self.today)),
            )
            return
        current = self.study.record.spells.at_risk(self.today)
        silent = np.sort(pd.Series(self.silent_since).groupby(self._patient).min().dropna())
        by_chance = gammainc(max(len(silent), 1), _RARELY_SILENT * current.sum())
        harmless = int(max(_FEWEST_SILENT, _SILENT_SHARE * events))
        if len(silent) >= harmless and by_chance < _BY_CHANCE:
            day = silent[harmless // 3]
            if self._unless_accepted(self._ends, day):
                lately = self.today - day < _SMALL_LOSS * (self.today - self.months.start.min())
                yield self._question(
                    "ask_silent",
                    self._ends,
                    day,
                    self._until(day),
                    supported=bool(lately),
                    patients=len(silent),
                )

    def _about_names(self) -> Iterator[Question]:
        wanted = {one.recorded.column.name for one in self.tests}
        for dated in (one for one in self.tables if one.layout.rows == "results"):
            for name, other, day, supported in renamed_tests(dated, self.today):
                if other in wanted and name not in wanted:
                    name, other = other, name
                if name in wanted and self._unless_accepted(other, day):
                    yield self._question(
                        "ask_same_test",
                        other,
                        day,
                        {"same_test": {other: name}},
                        supported=supported,
                        other=name,
                        table=dated.name,
                    )

    def _about_levels(self, time: Floats) -> Iterator[Question]:
        for test in self.tests:
            name, concept = test.recorded.column.name, dictionary().concepts.get(test.concept)
            step = find_step(
                self._results(test),
                set(concept.units.values()) if concept else (),
                self._accepted(name),
            )
            if step is None or step.day > time.max():
                continue
            # The results that are left as they are: a model's own, the commoner unit, or today's assay.
            keeps_later = not step.is_of_units or len(step.after) >= len(step.before)
            if test.usual:
                earlier, later = (
                    abs(np.log(np.median(one) / test.usual)) for one in (step.before, step.after)
                )
                keeps_later = later < earlier
            if keeps_later and step.day < time.min() - YEAR:
                continue
            ways = {
                f"from {as_date(step.day)}": 1 / step.factor,
                f"before {as_date(step.day)}": step.factor,
            }
            given = next(
                (self.study.spec.scale[one] for one in find_names(self.study.spec.scale, [name])),
                {},
            )
            choices = [
                {
                    "scale": {
                        name: {
                            when: float(
                                f"{factor * given.get(when, 1):.{6 if step.is_of_units else 3}g}"
                            )
                        }
                    }
                }
                for when, factor in ways.items()
            ][:: -1 if keeps_later else 1]
            yield self._question(
                "ask_step", name, step.day, *choices, factor=step.factor, units=step.is_of_units
            )

    # For the chart

    @cached_property
    def strands(self) -> list[Strand]:
        """The endings, then each table, each followed by its tests."""
        found = []
        if self.study.spec.follow_up:
            found.append(Strand(self._ends, "", *self._coverage(*self._endings)))
        for dated in self.tables:
            lasting = dated.layout.rows == "conditions"
            share = self._share_ever(dated) if lasting else self._share(*self._rows(dated.moments))
            window = self.table_begins(dated) or -np.inf, self.table_ends(dated) or np.inf
            found.append(Strand(dated.name, dated.name, share, window))
            if dated.layout.rows == "results":
                found += self._test_strands(dated)
        return found

    def _test_strands(self, dated: DatedTable) -> Iterator[Strand]:
        """Under a model's name for each, which is the one that its questions use."""
        spec = self.study.spec
        tests = {one.recorded.column.name: one for one in self.tests if one.dated is dated}
        known = [*tests, *(spec.columns.get(name, name) for name in tests), *spec.exclude]
        for name, test in tests.items():
            results = self._results(test)
            quarter = np.searchsorted(self.months.quarters, results.moments.imag, "right") - 1
            level = pd.Series(results.values).groupby(quarter).median()
            level = level.reindex(range(len(self.months.quarters))).to_numpy()
            yield Strand(
                name, dated.name, *self._coverage(*self._rows(results.moments)), level, True
            )
        shown = find_names(known, dated.filled_rows).values()
        for name, rows in dated.filled_rows.items():
            if name not in shown and len(rows):
                coverage = self._coverage(*self._rows(dated.moments[rows]))
                yield Strand(name, dated.name, *coverage, is_test=True)

    def _share(self, spell: Ints, day: Floats) -> Floats:
        return self.months.by_quarter(spell, day) / self.months.on_pd.clip(1)

    def _share_ever(self, dated: DatedTable) -> Floats:
        """With a row by then. Diagnoses are mostly older than PD, and would look like gaps."""
        months = self.months
        first = pd.Series(dated.moments.imag).groupby(dated.moments.real).min()
        since = np.maximum(first.reindex(months.patient).to_numpy(), months.start)
        has = since <= months.stop
        begun = np.searchsorted(np.sort(since[has]), np.append(months.quarters[1:], np.inf))
        left = np.searchsorted(np.sort(months.stop[has]), months.quarters)
        return (begun - left) / months.on_pd.clip(1)

    def _coverage(self, spell: Ints, day: Floats) -> tuple[Floats, tuple[float, float]]:
        begins, ends = (self.months.quiet_until(spell, day, way) for way in (False, True))
        return self._share(spell, day), (begins or -np.inf, ends or np.inf)

    def answered(self) -> Iterator[tuple[str, float, Answers]]:
        """What the spec says of the calendar: each answer with its series and its day."""
        spec = self.study.spec
        for name, day in self.study.record.windows.items():
            since = str(as_date(day))
            answer = (
                {"table_options": {name: {"from": since}}} if name else {"recorded_from": since}
            )
            yield name or self._ends, day, answer
        for name, factors in spec.scale.items():
            for period, factor in factors.items():
                yield name, min(days_of(period), key=abs), {"scale": {name: {period: factor}}}
        for name, dates in spec.as_recorded.items():
            for date in dates:
                yield name, day_number(date), {"as_recorded": {name: [str(date)]}}
        for dated in self.tables if spec.same_test else ():
            apart = replace(dated, spec=dated.spec.but(same_test={})).filled_rows
            for other, written in find_names(spec.same_test, apart).items():
                days, name = dated.time[apart[written]], spec.same_test[other]
                if np.isfinite(days).any():
                    yield name, float(np.nanmin(days)), {"same_test": {other: name}}
