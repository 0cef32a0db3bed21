import io

import pytest
import xlsxwriter

from pdrisk.tables.read import read_table
from pdrisk.tables.source import ReadOptions, Source


@pytest.fixture(scope="session")
def read():
    def read(content, **answers):
        data = content.encode() if isinstance(content, str) else content
        return read_table(Source("file", data), ReadOptions(**answers))

    return read


@pytest.fixture(scope="session")
def column(read):
    """Reads these cells as a column beside row numbers, and nothing else that could be evidence."""

    def column(*cells, name="x", separator=",", kind=None, **answers):
        rows = [f'{row}{separator}"{cell}"' for row, cell in enumerate(cells, 1)]
        text = "\n".join([f"row{separator}{name}", *rows])
        return read(text, kinds={name: kind} if kind else {}, **answers).columns[name]

    return column


@pytest.fixture(scope="session")
def labels():
    return lambda column: [column.texts[code] if code >= 0 else None for code in column.codes]


@pytest.fixture(scope="session")
def workbook():
    """Each sheet is a list of rows, or a function that writes to it."""

    def workbook(**sheets):
        buffer = io.BytesIO()
        options = {"in_memory": True, "default_date_format": "dd/mm/yyyy"}
        with xlsxwriter.Workbook(buffer, options) as book:
            for name, content in sheets.items():
                sheet = book.add_worksheet(name)
                if callable(content):
                    content(sheet)
                else:
                    for position, row in enumerate(content):
                        sheet.write_row(position, 0, row)
        return buffer.getvalue()

    return workbook
