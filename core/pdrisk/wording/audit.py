"""A unit's audit as tables and sentences. With `shared`, no figure rests on a handful of patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdrisk.clinic.audit import DEATH, OTHER, TRANSFER, TRANSPLANT, UNKNOWN, Audit, Incidence
from pdrisk.clinic.episode_rates import (
    LEAST_FREE,
    MOST_EPISODES,
    MOST_STERILE,
    STERILE,
    UNRECORDED,
    EpisodeRates,
    rate,
    share,
)
from pdrisk.clinic.withholding import PRECIOUS, is_few, withheld_with_totals
from pdrisk.evaluate.intervals import SMALLEST_SHOWN, Band, Estimate
from pdrisk.support.arrays import Bools
from pdrisk.support.phrases import counted
from pdrisk.support.time_units import as_date

GUIDELINE = "“ISPD peritonitis guideline recommendations: 2022 update on prevention and treatment”"
WITHHELD = "*"
ABOUT_WITHHELD = (
    f"{WITHHELD} is withheld: it is about fewer than {SMALLEST_SHOWN} patients, or would give away "
    "a figure that is."
)
RATE, FREE, NEGATIVE = "Episodes a patient-year", "Free of peritonitis", "Culture-negative"
_RARE = "Other, or not recorded"
_YEARS_ABREAST = 5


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
            "" if sure else ", by a margin that chance could explain"
        )


@dataclass(frozen=True)
class RateTables:
    audit: Audit
    rates: EpisodeRates
    shared: bool = False

    @property
    def title(self) -> str:
        dated = self.rates.dated
        return dated.name + (f" ({'; '.join(dated.rules)})" if dated.rules else "")

    @cached_property
    def years(self) -> list[dict[str, Any]]:
        return self.rates.by_year.to_dict("records")

    @property
    def hidden_years(self) -> Bools:
        return self._hidden.to_numpy()[-1, :-1]

    @cached_property
    def _episodes(self) -> pd.DataFrame:
        episodes = self.rates.by_organism
        patients = episodes.groupby("organism")["patient"].transform("nunique")
        # The culture-negative share would give away a row of the unrecorded alone.
        rare = (patients < SMALLEST_SHOWN) | (episodes["organism"] == UNRECORDED)
        rare &= (episodes["organism"] != STERILE) & self.shared
        return episodes.assign(organism=episodes["organism"].mask(rare, _RARE))

    def _by_organism(self, how: str) -> pd.DataFrame:
        """Episodes or patients, with a column for each year. The commonest organism is first."""
        counts = self._episodes.groupby(["organism", "year"])["patient"].agg(how).unstack()
        order = self._episodes["organism"].value_counts().sort_index()
        order = order.sort_values(ascending=False, kind="stable").index
        return counts.reindex(index=order, columns=range(len(self.years))).fillna(0).astype(int)

    @cached_property
    def _hidden(self) -> pd.DataFrame:
        """By organism and year, with their totals last."""
        episodes, each = self._by_organism("size"), self.rates.by_year
        patients = np.pad(self._by_organism("nunique").to_numpy(float), (0, 1))
        patients[:-1, -1] = self._episodes.groupby("organism")["patient"].nunique()[episodes.index]
        patients[-1] = [*each["affected"], self._episodes["patient"].nunique()]
        few = is_few(patients)
        few[-1, :-1] |= each["patients"].to_numpy() < SMALLEST_SHOWN
        if self.shared and self.has_organisms:  # otherwise no total is shown
            counts = np.pad(episodes.to_numpy(float), (0, 1))
            counts[:, -1] = counts.sum(axis=1)
            counts[-1] = counts.sum(axis=0)
            # ISPD's figures are kept before all else, and then the totals.
            worth = np.ones(counts.shape)
            worth[:, -1] = np.sqrt(PRECIOUS)
            worth[np.append(episodes.index == STERILE, False)] *= PRECIOUS
            worth[-1] = PRECIOUS**2
            few = withheld_with_totals(counts, few, worth)
        return pd.DataFrame(few & self.shared, [*episodes.index, None])

    def indicators(self, place: int) -> list[Indicator]:
        """A figure that is withheld, or cannot be told, is empty."""
        year, hidden = self.years[place], self.hidden_years[place]
        spared = year["patients"] - year["affected"]
        free, sterile = share(spared, year["patients"]), share(year["sterile"], year["cultured"])
        # Its denominator can be worked out, and is the year's opening and its starts.
        told = self.shared and year["year"].number in self.audit.years_of_withheld_size
        if hidden or told or (self.shared and is_few(spared)):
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
        shares = (episodes / episodes.sum()).map("{:.0%}".format)
        if self._hidden.iloc[-1, -1]:
            shares[:] = WITHHELD
        return pd.DataFrame(
            [
                (name, f"{count:,}", shares[name], rates[name].text(".3f"))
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
                for count, hidden in zip(
                    episodes[place], self._hidden[place].iloc[:-1], strict=True
                )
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
        if layout.relapse or (layout.by_organism and rates.by_year["cultured"].any()):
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
        UNKNOWN: "Left, not known how",
        "closing": "On PD at the end",
    }
    table = audit.flow.drop(columns="year").map("{:,}".format)
    if UNKNOWN in table:  # any of them may have left in any of these ways
        doubted = (audit.flow[UNKNOWN] > 0) | (shared and audit.withheld_flow[:, -2])
        for way in (DEATH, TRANSFER, TRANSPLANT):
            at_least = (table[way] + " or more").mask(audit.flow[way] == 0, "Not known")
            table[way] = table[way].mask(doubted, at_least)
    if shared:
        table = table.mask(audit.withheld_flow, WITHHELD)
    table.insert(0, "Year", [one.title for one in audit.flow["year"]])
    return table.rename(columns=titles)


FLOW = (
    "A return to PD is a start. A transfer is to haemodialysis. Those who left otherwise include "
    "any who moved away, or are off PD for now."
)


def shown_incidence(audit: Audit, shared: bool = False) -> list[Incidence]:
    """A point that is withheld is empty."""
    least, shown = SMALLEST_SHOWN if shared else 1, []
    for way, curve, patients in (one for one in audit.incidence if one.patients[-1] >= least):
        hidden = is_few(patients) & shared
        figures = (np.where(hidden, np.nan, one) for one in (curve.y, curve.low, curve.high))
        shown.append(Incidence(way, Band(curve.x, *figures), patients))
    return shown


def incidence_table(audit: Audit, shared: bool = False) -> pd.DataFrame:
    lines = []
    for way, curve, patients in shown_incidence(audit, shared):
        line = {"How PD ended": way}
        for place in range(4, len(curve.x), 4):
            estimate = Estimate(curve.y[place], curve.low[place], curve.high[place])
            text = estimate.text(".0%") if patients[place] else "0%"
            few = np.isnan(estimate.value)
            line[f"By {counted(place // 4, 'year')}"] = WITHHELD if few else text
        lines.append(line)
    return pd.DataFrame(lines)


def about_incidence(audit: Audit, shared: bool = False) -> str:
    # Their number is the sum of the years' starts.
    told = shared and audit.years_of_withheld_size
    said = [
        f"Of {'patients' if told else counted(len(audit.starters), 'patient')}, from their first "
        "start on PD. Each way of leaving competes with the others, and short follow-up is allowed "
        "for (Aalen-Johansen)."
    ]
    if days := audit.unit.spec.timeline and audit.unit.spec.temporary_days:
        said.append(f"A stay off PD of under {days:g} days is no transfer.")
    if audit.spells["unknown"].any():
        said.append("Nothing says how some patients left, so death and transfer may be too low.")
    return " ".join(said)
