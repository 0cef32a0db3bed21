"""An export as a unit: all of its spells, results and episodes, with no question and no model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from pdrisk.clinical.alert_rules import alert_rules
from pdrisk.clinical.dictionary import concept_named, dictionary
from pdrisk.cohort.assemble import Study, is_synthetic
from pdrisk.cohort.audit import Findings
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.values import cell_findings, outside, values_of
from pdrisk.errors import InputError
from pdrisk.findings import Finding, OpenQuestions, ask, finding
from pdrisk.intake.asking import unless_questions
from pdrisk.intake.calendar.questions import check_tests
from pdrisk.intake.calendar.reading import Calendar, Test
from pdrisk.intake.checks.values import as_meant
from pdrisk.intake.dated import holds_episodes_of, read_dated
from pdrisk.intake.join import join
from pdrisk.intake.matching import NewPatients
from pdrisk.intake.propose import sheets_about
from pdrisk.intake.roles import check_answered_columns, check_test_names, resolve_roles
from pdrisk.intake.study import of_everyone
from pdrisk.intake.summaries import Series, table_flow, with_table_cells
from pdrisk.intake.unit_endings import for_a_unit, settle_kinds
from pdrisk.intake.unit_spec import check_no_endings, without_question
from pdrisk.intake.variables import MOST_IMPOSSIBLE, recognise
from pdrisk.record.clock import Schedule
from pdrisk.record.dated import DatedTable, Recorded
from pdrisk.record.export import Export
from pdrisk.record.join import Joined
from pdrisk.record.outcomes import has_no_end
from pdrisk.record.record import Record
from pdrisk.record.register import Register
from pdrisk.record.spec import NO_ENDINGS, NO_REASON_GIVEN, STILL_FOLLOWED, CohortSpec
from pdrisk.support.arrays import Floats, Ints, Texts
from pdrisk.support.time_units import as_date
from pdrisk.tables.lookup import column_if_any, find_column, find_names
from pdrisk.tables.table import Column

_BOUNDS = {"<": "<", "≤": "<", ">": ">", "≥": ">"}


@dataclass(frozen=True)
class Results:
    """One of the tests that the alerts read."""

    dated: DatedTable
    series: Series

    @property
    def variable(self) -> Variable:
        return self.series.variable

    @property
    def values(self) -> Floats:
        """For each of `rows`, in the file's unit."""
        return values_of(self.series.recorded.column, self.variable)

    @property
    def bounds(self) -> Texts:
        """For each of `rows`, the "<" or ">" before its number, if any."""
        column = self.series.recorded.column
        signs = [_BOUNDS.get(text[:1], "") for text in column.texts]
        return np.array([*signs, ""], object)[column.codes]

    @property
    def rows(self) -> Ints:
        return self.series.recorded.rows

    @property
    def scale(self) -> float:
        """From the file's unit to the dictionary's first."""
        return dictionary().concepts[self.variable.concept].units[self.variable.unit]


@dataclass(frozen=True)
class Unit:
    study: Study
    tables: tuple[DatedTable, ...]  # without the timeline
    results: tuple[Results, ...]
    findings: Findings

    @property
    def record(self) -> Record:
        return self.study.record

    @property
    def spec(self) -> CohortSpec:
        return self.study.spec

    @property
    def today(self) -> float:
        assert self.record.today is not None
        return self.record.today

    @property
    def date(self) -> date:
        return as_date(self.today)

    @property
    def synthetic(self) -> bool:
        return is_synthetic(self.record.table)

    @cached_property
    def calendar(self) -> Calendar:
        tests = [Test(one.dated, one.series.recorded, one.variable.concept) for one in self.results]
        return Calendar(self.study, self.tables, tests)

    @property
    def missing_tests(self) -> list[str]:
        """Those that have alerts, and no results here."""
        return sorted(alert_rules().measured - {one.variable.concept for one in self.results})

    @cached_property
    def other_results(self) -> list[str]:
        """The names that could be theirs."""
        names = (
            name for one in self.tables if one.layout.rows == "results" for name in one.written
        )
        return sorted({name for name in names if not concept_named(name)})

    @property
    def unreadable_tests(self) -> list[str]:
        """The missing ones that are named, but whose values do not fit."""
        results = (one for one in self.tables if one.layout.rows == "results")
        named = {
            concept_named(name)
            for one in results
            for name, rows in one.filled_rows.items()
            if len(rows)
        }
        return [test for test in self.missing_tests if test in named]

    def on_pd(self, day: float) -> Ints:
        """The rows of those who were on that day."""
        rows = np.flatnonzero(self.record.spells.at_risk(day))
        return rows[~self.record.is_off_pd(rows, np.full(len(rows), day))]

    def episodes_of(self, topic: str) -> list[DatedTable]:
        return [one for one in self.tables if holds_episodes_of(one, topic)]


def read_unit(export: Export, spec: CohortSpec) -> Unit:
    """Raises `OpenQuestions` too. Whatever the spec says of a prediction is passed over."""

    def read(spec: CohortSpec) -> Unit:
        try:
            return _unit(export, spec)
        except OpenQuestions as error:
            questions = map(for_a_unit, error.questions)
            raise OpenQuestions(*questions, calendar=error.calendar) from None

    return unless_questions(read, without_question(export, spec))


def _unit(export: Export, spec: CohortSpec) -> Unit:
    if not (spec.patient and spec.time):
        raise InputError(
            "A unit's list and audit need the patient's identifier, and the date on which PD began. "
            "Name both columns.",
            "time" if spec.patient else "patient",
        )
    joined = _with_an_outcome(join(export, spec))
    names = {name for one in joined.dated for name in (one.name, *one.written, *one.table.columns)}
    check_answered_columns(spec, joined.table, {*joined.patients.columns, *names})
    check_test_names(spec, joined.dated)
    joined = replace(joined, spec=resolve_roles(joined.table, joined.spec, names))
    if joined.table.columns[str(joined.spec.time)].kind != "date":
        raise InputError(
            f"A unit's list and audit need the dates on which PD began, and {spec.time!r} holds none.",
            "time",
        )
    study = of_everyone(replace(joined, spec=settle_kinds(joined.table, joined.spec, spec)))
    tables = tuple(one for one in joined.dated if not one.regimens)
    results = [_results(*one, study.spec) for one in _tests_in(tables)]
    notes = list(joined.table.notes)
    if spec.followed_until is None:
        notes.append(finding("export_date", date=str(study.spec.followed_until)))
    unit = _with_findings(study, tables, list(filter(None, results)), notes)
    check_tests(unit.calendar)
    return unit


def unit_beside(export: Export, new: NewPatients) -> Unit | None:
    """Of a file that was read for a model, which must not be held up by a table that it never reads."""
    study, joined, spec = new.study, new.joined, new.joined.spec
    if study.record.today is None or study.schedule is Schedule.ROWS or not spec.patient:
        return None
    if (patient := column_if_any(joined.patients, spec.patient)) is None:
        return None
    register, notes = Register(joined.patients.name, patient), list[Finding]()
    tables = [one for one in joined.dated if not one.regimens]
    for name in sheets_about(export, spec, register):
        try:
            tables.append(read_dated(export, name, spec.but(table=[name]), register, True))
        except InputError:
            notes.append(finding("no_alerts_from", name=name))
    results = []
    for dated, recorded in _tests_in(tuple(tables)):
        try:
            results.append(_results(dated, recorded, spec))
        except InputError:
            notes.append(finding("no_alerts_from", name=recorded.column.name))
    registered = register.find(study.record.table.columns[spec.patient])
    study = replace(
        study,
        record=replace(study.record, registered=registered),
        spec=study.spec.but(table=[one.name for one in tables]),
        excluded=[],
    )
    return _with_findings(study, tuple(tables), list(filter(None, results)), notes)


def _with_findings(
    study: Study, tables: tuple[DatedTable, ...], results: list[Results], notes: list[Finding]
) -> Unit:
    record, spec = study.record, study.spec
    if (undated := np.isnan(record.spells.start)).any():
        lines = record.table.lines[undated]
        notes.append(finding("no_start", count=len(lines), lines=lines[:8].tolist()))
    findings = Findings.checked(
        {"notes": notes, "tables": [table_flow(study, one) for one in tables]}
        | cell_findings(record.table, [], [spec.time, spec.follow_up])
    )
    findings = with_table_cells(findings, [one.series for one in results])
    return Unit(study, tables, tuple(results), findings)


def _with_an_outcome(joined: Joined) -> Joined:
    """A list of current patients may have no column for it."""
    table, spec = joined.table, joined.spec
    if not spec.timeline:
        check_no_endings(joined.patients, spec)
    if spec.outcome != NO_ENDINGS:
        return joined
    stays = has_no_end(find_column(table, spec.follow_up)) if spec.follow_up else True
    labels = np.where(np.broadcast_to(stays, len(table)), STILL_FOLLOWED, NO_REASON_GIVEN)
    outcome = Column.of_labels(NO_ENDINGS, labels.astype(object))
    return replace(
        joined,
        table=replace(table, columns=table.columns | {NO_ENDINGS: outcome}),
        spec=spec.answered({"still_on": STILL_FOLLOWED, "censored": NO_REASON_GIVEN}),
    )


def _tests_in(tables: tuple[DatedTable, ...]) -> Iterator[tuple[DatedTable, Recorded]]:
    for dated in (one for one in tables if one.layout.rows == "results"):
        names = {name: name for name in dated.written if concept_named(name) in alert_rules().tests}
        # A laboratory's remark is no result, and "<5" is one, however many there are of either.
        kinds = {name: "number" for name in names if not _alerts_at_zero(concept_named(name))}
        reading = dated.reading.but(kinds=kinds | dated.reading.kinds)
        yield from ((dated, one) for one in dated.recorded(reading, names).values())


def _alerts_at_zero(test: str) -> bool:
    """Then a word, such as "anuric", may stand for a result that matters."""
    limits = (one for rule in alert_rules().limit for one in (rule, rule.beside) if one)
    too_low = any(one.test == test and one.below > 0 for one in limits)
    return too_low and dictionary().concepts[test].plausible[0] <= 0


def _results(dated: DatedTable, recorded: Recorded, spec: CohortSpec) -> Results | None:
    """None if its values are not those of the test that its name suggests."""
    name = recorded.column.name
    if recorded.column.missing.all():
        return None
    column = as_meant(recorded.table, recorded.column, spec).settled()
    if column.kind != "number" or column.missing.all():
        return None
    stated = next((spec.units[one] for one in find_names(spec.units, [name])), None)
    variable = recognise(column, stated or _unit_of(column, dated))[0]
    if not (variable.concept and variable.unit):
        return None
    recorded = replace(recorded, table=replace(recorded.table, columns={name: column}))
    return Results(dated, Series.of(dated, recorded, variable))


def _unit_of(column: Column, dated: DatedTable) -> str:
    """A small unit has too few results for the usual test, so any plausible median will do."""
    title = concept_named(column.name)
    concept, known = dictionary().concepts[title], recognise(column, None)[0]
    if known.unit and known.concept:
        return known.unit
    median = float(np.nanmedian(column.values))
    units = {
        size: unit
        for unit, size in reversed(concept.units.items())
        if not outside(median * size, concept.plausible)
        and outside(column.values * size, concept.possible).mean() <= MOST_IMPOSSIBLE
    }
    if len(units) < 2 or title not in alert_rules().measured:
        return next(iter(units.values()), "none")
    # No unit has most of its results above an alert's limit.
    high = min(
        [concept.typical[1], *(one.above for one in alert_rules().limit if one.test == title)]
    )
    usual = [unit for size, unit in units.items() if concept.typical[0] <= median * size <= high]
    if len(usual) == 1:
        return usual[0]
    about = finding("ask_test_unit", table=dated.name, column=column.name, median=median)
    choices = dict.fromkeys([*usual, *reversed(units.values()), "none"])
    raise ask(about, *({"units": {column.name: unit}} for unit in choices), supported=False)
