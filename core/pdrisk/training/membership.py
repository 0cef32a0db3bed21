"""Telling that a model file learned from these patients, although it identifies none of them.

A mark is one digest of five patients together. Only someone who has all five can make it again.
"""

import hashlib
from collections.abc import Collection

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import episode_order
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.tables.lookup import label_key

_MOST_MARKS = 100
_DISTINCT = 0.95  # of the patients' values, or strangers would share them


def marks_of(cohort: Cohort) -> tuple[str, ...]:
    """No patient is in two."""
    return tuple(sorted(_every_mark(cohort, FEWEST_PATIENTS * _MOST_MARKS)[::FEWEST_PATIENTS]))


def has_marks(cohort: Cohort, marks: Collection[str]) -> bool:
    return bool(marks) and not set(marks).isdisjoint(_every_mark(cohort))


def _every_mark(cohort: Cohort, most: int | None = None) -> list[str]:
    """Of each five who are neighbours in the order of their own digests, which a later file keeps."""
    order = episode_order(cohort.patients)
    patients = cohort.patients.take(
        order[np.unique(cohort.patients.group[order], return_index=True)[1]]
    )
    if cohort.spec.patient and cohort.clock.dated and patients.time is not None:
        known = pd.DataFrame(
            {"who": map(label_key, patients.label), "day": np.floor(patients.time)}
        )
    else:
        known = patients.frame()[sorted(one.name for one in patients.variables if not one.derived)]
    keys = np.unique(pd.util.hash_pandas_object(known, index=False)) if known.size else np.empty(0)
    if len(keys) < _DISTINCT * len(patients):
        return []
    return [
        hashlib.sha256(keys[first : first + FEWEST_PATIENTS].tobytes()).hexdigest()[:12]
        for first in range(len(keys[:most]) - FEWEST_PATIENTS + 1)
    ]
