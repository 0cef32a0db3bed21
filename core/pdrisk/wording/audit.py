"""A unit's audit as tables and sentences. With `shared`, no figure rests on a handful of patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdrisk.clinic.audit import DEATH, OTHER, TRANSFER, TRANSPLANT, Audit, Incidence
from pdrisk.clinic.episode_rates import (
    LEAST_FREE,
    MOST_EPISODES,
    MOST_STERILE,
    STERILE,
    EpisodeRates,
    rate,
    share,
)
from pdrisk.evaluate.intervals import SMALLEST_SHOWN, Estimate
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.phrases import counted, joined
from pdrisk.support.time_units import as_date

GUIDELINE = "“ISPD peritonitis guideline recommendations: 2022 update on prevention and treatment”"
WITHHELD = "*"
ABOUT_WITHHELD = (
    f"{WITHHELD} is withheld: it is about fewer than {SMALLEST_SHOWN} patients, or would give away "
    "a figure that is."
)
RATE, FREE, NEGATIVE = "Episodes a patient-year", "Free of peritonitis", "Culture-negative"
_RARE = "Other organisms"
_YEARS_ABREAST = 5


def withheld(patients: Floats, down_too: bool = True) -> Bools:
    """Which cells of a table of counts may not be shown, given the total of each row and column.

    Subtraction gives what a line's withheld cells hold together, so that must not be small either.
    """
    hidden = (patients > 0) & (patients < SMALLEST_SHOWN)
    lines = [*zip(patients, hidden, strict=True)]
    lines += zip(patients.T, hidden.T, strict=True) if down_too else ()
    while True:
        before = hidden.sum()
        for counts, marks in lines:
            spare = (counts > 0) & ~marks
            gives_away = marks.sum() == 1 or 0 < counts[marks].sum() < SMALLEST_SHOWN
            if gives_away and spare.any():
                marks[np.argmin(np.where(spare, counts, np.inf))] = True
        if hidden.sum() == before:
            return hidden


class Indicator(NamedTuple):
    """One of ISPD's figures, for one year."""

    title: str
    estimate: Estimate
    style: str
    target: float
    aim: str
    met: bool

    @property
    def verdict(self) -> str:
        if np.isnan(self.estimate.value):
            return ""
        sure = self.estimate.excludes(self.target)
        return f"{'Meets' if self.met else 'Misses'} the target of {self.aim}" + (
            "" if sure else ", which chance could explain"
        )


@dataclass(frozen=True)
class RateTables:
    rates: EpisodeRates
    shared: bool = False

    @property
    def title(self) -> str:
        dated = self.rates.dated
        return dated.name + (f" ({'; '.join(dated.rules)})" if dated.rules else "")

    @cached_property
    def years(self) -> list[dict[str, Any]]:
        return self.rates.by_year.to_dict("records")

    @cached_property
    def hidden_years(self) -> Bools:
        each = self.rates.by_year
        affected, patients = (each[name].to_numpy(float) for name in ("affected", "patients"))
        return (withheld(affected[None], False)[0] | (patients < SMALLEST_SHOWN)) & self.shared

    @cached_property
    def _episodes(self) -> pd.DataFrame:
        episodes = self.rates.by_organism
        patients = episodes.groupby("organism")["patient"].transform("nunique")
        rare = (patients < SMALLEST_SHOWN) & (episodes["organism"] != STERILE) & self.shared
        return episodes.assign(organism=episodes["organism"].mask(rare, _RARE))

    def _by_organism(self, how: str) -> pd.DataFrame:
        """Episodes or patients, with a column for each year. The commonest organism is first."""
        counts = self._episodes.groupby(["organism", "year"])["patient"].agg(how).unstack()
        order = self._episodes["organism"].value_counts().sort_index()
        order = order.sort_values(ascending=False, kind="stable").index
        return counts.reindex(index=order, columns=range(len(self.years))).fillna(0).astype(int)

    @cached_property
    def _hidden(self) -> pd.DataFrame:
        """By organism and year and, in a last column, over all years."""
        patients = self._by_organism("nunique")
        in_all = self._episodes.groupby("organism")["patient"].nunique()[patients.index]
        overall = withheld(in_all.to_numpy(float)[None], False)[0]
        cells = withheld(patients.to_numpy(float)) | self.hidden_years | overall[:, None]
        return pd.DataFrame(np.column_stack([cells, overall]) & self.shared, patients.index)

    def indicators(self, place: int) -> list[Indicator]:
        """A figure that is withheld, or cannot be told, is empty."""
        year, hidden = self.years[place], self.hidden_years[place]
        spared = year["patients"] - year["affected"]
        free, sterile = share(spared, year["patients"]), share(year["sterile"], year["cultured"])
        if hidden or (self.shared and 0 < spared < SMALLEST_SHOWN):
            free = Estimate()
        if hidden or not self.rates.knows_sterile or self._hidden[place].get(STERILE, False):
            sterile = Estimate()
        each = Estimate() if hidden else year["rate"]
        return [
            Indicator(
                RATE, each, ".2f", MOST_EPISODES, "0.40 at most", each.value <= MOST_EPISODES
            ),
            Indicator(FREE, free, ".0%", LEAST_FREE, "over 80%", free.value > LEAST_FREE),
            Indicator(
                NEGATIVE, sterile, ".0%", MOST_STERILE, "under 15%", sterile.value < MOST_STERILE
            ),
        ]

    def by_year(self) -> pd.DataFrame:
        lines = []
        for place, year in enumerate(self.years):
            line = {
                "Year": year["year"].title,
                "Patient-years": f"{year['patient_years']:,.1f}",
                "Episodes": WITHHELD if self.hidden_years[place] else f"{year['episodes']:,}",
            }
            for one in self.indicators(place)[: 3 if self.rates.is_peritonitis else 1]:
                unknown = one.title == NEGATIVE and not (
                    self.rates.knows_sterile and year["cultured"]
                )
                text = "–" if unknown else WITHHELD
                line[one.title] = (
                    text if np.isnan(one.estimate.value) else one.estimate.text(one.style)
                )
            lines.append(line)
        return pd.DataFrame(lines)

    @property
    def has_organisms(self) -> bool:
        return bool(self.rates.dated.layout.organism) and len(self._episodes) > 0

    def organism_rates(self) -> dict[str, Estimate]:
        """Over all of the years."""
        years, episodes = self.rates.by_year["patient_years"].sum(), self._by_organism("size")
        return {
            name: rate(count, years)
            for name, count in episodes.sum(axis=1).items()
            if not self._hidden.iloc[:, -1][name]
        }

    def by_organism(self) -> pd.DataFrame:
        episodes, rates = self._by_organism("size").sum(axis=1), self.organism_rates()
        return pd.DataFrame(
            [
                (name, f"{count:,}", f"{count / episodes.sum():.0%}", rates[name].text(".3f"))
                if name in rates
                else (name, WITHHELD, WITHHELD, WITHHELD)
                for name, count in episodes.items()
            ],
            columns=["Organism", "Episodes", "Share", RATE],
        )

    def organisms_by_year(self) -> pd.DataFrame:
        """The latest years' rates."""
        episodes, columns = self._by_organism("size"), {}
        for place, year in list(enumerate(self.years))[-_YEARS_ABREAST:]:
            columns[year["year"].title] = [
                WITHHELD if hidden else rate(count, year["patient_years"]).text()
                for count, hidden in zip(episodes[place], self._hidden[place], strict=True)
            ]
        return pd.DataFrame({"Organism": episodes.index, **columns})

    def headline(self) -> str:
        """On the latest year."""
        said = [
            f"{one.title}: {one.estimate.text(one.style)}. {one.verdict}."
            for one in self.indicators(len(self.years) - 1)
            if one.verdict
        ]
        return " ".join(said)

    def notes(self) -> Iterator[str]:
        rates, layout = self.rates, self.rates.dated.layout
        if rates.starters_from:
            yield (
                f"The table has nothing about those who started before {_month(rates.starters_from)}, "
                "so the rates are for later starters alone."
            )
        if not rates.is_peritonitis:
            return
        if layout.relapse or layout.by_organism:
            how = "as the table labels them" if layout.relapse else "by ISPD's rule"
            count = "" if self.shared else f": {rates.relapses:,}"
            yield f"Relapses, {how}, are left out{count}."
        elif layout.relapse is None:
            yield "The table has no label or organism by which to tell relapses, so each row counts."
        if not rates.knows_sterile:
            yield "No culture reads as negative, so that share cannot be told."
        elif (rates.by_year["cultured"] < rates.by_year["episodes"]).any():
            yield "The share that is culture-negative is of the episodes with a result."
        if any("(" in year["year"].title for year in self.years):
            yield "In part of a year, more patients are free of peritonitis than in the whole of it."


def _month(day: float) -> str:
    return f"{as_date(day):%B %Y}"


def rates_csv(audit: Audit) -> pd.DataFrame:
    lines = [
        (one.dated.name, year.number, episodes, years, each.value, each.low, each.high)
        for one in audit.rates
        for year, episodes, years, each, *_ in one.by_year.itertuples(index=False)
    ]
    return pd.DataFrame(
        lines, columns=["table", "year", "episodes", "patient_years", "rate", "low", "high"]
    )


def coverage(audit: Audit, shared: bool = False) -> Iterator[str]:
    """What the export lacks, and what that does to the figures."""
    if audit.lacks_leavers:
        yield (
            "Nobody in this export has left PD, so it must list current patients alone. Those who "
            "left had more than their share of trouble, and without them the unit's rates would come "
            "out too low. They begin once the export keeps those who leave."
        )
    elif np.isfinite(audit.opens):
        yield (
            f"The figures begin in {_month(audit.opens)}. Of earlier patients, the export holds only "
            "those who were still on PD then."
        )
    if audit.undated:
        few = shared and audit.undated < SMALLEST_SHOWN
        count = "A few spells" if few else counted(audit.undated, "spell")
        yield f"{count} without a start or an end: left out of every figure."
    if day := len(audit.spells) and audit.unit.calendar.endings_quiet(backwards=True):
        yield (
            f"Next to no endings are recorded after {_month(day)}. If some have yet to be entered, "
            "the latest rates are too low."
        )
    if not audit.unit.episodes_of("peritonitis"):
        yield "No table of peritonitis was found. Its name, or that of its date, must say so."


def among_current(audit: Audit, rates: EpisodeRates, shared: bool = False) -> str:
    """What can be said before there is a year of the whole unit."""
    found: dict[str, Any] = audit.last_12_months(rates.dated)
    if not found["patient_years"] or (shared and 0 < found["affected"] < SMALLEST_SHOWN):
        return "There is too little time on PD for a rate."
    return (
        f"The patients in this export had {counted(found['episodes'], 'episode')} in their "
        f"{found['patient_years']:,.1f} patient-years of the last 12 months, which is "
        f"{found['rate'].text()} a year. That is not the unit's rate, and has no target."
    )


def flow_table(audit: Audit, shared: bool = False) -> pd.DataFrame:
    titles = {
        "opening": "On PD at first",
        "started": "Started",
        DEATH: "Died",
        TRANSFER: "Transferred",
        TRANSPLANT: "Transplanted",
        OTHER: "Left otherwise",
        "closing": "On PD at the end",
    }
    counts = audit.flow[list(titles)].to_numpy(float)
    hidden = (counts > 0) & (counts < SMALLEST_SHOWN)
    hidden[:, 1:-1] = withheld(counts[:, 1:-1], False)
    table = pd.DataFrame(counts, columns=list(titles.values())).map("{:,.0f}".format)
    table = table.mask(hidden & shared, WITHHELD)
    table.insert(0, "Year", [one.title for one in audit.flow["year"]])
    return table


FLOW = (
    "A return to PD is a start. A transfer is to haemodialysis. Those who left otherwise include "
    "any who moved away, or are off PD for now."
)


def shown_incidence(audit: Audit, shared: bool = False) -> list[Incidence]:
    least = SMALLEST_SHOWN if shared else 1
    return [one for one in audit.incidence if one.patients[-1] >= least]


def incidence_table(audit: Audit, shared: bool = False) -> pd.DataFrame:
    lines = []
    for way, curve, patients in shown_incidence(audit, shared):
        line = {"How PD ended": way}
        for place in range(4, len(curve.x), 4):
            estimate = Estimate(curve.y[place], curve.low[place], curve.high[place])
            text = estimate.text(".0%") if patients[place] else "0%"
            few = shared and 0 < patients[place] < SMALLEST_SHOWN
            line[f"By {counted(place // 4, 'year')}"] = WITHHELD if few else text
        lines.append(line)
    return pd.DataFrame(lines)


def about_incidence(audit: Audit, shared: bool = False) -> str:
    said = [
        f"Of {counted(len(audit.starters), 'patient')}, from their first start on PD. Each way of "
        "leaving competes with the others, and short follow-up is allowed for (Aalen-Johansen)."
    ]
    if days := audit.unit.spec.timeline and audit.unit.spec.temporary_days:
        said.append(f"A stay off PD of under {days:g} days is no transfer.")
    if endings := audit.unsorted_endings:
        named = [one.way for one in shown_incidence(audit, shared) if one.way in endings]
        which = joined([*map(repr, named), *["rarer endings"] * (set(named) != set(endings))])
        said.append(
            f"Nothing says whether {which} meant a death or a transfer, so those two may be too low."
        )
    return " ".join(said)
