"""What is unusual about each new patient's row."""

from collections.abc import Iterator

import numpy as np

from pdrisk.arrays import Bools, Floats, Texts
from pdrisk.cohort.reading.table import Column
from pdrisk.cohort.recognition import outside
from pdrisk.cohort.schema import Summary
from pdrisk.cohort.variable import Variable
from pdrisk.phrases import quoted


def add_note(notes: Texts, rows: Bools, note: str | Texts) -> None:
    notes[rows] += np.where(notes[rows] == "", "", " ").astype(object) + note


def note_cells(
    notes: Texts, column: Column, values: Floats, variable: Variable, summary: Summary
) -> None:
    for rows, finding in _findings(column, values, variable, summary):
        if rows.any():
            codes, each = np.unique(column.codes[rows], return_inverse=True)
            texts = [f"{variable.name}: {quoted(column.texts[code])} {finding}." for code in codes]
            add_note(notes, rows, np.array(texts, object)[each])


def _findings(
    column: Column, values: Floats, variable: Variable, summary: Summary
) -> Iterator[tuple[Bools, str]]:
    lost = (column.codes >= 0) & np.isnan(values)
    if variable.kind == "category":
        yield lost, "is a category that the model has not seen, and counts as missing"
        return
    if lost.any():
        yield lost & column.missing, "is not a number, and counts as missing"
        yield lost & ~column.missing, "is impossible, and counts as missing"
    seen = summary.low, summary.high
    limits = " to ".join(map(variable.show, seen))
    yield outside(values, seen), f"is outside the range that the model saw ({limits})"
