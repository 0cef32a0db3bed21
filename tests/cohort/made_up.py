"""Made-up tables, and cohorts built from them through a real file."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.findings import OpenQuestions
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.source import Source

FOLLOWED = {"follow_up": "until", "horizon": 180, "event": "hd", "competing": ("died",)}
EPISODES = {"outcome": "state", "patient": "who", "time": "when", **FOLLOWED}


def as_file(frame, name="cohort.csv", **options):
    return Source(name, frame.to_csv(index=False, **options).encode())


def cohort_of(frame, episodes=None, **roles):
    second = None if episodes is None else as_file(episodes, "episodes.csv")
    return api.read_cohort(
        as_file(frame), episodes=second, spec=CohortSpec(**{"outcome": "y", **roles})
    )


def plain(rows=300, seed=0):
    """An outcome, two honest predictors, and the generator for making more."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % 3 == 0).astype(int)
    marker = (50 + 5 * y + 5 * random.normal(size=rows)).round(2)
    kind = random.choice(["CAPD", "APD", "mixed"], rows)
    return pd.DataFrame({"marker": marker, "kind": kind, "y": y}), random


def with_episodes(patients=120, seed=0):
    """A patient table and an episode table, on a clock of day numbers."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(patients), random.integers(1, 6, patients))
    when = pd.Series(random.integers(1, 300, len(who))).groupby(who).cumsum() + 100
    names = np.array([f"{number:04}" for number in range(patients)])
    table = pd.DataFrame(
        {
            "who": names,
            "frailty": random.normal(size=patients).round(3),
            "state": random.choice(["hd", "died", "on PD"], patients),
            "until": when.groupby(who).max() + random.integers(1, 400, patients),
        }
    )
    germ = random.choice(["staph", "coli", "fungus"], len(who))
    cells = random.lognormal(7, 1, len(who)).round(1)
    return table, pd.DataFrame({"who": names[who], "when": when, "germ": germ, "cells": cells})


def names(cohort):
    return [variable.name for variable in cohort.patients.variables]


def variable(cohort, name):
    return cohort.patients.variables[names(cohort).index(name)]


def ward(rows=400, seed=0):
    """Patients whose risk of `Died` rises with age and falls with albumin, and the generator."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "Age": rng.normal(62, 12, rows).round(),
            "Sex": rng.choice(["Female", "Male"], rows),
            "Albumin": rng.normal(34, 4.5, rows).round(1),
        }
    )
    return table.assign(Died=(rng.logistic(size=rows) < log_risk(table) - 1) * 1), rng


def log_risk(table):
    return (0.05 * (table["Age"] - 62) - 0.12 * (table["Albumin"] - 34)).to_numpy()


def died(frame, **answers):
    return api.read_cohort(frame, **{"outcome": "Died"} | answers)


def questions(frame, **answers):
    with pytest.raises(OpenQuestions) as raised:
        died(frame, **answers)
    return raised.value.questions
