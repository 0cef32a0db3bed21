"""Cohorts made from arrays or from a demo, for tests that are not about reading files."""

import numpy as np

from pdrisk.cohort.assemble.build import load_cohort
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.spec import CohortSpec
from pdrisk.training.recipe import Recipe
from pdrisk.wording.findings import about_cells, on_command_line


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


def demo_cohort(demo):
    return load_cohort(demo.export(), demo.export_spec)


def asked(column):
    """Its question as the command line prints it, or nothing."""
    return on_command_line(column.question) if column.question else ""


def noted(read):
    """The sentences about a table, or about a column and its cells."""
    cells = getattr(read, "blanked", ()) + getattr(read, "changed", ())
    return (*map(about_cells, cells), *map(str, read.notes))
