"""The one way in: a file's bytes to a `Table`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from pdrisk.findings import CellFinding, finding
from pdrisk.support.arrays import Ints
from pdrisk.tables.cells import Cells
from pdrisk.tables.columns import FileConventions, finish
from pdrisk.tables.dates import Era
from pdrisk.tables.delimited import read_delimited
from pdrisk.tables.draft import ParsedColumn
from pdrisk.tables.frames import frame_body
from pdrisk.tables.layout import Body, find_body
from pdrisk.tables.lookup import find_names, value_key
from pdrisk.tables.parquet import is_parquet, parquet_body
from pdrisk.tables.source import ReadOptions, Source, check_size
from pdrisk.tables.statistics_files import statistics_body, statistics_format
from pdrisk.tables.table import Column, Table
from pdrisk.tables.workbook import is_workbook, read_workbook

Answer = TypeVar("Answer")
_NO_ANSWERS = ReadOptions()


def read_table(
    source: Source, reading: ReadOptions = _NO_ANSWERS, names: Mapping[str, str] | None = None
) -> Table:
    """Raises `InputError` if there is no table. What is unclear in one column is its `question`.

    `names` gives some columns another name, which the answers in `reading` then go by.
    """

    def read() -> Table:
        body = read_body(source, reading)
        parts = {
            name: Untyped(cells, body.lines, body.units[name])
            for name, cells in body.columns.items()
        }
        columns = typed_columns(parts, reading, names or {}, body.separator)
        return Table(source.name, columns, body.lines, body.notes)

    return source.stage("table", (reading, names), read)


def read_body(source: Source, reading: ReadOptions) -> Body:
    """The cells under their names, before they have a type."""
    sheet = (source.sheet or reading.sheet) if is_workbook(source) else None

    def read() -> Body:
        check_size(source.name, len(source.data))
        if source.frame is not None:
            return frame_body(source, source.frame)
        if is_parquet(source):
            return parquet_body(source)
        if kind := statistics_format(source):
            return statistics_body(source, kind, reading.encoding)
        if is_workbook(source):
            return find_body(source, read_workbook(source, sheet))
        return find_body(source, read_delimited(source, reading.encoding))

    return source.stage(f"body of {sheet}", None if sheet else reading.encoding, read)


class Untyped(NamedTuple):
    cells: Cells
    lines: Ints
    unit: str
    names_tests: bool = False  # so that NA is sodium
    # For one test of a long table:
    results_column: str = ""  # answers about this column hold for each of its tests
    appended_units: tuple[str, ...] = ()  # were added to the cells from the column of units


def typed_columns(
    parts: Mapping[str, Untyped], reading: ReadOptions, names: Mapping[str, str], separator: str
) -> dict[str, Column]:
    """They are from one file, and so share its ways of writing numbers and dates."""
    # A column whose name has been given to another makes way.
    taken = set(names.values()) - set(names)
    written = {names.get(name, name): part for name, part in parts.items() if name not in taken}
    kinds = _by_column(reading.kinds, written)
    answerable = {*written, *(part.results_column for part in written.values())}
    missing, same = _by_column(reading.missing, answerable), _by_column(reading.same, answerable)
    drafts, edits = [], []
    for name, part in written.items():
        codes = (*missing.get(name, ()), *missing.get(part.results_column, ()))
        meanings = same.get(part.results_column, {}) | same.get(name, {})
        cells, *edited = _as_answered(name, part, (*codes, *part.cells.missing_labels), meanings)
        drafts.append(ParsedColumn.of(name, cells, part.lines, part.names_tests))
        edits.append(edited)
    era = Era.of(np.concatenate([np.empty(0), *(draft.days for draft in drafts)]))
    drafts = [draft.within(era) for draft in drafts]
    conventions, columns = FileConventions.of(drafts, reading, separator), {}
    for draft, (blanked, changed) in zip(drafts, edits, strict=True):
        column = finish(draft, conventions, kinds.get(draft.name), written[draft.name].unit)
        columns[draft.name] = replace(
            column,
            blanked=(*blanked, *column.blanked),
            changed=(*changed, *column.changed),
            rounded_to=draft.cells.rounded_to,
        )
    return columns


def _by_column(answers: Mapping[str, Answer], columns: Collection[str]) -> dict[str, Answer]:
    """Under the columns' own spellings."""
    return {found: answers[name] for name, found in find_names(answers, columns).items()}


def _as_answered(
    name: str, part: Untyped, missing: Collection[str], same: Mapping[str, str]
) -> tuple[Cells, list[CellFinding], list[CellFinding]]:
    """The cells as the user says that they are meant, those blanked, and those changed."""
    cells, lines = part.cells, part.lines
    if not missing and not same:
        return cells, [], []
    texts = np.array(cells.texts.to_pylist(), object)
    keys, changed = np.array([value_key(text) for text in texts], object), []
    endings = ["", *(f" {unit}" for unit in part.appended_units)]
    for (value, meant), ending in product(same.items(), endings):
        theirs = keys == value_key(value + ending)
        texts[theirs] = meant + ending
        changed += cells.found(name, lines, theirs, finding("same", value=value, meant=meant))
    coded = np.isin(keys, [value_key(code + ending) for code, ending in product(missing, endings)])
    texts[coded] = ""
    blanked = cells.found(name, lines, coded, finding("missing_code"))
    return cells.respelt(pa.array(texts, pa.string())), blanked, changed
