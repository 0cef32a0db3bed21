"""A column parsed every way that it might be meant, before its kind is settled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.arrays import Bools, Floats, Ints
from pdrisk.cohort.reading.cells import Cells, matching
from pdrisk.cohort.reading.dates import parse_dates
from pdrisk.cohort.reading.numbers import Numbers, parse_numbers
from pdrisk.cohort.reading.options import ColumnKind
from pdrisk.cohort.reading.readings import Readings
from pdrisk.cohort.reading.table import Column, text_sequence
from pdrisk.cohort.reading.words import MISSING, NOT_KNOWN
from pdrisk.phrases import counted, quoted, some


@dataclass(frozen=True)
class Draft:
    """Arrays other than `lines` have one entry for each distinct text."""

    name: str
    cells: Cells
    lines: Ints
    counts: Ints
    numbers: Numbers
    dates: Readings
    blank: Bools  # empty, or a mark for it such as NA
    known: Bools  # neither blank nor a word such as "unknown"

    @classmethod
    def of(cls, name: str, cells: Cells, lines: Ints) -> Self:
        numbers = parse_numbers(cells.texts, cells.stored)
        wordy = ~numbers.readings.readable
        words = cells.texts.filter(wordy)
        blank, unknown = np.zeros((2, len(wordy)), bool)
        blank[wordy], unknown[wordy] = matching(words, MISSING), matching(words, NOT_KNOWN)
        known = ~blank & ~unknown
        dates = parse_dates(cells.texts, wordy & known)
        return cls(name, cells, lines, cells.counts, numbers, dates, blank, known)

    def rows(self, texts: Bools) -> int:
        return int(self.counts[texts].sum())

    def share(self, texts: Bools) -> float:
        """Of the rows whose value is known."""
        return self.rows(texts) / max(1, self.rows(self.known))

    def matching(self, pattern: str, among: Bools) -> Bools:
        found = np.zeros_like(among)
        found[among] = matching(self.cells.texts.filter(among), pattern)
        return found

    def cite(self, texts: Bools) -> str:
        """Such as "2 cells ('x' on line 4, 'y' on line 9)"."""
        rows = np.flatnonzero(texts[self.cells.codes])
        examples = (
            f"{quoted(self.cells.texts[self.cells.codes[row]].as_py())} on line {self.lines[row]}"
            for row in rows
        )
        return f"{counted(len(rows), 'cell')} ({some(examples, len(rows))})"

    def marked_missing(self, kept: Bools) -> list[str]:
        marks = self.matching(".", ~kept)
        return [f"Read as missing: {self.cite(marks)}."] if marks.any() else []

    def column(
        self, kind: ColumnKind, values: Floats, unit: str, notes: list[str], questions: list[str]
    ) -> Column:
        """A column of numbers or dates, which keeps every known text as it was written."""
        positions = np.where(self.known, np.cumsum(self.known, dtype=np.int32) - 1, -1)
        return Column(
            self.name,
            kind,
            positions[self.cells.codes],
            text_sequence(self.cells.texts.filter(self.known)),
            values[self.known],
            unit,
            (*notes, *self.marked_missing(self.known)),
            " ".join(questions),
        )
