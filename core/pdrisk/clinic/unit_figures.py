"""A unit at a glance: its time at risk, how its patients leave, and its rates of episodes by year."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from pdrisk.clinical.lexicon import mentions
from pdrisk.errors import InputError
from pdrisk.evaluate.intervals import TAIL
from pdrisk.intake.calendar.reading import Calendar
from pdrisk.intake.dated import read_dated
from pdrisk.intake.matching import NewPatients
from pdrisk.record.clock import Schedule
from pdrisk.record.dated import DatedTable
from pdrisk.record.export import Export
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.join import Joined
from pdrisk.record.register import Register
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.time_units import DAYS_IN

# Episodes a patient-year: "ISPD peritonitis guideline recommendations: 2022 update on prevention and treatment".
ISPD_PERITONITIS = 0.40
_YEAR = DAYS_IN["years"]
_FEWEST_YEARS = 5  # patient-years, for a rate that says anything


@dataclass(frozen=True)
class UnitFigures:
    """Of all the export's patients, whether or not the model speaks for them."""

    patient_years: float
    leaving: pd.DataFrame  # reason, in all, in the last 12 months
    # For each table of episodes: year, episodes, patient_years, rate, low, high.
    rates: dict[str, pd.DataFrame]


def unit_figures(export: Export, new: NewPatients) -> UnitFigures | None:
    """None unless the export has the dates on which its patients started."""
    spells, today = new.study.record.spells, new.study.record.today
    if today is None or new.study.schedule is Schedule.ROWS:
        return None
    start, stop = spells.start, np.where(spells.still_on, today, spells.stop)
    rows = np.flatnonzero(~spells.repeated & (stop >= start))
    reasons = np.array([*spells.outcomes.levels, "Not given"], object)[spells.outcomes.codes]
    gone = pd.DataFrame(
        {"Reason": reasons, "In all": 1, "In the last 12 months": stop > today - _YEAR}
    )[~spells.still_on & ~spells.repeated]
    leaving = (
        gone.groupby("Reason", as_index=False)
        .sum()
        .sort_values("In all", ascending=False, ignore_index=True)
    )
    rates = {}
    for dated, patient in _episode_tables(export, new.joined):
        record = replace(new.study.record, registered=patient, windows=dated.spec.windows)
        spec = new.study.spec.but(table=[dated.name])
        calendar = Calendar.of(replace(new.study, record=record, spec=spec), [dated])
        first, last = calendar.window(dated) if calendar else (-np.inf, today)
        covered = rows[(stop[rows] >= first) & (start[rows] <= last)]
        spell = start[covered].clip(first), stop[covered].clip(max=last)
        rates[dated.name] = _rates(dated.new_episodes, patient[covered], *spell)
    return UnitFigures(float((stop - start)[rows].sum() / _YEAR), leaving, rates)


def _episode_tables(export: Export, joined: Joined) -> Iterator[tuple[DatedTable, Ints]]:
    """The model's own, and any other sheet that is named as one. With each row's patient."""
    spec = joined.spec
    yield from ((dated, joined.registered) for dated in joined.dated if dated.of_episodes)
    used = {spec.reading.sheet, *(spec.options_of(name).sheet or name for name in spec.tables)}
    for sheet in export.sheets:
        if (
            sheet not in used
            and mentions(sheet, "illness")
            and spec.patient in joined.table.columns
        ):
            register = Register(joined.patients.name, joined.table.columns[str(spec.patient)])
            with suppress(InputError):
                yield (
                    read_dated(export, sheet, spec.but(table=[*spec.table, sheet]), register, True),
                    register.find(register.column),
                )


def _rates(episodes: Facts, registered: Ints, start: Floats, end: Floats) -> pd.DataFrame:
    """Only episodes during a spell count. The interval is Poisson's exact one."""
    first, last = (
        np.datetime64(int(day), "D").astype("M8[Y]")
        for day in (start.min(initial=end.max(initial=0)), end.max(initial=0))
    )
    years = np.arange(first, last + 2)
    edges, lines = years.astype("M8[D]").astype(float), []
    for year, opening, closing in zip(years[:-1], edges, edges[1:], strict=False):
        exposure = (end.clip(opening, closing) - start.clip(opening, closing)).sum() / _YEAR
        before, by = (
            np.searchsorted(episodes.moments, moments_of(registered, day.clip(opening, closing)))
            for day in (np.floor(start), np.floor(end) + 1)
        )
        if exposure >= _FEWEST_YEARS:
            count = int((by - before)[registered >= 0].sum())
            low, high = gammaincinv(count, TAIL) if count else 0, gammaincinv(count + 1, 1 - TAIL)
            lines.append(
                (int(str(year)), count, exposure, count / exposure, low / exposure, high / exposure)
            )
    return pd.DataFrame(lines, columns=["year", "episodes", "patient_years", "rate", "low", "high"])
