"""The one way in: a file's bytes to a `Table`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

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
from pdrisk.tables.source import ReadOptions, Source, check_size
from pdrisk.tables.statistics_files import is_statistics_file, statistics_body
from pdrisk.tables.table import Column, Table
from pdrisk.tables.workbook import is_workbook, read_workbook

_NO_ANSWERS = ReadOptions()


def read_table(
    source: Source, reading: ReadOptions = _NO_ANSWERS, names: Mapping[str, str] | None = None
) -> Table:
    """Raises `InputError` if there is no table. What is unclear in one column is its `question`.

    `names` gives some columns another name, which the answers in `reading` then go by.
    """
    body = read_body(source, reading)
    parts = {
        name: Untyped(cells, body.lines, body.units[name]) for name, cells in body.columns.items()
    }

    def read() -> Table:
        return Table(
            source.name,
            typed_columns(parts, reading, names or {}, body.separator),
            body.lines,
            body.notes,
        )

    return source.stage("table", (reading, names), read)


def read_body(source: Source, reading: ReadOptions) -> Body:
    """The cells under their names, before they have a type."""

    if sheet := None if source.sheet or not is_workbook(source) else reading.sheet:
        return source.stage(
            f"body of {sheet}", None, lambda: find_body(source.name, read_workbook(source, sheet))
        )

    def read() -> Body:
        check_size(source.name, len(source.data))
        if source.frame is not None:
            return frame_body(source.name, source.frame)
        if is_statistics_file(source):
            return statistics_body(source, reading.encoding)
        if is_workbook(source):
            return find_body(source.name, read_workbook(source, source.sheet))
        return find_body(source.name, read_delimited(source, reading.encoding))

    return source.stage("body", reading.encoding, read)


class Untyped(NamedTuple):
    cells: Cells
    lines: Ints
    unit: str
    names_tests: bool = False  # so that NA is sodium


def typed_columns(
    parts: Mapping[str, Untyped], reading: ReadOptions, names: Mapping[str, str], separator: str
) -> dict[str, Column]:
    """They are from one file, and so share its ways of writing numbers and dates."""
    # A column whose name has been given to another makes way.
    taken = set(names.values()) - set(names)
    written = {names.get(name, name): part for name, part in parts.items() if name not in taken}
    kinds, missing, same = (
        {found: answers[name] for name, found in find_names(answers, written).items()}
        for answers in cast(list[dict[str, Any]], [reading.kinds, reading.missing, reading.same])
    )
    drafts, edits = [], []
    for name, part in written.items():
        codes = (*missing.get(name, ()), *part.cells.missing_labels)
        cells, *edited = _as_answered(name, part.cells, part.lines, codes, same.get(name, {}))
        drafts.append(ParsedColumn.of(name, cells, part.lines, part.names_tests))
        edits.append(edited)
    era = Era.of(np.concatenate([np.empty(0), *(draft.days for draft in drafts)]))
    drafts = [draft.within(era) for draft in drafts]
    habits, columns = FileConventions.of(drafts, reading, separator), {}
    for draft, (blanked, changed) in zip(drafts, edits, strict=True):
        column = finish(draft, habits, kinds.get(draft.name), written[draft.name].unit)
        columns[draft.name] = replace(
            column,
            blanked=(*blanked, *column.blanked),
            changed=(*changed, *column.changed),
            rounded_to=draft.cells.rounded_to,
        )
    return columns


def _as_answered(
    name: str, cells: Cells, lines: Ints, missing: Collection[str], same: Mapping[str, str]
) -> tuple[Cells, list[CellFinding], list[CellFinding]]:
    """The cells as the user says that they are meant, those blanked, and those changed."""
    if not missing and not same:
        return cells, [], []
    texts = np.array(cells.texts.to_pylist(), object)
    keys, changed = np.array([value_key(text) for text in texts], object), []
    for value, meant in same.items():
        theirs = keys == value_key(value)
        texts[theirs] = meant
        changed += cells.found(name, lines, theirs, finding("same", value=value, meant=meant))
    coded = np.isin(keys, [value_key(code) for code in missing])
    texts[coded] = ""
    blanked = cells.found(name, lines, coded, finding("missing_code"))
    return cells.respelt(pa.array(texts, pa.string())), blanked, changed
