"""The one way in: a file's bytes to a `Table`."""

from pdrisk.cohort.reading.columns import Habits, finish
from pdrisk.cohort.reading.delimited import read_delimited
from pdrisk.cohort.reading.draft import Draft
from pdrisk.cohort.reading.layout import find_body
from pdrisk.cohort.reading.limits import check_size
from pdrisk.cohort.reading.options import Reading
from pdrisk.cohort.reading.source import Source
from pdrisk.cohort.reading.table import Table
from pdrisk.cohort.reading.words import fold
from pdrisk.cohort.reading.workbook import is_workbook, read_workbook

_NO_ANSWERS = Reading()


def read_table(source: Source, reading: Reading = _NO_ANSWERS) -> Table:
    """Raises `InputError` if there is no table. What is unclear in one column is its `question`."""
    check_size(source.name, len(source.data))
    grid = (
        read_workbook(source, reading.sheet)
        if is_workbook(source)
        else read_delimited(source, reading.encoding)
    )
    body = find_body(source.name, grid)
    drafts = [Draft.of(name, cells, body.lines) for name, cells in body.columns.items()]
    habits = Habits.of(drafts, reading, grid.separator)
    kinds = {fold(name): kind for name, kind in reading.kinds.items()}
    columns = {
        draft.name: finish(draft, habits, kinds.get(fold(draft.name)), body.units[draft.name])
        for draft in drafts
    }
    return Table(source.name, columns, body.lines, grid.notes + body.notes)
