"""Variables computed from a patient's episodes, on that day and earlier only."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pdrisk.cohort.patients import Derivation, Patients
from pdrisk.errors import InputError
from pdrisk.support.arrays import Floats, Ints

SIX_MONTHS = 183  # days


def episode_order(patients: Patients) -> Ints:
    """Rows by patient and time. A day's episodes go by their values, never by the file's order."""
    moments = _moments(patients)
    _, moment, counts = np.unique(moments, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[moment] > 1)
    # The last key decides first: an episode added to a day has a higher count, so it stays last.
    counted = [bool(v.derivation and v.derivation.rule == "so_far") for v in patients.variables]
    keys = patients.values[tied][:, np.argsort(counted, kind="stable")]
    rank = np.zeros(len(patients), int)
    rank[tied[np.lexsort(keys.T)]] = np.arange(len(tied))
    return np.lexsort((rank, moment))


def _moments(patients: Patients) -> np.ndarray:
    """NumPy sorts and searches complex numbers by their real part first: patient, then time."""
    time = np.zeros(len(patients)) if patients.time is None else np.nan_to_num(patients.time)
    return patients.group + 1j * time


def with_history(patients: Patients) -> Patients:
    """The same rows, with whatever depends on a patient's other episodes worked out afresh."""
    values = patients.values.copy()
    for place, variable in enumerate(patients.variables):
        if variable.derivation is not None and variable.derivation.rule != "elapsed":
            values[:, place] = _history(patients, variable.derivation)
    return replace(patients, values=values)


def _history(patients: Patients, derivation: Derivation) -> Floats:
    moments = _moments(patients)
    ordered = np.sort(moments)
    first = np.searchsorted(ordered.real, patients.group)
    today = np.searchsorted(ordered, moments)
    after_today = np.searchsorted(ordered, moments, side="right")
    previous, has_previous = ordered[today - 1], today > first
    if derivation.rule == "so_far":
        return (after_today - first).astype(float)
    if derivation.rule == "recent":
        since = moments - 1j * SIX_MONTHS / patients.clock.days
        return (after_today - np.searchsorted(ordered, since)).astype(float)
    if derivation.rule == "since_last":
        return np.where(has_previous, (moments - previous).imag * patients.clock.days, np.nan)
    level = patients.values[:, _places(patients)[derivation.column]]
    seen = today + 1j * np.nan_to_num(level, nan=-1)
    again = np.isin(np.searchsorted(ordered, previous) + 1j * seen.imag, seen)
    return np.where(np.isnan(level), np.nan, has_previous & again)


def _places(patients: Patients) -> dict[str, int]:
    return {variable.name: place for place, variable in enumerate(patients.variables)}


def with_episode(
    patients: Patients, position: int, time: float, changes: Mapping[str, float] | None = None
) -> Patients:
    """The episodes up to `time` of the patient on row `position`, and then one more at `time`.

    The new episode is like the latest one but for `changes`; a category is given by its position
    in `levels`. Its `row` is -1.
    """
    theirs = patients.take(np.flatnonzero(patients.group == patients.group[position]))
    theirs = theirs.take(episode_order(theirs))
    if theirs.time is None or not (past := np.flatnonzero(theirs.time <= time)).size:
        raise InputError("The new episode comes before the patient's first. Choose a later time.")
    longer = theirs.take(np.append(past, past[-1]))
    for place, variable in enumerate(patients.variables):
        if (derivation := variable.derivation) is not None and derivation.rule == "elapsed":
            longer.values[-1, place] += (
                (time - theirs.time[past[-1]]) * patients.clock.days / derivation.per
            )
    for name, value in (changes or {}).items():
        longer.values[-1, _places(patients)[name]] = value
    longer = replace(
        longer, time=np.append(theirs.time[past], time), row=np.append(theirs.row[past], -1)
    )
    longer.values[-1] = with_history(longer).values[-1]
    return longer


def own_rows(patients: Patients, position: int) -> Ints:
    """The episodes of the patient on that row, in time order."""
    rows = np.flatnonzero(patients.group == patients.group[position])
    return rows[episode_order(patients.take(rows))]


def latest_rows(patients: Patients) -> Ints:
    """Each patient's latest episode."""
    order = episode_order(patients)
    return order[np.append(np.diff(patients.group[order]) != 0, True)]
