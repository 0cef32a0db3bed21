"""New patients' values in the model's terms: its units, its codes and its categories."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdrisk.clinical.dictionary import Concept, dictionary
from pdrisk.cohort.history import NONE_YET
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Centiles, VariableSummary
from pdrisk.cohort.values import outside
from pdrisk.findings import Answers, Finding, Question, finding, question
from pdrisk.findings.choices import SAME_UNIT
from pdrisk.intake.checks.names import MOST_LEVELS
from pdrisk.intake.checks.values import as_meant
from pdrisk.record.spec import FileSpec
from pdrisk.support.arrays import Floats, Ints, rows_by_code
from pdrisk.tables.lookup import (
    find_names,
    levels_of,
    likely_levels,
    positions_among,
    similar_names,
)
from pdrisk.tables.names import spelling, split_unit
from pdrisk.tables.table import Column, Table

_FEW = 5  # fewer values than this may all be unusual patients
_MANY = 30  # this many give a steady median
_ENOUGH = 10_000  # rows to judge a unit by
_CLEAR_MAJORITY = 0.1  # above a half
_SLACK = 1.5  # how far another centre's values may stray, as a ratio
_OFF_CENTRE, _SHIFTED = 1.8, 5  # ratios of medians: with most values outside the usual, and without
_LONE_SLACK = 2  # how far a few patients' values may stray, as a ratio
_MOST, _SNUG, _NEARLY_ALL = 0.5, 0.8, 0.9  # shares of the values
_LARGEST_FRACTION = 1.5  # training values up to this were no percentages
_MANY_UNSEEN, _COMMON_LEVEL = 0.2, 0.05  # of the rows: in all new levels, and in one
_SPELT_ALIKE = 0.7  # as a similarity of names


def in_model_terms(
    table: Table, variable: Variable, summary: VariableSummary, spec: FileSpec
) -> Column:
    """What only the user can settle is left as the column's `question`."""
    column = table.columns[variable.name]
    if recoded := _recoded(column, variable, summary, spec):
        return replace(column, question=recoded)
    if column.kind != "number":
        return column
    column = as_meant(table, column, spec)
    if (asked := column.question) is None:
        return _in_model_unit(table, column, variable, summary, spec)
    # A model cannot leave a column out, but it can go without it.
    choices = [{"absent": one["exclude"]} if "exclude" in one else one for one in asked.choices]
    return replace(column, question=asked.but(choices=choices))


def _recoded(
    column: Column, variable: Variable, summary: VariableSummary, spec: FileSpec
) -> Question | None:
    """A category under other names, or 0 and 1 written as 1 and 2."""
    name = column.name
    named = (level for k, level in enumerate(variable.levels) if k not in variable.unnamed)
    trained = tuple(level for level in named if level != NONE_YET)
    trained = trained or tuple(f"{code:g}" for code in summary.codes)
    if (
        len(trained) < 2
        or not 0 < len(column.texts) <= MOST_LEVELS
        or (column.kind == "number" and np.nansum(column.numbers % 1))
    ):
        return None
    numeric = column.kind == "number" and not np.isnan(column.numbers).any()
    codes, written = levels_of(column if numeric else replace(column, kind="category"))
    counts = rows_by_code(codes, len(written))
    unseen = [
        k
        for k in np.flatnonzero(np.isnan(positions_among(written, trained)))
        if not spec.is_real(name, written[k])
    ]
    # Beside all of the named levels, another may well be one that was too rare to name.
    if not unseen or (variable.unnamed and len(written) - len(unseen) >= len(trained)):
        return None
    about = finding(
        "ask_level", column=name, value=written[max(unseen, key=counts.__getitem__)], levels=trained
    )
    new_levels = {name: [written[k] for k in unseen]}
    as_written = {"real": new_levels}
    if numeric:
        # A count may well reach further than it did, but it does not lose its zeros.
        as_many_levels = counts.sum() >= _MANY and len(written) == len(trained)
        for shift in (-1, 1):
            meant = [f"{float(level) + shift:g}" for level in written]
            if (len(trained) == 2 or as_many_levels) and set(meant) <= set(trained):
                pairs = dict(zip(written, meant, strict=True))
                if len(trained) == 2:
                    return _two_ways(about, pairs, trained, counts, summary, as_written)
                return question(about, {"same": {name: pairs}}, as_written)
        return None
    if counts[unseen].sum() < max(_FEW, _MANY_UNSEEN * counts.sum()):
        return None
    if len(written) == len(trained) == 2:
        pairs = dict(zip(written, likely_levels(written[0], written, trained), strict=True))
        return _two_ways(about, pairs, trained, counts, summary, {"missing": new_levels})
    level = about.facts["value"]
    if counts[written.index(level)] < max(_FEW, _COMMON_LEVEL * counts.sum()):
        return None
    choices: list[Answers] = [
        {"same": {name: {level: one}}} for one in likely_levels(level, written, trained)
    ]
    similar = similar_names(level, trained, _SPELT_ALIKE)
    choices.insert(len(similar) or len(written) == len(trained), {"missing": {name: [level]}})
    return question(about, *choices, supported=bool(similar))


def _two_ways(
    about: Finding,
    pairs: dict[str, str],
    trained: Sequence[str],
    counts: Ints,
    summary: VariableSummary,
    otherwise: Answers,
) -> Question:
    """Either value may be either of the model's. Spelling tells, or which is the commoner in both."""
    swapped = {value: trained[trained.index(meant) - 1] for value, meant in pairs.items()}
    supported = any(
        not value.isdigit() and similar_names(value, [meant], _SPELT_ALIKE)
        for value, meant in pairs.items()
    )
    first_share = summary.shares[0] if len(summary.shares) == 2 else 0.5
    if summary.mean is not None:
        first_share = (float(trained[1]) - summary.mean) / (float(trained[1]) - float(trained[0]))
    majorities = counts[0] / counts.sum() - 0.5, first_share - 0.5
    if not supported and counts.sum() >= _MANY and min(map(abs, majorities)) > _CLEAR_MAJORITY:
        supported = True
        if (next(iter(pairs.values())) == trained[0]) != (majorities[0] * majorities[1] > 0):
            pairs, swapped = swapped, pairs
    choices = [{"same": {about.facts["column"]: one}} for one in (pairs, swapped)]
    return question(about, *choices, otherwise, supported=supported)


def _in_model_unit(
    table: Table, column: Column, variable: Variable, summary: VariableSummary, spec: FileSpec
) -> Column:
    name, concept = variable.name, dictionary().concepts.get(variable.concept)
    stated = next((spec.units[key] for key in find_names(spec.units, [name])), None)
    needed = variable.unit or split_unit(name)[1]
    written = stated or column.unit
    if written == "%" and not needed and summary.high <= _LARGEST_FRACTION:
        needed = "fraction"
    factors = _factors(concept, needed)
    values = column.values[:: 1 + len(column.codes) // _ENOUGH]
    values, centiles = values[values > 0], summary.centiles
    as_it_is = {"units": {name: needed or SAME_UNIT}}
    if written and needed:
        unit = (concept and concept.unit_called(written)) or written
        if (
            spelling(unit) == spelling(needed)
            or factors.get(unit) == 1
            or written == SAME_UNIT
            or (unit == "L" and unit not in factors)
        ):
            return column
        units = [unit] if unit in factors else []
        about = finding("ask_written_unit", column=name, written=written, needed=needed)
        # The model's unit may have been a guess. Values that fit only as they are say more.
        if (
            units
            and not stated
            and centiles
            and len(values) >= _FEW
            and _inside(values, centiles) > _NEARLY_ALL
            and _inside(values * factors[unit], centiles) < _MOST
        ):
            return replace(
                column,
                question=question(about, as_it_is, {"units": {name: unit}, "convert_units": True}),
            )
    else:
        if stated or centiles is None or not len(values):
            return column
        units = _better_units(values, variable, summary, centiles, factors)
        if not units and not _off_scale(values, variable, summary, centiles, concept):
            return column
        units = units if needed else []
        about = finding(
            "ask_unit",
            column=name,
            median=float(np.median(values)),
            low=centiles.low,
            high=centiles.high,
            units=units,
            needed=needed,
        )
    if spec.convert_units and len(units) == 1:
        cells = table.cells(
            column, ~column.missing, finding("converted", unit=needed, written=units[0])
        )
        return replace(
            column,
            numbers=(column.numbers * factors[units[0]]).round(10),
            changed=(*column.changed, cells),
        )
    conversions = [
        {"convert_units": True} | ({"units": {name: unit}} if len(units) > 1 else {})
        for unit in units
    ]
    return replace(column, question=question(about, *conversions, as_it_is, {"absent": [name]}))


def _factors(concept: Concept | None, unit: str) -> dict[str, float]:
    """From each unit to the model's; if the model's was left open, to any of them."""
    if concept is None:
        return {"fraction": {"%": 0.01}, "%": {"fraction": 100.0}}.get(unit, {})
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
        strays = _inside(values, centiles) < _MOST
    # Two names for one size, such as mL and mL/day, are one choice.
    unit_of = {factor: unit for unit, factor in reversed(factors.items()) if factor != 1}
    distance = {factor: abs(np.log(median * factor / centiles.median)) for factor in (1, *unit_of)}
    closer = [factor for factor in unit_of if distance[factor] < distance[1]]
    if not strays:
        # A skewed variable such as CRP spans so much that tenfold values still overlap it.
        shifted = len(values) >= _MANY and distance[1] > np.log(_SHIFTED)
        return [unit_of[f] for f in closer if shifted and distance[f] < np.log(_SLACK)]
    snug = [unit_of[factor] for factor in closer if _inside(values * factor, centiles) >= _SNUG]
    return snug or [unit_of[f] for f in closer if _inside(values * f, centiles, _SLACK) >= _MOST]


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
        reach = max(_LONE_SLACK, np.sqrt(centiles.high / centiles.low))
        lowest = min(summary.low / _LONE_SLACK, centiles.low / reach)
        highest = max(centiles.high * reach, summary.high * _SLACK)
        return bool(outside(median, (lowest, highest)))
    off_centre = abs(np.log(median / centiles.median)) > np.log(_OFF_CENTRE)
    far = off_centre and _inside(values, centiles) < _MOST
    never_seen = outside(values, (summary.low, summary.high)).mean() > _MOST
    return bool(far or (never_seen and len(values) >= _MANY))
