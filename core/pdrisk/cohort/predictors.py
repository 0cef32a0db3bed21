"""A table's columns as a model's variables, in one way for training and for new patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.cohort.derived import elapsed
from pdrisk.cohort.findings import LINES_LISTED, Match, OddValues
from pdrisk.cohort.history import with_history
from pdrisk.cohort.levels import levels_of, positions_among
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.reading.periods import DAYS_IN
from pdrisk.cohort.reading.table import Column, Table
from pdrisk.cohort.recognition import outside, recognise
from pdrisk.cohort.variable import Variable

_DATE_UNIT = "(year)"


def variable_of(column: Column, unit: str | None) -> tuple[Variable, Match | None]:
    if column.kind == "number":
        return recognise(column, unit)
    if column.kind == "date":
        return Variable(name=column.name, kind="number", unit=_DATE_UNIT), None
    return Variable(name=column.name, kind="category", levels=levels_of(column)[1]), None


def holds_dates(variable: Variable) -> bool:
    return variable.unit == _DATE_UNIT


def values_of(column: Column, variable: Variable) -> Floats:
    """NaN for a blank, an impossible number or a level that the variable does not have."""
    if variable.kind == "category":
        numbers = positions_among(column.texts, variable.levels)
    elif holds_dates(variable):
        numbers = 1970 + column.numbers / DAYS_IN["years"]
    else:
        numbers = np.where(outside(column.numbers, variable.possible), np.nan, column.numbers)
    return np.append(numbers, np.nan)[column.codes]


def values_in(table: Table, variables: Sequence[Variable]) -> Floats:
    values = np.empty((len(table), len(variables)), order="F")
    for place, variable in enumerate(variables):
        values[:, place] = values_of(table.columns[variable.name], variable)
    return values


def with_derived(patients: Patients, table: Table, derived: Sequence[Variable]) -> Patients:
    """`patients` has a row for each of the table's."""
    if not derived:
        return patients
    added = np.full((len(patients), len(derived)), np.nan)
    for place, variable in enumerate(derived):
        if variable.origin is not None and variable.origin.rule == "elapsed":
            added[:, place] = elapsed(variable.origin, table, patients)
    variables, values = (*patients.variables, *derived), np.hstack([patients.values, added])
    return with_history(replace(patients, variables=variables, values=values))


def odd_values(
    table: Table, variables: Sequence[Variable]
) -> tuple[tuple[OddValues, ...], tuple[OddValues, ...]]:
    """Those that were blanked, and those that are only unusual."""
    blanked: list[OddValues] = []
    unusual: list[OddValues] = []
    for variable in (variable for variable in variables if variable.concept):
        values = table.columns[variable.name].values
        impossible = outside(values, variable.possible)
        for found, (low, high), odd in (
            (blanked, variable.possible, impossible),
            (unusual, variable.plausible, outside(values, variable.plausible) & ~impossible),
        ):
            if odd.any():
                found.append(
                    OddValues(
                        column=variable.name,
                        count=int(odd.sum()),
                        low=low,
                        high=high,
                        lines=table.lines[odd][:LINES_LISTED].tolist(),
                        values=values[odd][:LINES_LISTED].tolist(),
                    )
                )
    return tuple(blanked), tuple(unusual)
