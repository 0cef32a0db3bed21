"""A column of numbers as a clinical variable, when its name and its values both say so."""

import numpy as np
from numpy.typing import ArrayLike

from pdrisk.arrays import Bools, Floats
from pdrisk.cohort.dictionary import Concept, Range, dictionary, look_up
from pdrisk.cohort.findings import Match
from pdrisk.cohort.reading.table import Column
from pdrisk.cohort.reading.words import fold
from pdrisk.cohort.variable import Variable
from pdrisk.errors import InputError

_FEWEST_VALUES = 8  # fewer may be grades or codes under a laboratory name
_MOST_IMPOSSIBLE = 0.1  # more suggests another quantity than errors


def outside(values: ArrayLike, limits: Range) -> Bools:
    return np.less(values, limits[0]) | np.greater(values, limits[1])


def recognise(column: Column, stated: str | None) -> tuple[Variable, Match | None]:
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
    match = Match(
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
    return [
        unit
        for unit in units
        if low <= median * concept.units[unit] <= high
        and outside(measured * concept.units[unit], concept.possible).mean() <= _MOST_IMPOSSIBLE
    ]


def _basis(units: list[str], unit: str, written: str, stated: str | None) -> str:
    if not units:
        return "Its values or unit do not fit this variable, so it was left as it is."
    if not unit:
        return f"It could be in {' or '.join(units)}. State the unit to use its target."
    if stated:
        return "You stated the unit."
    return "The file states the unit." if written else "Only this unit fits its values."
