"""Descriptions of a cohort in which no figure rests on a handful of patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pdrisk.cohort import describe
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import Schema, VariableSummary, names_people
from pdrisk.evaluate.intervals import SMALLEST_SHOWN
from pdrisk.evaluate.subgroups import Subgroup
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats

_WITHHELD = "\0"  # marks the rows to drop from a finished table; no file's text holds it


def large_groups(groups: Sequence[Subgroup]) -> list[Subgroup]:
    counts = np.array([(group.events, group.patients - group.events) for group in groups]).T
    return [group for group, shown in zip(groups, _shown(counts), strict=True) if shown]


def characteristics(cohort: Cohort) -> pd.DataFrame:
    cohort, groups = describe.outcome_groups(cohort)
    counts = [
        _counts(cohort.patients.take(np.flatnonzero(side)))
        for side in groups.values()
        if side.any()
    ]
    return _printable(
        describe.table_one(replace(cohort, patients=_marked(cohort.patients, cohort.spec, counts)))
    )


def case_mix(schema: Schema, patients: Patients) -> pd.DataFrame:
    trained = [_training_counts(summary, schema.rows) for summary in schema.summaries]
    return _printable(
        describe.case_mix(schema, _marked(patients, schema.spec, [trained, _counts(patients)]))
    )


def _shown(counts: Floats) -> Bools:
    """Which levels may be shown, from their patients on each side: (sides, levels).

    Subtraction gives what the withheld levels hold together, so that must not be small either.
    """
    shown = np.asarray((counts >= SMALLEST_SHOWN).all(axis=0))
    rest = counts[:, ~shown].sum(axis=1)
    if shown.any() and rest.any() and (rest < SMALLEST_SHOWN).any():
        shown[np.argmin(np.where(shown, counts.sum(axis=0), np.inf))] = False
    return shown


def _counts(patients: Patients) -> list[Floats]:
    """For each variable, the patients at each level; for a number, those who have a value."""
    patient = patients.number

    def with_it(rows: Bools) -> int:
        return int(np.count_nonzero(np.bincount(patient[rows])))

    def counts(variable: Variable, values: Floats) -> list[int]:
        if variable.kind == "number" and np.isin(values[~np.isnan(values)], (0, 1)).all():
            return [min(with_it(values == 0), with_it(values == 1))]  # it is shown as a count
        return [with_it(values == place) for place in range(len(variable.levels))] or [
            with_it(~np.isnan(values))
        ]

    return [np.array(counts(*column)) for column in patients.columns()]


def _training_counts(summary: VariableSummary, rows: int) -> Floats:
    return np.round(rows * (1 - summary.missing) * np.array(summary.shares or [1.0]))


def _marked(patients: Patients, spec: CohortSpec, sides: Sequence[list[Floats]]) -> Patients:
    def mark(variable: Variable, *counts: Floats) -> Variable:
        shown = _shown(np.array(np.broadcast_arrays(*counts)))
        if names_people(variable, spec) or (variable.kind == "number" and not shown.all()):
            return variable.but(name=_WITHHELD, unit="")
        if variable.kind == "number":
            return variable
        levels = zip(variable.levels, shown, strict=True)
        return variable.but(levels=[level if keep else _WITHHELD for level, keep in levels])

    return replace(patients, variables=tuple(map(mark, patients.variables, *sides)))


def _printable(table: pd.DataFrame) -> pd.DataFrame:
    table = table[(table["Variable"] != _WITHHELD) & (table["Level"] != _WITHHELD)]
    shares = table.select_dtypes("number").drop(columns=describe.DIFFERENCE)
    texts = {name: table[name].map(_share, na_action="ignore") for name in shares}
    texts[describe.DIFFERENCE] = table[describe.DIFFERENCE].map(
        "{:+z.2f}".format, na_action="ignore"
    )
    return table.assign(**{name: text.astype("str").fillna("") for name, text in texts.items()})


def _share(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"
