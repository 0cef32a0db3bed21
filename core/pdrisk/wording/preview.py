"""How a file's columns and cells were read, as tables for the user to check."""

import numpy as np
import pandas as pd

from pdrisk.cohort.audit import Findings
from pdrisk.tables.table import Column, Table
from pdrisk.wording.findings import about_cells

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
    asked = [column.question.finding] if column.question else []
    return " ".join(
        [*map(str, [*asked, *column.notes]), *map(about_cells, column.blanked + column.changed)]
    )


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


def cell_table(findings: Findings) -> pd.DataFrame:
    lines = [
        (cells.place, line, text, str(cells.finding))
        for cells in (*findings.blanked, *findings.changed, *findings.unusual)
        for line, text in zip(cells.lines, cells.texts, strict=True)
    ]
    return pd.DataFrame(lines, columns=["Column", "Line", "Value", "What was done"])
