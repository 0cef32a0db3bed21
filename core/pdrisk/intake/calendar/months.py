"""Time at risk by month, and where a series has far fewer rows than that time should have given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import xlogy

from pdrisk.record.facts import moments_of
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.time_units import DAYS_IN

MONTH = DAYS_IN["months"]
# Both tests and endings come at their own pace early on PD, so like is compared with like.
_TIME_ON_PD = np.array([1, 4, 12, 24, 48]) * MONTH
_MOST_MONTHS = 480
_LEAD_IN = 90  # days before the start, in which a baseline test counts as at the start
_NEARLY_NONE = 0.15  # of the rows that were to be expected
_CLEAR = 9.0  # a log-likelihood ratio, which a steady series all but never reaches
_CLEAR_ANYWHERE = 13.0  # the same, where every span of months is a candidate
_LONGER = 1.5  # times the series' own longest quiet spell, as between yearly rounds of tests
_A_ROUND = 10  # patients in one month
_SHORTEST_GAP, _SHORTEST_HOLE = 2, 6  # months
_FEW_STRAYS, _STRAY_SHARE = 5, 0.02  # rows
_LAST_DAYS = 60  # distinct days, which may be strays
_USUAL_DAYS = 730  # before them, which set the pace


def shortfall(
    observed: Floats, expected: Floats, elsewhere: Floats, clear: float = _CLEAR
) -> int | None:
    """The candidate at which most clearly next to nothing was observed, if at any.

    What is `expected` goes by the count `elsewhere`, which is itself uncertain.
    """
    total = observed + elsewhere
    with np.errstate(divide="ignore", invalid="ignore"):
        share = expected / (expected + elsewhere)
        evidence = xlogy(observed, observed / (total * share)) + xlogy(
            elsewhere, elsewhere / (total * (1 - share))
        )
    evidence = np.where(observed < _NEARLY_NONE * expected, np.nan_to_num(evidence), 0)
    return int(evidence.argmax()) if evidence.max(initial=0) > clear else None


def bulk_end(days: Floats) -> float:
    """The last of these days, but for a few that lie far past the rest."""
    days, rows = np.unique(np.floor(days[~np.isnan(days)]), return_counts=True)
    ends = np.arange(len(days))[-_LAST_DAYS:-1]
    if not len(ends):
        return days.max(initial=-np.inf)
    so_far, opening = np.cumsum(rows), np.searchsorted(days, days[ends] - _USUAL_DAYS)
    usual = so_far[ends] - so_far[opening]
    span, wait = days[ends] - days[opening], days[-1] - days[ends]
    longest = np.array(
        [np.diff(days[a : b + 1]).max(initial=0) for a, b in zip(opening, ends, strict=True)]
    )
    far = (wait > np.maximum(_LONGER * longest, _SHORTEST_GAP * MONTH)) & (span > 0)
    later = so_far[-1] - so_far[ends]
    few = later <= max(_FEW_STRAYS, _STRAY_SHARE * so_far[-1])
    stray = shortfall(later, far * few * usual * wait / span.clip(1), usual * 1.0)
    return days[-1 if stray is None else ends[stray]]


@dataclass(frozen=True)
class Months:
    """Spells, in the order of patient and start, cut into months that end on the day of the export."""

    patient: Ints
    start: Floats
    stop: Floats
    edges: Floats

    @classmethod
    def of(cls, patient: Ints, start: Floats, stop: Floats, today: float) -> Self:
        order = np.lexsort((start, patient))
        count = int(np.clip(np.ceil((today + 1 - start.min()) / MONTH), 1, _MOST_MONTHS))
        edges = today + 1 - MONTH * np.arange(count, -1, -1)
        return cls(patient[order], start[order], np.minimum(stop[order], today), edges)

    def month_of(self, day: Floats) -> Ints:
        return np.clip(np.searchsorted(self.edges, day, "right") - 1, 0, len(self.edges) - 2)

    @cached_property
    def _first_cell(self) -> Ints:
        """A cell is one month of one spell."""
        return np.append(0, np.cumsum(self.month_of(self.stop) - self.month_of(self.start) + 1))

    @cached_property
    def _cells(self) -> tuple[Ints, Floats, Floats]:
        """Each one's month, the time on PD as it opens, and its days at risk."""
        spell = np.repeat(np.arange(len(self.start)), np.diff(self._first_cell))
        month = self.month_of(self.start)[spell] + np.arange(len(spell)) - self._first_cell[spell]
        opens = np.maximum(self.edges[month], self.start[spell])
        days = np.minimum(self.edges[month + 1], self.stop[spell] + 1) - opens
        return month, opens - self.start[spell], days.clip(0)

    def _table(self, places: Ints, weights: Floats | None = None) -> Floats:
        shape = len(self.edges) - 1, len(_TIME_ON_PD) + 1
        return np.bincount(places, weights, shape[0] * shape[1]).reshape(shape) * 1.0

    def within(self, moments: np.ndarray) -> tuple[Ints, Floats]:
        """The spell and the day of each of these rows that lies in one."""
        starts = moments_of(self.patient, np.floor(self.start))
        found, day = np.full(len(moments), -1), moments.imag
        for lead in (_LEAD_IN, 0):
            spell = np.searchsorted(starts, moments + 1j * lead, "right") - 1
            fits = (spell >= 0) & (self.patient[spell] == moments.real) & (day <= self.stop[spell])
            found = np.where(fits, spell, found)
        spell = found[found >= 0]
        return spell, np.maximum(day[found >= 0], self.start[spell])

    def _seen_and_at_risk(self, spell: Ints, day: Floats) -> tuple[Floats, Floats]:
        """By month and time on PD: the spells with any of these rows, and the days at risk."""
        cells = self._first_cell[spell] + self.month_of(day) - self.month_of(self.start)[spell]
        month, on_pd, days = self._cells
        places = month * (len(_TIME_ON_PD) + 1) + np.searchsorted(_TIME_ON_PD, on_pd)
        # Nothing is expected at a time on PD by which nobody ever has it.
        days = days * (on_pd >= on_pd[cells].min(initial=np.inf))
        return self._table(places[np.unique(cells)]), self._table(places, days)

    def hole(self, spell: Ints, day: Floats) -> tuple[float, float] | None:
        """The last row before a long silence in the midst of a series, and the first after it."""
        seen, at_risk = self._seen_and_at_risk(spell, day)
        usual = at_risk @ (seen.sum(axis=0) / np.maximum(at_risk.sum(axis=0), MONTH))
        by_month, busy = seen.sum(axis=1), np.flatnonzero(seen.sum(axis=1))
        first, last = (busy[one] for one in np.triu_indices(len(busy), 1))
        first, last = (one[last - first > _SHORTEST_HOLE] for one in (first, last))
        observed, expected = (
            np.cumsum(one)[last - 1] - np.cumsum(one)[first] for one in (by_month, usual)
        )
        elsewhere = by_month.sum() - observed
        expected *= elsewhere / np.maximum(usual.sum() - expected, 1e-9)
        if (found := shortfall(observed, expected, elsewhere, _CLEAR_ANYWHERE)) is None:
            return None
        before, after = day < self.edges[first[found] + 1], day >= self.edges[last[found]]
        return float(np.floor(day[before].max())), float(np.floor(day[after].min()))

    def quiet_until(self, spell: Ints, day: Floats, backwards: bool = False) -> float | None:
        """The day on which a series begins, if it was silent before. `backwards`, that of its end."""
        way = slice(None, None, -1 if backwards else 1)
        seen, at_risk = (one[way] for one in self._seen_and_at_risk(spell, day))
        later_seen, later_at_risk = (one[::-1].cumsum(axis=0)[::-1][1:] for one in (seen, at_risk))
        pace = later_seen / np.maximum(later_at_risk, MONTH)
        so_far = at_risk.cumsum(axis=0)[:-1]
        # The pace at one time on PD may rest on a single row, so the overall pace must agree.
        overall = later_seen.sum(axis=1) / np.maximum(later_at_risk.sum(axis=1), MONTH)
        expected = np.minimum((so_far * pace).sum(axis=1), so_far.sum(axis=1) * overall)
        last = shortfall(seen.sum(axis=1).cumsum()[:-1], expected, later_seen.sum(axis=1))
        if last is None:
            return None
        by_month, usual = seen.sum(axis=1), at_risk @ pace[last]
        # Beside this year's round of tests the years before look quiet, but each has its own round.
        if (by_month >= np.maximum(usual / 2, _A_ROUND))[: last + 1].any():
            return None
        busy = np.flatnonzero((by_month >= _NEARLY_NONE * usual)[last + 1 :])
        if last + 1 < max(_SHORTEST_GAP, _LONGER * np.diff(busy).max(initial=0)):
            return None
        edge = self.edges[way][last + 1]
        return float(np.floor(day[day < edge].max() if backwards else day[day >= edge].min()))

    def lacks_until(
        self, patients: Ints, rows_a_day: float | None, on_pd_from: float | None = None
    ) -> float | None:
        """The day before which those who left have no rows at all. `patients` are the rows' own.

        With `rows_a_day`, as for episodes, a short spell may well have none. With `on_pd_from`,
        it is the day before which those who started have none, although they stayed until then.
        """
        spells = pd.DataFrame({"start": self.start, "stop": self.stop, "patient": self.patient})
        spells["days"] = (self.stop + 1 - np.maximum(self.start, on_pd_from or -np.inf)).clip(0)
        each = (
            spells[spells["days"] > 0]
            .groupby("patient")
            .agg({"start": "min", "stop": "max", "days": "sum"})
        )
        when = each["stop" if on_pd_from is None else "start"].sort_values(kind="stable")
        has, chance = when.index.isin(patients), np.ones(len(when))
        if rows_a_day is not None:
            chance = -np.expm1(-rows_a_day * each["days"][when.index].to_numpy())
        later, later_chance = (one[::-1].cumsum()[::-1][1:] for one in (has, chance))
        # The newest patients all have a baseline row, which says nothing of the pace.
        covered = np.minimum(later / later_chance.clip(1e-9), 1)
        expected = chance.cumsum()[:-1] * covered * (np.diff(when) > 0)
        last = shortfall(has.cumsum()[:-1], expected, later)
        return None if last is None else float(np.floor(when.iloc[last]) + 1)

    def by_quarter(self, spell: Ints, day: Floats) -> Floats:
        """For each of `quarters`, the spells with one of these rows in it."""
        quarter = np.searchsorted(self.quarters, day, "right") - 1
        pairs = np.unique((quarter * len(self.start) + spell)[quarter >= 0])
        return np.bincount(pairs // len(self.start), minlength=len(self.quarters)) * 1.0

    @cached_property
    def quarters(self) -> Floats:
        """The first day of each."""
        first, last = (
            np.array([max(self.edges[0], self.start.min()), self.edges[-1] - 1])
            .astype("M8[D]")
            .astype("M8[M]")
            .astype(int)
        )
        return (
            np.arange(first - first % 3, last + 1, 3).astype("M8[M]").astype("M8[D]").astype(float)
        )

    @property
    def on_pd(self) -> Floats:
        return self.touching(self.start, self.stop)

    def touching(self, start: Floats, stop: Floats) -> Floats:
        """For each of `quarters`, how many of these stretches touch it."""
        begun = np.searchsorted(np.sort(start), np.append(self.quarters[1:], np.inf))
        return (begun - np.searchsorted(np.sort(stop), self.quarters)) * 1.0
