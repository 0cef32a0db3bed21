"""A dated table: whose each row is, when it was, and what was recorded, in a wide or a long layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc

from pdrisk.record.export import about_column
from pdrisk.record.facts import moments_of
from pdrisk.record.spec import TableOptions
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.cells import Cells, matching
from pdrisk.tables.layout import Body
from pdrisk.tables.lookup import label_key, levels_of
from pdrisk.tables.read import Untyped, typed_columns
from pdrisk.tables.source import ReadOptions, check_shape
from pdrisk.tables.spellings import MISSING
from pdrisk.tables.table import Column, Table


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

    @property
    def of_episodes(self) -> bool:
        return self.layout.rows == "episodes"

    @cached_property
    def moments(self) -> np.ndarray:
        """A row without a patient or a time is nobody's."""
        return moments_of(np.where(np.isnan(self.time), -1, self.registered), self.time)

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
            column = about_column(self.name, columns[name])
            found[name] = Recorded(
                Table(self.table.name, {name: column}, parts[written].lines),
                self._parts[written][1],
            )
        return found
