"""What is known of a patient at a prediction: their dated rows of that day and earlier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Derivation, Patients
from pdrisk.errors import InputError
from pdrisk.record.clock import Clock
from pdrisk.support.arrays import Bools, Floats, Ints

SIX_MONTHS, YEAR = 183, 365  # days. A result of more than a year ago is too old to count
NONE_YET = "none yet"  # the last level of an episode's category


@dataclass(frozen=True)
class Records:
    """Episodes, or one variable's results, in the order of patient and time."""

    moments: np.ndarray  # see `moments_of`
    values: Floats

    @classmethod
    def of_episodes(cls, moments: np.ndarray) -> Self:
        return cls(np.sort(moments), np.ones(len(moments)))

    @classmethod
    def of_results(cls, moments: np.ndarray, values: Floats, numbers: bool) -> Self:
        """One a day, whatever the file's order: the mean of numbers, or the last of the levels."""
        known = np.flatnonzero(~np.isnan(values))
        if not len(known):
            return cls(moments[known], values[known])
        known = known[np.argsort(moments[known], kind="stable")]
        moments, values = moments[known], values[known]
        firsts = np.flatnonzero(np.append(True, moments[1:] != moments[:-1]))
        if not numbers:
            return cls(moments[firsts], np.maximum.reduceat(values, firsts))
        return cls(
            moments[firsts],
            (np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values))).round(10),
        )

    def beside(self, others: Self) -> Self:
        """With the others too, on days that have none of these."""
        moments, first = np.unique(np.append(self.moments, others.moments), return_index=True)
        return type(self)(moments, np.append(self.values, others.values)[first])

    def own(self, patient: int) -> tuple[Floats, Floats]:
        """One patient's times and values."""
        rows = slice(*np.searchsorted(self.moments.real, [patient, patient + 1]))
        return self.moments.imag[rows], self.values[rows]

    def known_at(self, moments: np.ndarray, clock: Clock) -> "Known":
        return Known(self, moments, clock.days)


@dataclass(frozen=True)
class Known:
    """For each prediction, its patient's records up to then. Derivations name these properties."""

    records: Records
    moments: np.ndarray
    days: float  # in the clock's unit

    @cached_property
    def _end(self) -> Ints:
        return np.searchsorted(self.records.moments, self.moments, "right")

    def _since(self, days: float) -> Ints:
        return np.searchsorted(self.records.moments, self.moments - 1j * (days / self.days))

    @cached_property
    def _year(self) -> Ints:
        return self._since(YEAR)

    def _at(self, values: Floats, places: Ints, known: Bools) -> Floats:
        return np.append(values, np.nan)[np.where(known, places, -1)]

    @cached_property
    def so_far(self) -> Ints:
        return self._end - np.searchsorted(self.records.moments.real.copy(), self.moments.real)

    @property
    def recent(self) -> Ints:
        return self._end - self._since(SIX_MONTHS)

    @property
    def since_last(self) -> Floats:
        last = self._at(self.records.moments.imag, self._end - 1, self.so_far > 0)
        return np.floor((self.moments.imag - last) * self.days + 1e-6)

    @property
    def last(self) -> Floats:
        """However long ago."""
        return self._at(self.records.values, self._end - 1, self.so_far > 0)

    @property
    def latest(self) -> Floats:
        return self._at(self.records.values, self._end - 1, self._end > self._year)

    @property
    def average(self) -> Floats:
        # Summed for each patient apart, so that not even rounding depends on anything else.
        values, any_ = self.records.values, self._end > self._year
        sums = pd.Series(values).groupby(self.records.moments.real, sort=False).cumsum().to_numpy()
        total = self._at(sums, self._end - 1, any_) - self._at(sums - values, self._year, any_)
        return (total / (self._end - self._year)).round(8)

    @property
    def change(self) -> Floats:
        """From the first of the year's results to the latest."""
        return (
            self.latest - self._at(self.records.values, self._year, self._end > self._year + 1)
        ).round(8)


@dataclass(frozen=True)
class History:
    """An export's dated tables."""

    records: Mapping[
        tuple[str, str], Records
    ]  # by table and column; "" for the episodes themselves
    whose: Ints  # for each `Patients.row`, the patient as the records number them, or -1

    def known(self, key: tuple[str, str], patients: Patients) -> Known:
        return self.records[key].known_at(
            moments_of(self.whose[patients.row], patients.time), patients.clock
        )

    def filled(self, patients: Patients) -> Patients:
        """With the variables that come from these tables, as known at each row's time."""
        values, known = (
            patients.values.copy(order="F"),
            cache(lambda key: self.known(key, patients)),
        )
        for place, variable in enumerate(patients.variables):
            if (rule := variable.derivation) and (key := (rule.table, rule.column)) in self.records:
                if variable.kind == "number":
                    values[:, place] = getattr(known(key), rule.rule)
                else:
                    values[:, place] = known(key).last
                    if variable.levels[-1] == NONE_YET and (rule.table, "") in self.records:
                        none = (known((rule.table, "")).so_far == 0) & np.isnan(values[:, place])
                        values[none, place] = len(variable.levels) - 1
                values[
                    (self.whose[patients.row] < 0) | np.isnan(np.asarray(patients.time)), place
                ] = np.nan
        return replace(patients, values=np.ascontiguousarray(values))


def episode_order(patients: Patients) -> Ints:
    """Rows by patient and time. A day's episodes go by their values, never by the file's order."""
    moments = moments_of(patients.group, patients.time)
    _, moment, counts = np.unique(moments, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[moment] > 1)
    # The last key decides first: an episode added to a day has a higher count, so it stays last.
    counted = [bool(v.derivation and v.derivation.rule == "so_far") for v in patients.variables]
    keys = patients.values[tied][:, np.argsort(counted, kind="stable")]
    rank = np.zeros(len(patients), int)
    rank[tied[np.lexsort(keys.T)]] = np.arange(len(tied))
    return np.lexsort((rank, moment))


def moments_of(patient: Ints, time: Floats | None) -> np.ndarray:
    """NumPy sorts and searches complex numbers by their real part first: patient, then time."""
    return patient + 1j * (0 if time is None else np.nan_to_num(time))


def with_history(patients: Patients) -> Patients:
    """The same rows, with whatever depends on a patient's other episodes worked out afresh."""
    values = patients.values.copy()
    for place, variable in enumerate(patients.variables):
        if variable.derivation and not variable.table and variable.derivation.rule != "elapsed":
            values[:, place] = _history(patients, variable.derivation)
    return replace(patients, values=values)


def _history(patients: Patients, derivation: Derivation) -> Floats:
    """Where the predictions are made at the episodes, those are their own dated table."""
    moments = moments_of(patients.group, patients.time)
    episodes = Records.of_episodes(moments)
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
        elif derivation and derivation.rule == "since_last" and variable.table:
            values[:, place] += by * patients.clock.days
    return replace(patients, values=values, time=np.asarray(patients.time) + by)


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
    wait = np.append(np.zeros(len(past)), time - theirs.time[past[-1]])
    longer = later(theirs.take(np.append(past, past[-1])), wait)
    for name, value in (changes or {}).items():
        longer.values[-1, _places(patients)[name]] = value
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
