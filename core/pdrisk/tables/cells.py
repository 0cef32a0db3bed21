"""A file's cells before they have a meaning: each column's distinct texts, and their rival readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdrisk.findings import LINES_LISTED, CellFinding, Finding
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.tables.spellings import clean

# Anything but printable ASCII words with single spaces between them needs a closer look.
_TIDY = r"^(?:[!-<>-~][!-~]*(?: [!-~]+)*)?$"


def matching(texts: pa.Array, pattern: str) -> Bools:
    if not len(texts):  # Arrow would still compile the pattern, once for every column
        return np.zeros(0, bool)
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def rewritten(texts: pa.Array, where: Bools, rewrite: Callable[[str], str]) -> pa.Array:
    """Spend Python's time only on the texts that need it."""
    changed = [rewrite(text) for text in texts.filter(where).to_pylist()]
    return pc.replace_with_mask(texts, pa.array(where), pa.array(changed, pa.string()))


def distinct(texts: pa.Array) -> tuple[Ints, pa.Array]:
    encoded = texts.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


@dataclass(frozen=True)
class Cells:
    """One column. Every row has a code, and an empty cell's text is ""."""

    codes: Ints
    texts: pa.Array
    stored: Bools  # for each text, whether a workbook holds it as a number and not as typed
    # What a statistics file or a DataFrame says beyond its values:
    missing_labels: tuple[str, ...] = ()  # such as "not recorded"
    is_category: bool = False  # even if most of its texts are bare codes
    counts_days_from_1960: bool = False  # as Stata and SAS do, should these numbers be dates
    rounded_to: type[np.floating] | None = None  # a float too narrow for its whole numbers

    @classmethod
    def of(cls, cells: pa.Array, stored: Bools | None = None) -> Self:
        codes, texts = distinct(cells)
        if (untidy := ~matching(texts, _TIDY)).any():
            texts = pc.utf8_trim_whitespace(texts)
            merged, texts = distinct(rewritten(texts, untidy & ~matching(texts, _TIDY), clean))
            codes = merged[codes]
        is_stored = np.zeros(len(texts), bool)
        if stored is not None:
            is_stored[codes[stored]] = True
        return cls(codes.astype(np.min_scalar_type(len(texts))), texts, is_stored)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.texts))

    @property
    def filled(self) -> Bools:
        return (pc.binary_length(self.texts).to_numpy() > 0)[self.codes]

    def at(self, rows: Ints) -> pa.Array:
        return self.texts.take(self.codes[rows])

    def only(self, rows: Ints) -> Self:
        """These rows, and the texts that they use."""
        kept = replace(self, codes=self.codes[rows])
        used = kept.counts > 0
        codes = (np.cumsum(used) - 1).astype(self.codes.dtype)[kept.codes]
        return replace(self, codes=codes, texts=self.texts.filter(used), stored=self.stored[used])

    def respelt(self, texts: pa.Array) -> Self:
        """With these in place of the distinct texts, some of which may now be equal."""
        merged, kept = distinct(texts)
        stored = np.zeros(len(kept), bool)
        stored[merged[self.stored]] = True
        codes = merged[self.codes].astype(self.codes.dtype)
        return replace(self, codes=codes, texts=kept, stored=stored)

    def found(self, name: str, lines: Ints, texts: Bools, what: Finding) -> list[CellFinding]:
        """The cells that hold any of these texts; an empty list if there are none."""
        rows = np.flatnonzero(texts[self.codes]) if texts.any() else np.empty(0, int)
        written = self.at(rows[:LINES_LISTED]).to_pylist()
        return [CellFinding.of(name, what, lines[rows], written)] if len(rows) else []


@dataclass(frozen=True)
class Grid:
    """Every row of a text file or a sheet, titles and notes included."""

    columns: list[Cells]
    lines: Ints
    widths: Ints  # how many cells each row was written with
    separator: str = ""
    notes: tuple[Finding, ...] = ()

    def rows(self, positions: Ints) -> list[tuple[str, ...]]:
        return list(zip(*(cells.at(positions).to_pylist() for cells in self.columns), strict=True))


@dataclass(frozen=True)
class RivalParses:
    """Each text's value under both conventions, or NaN where one cannot have produced it.

    A convention is a bool: True is the decimal point for numbers, and day first for dates.
    """

    if_true: Floats
    if_false: Floats

    @property
    def readable(self) -> Bools:
        return ~(np.isnan(self.if_true) & np.isnan(self.if_false))

    @property
    def ambiguous(self) -> Bools:
        return np.abs(self.if_true - self.if_false) > 0

    @property
    def evidence(self) -> set[bool]:
        """The conventions that some text cannot do without."""
        fits_true, fits_false = ~np.isnan(self.if_true), ~np.isnan(self.if_false)
        needed = {True: fits_true & ~fits_false, False: fits_false & ~fits_true}
        return {convention for convention, texts in needed.items() if texts.any()}

    def pick(self, convention: bool) -> Floats:
        chosen = self.if_true if convention else self.if_false
        other = self.if_false if convention else self.if_true
        return np.where(np.isnan(chosen), other, chosen)

    def convention(self, answer: bool | None, elsewhere: set[bool]) -> bool | None:
        """The column's own evidence comes first, then the user's answer, then other columns'."""
        own = self.evidence
        if len(own) == 1:
            return own.pop()
        if answer is None and not own and len(elsewhere) == 1:
            return next(iter(elsewhere))
        return answer
