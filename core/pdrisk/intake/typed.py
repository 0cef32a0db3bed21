"""A typed number, read as a column of one row so that it passes the very same checks as a file's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.cohort.values import holds_dates, values_of
from pdrisk.errors import InputError
from pdrisk.intake.matching import note_cells
from pdrisk.intake.model_values import in_model_terms
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source


class Typed(NamedTuple):
    value: float
    note: str = ""


def as_typed(variable: Variable, value: float) -> str:
    """What a form starts from. It may round, so it is read only once the user has changed it."""
    if np.isnan(value):
        return ""
    if holds_dates(variable):
        return str(np.datetime64(round((value - 1970) * DAYS_IN["years"]), "D"))
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.{3 if variable.derived else 4}g}"


def seen_range(variable: Variable, summary: VariableSummary) -> str:
    return " to ".join(as_typed(variable, limit) for limit in (summary.low, summary.high))


def read_typed(schema: Schema, place: int, text: str) -> Typed:
    if not text.strip():
        return Typed(np.nan)
    variable, summary = schema.variables[place], schema.summaries[place]
    kinds = {variable.name: "date" if holds_dates(variable) else "number"}
    spec = schema.spec.answered({"kinds": kinds})
    table = read_table(
        Source("The form", frame=pd.DataFrame({variable.name: [text]})), spec.reading
    )
    column = in_model_terms(table, variable, summary, spec)
    # In a form a value is what the user means, unless it may be in another unit.
    if column.question and column.question.finding.code != "ask_level":
        unit = f"in {variable.unit}" if variable.unit else "in the model's unit"
        wanted = "a date" if holds_dates(variable) else f"a number {unit}"
        raise InputError(
            f"{variable.bare_name}: “{text}” is not clearly {wanted}. The model saw "
            f"{seen_range(variable, summary)}. Check the value and its unit."
        )
    values, notes = values_of(column, variable), np.full(1, "", object)
    note_cells(notes, column, values, variable, summary)
    return Typed(float(values[0]), notes[0])
