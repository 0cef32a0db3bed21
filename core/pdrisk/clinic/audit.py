"""A unit's yearly audit: its rates of episodes, its stock and flow, and how PD ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.clinic.departures import endings_of
from pdrisk.clinic.episode_rates import EpisodeRates, Year, years_between
from pdrisk.clinic.withholding import withheld_of_flow
from pdrisk.evaluate.intervals import Band, Z
from pdrisk.intake.calendar.reading import ENDINGS_SERIES
from pdrisk.intake.dated import holds_episodes_of
from pdrisk.intake.ending_kinds import RULE_OUT
from pdrisk.intake.unit import Unit
from pdrisk.intake.unit_endings import WAYS_TO_LEAVE
from pdrisk.record.dated import DatedTable
from pdrisk.record.spec import LAST_SEEN, NO_REASON_GIVEN, NOTHING_FOLLOWS
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN, day_number

DEATH, TRANSFER, TRANSPLANT, OTHER = "Death", "Transfer", "Transplant", "Other"
UNKNOWN, OFF_PD = "Unknown", "Off PD for now"
_WAYS = {"death": DEATH, "transfer": TRANSFER, "transplant": TRANSPLANT}
# On PD without an ending. Even where one in five leaves each year, chance gives this once in fifty.
_TOO_QUIET = 20  # patient-years
_FEWEST_AT_RISK = 10
_LONGEST = 5  # years
_YEAR = DAYS_IN["years"]


class Incidence(NamedTuple):
    way: str
    curve: Band  # at each quarter of a year on PD
    patients: Floats  # who had left that way by then


@dataclass(frozen=True)
class Audit:
    unit: Unit

    @cached_property
    def spells(self) -> pd.DataFrame:
        """Those with both dates. `way` is empty while one goes on, and for a censored ending."""
        study, spec, spells = self.unit.study, self.unit.spec, self.unit.record.spells
        outcomes, endings = spells.outcomes, endings_of(study)
        kinds = [spec.kind_of(one) for one in outcomes.levels]
        named = [
            _WAYS.get(kind or "", level) for kind, level in zip(kinds, outcomes.levels, strict=True)
        ]
        ruled_out = outcomes.has_ended | outcomes.is_of_kind(spec, *RULE_OUT)
        frame = pd.DataFrame(
            {
                "patient": self.unit.calendar.patient,
                "start": spells.start,
                "stop": np.where(spells.still_on, self.unit.today, spells.stop),
                "left": ~spells.still_on,
                "ending": np.where(study.off_pd_for_now, OFF_PD, endings),
                "way": np.where(
                    ruled_out & ~spells.still_on, np.array([*named, ""], object)[outcomes.codes], ""
                ),
                "unknown": ~(spells.still_on | study.off_pd_for_now)
                & ~outcomes.is_of_kind(spec, *WAYS_TO_LEAVE),
            }
        )
        counted = (frame["stop"] >= frame["start"]) & (frame["start"] < self.unit.today + 1)
        return frame[counted & ~spells.repeated]

    @property
    def undated(self) -> int:
        """The spells that are in no figure, for want of a start or an end."""
        spells = self.unit.record.spells
        return int((~spells.repeated & ~(spells.start > self.unit.today)).sum()) - len(self.spells)

    @cached_property
    def opens(self) -> float:
        """From this day the export has everyone who was on PD. Before it, only those who lasted."""
        unit, spells = self.unit, self.spells
        if (stated := unit.record.windows.get("")) is not None:
            return stated
        if spells.empty:
            return np.inf
        first_ending = spells["stop"][spells["left"]].to_numpy().min(initial=np.inf)
        quiet = (spells["stop"].clip(upper=first_ending) - spells["start"]).clip(lower=0).sum()
        # Too few endings have followed for the calendar to know their pace.
        if quiet > _TOO_QUIET * _YEAR and spells["left"].sum() < _FEWEST_AT_RISK:
            day = min(first_ending, unit.today + 1)
            if unit.calendar.unless_accepted(ENDINGS_SERIES, day):
                return day
        return unit.calendar.records_begin or -np.inf

    @property
    def lacks_leavers(self) -> bool:
        return self.opens > self.unit.today

    @cached_property
    def rates(self) -> list[EpisodeRates]:
        """For each table of episodes, with peritonitis first."""
        each = [self._rates(one, self.opens) for one in self.unit.tables if one.of_episodes]
        return sorted(each, key=lambda one: not one.is_peritonitis)

    def _rates(self, dated: DatedTable, opens: float) -> EpisodeRates:
        calendar, spells = self.unit.calendar, self.spells[["patient", "start", "stop"]]
        first, last = calendar.window(dated) if len(spells) else (np.inf, self.unit.today)
        starters = calendar.starters_from(dated) if len(spells) else None
        if starters:
            spells = spells[spells.groupby("patient")["start"].transform("min") >= starters]
        is_peritonitis = holds_episodes_of(dated, "peritonitis")
        stays = self._stays[self._stays["patient"].isin(spells["patient"])]
        return EpisodeRates(dated, is_peritonitis, spells, stays, max(first, opens), last, starters)

    @cached_property
    def _stays(self) -> pd.DataFrame:
        """Off PD, but too briefly to end a spell."""
        off_pd = self.unit.record.off_pd
        turns = np.empty(0, complex) if off_pd is None else off_pd.moments
        begins = np.flatnonzero([] if off_pd is None else off_pd.values)
        return pd.DataFrame(
            {
                "patient": turns.real[begins],
                "start": turns.imag[begins],
                "stop": turns.imag[begins + 1],
            }
        )

    def last_12_months(self, dated: DatedTable) -> dict[str, object]:
        """Of whoever is in the export, which for a list of current patients is not the whole unit."""
        rates = self._rates(dated, -np.inf)
        first = min(max(rates.first, rates.last - 364), rates.last)
        return rates.figures(Year(0, first, rates.last + 1))

    @cached_property
    def flow(self) -> pd.DataFrame:
        """By year: the spells under way as it opens, begun, ended in each way, and under way at its end."""
        spells, lines = self.spells, []
        ways = spells["way"].where(spells["way"].isin(_WAYS.values()), OTHER)
        ways = ways.mask(spells["ending"] == OFF_PD, OTHER).mask(spells["unknown"], UNKNOWN)
        kinds = (*_WAYS.values(), OTHER, *[UNKNOWN] * int(spells["unknown"].any()))
        first = max(self.opens, np.floor(spells["start"].to_numpy().min(initial=np.inf)))
        for year in years_between(first, self.unit.today):
            ended = spells["left"] & spells["stop"].between(year.first, year.after, "left")
            lines.append(
                {
                    "year": year,
                    "opening": self._under_way(year.first),
                    "started": int(spells["start"].between(year.first, year.after, "left").sum()),
                    **{way: int((ended & (ways == way)).sum()) for way in kinds},
                    "closing": self._under_way(year.after),
                }
            )
        return pd.DataFrame(lines)

    @cached_property
    def withheld_flow(self) -> Bools:
        """The counts of `flow` that a shared document may not show."""
        return withheld_of_flow(self.flow.drop(columns="year").to_numpy(float))

    @cached_property
    def years_of_withheld_size(self) -> set[int]:
        """In which that is so of the opening or of the starts."""
        years = self.flow["year"][self.withheld_flow[:, :2].any(axis=1)] if len(self.flow) else ()
        return {one.number for one in years}

    def _under_way(self, day: float) -> int:
        """As that day begins."""
        spells = self.spells
        return int(((spells["start"] < day) & ((spells["stop"] >= day) | ~spells["left"])).sum())

    @cached_property
    def starters(self) -> pd.DataFrame:
        """Each patient's first spell, if the records had begun, until the endings are settled."""
        settled = day_number(self.unit.spec.settled_until or self.unit.date)
        firsts = self.spells.sort_values("start").drop_duplicates("patient")
        firsts = firsts[firsts["start"].between(self.opens, settled)]
        return firsts.assign(
            days=firsts["stop"].clip(upper=settled) - firsts["start"],
            way=firsts["way"].where(firsts["stop"] <= settled, ""),
        )

    @cached_property
    def incidence(self) -> list[Incidence]:
        """Death and transfer first. It runs for as long as enough patients remain."""
        days, ways = self.starters["days"].to_numpy(), self.starters["way"].to_numpy(object)
        times = np.arange(4 * _LONGEST + 1) * _YEAR / 4
        times = times[(days >= times[:, None]).sum(axis=1) >= _FEWEST_AT_RISK]
        if len(times) < 2:
            return []
        others = pd.Series(ways[ways != ""]).value_counts().index
        return [
            Incidence(
                way,
                cumulative_incidence(days, ways == way, ways != "", times),
                ((ways == way) & (days <= times[:, None])).sum(axis=1),
            )
            for way in dict.fromkeys([DEATH, TRANSFER, *others])
        ]

    @property
    def unsorted_endings(self) -> list[str]:
        """The file's own words for leaving, of which nothing says what kind they are."""
        endings = self.spells["ending"][self.spells["unknown"]].value_counts().index
        return [one for one in endings if one not in (NO_REASON_GIVEN, NOTHING_FOLLOWS, LAST_SEEN)]


def cumulative_incidence(days: Floats, own: Bools, ended: Bools, times: Floats) -> Band:
    """Aalen and Johansen's estimate. Its interval is by the delta method, on the log-log scale."""
    distinct, place = np.unique(days, return_inverse=True)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1]
    of_own, of_any = np.bincount(place, own), np.bincount(place, ended)
    free = np.append(1, np.cumprod(1 - of_any / at_risk)[:-1])
    so_far, reached = np.cumsum(free * of_own / at_risk), distinct <= times[:, None]
    value = (reached * free * of_own / at_risk).sum(axis=1)
    ahead = value[:, None] - so_far
    terms = (
        ahead**2 * of_any / (at_risk * np.maximum(at_risk - of_any, 1))
        + free**2 * of_own * (at_risk - of_own) / at_risk**3
        - 2 * ahead * free * of_own / at_risk**2
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = np.exp(Z * np.sqrt((reached * terms).sum(axis=1)) / (value * -np.log(value)))
        low, high = (np.where(value > 0, value**power, np.nan) for power in (reach, 1 / reach))
    return Band(times, value, low, high)
