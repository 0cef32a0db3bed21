"""One sheet of an Excel workbook to a grid of cells."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
import python_calamine as calamine
import xlrd

from pdrisk.errors import InputError
from pdrisk.findings import ask, finding
from pdrisk.support.phrases import listed
from pdrisk.tables.cells import Cells, Grid
from pdrisk.tables.delimited import not_a_table
from pdrisk.tables.source import HEAD_ROWS, Source, check_shape, check_size
from pdrisk.tables.spellings import fold

_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_COVER_ROWS = 15  # a longer sheet of figures is no cover page
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, EOFError)
_XLS_DAMAGE = (
    xlrd.XLRDError,
    xlrd.compdoc.CompDocError,
    struct.error,
    AssertionError,
    LookupError,
    UnicodeError,
)


def is_workbook(source: Source) -> bool:
    return source.data.startswith((_XLSX, _XLS))


def sheet_names(source: Source) -> tuple[str, ...]:
    """The sheets to choose from; none for a text file or a workbook that cannot be opened."""

    def read() -> tuple[str, ...]:
        with suppress(InputError), _opened(source) as book:
            return _worksheets(book)
        return ()

    return source.stage("sheets", None, read) if is_workbook(source) else ()


def read_workbook(source: Source, wanted: str | None) -> Grid:
    with _opened(source) as book:
        names = _worksheets(book)
        name = _only_table(source, book) if wanted is None else _named(source, names, wanted)
        sheet = _load(source, book, name)
        rows: list[list[object]] = [list(row) for row in sheet.to_python(skip_empty_area=False)]
        _show_percentages(rows, source, name)
        _fill_merged(rows, sheet)
    chosen_for_user = wanted is None and len(names) > 1
    return Grid(
        [_cells(column) for column in zip(*rows, strict=True)],
        lines=np.arange(len(rows)) + 1,
        widths=np.array([len(row) for row in rows]),
        notes=(finding("sheet", sheet=name),) if chosen_for_user else (),
    )


@contextmanager
def _opened(source: Source) -> Iterator[calamine.CalamineWorkbook]:
    try:
        if source.data.startswith(_XLSX):
            with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
                unpacked = sum(part.file_size for part in archive.infolist())
                check_size(f"Unpacked, {source.name}", unpacked, _MOST_UNPACKED)
                archive.getinfo("xl/workbook.xml")  # other kinds of zip file lack it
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
        _check_extent(source, name)
    return book.get_sheet_by_name(name, load_merged_cells=True)


def _named(source: Source, names: tuple[str, ...], wanted: str) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if fold(name) == fold(wanted):
            return name
    raise InputError(
        f"{source.name} has no sheet {wanted!r}, only {listed(names, 30)}. Choose one of those.",
        "sheet",
    )


@dataclass(frozen=True)
class _SheetSize:
    name: str
    rows: int
    cells: int
    holds_figures: bool

    @classmethod
    def of(cls, sheet: calamine.CalamineSheet) -> "_SheetSize":
        filled = [
            str(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row if cell != ""
        ]
        figures = sum(cell[0].isdigit() for cell in filled)
        holds_figures = sheet.width > 1 and figures > len(filled) / 10
        return cls(sheet.name, sheet.height, sheet.height * sheet.width, holds_figures)

    def rivals(self, largest: "_SheetSize") -> bool:
        """Whether this could be the cohort as well, unlike a cover page or a list of codes."""
        substantial = self.rows > _MOST_COVER_ROWS or self.cells > largest.cells / 10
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
    outlines = [_SheetSize.of(_load(source, book, name)) for name in names]
    largest = max(outlines, key=lambda outline: outline.cells)
    tables = [outline.name for outline in outlines if outline.rivals(largest)]
    if len(tables) > 1:
        raise ask(
            finding("ask_sheet", file=source.name, sheets=tables),
            *({"sheet": name} for name in tables),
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


_MOST_UNPACKED = 200 * 2**20  # bytes
# More than twice what fits within the size limit, and 0.8 GB once loaded.
_MAX_CELLS = 25_000_000
_CHUNK_BYTES = 2**22
# Cells that hold something. Those that are only formatted cost nothing.
_CELL = re.compile(rb"""r=["']([A-Z]{1,3})(\d+)["'][^<>]*>\s*<(?:\w+:)?(?:v|is|f)[ >]""")


def _check_extent(source: Source, sheet: str) -> None:
    letters: set[bytes] = {b"A"}
    rows, tail = 0, b""
    with (
        zipfile.ZipFile(io.BytesIO(source.data)) as archive,
        archive.open(_part(archive, sheet)) as xml,
    ):
        while chunk := xml.read(_CHUNK_BYTES):
            cells = _CELL.findall(tail + chunk)
            letters.update(column for column, _ in cells)
            rows = max([rows, *map(int, {row for _, row in cells})])
            tail = chunk[-256:]  # a cell may straddle two chunks
    last = max(letters, key=_position)
    subject = f"Sheet {sheet!r} of {source.name}, which reaches cell {last.decode()}{rows},"
    check_shape(subject, rows - HEAD_ROWS, _position(last), source.most_rows)
    if rows * _position(last) > _MAX_CELLS:
        raise InputError(
            f"{subject} spans more than the limit of {_MAX_CELLS:,} cells. "
            "Delete any stray cell beyond the table, or save the sheet as CSV."
        )


def _part(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = {element.get("name"): element.attrib for element in sheets}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {element.get("Id"): element.attrib["Target"] for element in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _position(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _show_percentages(rows: list[list[object]], source: Source, sheet: str) -> None:
    """A cell that shows 40% holds 0.4. It is read as shown, as it would be saved in a CSV."""
    percent_cells = _xlsx_percent_cells if source.data.startswith(_XLSX) else _xls_percent_cells
    for row, column in percent_cells(source, sheet):
        cell = rows[row][column] if row < len(rows) and column < len(rows[row]) else None
        if isinstance(cell, int | float):
            # A fourth decimal keeps 12.345 from passing for thousands.
            rows[row][column] = re.sub(r"(\.\d{3})$", r"\g<1>0", f"{100 * cell:.13g}") + "%"


def _shows_percent(number_format: str) -> bool:
    """A sign that is quoted, escaped or only made room for multiplies nothing."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)


def _xls_percent_cells(source: Source, sheet: str) -> list[tuple[int, int]]:
    """Calamine does not give formats."""
    try:
        with xlrd.open_workbook(
            file_contents=source.data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
        ) as book:
            formats = {
                key for key, one in book.format_map.items() if _shows_percent(one.format_str or "")
            }
            styles = {one.xf_index for one in book.xf_list if one.format_key in formats}
            cells = book.sheet_by_name(sheet)
            return [
                (row, column)
                for row in range(cells.nrows)
                for column, cell in enumerate(cells.row(row))
                if cell.xf_index in styles
            ]
    except _XLS_DAMAGE:
        raise not_a_table(source) from None


def _xlsx_percent_cells(source: Source, sheet: str) -> list[tuple[int, int]]:
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        styles = "|".join(_percent_styles(archive)).encode()
        xml = archive.read(_part(archive, sheet)) if styles else b""
    styled = rb"""<(?:\w+:)?c (?=[^>]*\bs=["'](?:%b)["'])[^>]*\br=["']([A-Z]+)(\d+)""" % styles
    return [(int(row) - 1, _position(letters) - 1) for letters, row in re.findall(styled, xml)]


def _percent_styles(archive: zipfile.ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {"9", "10"} | {  # the first two are built in
        one.get("numFmtId")
        for one in styles.iterfind("{*}numFmts/*")
        if _shows_percent(one.get("formatCode", ""))
    }
    return [
        str(place)
        for place, one in enumerate(styles.iterfind("{*}cellXfs/*"))
        if one.get("numFmtId") in formats
    ]
