"""A file as read: typed columns that remember how they were written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from pdrisk.findings import CellFinding, Finding, OpenQuestions, Question
from pdrisk.support.arrays import Bools, Floats, Ints, Texts, rows_by_code
from pdrisk.tables.source import ColumnKind

# The two levels that every spelling of no and yes is read as.
NO, YES = "no", "yes"
_MOST_IN_A_TUPLE = 1_000


@dataclass(frozen=True)
class _ArrowTexts(Sequence[str]):
    array: pa.Array

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[str]:
        return iter(self.array.to_pylist())

    def __getitem__(self, index: int | slice) -> Any:
        found = self.array[index]
        return text_sequence(found) if isinstance(index, slice) else found.as_py()


def text_sequence(texts: pa.Array) -> Sequence[str]:
    """A tuple, unless there are so many texts that making Python strings would slow the reading."""
    return tuple(texts.to_pylist()) if len(texts) <= _MOST_IN_A_TUPLE else _ArrowTexts(texts)


@dataclass(frozen=True)
class Column:
    """Each distinct cell is parsed once; `codes` spreads the results over the rows."""

    name: str
    kind: ColumnKind
    codes: Ints  # a position in `texts` for each row, or -1 where the cell is missing
    texts: Sequence[str]  # distinct cells, trimmed; categories have one spelling and are sorted
    numbers: Floats  # for each text, its value (days since 1970 for a date) or NaN
    unit: str = ""  # as written in the cells, such as "g/dL"
    notes: tuple[Finding, ...] = ()  # on how it was read
    question: Question | None = None  # must be answered before the values are used
    blanked: tuple[CellFinding, ...] = ()
    changed: tuple[CellFinding, ...] = ()
    # If the cells are in several units, which of the `texts` are in each; "" for none.
    written_units: dict[str, Bools] = field(default_factory=dict)
    rounded_to: type[np.floating] | None = None  # a float too narrow for its whole numbers

    @classmethod
    def of_dates(cls, name: str, days: Floats) -> Self:
        codes, distinct = pd.factorize(days)
        texts = np.datetime_as_string(np.floor(distinct).astype("M8[D]"))
        return cls(name, "date", codes, tuple(texts.tolist()), distinct)

    @classmethod
    def of_labels(cls, name: str, labels: Texts) -> Self:
        """`None` is blank."""
        codes, texts = pd.factorize(labels, sort=True)
        return cls(name, "category", codes, tuple(texts), np.full(len(texts), np.nan))

    def with_cells_of(self, other: "Column", rows: Bools) -> Self:
        """On these rows, and of the other's kind."""
        theirs = np.where(other.codes < 0, -1, other.codes + len(self.texts))
        return replace(
            self,
            kind=other.kind,
            codes=np.where(rows, theirs, self.codes),
            texts=(*self.texts, *other.texts),
            numbers=np.append(self.numbers, other.numbers),
        )

    @property
    def missing(self) -> Bools:
        """A cell that is no number keeps its text in a column of numbers, but has no value."""
        return np.isnan(self.values) if self.kind in ("number", "date") else self.codes < 0

    @property
    def values(self) -> Floats:
        return np.append(self.numbers, np.nan)[self.codes]

    @property
    def counts(self) -> Ints:
        """How many rows have each of the `texts`."""
        return rows_by_code(self.codes, len(self.texts))

    @property
    def used(self) -> Bools:
        """Which of the `texts` are on any row."""
        return self.counts > 0

    def rows_where(self, passes: Callable[[str], bool]) -> Bools:
        """Each distinct text is tried once. A blank never passes."""
        return np.array([*map(passes, self.texts), False])[self.codes]

    def settled(self) -> Self:
        """The column, once it is clear that its values were read as they were meant."""
        if self.question:
            raise OpenQuestions(self.question)
        return self


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Column]
    lines: Ints  # for each data row, its line in the file counted from 1, for messages
    notes: tuple[Finding, ...] = ()  # titles, notes and totals that were passed over

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, column: Column, rows: Bools, what: Finding) -> CellFinding:
        texts = (column.texts[code] if code >= 0 else "" for code in column.codes[rows])
        return CellFinding.of(column.name, what, self.lines[rows], texts)

    def take(self, rows: Ints) -> Self:
        """A row of -1 is blank."""
        columns = {
            name: replace(column, codes=np.append(column.codes, -1)[rows])
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns, lines=self.lines[rows])
