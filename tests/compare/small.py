"""Small cohorts and cheap plans."""

from dataclasses import replace

import numpy as np

from pdrisk import api
from pdrisk.compare.plan import Contender, Plan
from pdrisk.intake.build import load_cohort
from pdrisk.training.recipe import Recipe


def cohort_of(demo):
    return load_cohort(demo.export(), demo.export_spec)


def cardio(seed=0, patients=300):
    return cohort_of(api.demo("pd-cardio", patients, 8, seed))


def with_a_gap_in_every_row(cohort):
    """Deleting incomplete rows then leaves nothing to train on."""
    values = cohort.patients.values.copy()
    values[np.arange(len(values)), np.arange(len(values)) % values.shape[1]] = np.nan
    return replace(cohort, patients=replace(cohort.patients, values=values))


def plan_of(repeats=3, seed=0, **changes):
    """Each keyword names a contender, and gives its changes to untuned logistic regression."""
    base = Recipe(model="logistic", optimizer="none", candidates=16)
    contenders = [Contender(name=name, recipe=base.but(**own)) for name, own in changes.items()]
    return Plan(title="A test", contenders=contenders, repeats=repeats, seed=seed)


def untimed(table):
    return table.drop(columns=[name for name in table if name.startswith("seconds")])
