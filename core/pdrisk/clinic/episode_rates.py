"""How often a unit's episodes come, by year and organism.

As in "ISPD peritonitis guideline recommendations: 2022 update on prevention and treatment".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from pdrisk.evaluate.intervals import TAIL, Estimate, wilson
from pdrisk.record.dated import DatedTable
from pdrisk.support.time_units import DAYS_IN, as_date

MOST_EPISODES, LEAST_FREE, MOST_STERILE = 0.40, 0.80, 0.15  # ISPD's targets
STERILE, SEVERAL, UNRECORDED = "Culture-negative", "More than one organism", "Not recorded"
_FEWEST_YEARS = 1  # patient-years


class Year(NamedTuple):
    """As much of a calendar year as is covered."""

    number: int
    first: float
    after: float  # the day after its last

    @property
    def title(self) -> str:
        first, last = as_date(self.first), as_date(self.after - 1)
        whole = (first.month, last.month) == (1, 12)
        return f"{self.number}" if whole else f"{self.number} ({first:%b}–{last:%b})"


def years_between(first: float, last: float) -> list[Year]:
    if not first <= last:
        return []
    numbers = np.arange(as_date(first).year, as_date(last).year + 2)
    edges = (numbers - 1970).astype("M8[Y]").astype("M8[D]").astype(float).clip(first, last + 1)
    return [Year(int(one), *edges[k : k + 2]) for k, one in enumerate(numbers[:-1])]


def rate(episodes: int, patient_years: float) -> Estimate:
    """With Poisson's exact interval."""
    low = gammaincinv(episodes, TAIL) if episodes else 0
    high = gammaincinv(episodes + 1, 1 - TAIL)
    return Estimate(*(float(one / patient_years) for one in (episodes, low, high)))


def share(part: int, whole: int) -> Estimate:
    return Estimate(part / whole, *map(float, wilson(part / whole, whole))) if whole else Estimate()


@dataclass(frozen=True)
class EpisodeRates:
    dated: DatedTable
    is_peritonitis: bool
    spells: pd.DataFrame  # that the table covers: patient, start and stop
    stays: pd.DataFrame  # the same, of the short ones off PD within them
    first: float  # the days between which it is complete
    last: float
    starters_from: float | None = None  # if it has nothing about those who started before

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """The new ones that came during a spell: patient, day and organism."""
        moments = self.dated.new_episodes.moments
        found = pd.DataFrame({"patient": moments.real.astype(int), "day": moments.imag})
        found["organism"] = self._organisms.reindex(pd.MultiIndex.from_frame(found)).to_numpy()
        found = found.fillna({"organism": UNRECORDED}).merge(self.spells, on="patient")
        during = found["day"].between(np.floor(found["start"]), found["stop"])
        return found[during].drop_duplicates(["patient", "day"])[["patient", "day", "organism"]]

    @cached_property
    def _organisms(self) -> pd.Series:
        """By patient and day. A table may give each organism of an episode its own row."""
        dated = self.dated
        codes, names, sterile = (
            dated.cultures if dated.layout.organism else (np.full(len(dated.table), -1), (), False)
        )
        grown = np.array([*names, None], object)[np.where(sterile, -1, codes)]
        rows = pd.DataFrame({"patient": dated.registered, "day": dated.time, "grown": grown})
        each = rows[dated.counted & (codes >= 0)].groupby(["patient", "day"])["grown"]
        return each.first().fillna(STERILE).astype(object).mask(each.nunique() > 1, SEVERAL)

    @property
    def relapses(self) -> int:
        return len(self.dated.episodes.moments) - len(self.dated.new_episodes.moments)

    def _patient_years(self, year: Year) -> float:
        first, last = year.first, min(year.after, self.last)
        on, off = (
            (one["stop"].clip(first, last) - one["start"].clip(first, last)).sum()
            for one in (self.spells, self.stays)
        )
        return (on - off) / DAYS_IN["years"]

    def _within(self, year: Year) -> pd.DataFrame:
        return self.episodes[self.episodes["day"].between(year.first, year.after, "left")]

    def figures(self, year: Year) -> dict[str, object]:
        episodes, years = self._within(year), self._patient_years(year)
        treated = self.spells[
            (self.spells["start"] < year.after) & (self.spells["stop"] >= year.first)
        ]
        return {
            "year": year,
            "episodes": len(episodes),
            "patient_years": years,
            "rate": rate(len(episodes), years) if years else Estimate(),
            "patients": treated["patient"].nunique(),
            "affected": episodes["patient"].nunique(),
            "cultured": int((episodes["organism"] != UNRECORDED).sum()),
            "sterile": int((episodes["organism"] == STERILE).sum()),
        }

    @cached_property
    def by_year(self) -> pd.DataFrame:
        first = (
            max(self.first, np.floor(self.spells["start"].min())) if len(self.spells) else np.inf
        )
        each = pd.DataFrame(
            map(self.figures, years_between(first, self.last)), columns=list(self.figures(_NEVER))
        )
        return each[each["patient_years"] >= _FEWEST_YEARS].reset_index(drop=True)

    @cached_property
    def by_organism(self) -> pd.DataFrame:
        """Each episode of the years in `by_year`, with its place among those as `year`."""
        each = [self._within(year).assign(year=k) for k, year in enumerate(self.by_year["year"])]
        return pd.concat([self.episodes[:0].assign(year=0), *each], ignore_index=True)

    @property
    def knows_sterile(self) -> bool:
        """Otherwise a blank, or a word that was not recognised, may stand for no growth."""
        return bool(self.dated.layout.organism) and bool(self.dated.cultures[2].any())


_NEVER = Year(1970, 0, 0)
