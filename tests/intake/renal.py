"""A synthetic renal system's export, in other words and another shape than the demo's."""

import numpy as np
import pandas as pd

from pdrisk import api

DAY, ZERO = pd.Timedelta(days=1), pd.Timestamp("2017-01-01")
TODAY = 2900
ROLES = {
    "patient": "Ref",
    "death": "Deceased on",
    "outcome": "Therapy",
    "time": "Since",
    "follow_up": "Till",
    "on_pd": ["Manual", "Cycler"],
    "event": ["Death", "In-centre HD"],
    "competing": ["Kidney transplant"],
    "horizon": "1y",
}


def dated(days):
    return ZERO + pd.to_timedelta(pd.Series(days, dtype=float), unit="D")


def lives(seed=0, size=220):
    """Whole courses, in days. `spells` has what the timeline was made from."""
    rng = np.random.default_rng(seed)
    people, rows, spells, infections, stays = [], [], [], [], []
    for number in range(size):
        ref, day, frail = f"W{number:03}", int(rng.integers(0, TODAY - 5)), rng.normal()
        start, died, regimen = day, np.nan, rng.choice(["Manual", "Cycler"])
        while True:
            stop = day + 5 + int(rng.exponential(420))
            rows.append((ref, regimen, day, stop))
            count = rng.poisson((stop - day) / 800 * np.exp(0.7 * frail))
            infections += [(ref, one) for one in np.unique(rng.integers(day + 1, stop + 1, count))]
            turn = rng.choice(7, p=[0.2, 0.12, 0.08, 0.2, 0.2, 0.15, 0.05])
            if turn == 0:
                day, regimen = stop, "Manual" if regimen == "Cycler" else "Cycler"
                continue
            if turn in (1, 2):
                day = stop + int(rng.integers(3, 30) if turn == 1 else rng.integers(30, 200))
                rows.append((ref, "In-centre HD", stop, day))
                if turn == 1:
                    stays.append((ref, stop, day))
                else:
                    spells.append((ref, start, stop, "In-centre HD"))
                    start = day
                continue
            ending = ("Death", "In-centre HD", "Kidney transplant", "Nothing follows")[turn - 3]
            if ending == "Death":
                died = stop + int(rng.choice([0, 0, 12, 29]))
                rows += [(ref, "In-centre HD", stop, died)] * (died > stop)
            elif ending != "Nothing follows":
                died = stop + int(rng.integers(30, 2000))
                rows.append((ref, ending, stop, died))
            spells.append((ref, start, stop, ending))
            break
        people.append((ref, round(25 + 2 * frail + rng.normal(), 1), died))
    frame = pd.DataFrame
    return {
        "people": frame(people, columns=["Ref", "Girth", "Deceased on"]),
        "timeline": frame(rows, columns=["Ref", "Therapy", "Since", "Till"]),
        "Infections": frame(infections, columns=["Ref", "Noted"]),
        "spells": frame(spells, columns=["Ref", "start", "stop", "ending"]),
        "stays": frame(stays, columns=["Ref", "start", "stop"]),
    }


def export(whole, day=TODAY):
    """What the database held on that day, as keywords."""
    people, rows, infections = (whole[name] for name in ("people", "timeline", "Infections"))
    rows, infections = (
        one[one[when] <= day].reset_index(drop=True)
        for one, when in ((rows, "Since"), (infections, "Noted"))
    )
    people = people[people["Ref"].isin(rows["Ref"])].reset_index(drop=True)
    died = people["Deceased on"]
    return {
        "file": people.assign(**{"Deceased on": dated(died.where(died <= day))}),
        "timeline": rows.assign(
            Since=dated(rows["Since"]), Till=dated(rows["Till"].where(rows["Till"] <= day))
        ),
        "table": {"Infections": infections.assign(Noted=dated(infections["Noted"]))},
        "followed_until": (ZERO + day * DAY).date(),
    }


def cohort_of(tables, **answers):
    return api.read_cohort(**ROLES | tables | answers)
