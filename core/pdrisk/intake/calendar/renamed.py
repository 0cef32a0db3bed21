"""One test under two names: a name stops as another starts, or two names are one concept."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.clinical.dictionary import concept_named
from pdrisk.record.dated import DatedTable
from pdrisk.record.facts import Facts
from pdrisk.tables.lookup import similar_names
from pdrisk.tables.names import split_unit

_FEWEST_PATIENTS = 3
_SELDOM = 0.1  # of the rarer one's rows share a patient's day with the other, or overlap it in time
_LONGEST_HANDOVER = 200  # days
_BY_CHANCE = 1e-6
_FEWEST_TO_CORRELATE, _MANY = 10, 100  # patients
_CLEAR, _CLOSE = 2.5, 0.6  # standard errors, and a rank correlation
_ALIKE = 1.5  # times, between the medians


class Renamed(NamedTuple):
    name: str
    other: str  # the later, or the rarer
    day: float  # on which that first appears
    supported: bool


def renamed_tests(dated: DatedTable, today: float) -> Iterator[Renamed]:
    moments = {name: dated.moments[rows] for name, rows in dated.filled_rows.items()}
    moments = {name: one[(one.real >= 0) & (one.imag <= today)] for name, one in moments.items()}
    spans = {
        name: np.quantile(one.imag, [0, _SELDOM / 10, 1 - _SELDOM / 10])
        for name, one in moments.items()
        if len(one) >= _FEWEST_PATIENTS
    }
    concepts = {name: concept_named(split_unit(name)[0]) for name in spans}
    ordered = sorted(spans, key=lambda name: (spans[name][1], -len(moments[name]), name))
    for name, other in combinations(ordered, 2):
        one_concept = concepts[name] and concepts[name] == concepts[other]
        gap = spans[other][1] - spans[name][2]
        if not (one_concept or abs(gap) <= _LONGEST_HANDOVER < spans[other][1] - spans[name][1]):
            continue
        fewer = min(len(moments[name]), len(moments[other]))
        if np.isin(moments[other], moments[name]).sum() > _SELDOM * fewer:
            continue
        if one_concept:
            yield Renamed(name, other, spans[other][0], supported=True)
        elif not (concepts[name] and concepts[other]) and _hands_over(
            moments[name], moments[other], spans[other][1]
        ):
            carries_on = True if similar_names(other, [name]) else _carries_on(dated, name, other)
            if carries_on is not False:
                yield Renamed(name, other, spans[other][0], bool(carries_on))


def _hands_over(first: np.ndarray, second: np.ndarray, day: float) -> bool:
    before, after = (len(np.unique(one.real)) for one in (first, second))
    overlap = (first.imag > day).sum() > _SELDOM * min(len(first), len(second))
    return not overlap and comb(before + after, min(after, 20)) > 1 / _BY_CHANCE


def _carries_on(dated: DatedTable, *names: str) -> bool | None:
    """Whether patients' first results under one name follow their last under the other. None: too few tell."""
    tests = dated.recorded(dated.reading, {name: name for name in names}).values()
    if any(one.column.kind != "number" or one.column.missing.all() for one in tests):
        return False
    low, high = sorted(abs(np.nanmedian(one.column.values)) for one in tests)
    old, new = (Facts.of_results(dated.moments[one.rows], one.column.values, True) for one in tests)
    last, first = (pd.Series(one.values).groupby(one.moments.real) for one in (old, new))
    both = pd.concat([last.last(), first.first()], axis=1).dropna()
    if len(both) < _FEWEST_TO_CORRELATE:
        return None if high <= _ALIKE * low else False
    if (follows := both.corr("spearman").iloc[0, 1]) * np.sqrt(len(both)) > _CLEAR:
        return True if high <= _ALIKE * low else None if follows > _CLOSE else False
    return None if high <= _ALIKE * low and len(both) < _MANY else False
