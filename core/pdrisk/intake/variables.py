"""What each column is taken to be: its kind, its clinical concept and its unit."""

import numpy as np

from pdrisk.clinical.dictionary import Concept, dictionary, look_up
from pdrisk.clinical.lexicon import mentions, says_only
from pdrisk.cohort.audit import ConceptMatch
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.values import DATE_UNIT, outside
from pdrisk.errors import InputError
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.support.arrays import Floats, rows_by_code
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import NO, YES, Column

_FEWEST_VALUES = 8  # fewer may be grades or codes under a laboratory name
MOST_IMPOSSIBLE = 0.1  # more suggests another quantity than errors

_RIVAL = 1.05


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
        if outside(measured * concept.units[unit], concept.possible).mean() <= MOST_IMPOSSIBLE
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


def variable_of(
    profile: ColumnProfile, unit: str | None, coded: bool = False, people: bool = False
) -> tuple[Variable, ConceptMatch | None]:
    """`coded` numbers are categories, as a centre's are."""
    variable, match = _as_written(profile, unit, coded, people)
    return variable.but(demographic=demographic(variable.name, variable.kind)), match


def demographic(name: str, kind: str) -> str:
    """Whether a column is the patient's own age or sex."""
    beside = ("years", "start", "dialysis", "baseline", "entry", "occasion", "person")
    if kind == "number" and says_only(name, ("age",), beside):
        return "age"
    return "sex" if mentions(name, "sex") else ""


def _as_written(
    profile: ColumnProfile, unit: str | None, coded: bool, people: bool
) -> tuple[Variable, ConceptMatch | None]:
    column = profile.column
    if profile.is_tick_box:
        return Variable(name=column.name, kind="category", levels=(NO, YES), blank_is_no=True), None
    if column.kind == "number" and not coded:
        return recognise(column, unit)
    if column.kind == "date":
        return Variable(name=column.name, kind="number", unit=DATE_UNIT), None
    codes, levels = levels_of(column)
    if people:  # the commonest first, since alphabetical order would give withheld names away
        order = np.argsort(-rows_by_code(codes, len(levels)), kind="stable")
        levels = tuple(levels[place] for place in order)
    return Variable(name=column.name, kind="category", levels=levels), None
