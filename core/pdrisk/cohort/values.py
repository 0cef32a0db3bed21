"""Columns as the values of variables, in one way for training and for new patients."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pdrisk.cohort.history import with_history
from pdrisk.cohort.patients import Derivation, Patients, Variable
from pdrisk.findings import CellFinding, finding
from pdrisk.record.spells import clock_values
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.lookup import positions_among
from pdrisk.tables.table import Column, Table

DATE_UNIT = "(year)"


def outside(values: ArrayLike, limits: tuple[float, float]) -> Bools:
    return np.less(values, limits[0]) | np.greater(values, limits[1])


def holds_dates(variable: Variable) -> bool:
    return variable.unit == DATE_UNIT


def values_of(column: Column, variable: Variable) -> Floats:
    """NaN for a blank, an impossible number or a level that the variable has no place for."""
    if variable.kind == "category":
        numbers = positions_among(column.texts, variable.levels)
        if variable.unnamed:  # to fill in the commonest level would be further from the truth
            numbers[np.isnan(numbers)] = variable.unnamed[0]
    elif holds_dates(variable):
        numbers = 1970 + column.numbers / DAYS_IN["years"]
    else:
        numbers = np.where(outside(column.numbers, variable.possible), np.nan, column.numbers)
    return np.append(numbers, 0 if variable.blank_is_no else np.nan)[column.codes]


def values_in(table: Table, variables: Sequence[Variable]) -> Floats:
    values = np.empty((len(table), len(variables)), order="F")
    for place, variable in enumerate(variables):
        values[:, place] = values_of(table.columns[variable.name], variable)
    return values


def with_derived(
    patients: Patients, table: Table, derived: Sequence[Variable], unused: Collection[str] = ()
) -> Patients:
    """`patients` has a row for each of the table's."""
    if not derived:
        return patients
    added = np.full((len(patients), len(derived)), np.nan)
    for place, variable in enumerate(derived):
        if variable.derivation and variable.rule == "elapsed" and variable.name not in unused:
            added[:, place] = elapsed(variable.derivation, table, patients)
    variables, values = (*patients.variables, *derived), np.hstack([patients.values, added])
    return with_history(replace(patients, variables=variables, values=values))


def elapsed(derivation: Derivation, table: Table, patients: Patients) -> Floats:
    """Time from `derivation.column` to each row's prediction; blank where that is yet to come."""
    start = clock_values(table.columns[derivation.column]) if derivation.column else 0.0
    span = (np.asarray(patients.time) - start) * patients.clock.days / derivation.per
    names = [variable.name for variable in patients.variables]
    base = patients.values[:, names.index(derivation.plus)] if derivation.plus else 0
    return np.where(span >= 0, span + base, np.nan)


def cell_findings(
    table: Table, variables: Sequence[Variable], roles: Iterable[str | None] = ()
) -> dict[str, list[CellFinding]]:
    """Every cell of the columns in use that was `blanked` or `changed`, or is `unusual`."""
    read = [variable for variable in variables if not variable.derived]
    columns = [
        table.columns[name]
        for name in dict.fromkeys([*filter(None, roles), *(v.name for v in read)])
    ]
    blanked = [cells for column in columns for cells in column.blanked]
    changed = [cells for column in columns for cells in column.changed]
    unusual = []
    for variable in read:
        column = table.columns[variable.name]
        if variable.blank_is_no:
            changed.append(table.cells(column, column.codes < 0, finding("blank_is_no")))
        if variable.concept:
            impossible = outside(column.values, variable.possible)
            odd = outside(column.values, variable.plausible) & ~impossible
            blanked.append(
                table.cells(
                    column, impossible, finding("impossible", limits=list(variable.possible))
                )
            )
            unusual.append(
                table.cells(column, odd, finding("unusual", limits=list(variable.plausible)))
            )
    found = {"blanked": blanked, "changed": changed, "unusual": unusual}
    return {name: [cells for cells in each if cells.count] for name, each in found.items()}
