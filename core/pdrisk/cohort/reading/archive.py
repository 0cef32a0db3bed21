"""Measuring an .xlsx file before it is opened, since a sheet is loaded as a full rectangle."""

import io
import re
import zipfile
from xml.etree import ElementTree

from pdrisk.cohort.reading.limits import HEAD_ROWS, check_shape, check_size
from pdrisk.cohort.reading.source import Source
from pdrisk.errors import InputError

# More than twice what fits within the size limit, and 0.8 GB once loaded.
_MAX_CELLS = 25_000_000
_CHUNK_BYTES = 2**22
# Cells that hold something. Those that are only formatted cost nothing.
_CELL = re.compile(rb"""r=["']([A-Z]{1,3})(\d+)["'][^<>]*>\s*<(?:\w+:)?(?:v|is|f)[ >]""")


def check_unpacked_size(source: Source) -> None:
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        check_size(f"Unpacked, {source.name}", sum(part.file_size for part in archive.infolist()))
        archive.getinfo("xl/workbook.xml")  # other kinds of zip file lack it


def check_extent(source: Source, sheet: str) -> None:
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
    check_shape(subject, rows - HEAD_ROWS, _position(last))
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
