"""A patient table and an episode table as one long table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdrisk.cohort.checks.grouping import patient_keys, spelled_out, with_merged_cells_filled
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.support.arrays import Bools, Texts
from pdrisk.support.phrases import on_lines
from pdrisk.tables.lookup import find_column, find_names
from pdrisk.tables.table import Column, Table


@dataclass(frozen=True)
class Joined:
    """An episode whose patient is not in the patient table has a blank identifier."""

    name: str  # the patient table's
    table: Table  # one row an episode, under the episode table's name and lines
    without_episodes: int  # patients


def join(patients: Table, episodes: Table | None, spec: CohortSpec) -> Joined:
    if episodes is None:
        return Joined(patients.name, with_merged_cells_filled(patients, spec), 0)
    if spec.patient is None or spec.time is None:
        raise InputError(
            "An episode table needs the column that names the patient in both tables, "
            "and the column with each episode's date or day. Name both.",
            "time" if spec.patient else "patient",
        )
    episodes = with_merged_cells_filled(episodes, spec)
    ours, theirs = find_column(patients, spec.patient), find_column(episodes, spec.patient)
    find_column(episodes, spec.time)
    _check_listed_once(patients, ours)
    named = np.flatnonzero(ours.codes >= 0)
    known, wanted = _comparable(patient_keys(ours)[named], patient_keys(theirs))
    rows = np.append(named, -1)[pd.Index(known).get_indexer(wanted)]
    if (rows < 0).all():
        raise InputError(
            f"No {theirs.name!r} of {episodes.name} is in {patients.name}. "
            "Write the identifiers the same way in both."
        )
    own = {name: column for name, column in episodes.columns.items() if column is not theirs}
    shared = find_names(list(patients.columns), own)
    columns = {}
    for name, column in patients.take(rows).columns.items():
        if name not in shared:
            columns[name] = column
        elif not _same(column, own[shared[name]], rows >= 0):
            columns[f"{name} (patient)"] = replace(column, name=f"{name} (patient)")
    table = replace(episodes, columns=columns | own, notes=patients.notes + episodes.notes)
    return Joined(patients.name, table, len(named) - len(np.unique(rows[rows >= 0])))


def _check_listed_once(patients: Table, column: Column) -> None:
    keys = patient_keys(column)
    twice = pd.Index(keys).duplicated(keep=False) & (column.codes >= 0)
    if twice.any():
        lines = patients.lines[keys == keys[twice][0]]
        raise InputError(
            f"Column {column.name!r} of {patients.name} has one patient on {on_lines(lines, len(lines))}. "
            "Give the table with one row a patient first, and the episodes second.",
            "episodes",
        )


def _comparable(known: Texts, wanted: Texts) -> tuple[Texts, Texts]:
    """A spreadsheet may have dropped the leading zeros in one of the tables."""
    bare, other = (
        pd.Series(keys, dtype=str).str.replace(r"^0+(\d+)$", r"\1", regex=True).to_numpy(object)
        for keys in (known, wanted)
    )
    return (bare, other) if pd.Index(bare).is_unique else (known, wanted)


def _same(first: Column, second: Column, rows: Bools) -> bool:
    return np.array_equal(spelled_out(first)[rows], spelled_out(second)[rows])
