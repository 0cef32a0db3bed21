"""Variables from what is known of a patient at a prediction: that day and earlier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from pdrisk.cohort.patients import Derivation, Patients
from pdrisk.errors import InputError
from pdrisk.record.facts import Facts, Known, moments_of
from pdrisk.record.record import Record
from pdrisk.support.arrays import Floats, Ints

NONE_YET = "none yet"  # the last level of an episode's category


@dataclass(frozen=True)
class History:
    """An export's dated tables."""

    records: Mapping[tuple[str, str], Facts]  # see `Record.facts`
    registered: Ints  # for each `Patients.row`, the patient as the records number them, or -1

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record.facts, record.registered)

    def known(self, key: tuple[str, str], patients: Patients) -> Known:
        return self.records[key].known_at(
            moments_of(self.registered[patients.row], patients.time), patients.clock
        )

    def filled(self, patients: Patients) -> Patients:
        """With the variables that come from these tables, as known at each row's time."""
        values = patients.values.copy(order="F")
        known = cache(lambda key: self.known(key, patients))
        for place, variable in enumerate(patients.variables):
            if not (variable.table and variable.source in self.records):
                continue
            rule = variable.rule
            if rule == "latest" and variable.kind == "category":  # it does not grow old
                rule = "last"
            column = np.array(getattr(known(variable.source), rule), float)
            if variable.levels[-1:] == (NONE_YET,) and (variable.table, "") in self.records:
                none = (known((variable.table, "")).so_far == 0) & np.isnan(column)
                column[none] = len(variable.levels) - 1
            unplaced = (self.registered[patients.row] < 0) | np.isnan(np.asarray(patients.time))
            values[:, place] = np.where(unplaced, np.nan, column)
        return replace(patients, values=np.ascontiguousarray(values))


def episode_order(patients: Patients) -> Ints:
    """Rows by patient and time. A day's episodes go by their values, never by the file's order."""
    moments = moments_of(patients.group, patients.time)
    _, moment, counts = np.unique(moments, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[moment] > 1)
    # The last key decides first: an episode added to a day has a higher count, so it stays last.
    counted = [v.rule == "so_far" for v in patients.variables]
    keys = patients.values[tied][:, np.argsort(counted, kind="stable")]
    rank = np.zeros(len(patients), int)
    rank[tied[np.lexsort(keys.T)]] = np.arange(len(tied))
    return np.lexsort((rank, moment))


def with_history(patients: Patients) -> Patients:
    """The same rows, with whatever depends on a patient's other episodes worked out afresh."""
    values = patients.values.copy()
    for place, variable in enumerate(patients.variables):
        if variable.derivation and not variable.table and variable.rule != "elapsed":
            values[:, place] = _history(patients, variable.derivation)
    return replace(patients, values=values)


def _history(patients: Patients, derivation: Derivation) -> Floats:
    """Where the predictions are made at episodes or visits, those are their own dated table."""
    moments = moments_of(patients.group, patients.time)
    episodes = Facts.of_episodes(moments)
    if derivation.rule in ("average", "change"):
        results = Facts.of_results(
            moments, patients.values[:, _places(patients)[derivation.column]], True
        )
        return getattr(results.known_at(moments, patients.clock), derivation.rule)
    if derivation.rule in ("so_far", "recent"):
        return getattr(episodes.known_at(moments, patients.clock), derivation.rule)
    today = np.searchsorted(episodes.moments, moments)
    previous = episodes.moments[today - 1]
    has_previous = (today > 0) & (previous.real == moments.real)
    if derivation.rule == "since_last":
        return np.where(has_previous, (moments - previous).imag * patients.clock.days, np.nan)
    level = patients.values[:, _places(patients)[derivation.column]]
    seen = today + 1j * np.nan_to_num(level, nan=-1)
    again = np.isin(np.searchsorted(episodes.moments, previous) + 1j * seen.imag, seen)
    return np.where(np.isnan(level), np.nan, has_previous & again)


def later(patients: Patients, by: Floats) -> Patients:
    """Each row moved on by that time: every time since something too, but not yet its history."""
    values = patients.values.copy()
    for place, variable in enumerate(patients.variables):
        if (derivation := variable.derivation) and derivation.rule == "elapsed":
            values[:, place] += by * patients.clock.days / derivation.per
        elif variable.rule == "since_last" and variable.table:
            values[:, place] += by * patients.clock.days
    return replace(patients, values=values, time=np.asarray(patients.time) + by)


def _places(patients: Patients) -> dict[str, int]:
    return {variable.name: place for place, variable in enumerate(patients.variables)}


def with_episode(patients: Patients, position: int, time: float) -> Patients:
    """The episodes up to `time` of the patient on row `position`, and then one more at `time`.

    The new episode is like the latest one. Its `row` is -1.
    """
    theirs = patients.take(own_rows(patients, position))
    if theirs.time is None or not (past := np.flatnonzero(theirs.time <= time)).size:
        raise InputError("The new episode comes before the patient's first. Choose a later time.")
    wait = np.append(np.zeros(len(past)), time - theirs.time[past[-1]])
    longer = later(theirs.take(np.append(past, past[-1])), wait)
    longer = replace(longer, row=np.append(theirs.row[past], -1))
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
