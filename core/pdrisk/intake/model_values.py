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
from pdrisk.intake.checks.values import as_meant
from pdrisk.record.spec import FileSpec
from pdrisk.support.arrays import Floats, Ints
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
    name, ours = (
        column.name,
        tuple(
            level
            for k, level in enumerate(variable.levels)
            if k not in variable.unnamed and level != NONE_YET
        )
        or tuple(f"{code:g}" for code in summary.codes),
    )
    if (
        len(ours) < 2
        or not 0 < len(column.texts) <= 200
        or (column.kind == "number" and np.nansum(column.numbers % 1))
    ):
        return None
    numeric = column.kind == "number" and not np.isnan(column.numbers).any()
    codes, theirs = levels_of(column if numeric else replace(column, kind="category"))
    counts = np.bincount(codes + 1, minlength=len(theirs) + 1)[1:]
    unseen = [
        k
        for k in np.flatnonzero(np.isnan(positions_among(theirs, ours)))
        if not spec.is_real(name, theirs[k])
    ]
    # Beside all of the named levels, another may well be one that was too rare to name.
    if not unseen or (variable.unnamed and len(theirs) - len(unseen) >= len(ours)):
        return None
    about = finding(
        "ask_level", column=name, value=theirs[max(unseen, key=counts.__getitem__)], levels=ours
    )
    as_written = {"real": {name: [theirs[k] for k in unseen]}}
    if numeric:
        # A count may well reach further than it did, but it does not lose its zeros.
        telling = len(ours) == 2 or (counts.sum() >= _MANY and len(theirs) == len(ours))
        for shift in (-1, 1):
            meant = [f"{float(level) + shift:g}" for level in theirs]
            if telling and set(meant) <= set(ours):
                pairs = dict(zip(theirs, meant, strict=True))
                if len(ours) == 2:
                    return _two_ways(about, pairs, ours, counts, summary, as_written)
                return question(about, {"same": {name: pairs}}, as_written)
        return None
    if counts[unseen].sum() < max(_FEW, 0.2 * counts.sum()):
        return None
    if len(theirs) == len(ours) == 2:
        pairs = dict(zip(theirs, likely_levels(theirs[0], theirs, ours), strict=True))
        return _two_ways(
            about, pairs, ours, counts, summary, {"missing": {name: [theirs[k] for k in unseen]}}
        )
    level = about.facts["value"]
    if counts[theirs.index(level)] < max(_FEW, 0.05 * counts.sum()):
        return None
    choices: list[Answers] = [
        {"same": {name: {level: one}}} for one in likely_levels(level, theirs, ours)
    ]
    choices.insert(
        len(similar_names(level, ours, 0.7)) or len(theirs) == len(ours),
        {"missing": {name: [level]}},
    )
    return question(about, *choices, supported=bool(similar_names(level, ours, 0.7)))


def _two_ways(
    about: Finding,
    pairs: dict[str, str],
    ours: Sequence[str],
    counts: Ints,
    summary: VariableSummary,
    otherwise: Answers,
) -> Question:
    """Either value may be either of the model's. Spelling tells, or which is the commoner in both."""
    turned = {value: ours[ours.index(meant) - 1] for value, meant in pairs.items()}
    supported = any(
        not value.isdigit() and similar_names(value, [meant], 0.7) for value, meant in pairs.items()
    )
    first = summary.shares[0] if len(summary.shares) == 2 else 0.5
    if summary.mean is not None:
        first = (float(ours[1]) - summary.mean) / (float(ours[1]) - float(ours[0]))
    leads = counts[0] / counts.sum() - 0.5, first - 0.5
    if not supported and counts.sum() >= _MANY and min(map(abs, leads)) > _CLEAR_MAJORITY:
        supported = True
        if (next(iter(pairs.values())) == ours[0]) != (leads[0] * leads[1] > 0):
            pairs, turned = turned, pairs
    choices = [{"same": {about.facts["column"]: one}} for one in (pairs, turned)]
    return question(about, *choices, otherwise, supported=supported)


def _in_model_unit(
    table: Table, column: Column, variable: Variable, summary: VariableSummary, spec: FileSpec
) -> Column:
    name, concept = variable.name, dictionary().concepts.get(variable.concept)
    stated, needed = (
        next((spec.units[key] for key in find_names(spec.units, [name])), None),
        variable.unit or split_unit(name)[1],
    )
    written = stated or column.unit
    if written == "%" and not needed and summary.high <= 1.5:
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
        units = [unit] * (unit in factors)
        about = finding("ask_written_unit", column=name, written=written, needed=needed)
        # The model's unit may have been a guess. Values that fit only as they are say more.
        if (
            units
            and not stated
            and centiles
            and len(values) >= _FEW
            and _inside(values, centiles) > 0.9
            and _inside(values * factors[unit], centiles) < 0.5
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
