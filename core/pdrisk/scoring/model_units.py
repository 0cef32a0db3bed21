"""Noticing that new patients' values are in another unit than the model's."""

from dataclasses import replace

import numpy as np

from pdrisk.clinical.dictionary import Concept, dictionary, spelling
from pdrisk.cohort.assemble.variables import outside
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Centiles, VariableSummary
from pdrisk.errors import InputError
from pdrisk.support.arrays import Floats
from pdrisk.tables.table import Column

_FEW = 5  # fewer values than this may all be unusual patients
_MANY = 30  # this many give a steady median
_ENOUGH = 10_000  # rows to judge a unit by
_SLACK = 1.5  # how far another centre's values may stray, as a ratio


def in_model_unit(
    column: Column, variable: Variable, summary: VariableSummary, stated: str | None, convert: bool
) -> tuple[Column, str]:
    """The column, and a note if it was converted. `stated` is the user's word for its unit."""
    concept = dictionary().concepts.get(variable.concept)
    factors = _factors(concept, variable.unit)
    written = stated or column.unit
    if written and variable.unit:
        unit = (concept and concept.unit_called(written)) or written
        if spelling(unit) == spelling(variable.unit) or factors.get(unit) == 1:
            return column, ""
        finding, units = f"is in {written}", [unit] * (unit in factors)
    else:
        values = column.values[:: 1 + len(column.codes) // _ENOUGH]
        values = values[values > 0]
        if stated or summary.centiles is None or not len(values):
            return column, ""
        units = _better_units(values, variable, summary, summary.centiles, factors)
        if not units and not _off_scale(values, variable, summary, summary.centiles, concept):
            return column, ""
        finding = (
            f"has values around {np.median(values):.4g}, where the model saw {summary.centiles.low:.4g}"
            f" to {summary.centiles.high:.4g}, so it seems to be in "
            + (" or ".join(units) if units and variable.unit else "another unit")
        )
    convertible = len(units) == 1 and bool(variable.unit)
    if convert and convertible:
        note = f"{variable.name!r} was converted from {units[0]} to {variable.unit}."
        return replace(column, numbers=column.numbers * factors[units[0]]), note
    expected = f", but the model needs {variable.unit}" if variable.unit else ""
    allow = ", or allow that here (--convert-units)" if convertible else ""
    raise InputError(
        f"Column {variable.name!r} {finding}{expected}. Convert it in the file{allow}."
    )


def _factors(concept: Concept | None, unit: str) -> dict[str, float]:
    """From each unit to the model's; if the model's was left open, to any of them."""
    if concept is None:
        return {}
    if unit in concept.units:
        return {name: size / concept.units[unit] for name, size in concept.units.items()}
    sizes = concept.units.items()
    return {f"{a} to {b}": first / second for a, first in sizes for b, second in sizes}


def _inside(values: Floats, centiles: Centiles, slack: float = 1) -> float:
    return float(1 - outside(values, (centiles.low / slack, centiles.high * slack)).mean())


def _better_units(
    values: Floats,
    variable: Variable,
    summary: VariableSummary,
    centiles: Centiles,
    factors: dict[str, float],
) -> list[str]:
    """The dictionary's units in which these values would look like the model's, if they do not."""
    median = np.median(values)
    if len(values) < _FEW:
        beyond = summary.low / _SLACK, summary.high * _SLACK
        strays = bool(outside(median, variable.plausible) or outside(median, beyond))
    else:
        strays = _inside(values, centiles) < 0.5
    # Two names for one size, such as mL and mL/day, are one choice.
    others = {factor: unit for unit, factor in reversed(factors.items()) if factor != 1}
    distance = {factor: abs(np.log(median * factor / centiles.median)) for factor in (1, *others)}
    closer = [factor for factor in others if distance[factor] < distance[1]]
    if not strays:
        # A skewed variable such as CRP spans so much that tenfold values still overlap it.
        shifted = len(values) >= _MANY and distance[1] > np.log(5)
        return [others[f] for f in closer if shifted and distance[f] < np.log(_SLACK)]
    snug = [others[factor] for factor in closer if _inside(values * factor, centiles) >= 0.8]
    return snug or [others[f] for f in closer if _inside(values * f, centiles, _SLACK) >= 0.5]


def _off_scale(
    values: Floats,
    variable: Variable,
    summary: VariableSummary,
    centiles: Centiles,
    concept: Concept | None,
) -> bool:
    """Too far from the training values to be the same measurement of other patients."""
    median = np.median(values)
    if concept is not None and variable.unit in concept.units:
        usual = concept.widest(concept.typical, [variable.unit])
        if len(values) < _FEW or not outside(median, usual):
            return False
    if len(values) < _FEW:
        reach = max(2, np.sqrt(centiles.high / centiles.low))
        lowest, highest = min(summary.low / 2, centiles.low / reach), centiles.high * reach
        return bool(outside(median, (lowest, max(highest, summary.high * _SLACK))))
    far = abs(np.log(median / centiles.median)) > np.log(1.8) and _inside(values, centiles) < 0.5
    never_seen = outside(values, (summary.low, summary.high)).mean() > 0.5
    return bool(far or (never_seen and len(values) >= _MANY))
