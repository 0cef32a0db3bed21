"""The one way in: a file's bytes to a `Table`, and a preview of how it was read."""

import numpy as np
import pandas as pd

from pdrisk.tables.columns import FileConventions, finish
from pdrisk.tables.delimited import read_delimited
from pdrisk.tables.draft import ParsedColumn
from pdrisk.tables.layout import find_body
from pdrisk.tables.source import ReadOptions, Source, check_size
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import Column, Table
from pdrisk.tables.workbook import is_workbook, read_workbook

_NO_ANSWERS = ReadOptions()


def read_table(source: Source, reading: ReadOptions = _NO_ANSWERS) -> Table:
    """Raises `InputError` if there is no table. What is unclear in one column is its `question`."""
    check_size(source.name, len(source.data))
    grid = (
        read_workbook(source, reading.sheet)
        if is_workbook(source)
        else read_delimited(source, reading.encoding)
    )
    body = find_body(source.name, grid)
    drafts = [ParsedColumn.of(name, cells, body.lines) for name, cells in body.columns.items()]
    habits = FileConventions.of(drafts, reading, grid.separator)
    kinds = {fold(name): kind for name, kind in reading.kinds.items()}
    columns = {
        draft.name: finish(draft, habits, kinds.get(fold(draft.name)), body.units[draft.name])
        for draft in drafts
    }
    return Table(source.name, columns, body.lines, grid.notes + body.notes)


_EXAMPLES = 4
_ROWS_FOR_EXAMPLES = 500


def preview(table: Table) -> pd.DataFrame:
    lines = [
        (c.name, c.kind, c.unit, c.missing.mean(), _examples(c), remarks(c))
        for c in table.columns.values()
    ]
    return pd.DataFrame(
        lines, columns=["Column", "Read as", "Unit", "Missing", "Examples", "Notes"]
    )


def remarks(column: Column) -> str:
    return " ".join([column.question, *column.notes]).strip()


def _examples(column: Column) -> str:
    """As they were understood and not as they were written, so that a misreading shows."""
    codes = pd.unique(column.codes[~column.missing][:_ROWS_FOR_EXAMPLES])[:_EXAMPLES].tolist()
    if column.kind == "number":
        shown = [f"{n:.7g}" if n % 1 else f"{n:.0f}" for n in column.numbers[codes]]
    elif column.kind == "date":
        days = np.floor(column.numbers[codes]).astype("datetime64[D]").tolist()
        shown = [f"{day:%d %b %Y}" for day in days]
    else:
        shown = [column.texts[code] for code in codes]
    return " · ".join(shown)
