"""Telling that a model file learned from these patients, although it identifies none of them.

A mark is one digest of five patients together. Only someone who has all five can make it again.
Marks are made from a few columns at a time, since another file may have a column more or fewer.
"""

import hashlib
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import episode_order
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.support.frozen import Frozen
from pdrisk.tables.lookup import label_key
from pdrisk.tables.names import spelling, split_unit

_MOST_MARKS, _MOST_VIEWS = 50, 6
_DISTINCT = 0.95  # of the patients' values, or strangers would share them
_FEWEST_COLUMNS = 3  # of values, so that those of five patients are too many to guess
_WHO, _WHEN = "(patient)", "(start)"


class Marks(Frozen):
    columns: tuple[str, ...]
    digests: tuple[str, ...]  # no patient is in two


def marks_of(cohort: Cohort) -> tuple[Marks, ...]:
    known = _known(cohort)
    return tuple(
        Marks(
            columns=view,
            digests=sorted(_digests(known[view], FEWEST_PATIENTS * _MOST_MARKS)[::FEWEST_PATIENTS]),
        )
        for view in _views(known)
    )


def has_marks(cohort: Cohort, marks: Collection[Marks]) -> bool:
    known = _known(cohort) if marks else pd.DataFrame()
    views = {one.columns for one in marks if set(one.columns) <= set(known)}
    return any(not _all(marks).isdisjoint(_digests(known[list(view)])) for view in views)


def share_marks(ours: Collection[Marks], theirs: Collection[Marks]) -> bool:
    return not _all(ours).isdisjoint(_all(theirs))


def _all(marks: Collection[Marks]) -> set[str]:
    return {digest for one in marks for digest in one.digests}


def _known(cohort: Cohort) -> pd.DataFrame:
    """Of each patient, at their first row."""
    order = episode_order(cohort.patients)
    patients = cohort.patients.take(
        order[np.unique(cohort.patients.group[order], return_index=True)[1]]
    )
    frame = patients.frame()
    known = {
        spelling(split_unit(one.name)[0]): frame[one.name]
        for one in patients.variables
        if not one.derived and one.name not in cohort.spec.people
    }
    if cohort.spec.patient and cohort.clock.dated and patients.time is not None:
        known |= {_WHO: list(map(label_key, patients.label)), _WHEN: np.floor(patients.time)}
    return pd.DataFrame(known)


def _views(known: pd.DataFrame) -> Iterator[list[str]]:
    """Each column in turn, from the most varied, with as many of the next as tell patients apart."""
    if _WHO in known:
        yield [_WHO, _WHEN]
    counts = known.drop(columns=[_WHO, _WHEN], errors="ignore").nunique().sort_index()
    ranked = list(counts.sort_values(ascending=False, kind="stable").index)
    for first in range(_MOST_VIEWS):
        for last in range(first + _FEWEST_COLUMNS, len(ranked) + 1):
            if (~known.duplicated(ranked[first:last])).mean() >= _DISTINCT:
                yield sorted(ranked[first:last])
                break


def _digests(known: pd.DataFrame, most: int | None = None) -> list[str]:
    """Of each five who are neighbours in the order of their own digests, which a later file keeps."""
    keys = np.unique(pd.util.hash_pandas_object(known, index=False))[:most]
    return [
        hashlib.sha256(keys[first : first + FEWEST_PATIENTS].tobytes()).hexdigest()[:12]
        for first in range(len(keys) - FEWEST_PATIENTS + 1)
    ]
