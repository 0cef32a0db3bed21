"""A table and the user's answers to a cohort."""

import numpy as np

from pdrisk.cohort.clock import durations
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.findings import Findings
from pdrisk.cohort.levels import levels_of
from pdrisk.cohort.outcome import read_status
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.reading.read import read_table
from pdrisk.cohort.reading.table import Source, Table
from pdrisk.cohort.roles import resolve_roles, role_columns
from pdrisk.cohort.spec import CohortSpec
from pdrisk.cohort.variable import Variable


def load_cohort(source: Source, spec: CohortSpec, episodes: Source | None = None) -> Cohort:
    return build_cohort(read_table(source, spec.reading), spec)


def build_cohort(table: Table, spec: CohortSpec, episodes: Table | None = None) -> Cohort:
    spec = resolve_roles(table, spec)
    status = read_status(table.columns[spec.outcome], spec)
    duration = durations(table, spec, False)
    rows = np.flatnonzero(status.codes >= 0)
    outcome, follow_up = status.outcomes(rows, duration, spec.horizon)
    variables, values, aside = [], [], {}
    for name, column in table.columns.items():
        if name in role_columns(spec):
            continue
        codes, levels = levels_of(column)
        unusable = column.kind in ("date", "text") or len(levels) < 2
        if unusable or name in (*spec.exclude, "id", "true_risk"):
            aside[name] = "Not a predictor."
        elif column.kind == "number":
            variables.append(Variable(name=name, kind="number"))
            values.append(column.values)
        else:
            variables.append(Variable(name=name, kind="category", levels=levels))
            values.append(np.where(codes < 0, np.nan, codes))
    group = np.arange(len(table)) if spec.patient is None else table.columns[spec.patient].codes
    time = None if spec.time is None else table.columns[spec.time].values
    label = group.astype(str).astype(object)
    everyone = np.arange(len(table))
    patients = Patients(tuple(variables), np.column_stack(values), everyone, group, label, time)
    centre = None if spec.centre is None else table.columns[spec.centre]
    return Cohort(
        patients.take(rows),
        outcome,
        status.classes(follow_up is not None),
        spec,
        table.name,
        None if centre is None else np.array([*centre.texts, ""], object)[centre.codes[rows]],
        follow_up,
        findings=Findings(set_aside=aside),
    )
