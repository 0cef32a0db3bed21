"""A typed number, read as a file of one row so that it passes the very same checks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.cohort.assemble.variables import holds_dates
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.errors import InputError
from pdrisk.scoring.matching import match_patients
from pdrisk.support.time_units import DAYS_IN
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
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"


def seen_range(variable: Variable, summary: VariableSummary) -> str:
    return " to ".join(as_typed(variable, limit) for limit in (summary.low, summary.high))


def read_typed(schema: Schema, place: int, text: str) -> Typed:
    if not text.strip():
        return Typed(np.nan)
    variable, summary = schema.variables[place], schema.summaries[place]
    column = variable.but(derived=False, derivation=None)
    alone = schema.but(variables=(column,), summaries=(summary,), episodic=False)
    file = pd.DataFrame({"Typed into the form": ["here"], variable.name: [text]})
    try:
        matched = match_patients(Source("The form", file.to_csv(index=False).encode()), alone)
    except InputError as error:
        unit = f"in {variable.unit}" if variable.unit else "in the model's unit"
        wanted = "a date" if holds_dates(variable) else f"a number {unit}"
        raise InputError(
            f"{variable.bare_name}: “{text}” is not clearly {wanted}. The model saw "
            f"{seen_range(variable, summary)}. Check the value and its unit."
        ) from error
    note = matched.notes[0].removesuffix("Every predictor is missing.").strip()
    return Typed(float(matched.patients.values[0, 0]), note)
