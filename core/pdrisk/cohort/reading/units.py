"""Units written in the cells of a column of numbers."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Bools, Floats
from pdrisk.cohort.reading.draft import Draft
from pdrisk.cohort.reading.periods import DAYS_IN
from pdrisk.cohort.reading.words import fold

# Values with a unit and without are on one scale unless their medians are this far apart.
_OTHER_SCALE = 5


@dataclass(frozen=True)
class InOneUnit:
    values: Floats  # NaN where a text is in a unit that cannot be converted
    unit: str = ""
    note: str = ""
    question: str = ""


def in_one_unit(draft: Draft, values: Floats) -> InOneUnit:
    units = _by_unit(draft)
    if not units:
        return InOneUnit(values)
    main = next(iter(units))
    bare = ~np.isnan(values) & ~np.any(list(units.values()), axis=0)
    if len(units) == 1 and not _other_scale(values[bare], values[units[main]]):
        return InOneUnit(values, main, f"The unit {main} is written in the cells.")
    if units.keys() <= DAYS_IN.keys() and not bare.any():
        main = max(units, key=DAYS_IN.__getitem__)
        factors = sum(texts * DAYS_IN[unit] / DAYS_IN[main] for unit, texts in units.items())
        return InOneUnit(values * factors, main, f"Durations were converted to {main}.")
    others = ~np.isnan(values) & ~units[main]
    question = (
        f"Column {draft.name!r} mixes units: {draft.cite(units[main])} in {main}, but "
        f"{draft.cite(others)} in another or in none. Convert them to one unit in the file."
    )
    return InOneUnit(np.where(others, np.nan, values), main, question=question)


def _by_unit(draft: Draft) -> dict[str, Bools]:
    """The texts in each unit, commonest first. Spellings that differ in case are one unit."""
    spellings: dict[str, str] = {}
    units: dict[str, Bools] = {}
    for unit, positions in sorted(draft.numbers.with_unit.items()):
        spelling = spellings.setdefault(fold(unit).replace(" ", "").replace("μ", "u"), unit)
        units.setdefault(spelling, np.zeros_like(draft.known))[positions] = True
    return dict(sorted(units.items(), key=lambda item: -draft.rows(item[1])))


def _other_scale(bare: Floats, labelled: Floats) -> bool:
    bare, labelled = (np.abs(each[np.abs(each) > 0]) for each in (bare, labelled))
    if not len(bare) or not len(labelled):
        return False
    low, high = sorted((bare, labelled), key=lambda each: float(np.median(each)))
    return bool(np.median(high) > _OTHER_SCALE * np.median(low) and high.min() > low.max())
