"""One sheet of an Excel workbook to a grid of cells."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from pdrisk.cohort.reading.archive import check_extent, check_unpacked_size
from pdrisk.cohort.reading.cells import Cells, Grid
from pdrisk.cohort.reading.delimited import not_a_table
from pdrisk.cohort.reading.limits import HEAD_ROWS
from pdrisk.cohort.reading.source import Source
from pdrisk.cohort.reading.words import fold
from pdrisk.errors import InputError
from pdrisk.phrases import listed

_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, EOFError)
_CHOOSE = "Choose the sheet that holds the patients (--sheet)."


def is_workbook(source: Source) -> bool:
    return source.data.startswith((_XLSX, _XLS))


def sheet_names(source: Source) -> tuple[str, ...]:
    """The sheets to choose from; none for a text file or a workbook that cannot be opened."""
    if not is_workbook(source):
        return ()
    try:
        with _opened(source) as book:
            return _worksheets(book)
    except InputError:
        return ()


def read_workbook(source: Source, wanted: str | None) -> Grid:
    with _opened(source) as book:
        names = _worksheets(book)
        name = _only_table(source, book) if wanted is None else _named(source, names, wanted)
        sheet = _load(source, book, name)
        rows: list[list[object]] = [list(row) for row in sheet.to_python(skip_empty_area=False)]
        _fill_merged(rows, sheet)
    chosen_for_user = wanted is None and len(names) > 1
    notes = (f"Read sheet {name!r}, the only one that looks like a table of patients.",)
    return Grid(
        [_cells(column) for column in zip(*rows, strict=True)],
        lines=np.arange(len(rows)) + 1,
        widths=np.array([len(row) for row in rows]),
        notes=notes if chosen_for_user else (),
    )


@contextmanager
def _opened(source: Source) -> Iterator[calamine.CalamineWorkbook]:
    try:
        if source.data.startswith(_XLSX):
            check_unpacked_size(source)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.data)) as book:
            yield book
    except _DAMAGE as error:
        # An encrypted .xlsx is stored inside the older container, under this name.
        encrypted = "EncryptedPackage".encode("utf-16-le") in source.data
        if encrypted or isinstance(error, calamine.PasswordError):
            raise InputError(
                f"{source.name} is protected by a password. Save a copy without one."
            ) from None
        raise not_a_table(source) from None


def _worksheets(book: calamine.CalamineWorkbook) -> tuple[str, ...]:
    kind = calamine.SheetTypeEnum.WorkSheet
    return tuple(sheet.name for sheet in book.sheets_metadata if sheet.typ == kind)


def _load(source: Source, book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    if source.data.startswith(_XLSX):
        check_extent(source, name)
    return book.get_sheet_by_name(name, load_merged_cells=True)


def _named(source: Source, names: tuple[str, ...], wanted: str) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if fold(name) == fold(wanted):
            return name
    raise InputError(f"{source.name} has no sheet {wanted!r}, only {listed(names, 30)}. {_CHOOSE}")


@dataclass(frozen=True)
class _Outline:
    name: str
    rows: int
    cells: int
    holds_figures: bool

    @classmethod
    def of(cls, sheet: calamine.CalamineSheet) -> "_Outline":
        filled = [
            str(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row if cell != ""
        ]
        figures = sum(cell[0].isdigit() for cell in filled)
        holds_figures = sheet.width > 1 and figures > len(filled) / 10
        return cls(sheet.name, sheet.height, sheet.height * sheet.width, holds_figures)

    def rivals(self, largest: "_Outline") -> bool:
        """Whether this could be the cohort as well, unlike a cover page or a list of codes."""
        substantial = self.rows > 15 or self.cells > largest.cells / 10
        return self.rows > 1 and (
            self.cells > largest.cells / 2 or self.holds_figures & substantial
        )


def _only_table(source: Source, book: calamine.CalamineWorkbook) -> str:
    shown = calamine.SheetVisibleEnum.Visible
    hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != shown}
    names = [name for name in _worksheets(book) if name not in hidden]
    if not names:
        raise not_a_table(source)
    if len(names) == 1:
        return names[0]
    outlines = [_Outline.of(_load(source, book, name)) for name in names]
    largest = max(outlines, key=lambda outline: outline.cells)
    tables = [outline.name for outline in outlines if outline.rivals(largest)]
    if len(tables) > 1:
        raise InputError(
            f"{source.name} has tables on several sheets: {listed(tables, 30)}. {_CHOOSE}"
        )
    return largest.name


def _fill_merged(rows: list[list[object]], sheet: calamine.CalamineSheet) -> None:
    """A cell merged down several rows, such as a patient's number, belongs to each of them."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]


def _cells(column: tuple[object, ...]) -> Cells:
    stored = np.array([type(cell) in (int, float) for cell in column])
    return Cells.of(pa.array([_text(cell) for cell in column], pa.string()), stored)


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # Excel shows 15 digits; the rest is the noise of its formulas.
    return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
