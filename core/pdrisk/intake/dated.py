"""A dated table: whose each row is, when it was, and what was recorded, in a wide or a long layout."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pdrisk.clinical.dictionary import look_up
from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.history import moments_of
from pdrisk.errors import InputError
from pdrisk.findings import ask, finding
from pdrisk.intake.checks.grouping import rounded_identifiers, with_merged_cells_filled
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.derived import is_pd_start
from pdrisk.record.export import Export, about_table, reading_table
from pdrisk.record.spec import CohortSpec, TableOptions
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.cells import Cells, matching
from pdrisk.tables.layout import Body
from pdrisk.tables.lookup import find_column, find_names, label_key, levels_of
from pdrisk.tables.read import Untyped, read_body, read_table, typed_columns
from pdrisk.tables.source import ReadOptions, check_shape
from pdrisk.tables.spellings import MISSING, SODIUM
from pdrisk.tables.table import Column, Table

_FEWEST_TO_MATCH = 10  # patients; fewer may well have had no episode between them


@dataclass(frozen=True)
class Register:
    """The patient table's identifiers, by which other tables' rows find their patient."""

    name: str  # of that table
    column: Column

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index(list(map(label_key, self.column.texts)), dtype=str).unique().sort_values()

    def find(self, column: Column) -> Ints:
        """For each row, its patient's number, or -1."""
        known, wanted = self._keys, pd.Index(list(map(label_key, column.texts)), dtype=str)
        # A spreadsheet may have dropped the leading zeros in one of the tables.
        bare, other = (
            keys.str.replace(r"^0+(\d+)$", r"\1", regex=True) for keys in (known, wanted)
        )
        places = bare.get_indexer(other) if bare.is_unique else known.get_indexer(wanted)
        return np.append(places, -1)[column.codes]

    def no_match(self, table: Table, column: Column) -> InputError:
        return InputError(
            f"No {column.name!r} of {table.name} is in {self.name}. Write the identifiers the same way in both."
        )

    def column_in(self, table: Table, named: str | None) -> Column:
        """The column of that table that names these patients."""
        if named or find_names([self.column.name], table.columns):
            column = find_column(table, named or self.column.name)
            self._check_digits(table, column)
            if len(self._keys) >= _FEWEST_TO_MATCH and (self.find(column) < 0).all():
                raise self.no_match(table, column)
            return column
        for column in table.columns.values():
            could = column.kind != "number" or ColumnProfile.of(column).is_identifier
            if could and column.kind != "date" and (self.find(column) >= 0).mean() > 0.5:
                self._check_digits(table, column)
                return column
        return find_column(table, self.column.name)

    def _check_digits(self, table: Table, column: Column) -> None:
        """Stored as floats, long identifiers lose their last digits, and become other patients'."""
        ours = self.column
        shared = ours.rounded_to and np.bincount(ours.codes[ours.codes >= 0]).max(initial=0) > 1
        if shared or _cannot_hold(ours, column):
            raise rounded_identifiers(self.name, ours)
        if _cannot_hold(column, ours):
            raise rounded_identifiers(table.name, column)


def _cannot_hold(column: Column, other: Column) -> bool:
    """Whether the way that one column is stored would round any of the other's identifiers."""
    stored = column.rounded_to
    return stored is not None and any(
        float(stored(key)) != int(key) for key in map(label_key, other.texts) if key.isdecimal()
    )


@dataclass(frozen=True)
class Recorded:
    """One column of a wide table, or one test of a long one."""

    table: Table  # of this column alone
    rows: Ints  # in the dated table

    @property
    def column(self) -> Column:
        return next(iter(self.table.columns.values()))

    def take(self, kept: Ints) -> Self:
        return type(self)(self.table.take(kept), self.rows[kept])


@dataclass(frozen=True)
class DatedTable:
    name: str
    layout: TableOptions  # with all of it settled
    table: Table
    whose: Ints  # see `Register.find`
    time: Floats
    body: Body
    reading: ReadOptions

    @classmethod
    def read(
        cls, export: Export, name: str, spec: CohortSpec, register: Register, dated: bool
    ) -> Self:
        """`dated` says whether the patients' times are dates."""
        source, reading = export.dated(name, spec)
        given = spec.options_of(name)
        with reading_table(name):
            as_read = read_table(source, reading)
            table = with_merged_cells_filled(as_read, spec)
            patient = register.column_in(table, given.patient)
            time = dating_column(table, name, given.time, dated, patient.name).settled()
        body = read_body(source, reading)
        as_tests = _with_sodium(as_read, body, reading)
        layout = _layout(table, name, given.but(patient=patient.name, time=time.name), as_tests)
        if layout.test in as_tests:
            columns = as_read.columns | {layout.test: as_tests[layout.test]}
            table = with_merged_cells_filled(replace(as_read, columns=columns), spec)
        days = np.floor(time.values) if dated else time.values
        return cls(name, layout, table, register.find(patient), days, body, reading)

    @property
    def of_episodes(self) -> bool:
        return self.layout.rows == "episodes"

    @cached_property
    def moments(self) -> np.ndarray:
        """A row without a patient or a time is nobody's."""
        return moments_of(np.where(np.isnan(self.time), -1, self.whose), self.time)

    @cached_property
    def _parts(self) -> dict[str, tuple[Untyped, Ints]]:
        body, layout = self.body, self.layout
        if not layout.test:
            return {
                name: (Untyped(cells, body.lines, body.units[name]), np.arange(len(body.lines)))
                for name, cells in body.columns.items()
                if name not in (layout.patient, layout.time)
            }
        codes, tests = levels_of(self.table.columns[layout.test])
        check_shape(f"With a column for each test, {self.table.name}", columns=len(tests))
        order = np.argsort(codes.astype(np.int16), kind="stable")
        each = np.split(order, np.searchsorted(codes[order], np.arange(len(tests))))[1:]
        return {
            test: (self._results(rows)._replace(results_column=str(layout.value)), rows)
            for test, rows in zip(tests, each, strict=True)
        }

    def _results(self, rows: Ints) -> Untyped:
        """Where a test has several units, each cell names its own, as it might in a wide table."""
        cells, lines = self.body.columns[str(self.layout.value)].only(rows), self.body.lines[rows]
        if not self.layout.unit:
            return Untyped(cells, lines, "")
        units = self.body.columns[self.layout.unit].only(rows)
        units = units.respelt(pc.if_else(matching(units.texts, MISSING), "", units.texts))
        named = {label_key(unit): unit for unit in units.texts.to_pylist() if unit}
        if len(named) < 2:
            return Untyped(cells, lines, next(iter(named.values()), ""))
        every = np.arange(len(rows))
        both = pc.binary_join_element_wise(cells.at(every), units.at(every), " ")
        blank = matching(cells.texts, MISSING)[cells.codes]
        cells = Cells.of(pc.if_else(blank, cells.at(every), both))
        return Untyped(cells, lines, "", appended_units=tuple(named.values()))

    @property
    def written(self) -> list[str]:
        """The names of what it records."""
        return list(self._parts)

    def recorded(self, reading: ReadOptions, names: Mapping[str, str]) -> dict[str, Recorded]:
        """Those in `names`, each under the name that it has there."""
        parts = {name: self._parts[name][0] for name in names}
        columns, found = typed_columns(parts, reading, names, self.body.separator), {}
        for written, name in names.items():
            column = columns[name]
            column = replace(
                column, question=column.question and about_table(self.name, column.question)
            )
            found[name] = Recorded(
                Table(self.table.name, {name: column}, parts[written].lines),
                self._parts[written][1],
            )
        return found


def dating_column(table: Table, name: str, named: str | None, dated: bool, patient: str) -> Column:
    kind = "date" if dated else "number"
    clocks = [one for one in table.columns.values() if one.kind == kind and one.name != patient]
    if named:
        column = find_column(table, named)
        if column.kind == kind or column.missing.all():
            return column
    if named or not clocks:
        raise InputError(
            f"{table.name} needs a column of {kind}s that says when each row was, since the patients' "
            f"times are {kind}s. Add one, or say which it is and give its type.",
            "kinds",
        )
    likely = [
        one
        for one in clocks
        if not (
            mentions(one.name, "birth", "end", "discharge", "until", "follow_up")
            or is_pd_start(one.name)
        )
        and (dated or says_only(one.name, TIME, ("illness", "results", "dialysis")))
    ]
    if len(likely) == 1 or (dated and len(clocks) == 1):
        return (likely or clocks)[0]
    names = dict.fromkeys(one.name for one in (*likely, *clocks))
    raise ask(
        finding("ask_table_time", table=table.name),
        *({"table_options": {name: {"time": one}}} for one in names),
    )


def _with_sodium(table: Table, body: Body, reading: ReadOptions) -> dict[str, Column]:
    """The columns of labels that hold NA, as each would be if it named tests."""
    parts = {
        name: Untyped(body.columns[name], body.lines, "", names_tests=True)
        for name, column in table.columns.items()
        if (column.kind in ("category", "text") or not column.texts)
        and matching(body.columns[name].texts, SODIUM).any()
    }
    return typed_columns(parts, reading, {}, body.separator)


def _layout(
    table: Table, name: str, given: TableOptions, as_tests: Mapping[str, Column]
) -> TableOptions:
    others = [one for one in table.columns.values() if one.name not in (given.patient, given.time)]
    named = {
        role: find_column(table, column).name
        for role in ("test", "value", "unit")
        if (column := getattr(given, role))
    }
    test = named.get("test") or ("" if given.test == "" else _test_column(others, as_tests))
    if not test:
        return given.but(
            test="",
            value=None,
            unit=None,
            rows=given.rows or what_rows_are(name, str(given.time), others),
        )
    others = [one for one in others if one.name != test]
    unit = named.get("unit") or next(
        (one.name for one in others if says_only(one.name, ("unit",), ("test", "value"))), None
    )
    values = [
        one.name
        for one in others
        if one.name != unit and says_only(one.name, ("value",), ("test", "results"))
    ]
    values = values or [one.name for one in others if one.kind == "number"]
    if "value" not in named and len(values) != 1:
        choices = [{"test": test, "value": one} for one in values or [one.name for one in others]]
        raise ask(
            finding("ask_table_value", table=table.name, column=test),
            *({"table_options": {name: one}} for one in (*choices, {"test": ""})),
        )
    return given.but(test=test, value=named.get("value") or values[0], unit=unit, rows="results")


def _test_column(columns: list[Column], as_tests: Mapping[str, Column]) -> str:
    """It names tests, by its own name beside a column of values, or by what it holds."""
    has_values = any(says_only(one.name, ("value",), ("test", "results")) for one in columns)
    if has_values:  # elsewhere, NA is too common to be a sign of tests
        columns = [as_tests.get(one.name, one) for one in columns]
    labels = [one for one in columns if one.kind in ("category", "text")]
    for column in labels:
        if len(column.texts) <= 2000 and sum(
            look_up(text, True) is not None for text in column.texts
        ) >= max(2, len(column.texts) / 10):
            return column.name
    if has_values:
        return next(
            (
                one.name
                for one in labels
                if says_only(one.name, ("test",), ("personal_name", "results", "serial"))
            ),
            "",
        )
    return ""


def what_rows_are(table: str, time: str, columns: Iterable[Column]) -> str:
    for name in (table, time):
        if mentions(name, "illness", "results"):
            return "episodes" if mentions(name, "illness") else "results"
    return (
        "results"
        if any(one.kind == "number" and not ColumnProfile.of(one).is_identifier for one in columns)
        else "episodes"
    )
