"""CSV and its relatives to a grid of cells."""

import contextlib
import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.support.arrays import Ints
from pdrisk.tables.cells import Cells, Grid
from pdrisk.tables.source import HEAD_ROWS, MAX_BYTES, Source, check_cells, check_shape

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_SEPARATORS = "\t;|,"  # on equal evidence, the one that is rarest inside a cell wins
_BLOCK_BYTES = 2**22
_EXCEL_COLUMNS = 16_384
_OTHER_FORMAT = re.compile(rb'\s*(?:%PDF|<[?!]|<html|<table|\{\s*["\\]|\[\s*[{\[])', re.I)
_RIVAL = re.compile(r"[\t;|]|(?<!\d),|,(?!\d)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")

_NOT_ASCII = re.compile(rb"[A-Za-z]*[\x80-\xff][A-Za-z\x80-\xff]*")


def read_delimited(source: Source, encoding: str | None) -> Grid:
    lines = source.data.count(b"\n") or source.data.count(b"\r")
    check_shape(source.name, lines - HEAD_ROWS, most_rows=source.most_rows)
    used = encoding or _detected(source)
    data = _as_utf8(source, used)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = data[:_BLOCK_BYTES]
    if _OTHER_FORMAT.match(head) or len(_CONTROL.findall(head[:4096])) > len(head[:4096]) / 10:
        raise not_a_table(source)
    if declared := re.match(rb'"?sep=([\t;|,])"?[\t;|,]*(?=\n)', head, re.I):
        separator, data = declared[1].decode(), data[declared.end() :]
    else:
        separator = _separator(head.decode(errors="ignore"))
    if separator == " ":
        data, separator = re.sub(rb'("[^"]*")|(?m:^ +| +$)|( +)', _tab_for_spaces, data), "\t"
    grid = _grid(source.name, _trimmed(data, separator), separator)
    if encoding or used.lower().startswith("utf") or data.isascii():
        return grid
    return replace(grid, notes=(finding("encoding", encoding=used),))


def not_a_table(source: Source) -> InputError:
    return InputError(
        f"{source.name} is not a table in a format that can be read, or it is damaged. "
        "Open it in a spreadsheet program and save it as .xlsx or CSV."
    )


def bad_encoding(problem: str) -> InputError:
    advice = "Choose the file's encoding, such as cp1250, or save it as CSV UTF-8."
    return InputError(f"{problem} {advice}", "encoding")


def row_too_long(name: str, line: int) -> InputError:
    return InputError(
        f"Line {line} of {name} has more cells than there are column names, so its values may be "
        "in the wrong columns. Put quotes round any cell that holds the separator (a decimal "
        "comma too), or name every column."
    )


def _tab_for_spaces(found: re.Match[bytes]) -> bytes:
    return found[1] or (b"\t" if found[2] else b"")


def _detected(source: Source) -> str:
    # Where letters are single bytes, plain words and digits would drown the few that tell.
    telling = source.data
    if b"\0" not in telling[:_BLOCK_BYTES]:
        lines = islice((line for line in io.BytesIO(telling) if not line.isascii()), 100_000)
        telling = b" ".join(word for line in lines for word in _NOT_ASCII.findall(line))
    found = chardet.detect(telling, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise not_a_table(source)
    return found["encoding"]


def _as_utf8(source: Source, encoding: str) -> bytes:
    data = source.data
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise bad_encoding(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise bad_encoding(f"Line {line} of {source.name} is not {encoding} text.") from None


def _head_rows(head: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    # A quote that never closes is reported later, with its line.
    with contextlib.suppress(csv.Error):
        rows.extend(islice(filter(None, reader), 2 * HEAD_ROWS))
    return rows


def _separator(head: str) -> str:
    lines = [line for line in head.split("\n", 2 * HEAD_ROWS)[: 2 * HEAD_ROWS] if line.strip()]
    if _split_by_spaces(lines):
        return " "
    if all(re.fullmatch(r"[-+\d\s.,]+", line) for line in lines[1:]) and not any(
        separator in "".join(lines[:1]) for separator in _SEPARATORS
    ):
        return "\t"  # one column, whose commas are inside its numbers
    head = "\n".join(lines)
    return max(_SEPARATORS, key=lambda mark: _separator_fit(_head_rows(head, mark)))


def _split_by_spaces(lines: list[str]) -> bool:
    """Every line has as many words, and the names have no other separator between them."""
    widths = {len(row) for row in _head_rows("\n".join(line.strip() for line in lines), " ")}
    return (
        len(lines) > 2
        and len(widths) == 1
        and widths != {1}
        and not set(lines[0]) & set(_SEPARATORS)
    )


def _separator_fit(rows: list[list[str]]) -> tuple[float, ...]:
    """The right separator splits most lines alike, and leaves no rival in the header or cells."""
    split = [row for row in rows if len(row) > 1]
    if len(split) <= len(rows) / 5:
        return (-len(split),)  # a file of one column is best left whole
    width, alike = Counter(map(len, split)).most_common(1)[0]
    header = next(row for row in split if len(row) >= width)
    tidy = sum(not _RIVAL.search(" ".join(row)) for row in split) / len(split)
    return 1, not _RIVAL.search(" ".join(header)), round(tidy), alike + len(split)


def _trimmed(data: bytes, separator: str) -> bytes:
    """Without the empty rows at the end, or the spaces that would hide an opening quote."""
    mark = separator.encode()
    end = data.find(b"\n", len(data.rstrip(b" \n\x1a" + mark)))
    data = data + b"\n" if end < 0 else data[: end + 1]
    return re.sub(re.escape(mark) + rb' +"', mark + b'"', data) if b' "' in data else data


def _grid(name: str, data: bytes, separator: str) -> Grid:
    n_lines = data.count(b"\n")
    head = _head_rows(data[:_BLOCK_BYTES].decode(errors="ignore"), separator)
    width = max(map(len, head), default=1)
    # Excel can pad every row with empty cells up to its own last column.
    used = max((sum(map(bool, row)) for row in head), default=0)
    check_shape(name, columns=used if width <= _EXCEL_COLUMNS else width)
    check_cells(name, n_lines, width)
    try:
        columns, widths = _split(name, data, separator, width)
    except pa.ArrowInvalid:
        _first_lines(name, data, separator)
        raise not_a_table(Source(name, data)) from None
    one_line_each = len(widths) == n_lines
    lines = np.arange(n_lines) + 1 if one_line_each else _first_lines(name, data, separator)
    return Grid(columns, lines, widths, separator)


def _split(name: str, data: bytes, separator: str, width: int) -> tuple[list[Cells], Ints]:
    """Arrow reads rows of one width only, so shorter ones are padded and read afterwards."""
    ragged: list[arrow_csv.InvalidRow] = []
    table = _parse(data, separator, width, ragged)
    widths = np.full(len(table) + len(ragged), width)
    widths[[row.number - 1 for row in ragged]] = [row.actual_columns for row in ragged]
    if (widths > width).any():
        raise row_too_long(name, _first_lines(name, data, separator)[np.argmax(widths > width)])
    if ragged:
        padded = "".join(
            f"{row.text}{separator * (width - row.actual_columns)}\n" for row in ragged
        )
        table = pa.concat_tables([table, _parse(padded.encode(), separator, width, None)])
    order = np.argsort(np.argsort(widths < width, kind="stable"))
    columns = [Cells.of(column.combine_chunks()) for column in table.columns]
    return [replace(cells, codes=cells.codes[order]) for cells in columns], widths


def _parse(
    data: bytes, separator: str, width: int, ragged: list[arrow_csv.InvalidRow] | None
) -> pa.Table:
    def set_aside(row: arrow_csv.InvalidRow) -> str:
        if ragged is None:
            return "error"
        ragged.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(data),
        # Rows are numbered only on one thread.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _first_lines(name: str, data: bytes, separator: str) -> Ints:
    """Where each row starts. Strict, because a stray quote would swallow the rows after it."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, strict=True)
    starts = [1]
    try:
        starts.extend(reader.line_num + 1 for _ in reader)
    except csv.Error:
        raise InputError(
            f'Line {starts[-1]} of {name} opens a quote (") that is not closed at the end of its '
            "cell. Close the quote or remove it."
        ) from None
    return np.array(starts[:-1])
