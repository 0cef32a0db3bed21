"""Dated facts, and what is known of them at a moment: those of that day and earlier."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pdrisk.record.clock import Clock
from pdrisk.support.arrays import Bools, Floats, Ints

SIX_MONTHS, YEAR = 183, 365  # days. A result of more than a year ago is too old to count
_NEVER = 1e300


def moments_of(patient: Ints, time: Floats | None) -> np.ndarray:
    """NumPy sorts and searches complex numbers by their real part first: patient, then time."""
    return patient + 1j * (0 if time is None else np.nan_to_num(time))


@dataclass(frozen=True)
class Facts:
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

    @classmethod
    def of_stretches(cls, moments: np.ndarray, until: Floats) -> Self:
        """1 from each of these moments, and 0 from the day when a patient's last has ended."""
        ends = moments.real + 1j * np.fmin(until, _NEVER)
        turns, place = np.unique(np.append(moments, ends), return_inverse=True)
        running = np.bincount(place, np.repeat([1, -1], len(moments)), len(turns)).cumsum()
        return cls(turns[turns.imag < _NEVER], (running > 0)[turns.imag < _NEVER] * 1.0)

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

    records: Facts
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
    def has(self) -> Floats:
        """Of a condition: no until it is recorded."""
        return np.nan_to_num(self.last)

    @property
    def until_next(self) -> Floats:
        """For outcomes alone: the time to the first row after that day, or infinity."""
        following = np.append(self.records.moments, -2)[self._end]
        theirs = (following.real == self.moments.real) & (self.moments.real >= 0)
        return np.where(theirs, (following - self.moments).imag.round(9), np.inf)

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
