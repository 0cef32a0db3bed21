"""A file as read: typed columns that remember how they were written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pdrisk.arrays import Bools, Floats, Ints
from pdrisk.cohort.reading.options import ColumnKind

# The two levels that every spelling of no and yes is read as.
NO, YES = "no", "yes"


@dataclass(frozen=True)
class Source:
    """A file's bytes. The name is for messages only."""

    name: str
    data: bytes

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path.name, path.read_bytes())


@dataclass(frozen=True)
class Column:
    """Each distinct cell is parsed once; `codes` spreads the results over the rows."""

    name: str
    kind: ColumnKind
    codes: Ints  # a position in `texts` for each row, or -1 where the cell is missing
    texts: tuple[str, ...]  # distinct cells, trimmed; one spelling for each category
    numbers: Floats  # for each text, its value (days since 1970 for a date) or NaN
    unit: str = ""  # as written in the cells, such as "g/dL"
    notes: tuple[str, ...] = ()  # what was done to read it, in the user's words
    question: str = ""  # an ambiguity that must be answered before the values are used

    @property
    def missing(self) -> Bools:
        return self.codes < 0

    @property
    def values(self) -> Floats:
        return np.append(self.numbers, np.nan)[self.codes]


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Column]
    lines: Ints  # for each data row, its line in the file counted from 1, for messages
    notes: tuple[str, ...] = ()  # titles, notes and totals that were passed over
    sheets: tuple[str, ...] = ()  # every sheet of a workbook

    def __len__(self) -> int:
        return len(self.lines)
