"""Cohorts made from arrays or from a demo, for tests that are not about reading files."""

import numpy as np
import pandas as pd

from pdrisk import api
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.findings.choices import on_command_line
from pdrisk.intake.build import load_cohort
from pdrisk.record.spec import CohortSpec
from pdrisk.training.recipe import Recipe
from pdrisk.wording.findings import about_cells

UNIT = api.demo("pd-unit", 300)


def tiny(**choices):
    return Recipe(**{"model": "network", "effort": "quick", "candidates": 8, "epochs": 8} | choices)


def cohort_of(values, outcome, group=None):
    rows = np.arange(len(values))
    variables = tuple(Variable(name=f"x{j}", kind="number") for j in range(values.shape[1]))
    group = rows if group is None else group
    patients = Patients(variables, values, rows, group, group.astype(str).astype(object))
    classes = tuple(f"class {k}" for k in range(max(outcome) + 1))
    return Cohort(patients, np.asarray(outcome, int), classes, CohortSpec(outcome="y"))


def linear_cohort(rows, variables, strength=1.0, seed=0, classes=2):
    """The first variable raises the risk, the second lowers it, and the rest are noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, variables))
    latent = strength * (values[:, 0] - values[:, 1]) + rng.logistic(size=rows)
    return cohort_of(values, np.digitize(latent, [0.5] if classes == 2 else [-0.7, 1]))


def followed_cohort(rows, seed=0, fading=False, young_leave=False, horizons=(2, 1, 3)):
    """With a competing event, and a function that gives the true risks at a time, in years.

    Age raises both hazards. The marker raises the event's, and if `fading` in the first year alone.
    """
    rng = np.random.default_rng(seed)
    age, marker, noise = rng.normal(size=(3, rows))
    early = 0.2 * np.exp(0.6 * age + 0.8 * marker)
    late, other = 0.2 * np.exp(0.6 * age) if fading else early, 0.1 * np.exp(0.4 * age)
    first = rng.exponential(1 / early)
    times = np.array(
        [
            np.minimum(rng.exponential(5 * np.exp(1.2 * age * young_leave)), 6)
            if young_leave
            else rng.uniform(0.5, 8, rows),
            np.where(first < 1, first, 1 + rng.exponential(1 / late)),
            rng.exponential(1 / other),
        ]
    )
    frame = pd.DataFrame(
        {
            "Age": 60 + 12 * age,
            "Marker": marker,
            "Noise": noise,
            "Years": times.min(axis=0),
            "Status": np.array(["alive", "died", "transplant"])[times.argmin(axis=0)],
        }
    )

    def true_risk(time):
        spans = min(time, 1), max(time - 1, 0)
        one, two = (
            rate / (rate + other) * -np.expm1(-(rate + other) * span)
            for rate, span in zip((early, late), spans, strict=True)
        )
        return one + np.exp(-(early + other) * spans[0]) * two

    roles = {"outcome": "Status", "event": "died", "competing": "transplant", "follow_up": "Years"}
    return api.read_cohort(frame, horizon=horizons, **roles), true_risk


def demo_cohort(demo):
    return load_cohort(demo.export(), demo.export_spec)


def asked(column):
    """Its question as the command line prints it, or nothing."""
    return on_command_line(column.question) if column.question else ""


def noted(read):
    """The sentences about a table, or about a column and its cells."""
    cells = getattr(read, "blanked", ()) + getattr(read, "changed", ())
    return (*map(about_cells, cells), *map(str, read.notes))
