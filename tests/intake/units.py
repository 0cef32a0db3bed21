"""Random synthetic units, in other words and another shape than the demo's."""

import numpy as np
import pandas as pd

from pdrisk import api

DAY = pd.Timedelta(days=1)
TODAY = pd.Timestamp("2024-06-30")
ROLES = {
    "patient": "Ref",
    "time": "Began",
    "follow_up": "Finished",
    "outcome": "Fate",
    "event": ["Deceased", "Switched"],
    "competing": ["Graft"],
    "horizon": "1y",
    "every": "6m",
    "followed_until": "2024-06-30",
}


def lives(seed=0, size=260):
    """Each patient's whole course, with results every 70 days."""
    rng = np.random.default_rng(seed)
    began = pd.Timestamp("2018-01-01") + rng.integers(0, 2300, size) * DAY
    frailty = rng.normal(size=size)
    days = 20 + rng.exponential(900 * np.exp(-0.6 * frailty)).astype(int)
    people = pd.DataFrame(
        {
            "Ref": [f"K{number:04}" for number in range(size)],
            "Smoker": rng.choice(["yes", "no"], size),
            "Began": began,
            "Finished": began + days * DAY,
            "Fate": rng.choice(
                ["Deceased", "Switched", "Graft", "Emigrated"], size, p=[0.4, 0.3, 0.2, 0.1]
            ),
        }
    )
    own = np.repeat(np.arange(size), np.ceil(days / 70).astype(int))
    wait = 70 * (np.arange(len(own)) - np.searchsorted(own, own))
    bloods = pd.DataFrame(
        {
            "Ref": people["Ref"].to_numpy()[own],
            "Taken": began[own] + wait * DAY,
            "Albumin (g/L)": (35 - 3 * frailty[own] + rng.normal(0, 2, len(own))).round(),
            "Phosphate (mmol/L)": rng.normal(1.6, 0.3, len(own)).round(2),
        }
    )
    return people, bloods


def export(people, bloods, day=TODAY):
    """What the unit's database held on that day."""
    people = people[people["Began"] <= day].reset_index(drop=True)
    current = people["Finished"] > day
    people = people.assign(
        Finished=people["Finished"].mask(current), Fate=people["Fate"].mask(current, "Dialysing")
    )
    return people, bloods[bloods["Taken"] <= day].reset_index(drop=True)


def cohort_of(people, bloods, **answers):
    return api.read_cohort(people, table={"Bloods": bloods}, **ROLES | answers)


def list_of(model, people, bloods, **answers):
    answers = {"followed_until": TODAY.date(), "reasons": False} | answers
    return api.clinic(model, people, table={"Bloods": bloods}, **answers)
