"""A column parsed every way that it might be meant, and the kind that it turns out to be."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pdrisk.findings import CellFinding, Finding, finding
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.tables.cells import Cells, RivalParses, matching
from pdrisk.tables.dates import Era, are_numbered_dates, from_numbers, parse_dates
from pdrisk.tables.numbers import Numbers, parse_numbers
from pdrisk.tables.source import ColumnKind
from pdrisk.tables.spellings import MISSING, NOT_KNOWN, SODIUM
from pdrisk.tables.table import Column, text_sequence


@dataclass(frozen=True)
class ParsedColumn:
    """Arrays other than `lines` have one entry for each distinct text."""

    name: str
    cells: Cells
    lines: Ints
    counts: Ints
    numbers: Numbers
    dates: RivalParses
    blank: Bools  # empty, or a mark for it such as NA
    known: Bools  # neither blank nor a word such as "unknown"
    era: Era = field(default_factory=Era)

    @classmethod
    def of(cls, name: str, cells: Cells, lines: Ints, names_tests: bool = False) -> Self:
        numbers = parse_numbers(cells.texts, cells.stored)
        wordy = ~numbers.readings.readable
        words = cells.texts.filter(wordy)
        blank, unknown = np.zeros((2, len(wordy)), bool)
        blank[wordy], unknown[wordy] = matching(words, MISSING), matching(words, NOT_KNOWN)
        if names_tests:
            blank &= ~matching(cells.texts, SODIUM)
        known = ~blank & ~unknown
        dates = parse_dates(cells.texts, wordy & known)
        return cls(name, cells, lines, cells.counts, numbers, dates, blank, known)

    @property
    def numbers_as_days(self) -> Floats:
        return from_numbers(self.numbers.readings.pick(True), self.cells.counts_days_from_1960)

    @property
    def days(self) -> Floats:
        """Its dates, roughly: those that are written as dates, or else as numbers."""
        numbers = self.numbers.readings.pick(True)[self.numbers.readings.readable]
        if len(numbers) and are_numbered_dates(self.name, numbers):
            return self.numbers_as_days
        return self.dates.pick(True)[self.dates.readable]

    def within(self, era: Era) -> Self:
        dates = RivalParses(era.only(self.dates.if_true), era.only(self.dates.if_false))
        return replace(self, dates=dates, era=era)

    def rows(self, texts: Bools) -> int:
        return int(self.counts[texts].sum())

    def share(self, texts: Bools) -> float:
        """Of the rows whose value is known."""
        return self.rows(texts) / max(1, self.rows(self.known))

    def matching(self, pattern: str, among: Bools) -> Bools:
        found = np.zeros_like(among)
        found[among] = matching(self.cells.texts.filter(among), pattern)
        return found

    def found(self, texts: Bools, code: str, **facts: Any) -> list[CellFinding]:
        return self.cells.found(self.name, self.lines, texts, finding(code, **facts))

    def marked_missing(self, kept: Bools) -> list[Finding]:
        marks = self.found(self.matching(".", ~kept), "missing_mark")
        return [finding("missing_marks", cells=cells) for cells in marks]

    def column(self, kind: ColumnKind, values: Floats, notes: list[Finding], **more: Any) -> Column:
        """A column of numbers or dates, which keeps every known text as it was written."""
        positions = np.where(self.known, np.cumsum(self.known, dtype=np.int32) - 1, -1)
        return Column(
            self.name,
            kind,
            positions[self.cells.codes],
            text_sequence(self.cells.texts.filter(self.known)),
            values[self.known],
            notes=(*notes, *self.marked_missing(self.known)),
            **more,
        )


_MOST_GRADES = 10
_DAY_NUMBERS = (20_000, 60_000)  # Excel's for 1954 to 2064, where they stand among dates
_RANGE = r"^[\[(]? ?-?[\d.,]+ ?(?:[-–~]|to|, ) ?<?-?[\d.,]+"
_GRADE = r"^(?:\d ?(?:[a-cA-CT+]|[HP]?D)|(?i:none))$"
_LETTERED = r"^\pL+[-_ ]?\d+\pL?$|^\d+[-_]?\pL$"
# Padded with zeros, or too long for a float to tell from its neighbour.
_CODE = r"^(?:0\d{2,}|\d{16,})$"


def infer_kind(draft: ParsedColumn) -> ColumnKind:
    """Labels come back as "category"; how many there are decides later if they are text."""
    if not draft.known.any():
        return "number"
    readable = draft.numbers.readings.readable
    values = draft.numbers.readings.pick(True)
    if draft.dates.readable.any():
        numbered = (values > _DAY_NUMBERS[0]) & (values < _DAY_NUMBERS[1])
        if draft.share(draft.dates.readable | numbered) > 0.5:
            return "date"
    whole = np.array_equal(values, np.floor(values), equal_nan=True)
    if (
        not _mostly_numbers(draft)
        or _are_bins(draft)
        or _are_labels(draft, whole)
        or _are_code_lists(draft)
    ):
        return "category"
    if whole and draft.matching(_CODE, readable).any():
        return "text"
    return "date" if are_numbered_dates(draft.name, values[readable]) else "number"


def _mostly_numbers(draft: ParsedColumn) -> bool:
    """By rows, or by distinct values where one word such as "negative" fills most rows."""
    readable = draft.numbers.readings.readable
    varied = readable.sum() > max(_MOST_GRADES, 0.8 * draft.known.sum())
    return draft.share(readable) > 0.5 or bool(varied)


def _are_bins(draft: ParsedColumn) -> bool:
    bounded = draft.numbers.bounded
    ranges = draft.matching(_RANGE, draft.known & ~draft.numbers.readings.readable)
    if ranges.any():
        return draft.share(bounded | ranges) > 0.5 and draft.known.sum() <= 3 * _MOST_GRADES
    return bool(bounded.sum() == draft.known.sum() > 1)


def _are_labels(draft: ParsedColumn, whole: bool) -> bool:
    """Whole numbers among words that are no slips: stages 2, 3a and 5D, or patients 17 and A18."""
    readable = draft.numbers.readings.readable
    words = draft.known & ~readable
    if not whole:
        return False
    if readable.sum() > _MOST_GRADES:
        words = draft.matching(_LETTERED, words)
    elif draft.matching(_GRADE, draft.known).any():
        return True
    return draft.rows(words) > 1 and draft.share(words) > 0.05


def _are_code_lists(draft: ParsedColumn) -> bool:
    """A few whole codes, and some cells that list two of them: 1,2 is then no decimal."""
    if draft.known.sum() > 10 * _MOST_GRADES:
        return False
    texts = draft.cells.texts.to_pylist()
    single = draft.matching(r"^\d\d?$", draft.known)
    lists = [re.split(r" ?[,;/+&] ?", texts[k]) for k in np.flatnonzero(draft.known & ~single)]
    codes = {texts[k] for k in np.flatnonzero(single)}
    return (
        draft.share(single) > 0.5
        and len(codes) <= 2 * _MOST_GRADES
        and all(len(set(parts)) == len(parts) > 1 and set(parts) <= codes for parts in lists)
        and any(parts[-1] != "5" for parts in lists)  # 1,5 and 2,5 are halves
    )
