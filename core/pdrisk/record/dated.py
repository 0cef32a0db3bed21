"""A dated table: whose each row is, when it was, and what was recorded, in a wide or a long layout."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pdrisk.findings import Finding, finding
from pdrisk.record.export import about_column
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.outcomes import has_no_end
from pdrisk.record.register import spelled_out
from pdrisk.record.rules import Rule
from pdrisk.record.spec import FileSpec, TableOptions, days_of
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.tables.cells import Cells, matching
from pdrisk.tables.layout import Body
from pdrisk.tables.lookup import find_column, find_names, label_key, levels_of, positions_among
from pdrisk.tables.names import split_unit
from pdrisk.tables.read import Untyped, typed_columns
from pdrisk.tables.source import ReadOptions, check_shape
from pdrisk.tables.spellings import MISSING
from pdrisk.tables.table import Column, Table

REGIMEN = "PD regimen"
# In days. Where a table does not say when treatment ended, it is taken to last two weeks.
_TREATMENT, _RELAPSE_WITHIN = 14, 28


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
    registered: Ints  # see `Register.find`
    time: Floats
    body: Body
    reading: ReadOptions
    spec: FileSpec
    regimens: tuple[str, ...] = ()  # in a timeline, the treatments that are PD

    @property
    def of_episodes(self) -> bool:
        return self.layout.rows == "episodes"

    @property
    def rules(self) -> tuple[str, ...]:
        """For which of its rows count."""
        return next((self.spec.where[key] for key in find_names(self.spec.where, [self.name])), ())

    @cached_property
    def moments(self) -> np.ndarray:
        """A row that lacks a patient or a time, or does not count, is nobody's."""
        return moments_of(np.where(self.counted, self.registered, -1), self.time)

    @cached_property
    def until(self) -> Floats:
        """When each row ends, if it does."""
        end = self.table.columns.get(self.layout.until or "")
        if end is None or end.missing.all():
            return np.full(len(self.table), np.nan)
        return np.floor(end.values) if end.kind == "date" else end.values

    @cached_property
    def left_out(self) -> list[tuple[Finding, Bools]]:
        reasons = {"row_of_nobody": self.registered < 0, "row_undated": np.isnan(self.time)}
        if self.regimens or self.layout.rows == "conditions":
            reasons["row_unnamed"] = self.table.columns[str(self.layout.test)].codes < 0
            if end := self.table.columns.get(self.layout.until or ""):
                reasons["row_end_unreadable"] = np.isnan(self.until) & ~has_no_end(end)
            reasons["row_backwards"] = self.until < self.time
        found = [(finding(code), rows) for code, rows in reasons.items()]
        return found + [
            (finding("row_ruled_out", rule=rule), ~self.meets(rule)) for rule in self.rules
        ]

    @cached_property
    def counted(self) -> Bools:
        return ~np.any([rows for _, rows in self.left_out], axis=0)

    def meets(self, text: str) -> Bools:
        rule = Rule.parsed(text)
        return rule.met(find_column(self.table, rule.column).settled(), False)

    @cached_property
    def on_pd(self) -> Bools:
        """Which rows of a timeline are."""
        treatment = self.table.columns[str(self.layout.test)]
        return np.append(positions_among(treatment.texts, self.regimens) >= 0, False)[
            treatment.codes
        ]

    @cached_property
    def cultures(self) -> tuple[Ints, tuple[str, ...], Bools]:
        """Each row's place among the organisms, those, and whether it grew nothing."""
        codes, organisms = levels_of(self.table.columns[str(self.layout.organism)])
        sterile = positions_among(str(self.layout.sterile).split(" or "), organisms)
        return codes, organisms, np.isin(codes, sterile)

    @cached_property
    def relapses(self) -> Bools:
        """As labelled or else, by ISPD's rule, soon after an episode of the same organism or none."""
        if self.layout.relapse:
            return self.meets(self.layout.relapse) & self.counted
        relapses = np.zeros(len(self.table), bool)
        if self.layout.by_organism:
            codes, _, sterile = self.cultures
            order = np.lexsort((codes, self.moments))
            before, after = order[:-1], order[1:]
            treated_until = np.where(self.until >= self.time, self.until, self.time + _TREATMENT)
            same = (codes[before] == codes[after]) & (codes[after] >= 0)
            relapses[after] = (
                (self.moments[before].real == self.moments[after].real)
                & (self.time[after] <= treated_until[before] + _RELAPSE_WITHIN)
                & (same | sterile[before] | sterile[after])
            )
        return relapses & self.counted

    @cached_property
    def repeats(self) -> Bools:
        """A patient has one episode on a date, even if each organism or ward has its row."""
        dated = self.of_episodes and self.table.columns[str(self.layout.time)].kind == "date"
        return pd.Series(self.moments).duplicated().to_numpy() & self.counted & dated

    @property
    def episodes(self) -> Facts:
        return Facts.of_episodes(self.moments[~self.repeats])

    @property
    def new_episodes(self) -> Facts:
        new = np.isin(self.moments, self.moments[~self.relapses])
        return Facts.of_episodes(self.moments[new & ~self.repeats])

    @cached_property
    def _parts(self) -> dict[str, tuple[Untyped, Ints]]:
        """With a test's several names as one."""
        parts = self._as_written()
        for given, name in find_names(self.spec.same_test, parts).items():
            meant = self.spec.same_test[given]
            for _ in self.spec.same_test:  # it may have been renamed more than once
                meant = self.spec.same_test.get(meant, meant)
            meant, part = find_names([meant], parts).get(meant, meant), parts.pop(name)
            parts[meant] = _together({meant: parts[meant], name: part}) if meant in parts else part
        return parts

    @cached_property
    def filled_rows(self) -> dict[str, Ints]:
        """For each name in `written`."""
        return {name: rows[part.cells.filled] for name, (part, rows) in self._parts.items()}

    def _as_written(self) -> dict[str, tuple[Untyped, Ints]]:
        body, layout = self.body, self.layout
        if layout.rows == "conditions":
            return {}
        if self.regimens:  # the rest of its row is known only once that has ended
            rows = np.flatnonzero(self.on_pd)
            texts = pa.array(spelled_out(self.table.columns[str(layout.test)])[rows], pa.string())
            return {REGIMEN: (Untyped(Cells.of(texts), body.lines[rows], ""), rows)}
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
        if self.table.columns[layout.test].kind == "number":  # a bare code reads as a result
            tests = tuple(f"{layout.test} {code}" for code in tests)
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
            column = about_column(self.name, columns[name])
            table, rows = (
                Table(self.table.name, {name: column}, parts[written].lines),
                self._parts[written][1],
            )
            for given in find_names(self.spec.scale, {name, written}):
                for period, factor in self.spec.scale[given].items():
                    first, after = days_of(period)
                    then = (self.time[rows] >= first) & (self.time[rows] < after)
                    column = _scaled(table, column, then, factor)
            found[name] = Recorded(replace(table, columns={name: column}), rows)
        return found


def _scaled(table: Table, column: Column, rows: Bools, factor: float) -> Column:
    cells = table.cells(column, rows & ~column.missing, finding("scaled", factor=factor))
    scaled = column.with_cells_of(
        replace(column, numbers=(column.numbers * factor).round(10)), rows
    )
    units = {unit: np.tile(texts, 2) for unit, texts in column.written_units.items()}
    return replace(scaled, changed=(*column.changed, cells), written_units=units)


def _together(parts: Mapping[str, tuple[Untyped, Ints]]) -> tuple[Untyped, Ints]:
    """The filled cells of each. Where their units differ, each cell names its own."""
    units = [part.unit or split_unit(name)[1] for name, (part, _) in parts.items()]
    differ = all(units) and len(set(map(label_key, units))) > 1
    texts, stored, lines, rows = [], [], [], []
    for (part, own_rows), unit in zip(parts.values(), units, strict=True):
        filled = np.flatnonzero(
            part.cells.filled & ~matching(part.cells.texts, MISSING)[part.cells.codes]
        )
        texts += [
            f"{text} {unit}" if differ else text for text in part.cells.at(filled).to_pylist()
        ]
        stored.append(part.cells.stored[part.cells.codes[filled]] & (not differ))
        lines.append(part.lines[filled])
        rows.append(own_rows[filled])
    first = next(iter(parts.values()))[0]
    merged = first._replace(
        cells=Cells.of(pa.array(texts, pa.string()), np.concatenate(stored)),
        lines=np.concatenate(lines),
        unit="" if differ else first.unit,
        appended_units=tuple(units) if differ else first.appended_units,
    )
    return merged, np.concatenate(rows)
