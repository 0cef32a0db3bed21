"""How often the calendar asks a steady unit anything, and finds each fault: `python -m benchmarks.steady_units`.

All units are synthetic. They have seasons, slow trends, growth, and monthly, quarterly or yearly tests.
"""

import sys
import time
from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from pdrisk import api
from pdrisk.findings import OpenQuestions
from pdrisk.intake.calendar.reading import Calendar
from pdrisk.record.spec import merged

DAY, TODAY = pd.Timedelta(days=1), pd.Timestamp("2025-06-30")
ROLES = {
    "patient": "Ref",
    "time": "Began",
    "follow_up": "Finished",
    "outcome": "Fate",
    "event": ["Deceased", "Switched"],
    "competing": ["Graft"],
    "horizon": "1y",
    "every": "3m",
    "followed_until": TODAY.date(),
}
# The median, and the spread of its logarithm between patients, between results and over the seasons.
TESTS = {
    "Albumin": (35, 0.11, 0.06, 0.02),
    "Haemoglobin": (108, 0.08, 0.08, 0.02),
    "CRP": (6, 0.7, 0.7, 0.15),
    "Vitamin D": (50, 0.35, 0.2, 0.25),
    "PTH": (28, 0.6, 0.4, 0.05),
}


@dataclass(frozen=True)
class Unit:
    people: pd.DataFrame
    bloods: pd.DataFrame  # a row for each test
    episodes: pd.DataFrame

    def files(self):
        return {"file": self.people, "table": {"Bloods": self.bloods, "Peritonitis": self.episodes}}

    def cohort(self, **answers):
        return api.read_cohort(**ROLES | self.files() | answers)

    def answered(self, **answers):
        """The questions, and the cohort under their first choices."""
        try:
            return [], self.cohort(**answers)
        except OpenQuestions as error:
            return error.questions, self.cohort(
                **answers | merged(one.choices[0] for one in error.questions)
            )


def steady_unit(seed, size, step=None):
    rng = np.random.default_rng(seed)
    span, step = 365 * rng.uniform(6, 14), step or rng.choice([30, 91, 91, 365])
    ago = (span * (1 - rng.random(size) ** (1 / rng.uniform(1, 2)))).astype(int) + 1  # it grows
    frailty, age = rng.normal(size=size), rng.normal(60, 14, size).clip(20, 90)
    better_care = np.exp(rng.uniform(0, 0.03) * (ago - span / 2) / 365)
    hazard = rng.uniform(0.22, 0.4) * np.exp(0.4 * frailty + 0.01 * (age - 60)) * better_care
    days = 1 + (365 * rng.weibull(rng.uniform(0.85, 1.35), size) / hazard).astype(int)
    began, current = pd.DatetimeIndex(TODAY - ago * DAY), days > ago
    fate = rng.choice(
        ["Deceased", "Switched", "Graft", "Emigrated"], size, p=[0.35, 0.35, 0.25, 0.05]
    )
    people = pd.DataFrame(
        {
            "Ref": [f"{number:05}" for number in rng.permutation(size) + 20_000],
            "Born": began - (age * 365.25).astype(int) * DAY,
            "Smoker": rng.choice(["yes", "no"], size),
            "Began": began,
            "Finished": pd.Series(began + days * DAY).mask(current),
            "Fate": np.where(current, "Dialysing", fate),
        }
    )
    days = np.minimum(days, ago)
    own = np.repeat(np.arange(size), days // step + 2)
    turn = np.arange(len(own)) - np.searchsorted(own, own)
    wait = turn * step + rng.integers(-7, 8, len(own)) * (turn > 0)
    if rng.random() < 0.3:  # everyone is tested in the same fortnight
        wait -= ((-ago[own] + rng.integers(step)) % step) * (turn > 0)
    seen = (
        (wait >= 0)
        & (wait <= days[own])
        & ((rng.random(len(own)) < rng.uniform(0.8, 1)) | (turn == 0))
    )
    own, wait, bloods = own[seen], wait[seen], []
    years = (wait - ago[own]) / 365.25
    for name, (median, between, within, season) in TESTS.items():
        level = between * (0.6 * frailty + 0.8 * rng.normal(size=size))[own]
        level += within * (rng.normal(size=len(own)) - 0.5 * (wait == 0))
        level += season * np.sin(2 * np.pi * years + rng.uniform(0, 6)) + years * rng.normal(
            0, between / 20
        )
        columns = {"Ref": people["Ref"].to_numpy()[own], "Taken": began[own] + wait * DAY}
        bloods.append(
            pd.DataFrame(columns | {"Test": name, "Result": (median * np.exp(level)).round(1)})
        )
    own = np.repeat(
        np.arange(size), rng.poisson(days / 365 * rng.uniform(0.3, 0.7) * rng.gamma(2, 0.5, size))
    )
    when = began[own] + (rng.random(len(own)) * days[own]).astype(int) * DAY
    kept = rng.random(len(own)) < 0.75 + 0.25 * np.sin(when.day_of_year / 58)
    episodes = pd.DataFrame({"Ref": people["Ref"].to_numpy()[own], "Onset": when})[kept]
    return Unit(people, pd.concat(bloods, ignore_index=True), episodes.drop_duplicates())


def years_ago(years):
    return TODAY - round(365 * years) * DAY


def _lasted(unit, years):
    return unit.people["Ref"][~(unit.people["Finished"] < years_ago(years))]


def _results(unit, test, years, **changes):
    """With these columns changed in that test's latest rows."""
    rows = (unit.bloods["Test"] == test) & (unit.bloods["Taken"] >= years_ago(years))
    return replace(unit, bloods=unit.bloods.mask(rows, unit.bloods.assign(**changes), axis=0))


def began_late(unit):
    kept = _lasted(unit, 3)
    bloods, episodes = (
        one[one["Ref"].isin(kept) & (one.iloc[:, 1] >= years_ago(3))]
        for one in (unit.bloods, unit.episodes)
    )
    return Unit(unit.people[unit.people["Ref"].isin(kept)], bloods, episodes)


def unentered_deaths(unit):
    lately = unit.people["Fate"].isin(ROLES["event"]) & (unit.people["Finished"] > years_ago(1))
    people = unit.people.assign(
        Finished=unit.people["Finished"].mask(lately),
        Fate=unit.people["Fate"].mask(lately, "Dialysing"),
    )
    return replace(unit, people=people)


def age_now(unit):
    age = (unit.people["Finished"].fillna(TODAY) - unit.people["Born"]).dt.days // 365.25
    return replace(unit, people=unit.people.assign(Age=age))


def modality_now(unit):
    regimen = np.resize(["APD", "CAPD"], len(unit.people))
    return replace(
        unit,
        people=unit.people.assign(Mode=np.where(unit.people["Fate"] == "Switched", "HD", regimen)),
    )


def stray_dates(unit):
    strays = unit.bloods[:4].assign(Taken=TODAY + np.array([200, 290, 300, 330]) * DAY)
    return replace(unit, bloods=pd.concat([unit.bloods, strays]))


def prefixed(unit):
    later = unit.bloods["Taken"] > years_ago(1)
    return replace(
        unit,
        bloods=unit.bloods.assign(Ref=unit.bloods["Ref"].mask(later, "RQ-" + unit.bloods["Ref"])),
    )


def two_names(unit):
    return _results(
        unit, "Haemoglobin", 99, Test=np.where(unit.bloods["Taken"].dt.day % 3, "Haemoglobin", "Hb")
    )


def asks(*codes):
    """With a likely answer, and nothing else."""

    def is_found(unit):
        asked = unit.answered()[0]
        return asked and all(one.likely and one.finding.code in codes for one in asked)

    return is_found


def sets_aside(column):
    return lambda unit: column in unit.answered()[1].findings.reasons


def _export_date_is_right(unit):
    """The last question about it has the last word."""
    dates = [one.choices[0].get("followed_until") for one in unit.answered(followed_until=None)[0]]
    return str(years_ago(0.1).date()) < list(filter(None, dates))[-1] <= str(TODAY.date())


# The fault → how it is made, and whether it was found.
FAULTS = {
    "The database began 3 years ago": (began_late, asks("ask_recorded_from")),
    "Results only for those on PD in the last 3 years": (
        lambda unit: replace(unit, bloods=unit.bloods[unit.bloods["Ref"].isin(_lasted(unit, 3))]),
        asks("ask_table_from"),
    ),
    "Episodes only for the last 3 years": (
        lambda unit: replace(unit, episodes=unit.episodes[unit.episodes["Onset"] >= years_ago(3)]),
        asks("ask_table_from"),
    ),
    "Episodes only for those who started in the last 4 years": (
        lambda unit: replace(
            unit,
            episodes=unit.episodes[
                unit.episodes["Ref"].isin(unit.people["Ref"][unit.people["Began"] > years_ago(4)])
            ],
        ),
        asks("ask_table_starters"),
    ),
    "Two years of episodes are missing": (
        lambda unit: replace(
            unit,
            episodes=unit.episodes[~unit.episodes["Onset"].between(years_ago(4), years_ago(2))],
        ),
        asks("ask_hole"),
    ),
    "Results stop 6 months early": (
        lambda unit: replace(unit, bloods=unit.bloods[unit.bloods["Taken"] < years_ago(0.5)]),
        asks("ask_table_stops"),
    ),
    "Four results dated months ahead": (stray_dates, _export_date_is_right),
    "CRP in mg/dL for the last 3 months": (
        lambda unit: _results(unit, "CRP", 0.25, Result=unit.bloods["Result"] / 10),
        asks("ask_step"),
    ),
    "Albumin 15% lower for the last 2 years": (
        lambda unit: _results(unit, "Albumin", 2, Result=(unit.bloods["Result"] * 0.85).round(1)),
        asks("ask_step"),
    ),
    "A test renamed 3 months ago": (
        lambda unit: _results(unit, "Vitamin D", 0.25, Test="25-OH"),
        asks("ask_same_test"),
    ),
    "Hb beside Haemoglobin": (two_names, asks("ask_same_test")),
    "Identifiers gain a prefix": (prefixed, asks("ask_prefix")),
    "A year's events not entered": (
        unentered_deaths,
        asks("ask_silent", "ask_endings_stop"),
    ),
    "Age as of the export": (age_now, sets_aside("Age")),
    "Modality as of the export": (modality_now, sets_aside("Mode")),
}


def false_alarms(units, first_seed):
    alarms = 0
    for seed in range(first_seed, first_seed + units):
        size = round(60 * (2000 / 60) ** np.random.default_rng([seed, 1]).random())
        asked, cohort = steady_unit(seed, size).answered()
        said = [one.finding.code for one in asked] + ["Smoker"] * (
            "Smoker" in cohort.findings.reasons
        )
        if said:
            print(f"  seed {seed}, {size} patients: {said}")
        alarms += bool(said)
    print(f"Steady units that were asked anything: {alarms} of {units}")


def faults_found(units, first_seed):
    for title, (spoil, is_found) in FAULTS.items():
        found = [
            bool(is_found(spoil(steady_unit(seed, 250, (30, 91)[seed % 2]))))
            for seed in range(first_seed, first_seed + units)
        ]
        print(f"{np.mean(found):5.0%}  {title}", flush=True)


def time_added():
    for size in (250, 2000, 20_000):
        unit, seconds = steady_unit(0, size, 91), {True: [], False: []}
        for with_calendar in (True, False) * 4:
            with patch.object(Calendar, "of", Calendar.of if with_calendar else lambda *_: None):
                start = time.process_time()
                unit.cohort()
                seconds[with_calendar].append(time.process_time() - start)
        print(
            f"{size:,} patients: the calendar adds {min(seconds[True]) / min(seconds[False]) - 1:.0%}"
        )


if __name__ == "__main__":
    first_seed = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    false_alarms(200, first_seed)
    faults_found(40, first_seed)
    time_added()
