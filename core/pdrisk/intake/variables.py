"""A table's columns as a model's variables, in one way for training and for new patients."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pdrisk.clinical.dictionary import Concept, Range, dictionary, look_up
from pdrisk.cohort.audit import ConceptMatch
from pdrisk.cohort.history import with_history
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.errors import InputError
from pdrisk.findings import CellFinding, Finding, finding
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.derived import elapsed
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.lookup import levels_of, positions_among
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import NO, YES, Column, Table

_FEWEST_VALUES = 8  # fewer may be grades or codes under a laboratory name
_MOST_IMPOSSIBLE = 0.1  # more suggests another quantity than errors

_RIVAL = 1.05


def outside(values: ArrayLike, limits: Range) -> Bools:
    return np.less(values, limits[0]) | np.greater(values, limits[1])


def recognise(column: Column, stated: str | None) -> tuple[Variable, ConceptMatch | None]:
    """`stated` is the user's unit; an empty one or `none` turns the dictionary off."""
    if stated is not None and fold(stated) in ("", "none"):
        return Variable(name=column.name, kind="number"), None
    plain = Variable(name=column.name, kind="number", unit=stated or column.unit)
    if (found := look_up(column.name, bool(plain.unit))) is None:
        return plain, None
    title, named_unit = found
    concept = dictionary().concepts[title]
    written = plain.unit or named_unit
    units = _fitting_units(concept, column.values, written)
    if stated and not units and concept.unit_called(stated):
        raise InputError(
            f"Column {column.name!r} is said to be in {stated}, but its values do not fit "
            f"{title.lower()} in that unit. State another unit, or 'none' to leave it alone."
        )
    unit = units[0] if len({concept.units[unit] for unit in units}) == 1 else ""
    basis = _basis(units, unit, written, stated)
    match = ConceptMatch(
        column=column.name, concept=title, unit=unit, basis=basis, units=tuple(concept.units)
    )
    if not units:
        return plain, match
    variable = plain.but(
        concept=title,
        unit=unit,
        target=concept.target_in(unit) if unit else (None, None),
        plausible=concept.widest(concept.plausible, units),
        possible=concept.widest(concept.possible, units),
    )
    return variable, match


def _fitting_units(concept: Concept, values: Floats, written: str) -> list[str]:
    # Zero often stands for "not measured", so it says nothing about the unit.
    measured = values[np.isfinite(values) & (values != 0)]
    rescaled = np.nanmin(values) == 0 and np.nanmax(values) == 1
    if rescaled or not len(measured):
        return []
    if written:
        units = [unit for unit in [concept.unit_called(written)] if unit]
    else:
        units = list(concept.units) if len(np.unique(measured)) >= _FEWEST_VALUES else []
    low, high = concept.plausible if written else concept.typical
    median = np.median(measured)
    possible = [
        unit
        for unit in units
        if outside(measured * concept.units[unit], concept.possible).mean() <= _MOST_IMPOSSIBLE
    ]
    if not any(low <= median * concept.units[unit] <= high for unit in possible):
        return []
    # A rival that only just misses is no less likely: this may be an unusually ill cohort.
    return [
        unit for unit in possible if low / _RIVAL <= median * concept.units[unit] <= high * _RIVAL
    ]


def _basis(units: list[str], unit: str, written: str, stated: str | None) -> Finding:
    if not unit:
        return finding("unit_open", units=units) if units else finding("unit_unfit")
    return finding("unit_stated" if stated else "unit_written" if written else "unit_only")


_DATE_UNIT = "(year)"


def variable_of(
    profile: ColumnProfile, unit: str | None, coded: bool = False, people: bool = False
) -> tuple[Variable, ConceptMatch | None]:
    """`coded` numbers are categories, as a centre's are."""
    column = profile.column
    if profile.is_tick_box:
        return Variable(name=column.name, kind="category", levels=(NO, YES), blank_is_no=True), None
    if column.kind == "number" and not coded:
        return recognise(column, unit)
    if column.kind == "date":
        return Variable(name=column.name, kind="number", unit=_DATE_UNIT), None
    codes, levels = levels_of(column)
    if people:  # the commonest first, since alphabetical order would give withheld names away
        order = np.argsort(-np.bincount(codes + 1, minlength=len(levels) + 1)[1:], kind="stable")
        levels = tuple(levels[place] for place in order)
    return Variable(name=column.name, kind="category", levels=levels), None


def holds_dates(variable: Variable) -> bool:
    return variable.unit == _DATE_UNIT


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
        if (
            variable.derivation is not None
            and variable.derivation.rule == "elapsed"
            and variable.name not in unused
        ):
            added[:, place] = elapsed(variable.derivation, table, patients)
    variables, values = (*patients.variables, *derived), np.hstack([patients.values, added])
    return with_history(replace(patients, variables=variables, values=values))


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
