"""An export's tables, joined: the rows that predictions start from, and the dated tables beside them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pdrisk.errors import InputError
from pdrisk.findings import Finding, finding
from pdrisk.record.dated import DatedTable
from pdrisk.record.export import about_column
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.register import Register, spelled_out
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Ints
from pdrisk.support.phrases import on_lines
from pdrisk.tables.lookup import find_names
from pdrisk.tables.table import Column, Table

MOST_REPEATS = 0.2  # a table in which more rows than this repeat a patient is no table of patients


@dataclass(frozen=True)
class Joined:
    """An episode whose patient is not in the patient table has a blank identifier."""

    spec: CohortSpec  # with the sheet, the time and each table's layout as they were found
    patients: Table
    table: Table  # the patients again or, under the episode table's name and lines, its rows
    registered: Ints  # for each of those rows; see `Register.find`
    dated: tuple[DatedTable, ...] = ()
    without_episodes: int = 0  # patients
    off_pd: Facts | None = None  # see `Record`
    died_soon_after: Mapping[str, int] = field(default_factory=dict)  # patients, by treatment
    predicted: DatedTable | None = None  # the table whose next row is the outcome


def with_undated(
    joined: Joined, other: Table, patient: Column, register: Register, prefix: str | None
) -> Joined:
    """With the columns of another table that has one row a patient."""
    theirs = register.find(patient, prefix)
    own_row = np.full(len(register) + 1, -1)
    own_row[theirs[::-1]] = np.arange(len(theirs))[::-1]
    own_row[-1] = -1
    again = np.flatnonzero((theirs >= 0) & (own_row[theirs] != np.arange(len(theirs))))
    for column in other.columns.values():
        differs = again[column.codes[again] != column.codes[own_row[theirs[again]]]]
        if len(differs) and column is not patient:
            lines = other.lines[theirs == theirs[differs[0]]]
            raise InputError(
                f"{other.name} should have one row a patient, but {on_lines(lines, len(lines))} are "
                f"one patient's and differ in {column.name!r}. Correct it, or say that its rows are dated.",
                "table_options",
            )
    rows, columns = own_row[joined.registered], dict(joined.table.columns)
    shared = find_names(list(other.columns), columns)
    for name, column in other.take(rows).columns.items():
        if name == patient.name or (
            name in shared and _same(column, columns[shared[name]], rows >= 0)
        ):
            continue
        key = f"{name} (2)" if name in shared else name
        columns[key] = replace(column, name=key)
    notes = (*joined.table.notes, *other.notes)
    if (theirs < 0).any() or (rows < 0).any():
        strangers = other.lines[theirs < 0]
        notes += (
            finding(
                "unmatched",
                table=other.name,
                lacking=int((rows < 0).sum()),
                count=len(strangers),
                lines=strangers[:8].tolist(),
            ),
        )
    table = replace(joined.table, columns=columns, notes=notes)
    return replace(joined, patients=table, table=table)


def first_rows(joined: Joined) -> Ints:
    """For each of the register's patients, their row."""
    patients, rows = np.unique(joined.registered, return_index=True)
    if len(rows) < (1 - MOST_REPEATS) * (joined.registered >= 0).sum():
        raise InputError(
            f"{joined.patients.name} lists many patients more than once. Give the table with one row "
            "a patient first, and the timeline second.",
            "timeline",
        )
    return rows[patients >= 0]


def listed_again(joined: Joined, code: str) -> Iterator[Finding]:
    listed = joined.registered[joined.registered >= 0]
    if len(again := joined.patients.lines[joined.registered >= 0][np.bincount(listed)[listed] > 1]):
        yield finding(code, count=len(again), lines=again[:3].tolist())


def at_each_row(joined: Joined, dated: DatedTable, register: Register) -> Joined:
    """A dated table as the schedule: its rows, each with its patient's columns."""
    wanted = np.arange(len(dated.table))
    codes = pd.DataFrame({name: one.codes for name, one in dated.table.columns.items()})
    copies = codes.duplicated().to_numpy() & dated.counted
    wanted = wanted[~copies]
    for rule in dated.rules:
        wanted = wanted[dated.meets(rule)[wanted]]
    patients, episodes, registered = (
        joined.table,
        dated.table.take(wanted),
        dated.registered[wanted],
    )
    rows = _spell_of(joined, register, registered, episodes.columns[str(dated.layout.time)])
    own = {
        key: about_column(dated.name, column)
        for key, column in episodes.columns.items()
        if key != dated.layout.patient
    }
    shared, columns = find_names(list(patients.columns), own), {}
    for key, column in patients.take(rows).columns.items():
        if key not in shared:
            columns[key] = column
        elif not _same(column, own[shared[key]], rows >= 0):
            columns[f"{key} (patient)"] = replace(column, name=f"{key} (patient)")
    notes = (*patients.notes, *episodes.notes)
    if copies.any():
        lines = dated.table.lines[copies]
        notes += (
            finding("rows_copied", table=dated.name, count=len(lines), lines=lines[:8].tolist()),
        )
    if not joined.spec.timeline:
        notes += tuple(listed_again(joined, "listed_again"))
    return replace(
        joined,
        spec=joined.spec.but(time=dated.layout.time),
        table=replace(episodes, columns=columns | own, notes=notes),
        patients=patients,
        registered=registered,
        without_episodes=len(np.setdiff1d(joined.registered, [*registered, -1])),
    )


def _spell_of(joined: Joined, register: Register, registered: Ints, time: Column) -> Ints:
    """For each episode its patient's row or, of several, the first that had not yet ended."""
    patients, end = joined.table, joined.spec.follow_up
    rows = np.flatnonzero(joined.registered >= 0)
    listed, ends = joined.registered[rows], np.zeros(len(rows))
    if (twice := np.bincount(listed)[listed] > 1).any():
        found = find_names([end] if end else [], patients.columns)
        if not found or twice.mean() > 2 * MOST_REPEATS:
            lines = patients.lines[rows][listed == listed[twice][0]]
            raise InputError(
                f"Column {register.column.name!r} of {patients.name} has one patient on "
                f"{on_lines(lines, len(lines))}. "
                "Give the table with one row a patient first, and the episodes second.",
                "episodes",
            )
        ends = np.nan_to_num(patients.columns[found[str(end)]].values[rows], nan=1e300)
    order = np.lexsort((ends, listed))
    place = np.searchsorted(moments_of(listed, ends)[order], moments_of(registered, time.values))
    last = np.searchsorted(listed[order], registered, "right") - 1
    return np.where(registered < 0, -1, rows[order][np.minimum(place, last)])


def _same(first: Column, second: Column, rows: Bools) -> bool:
    return np.array_equal(spelled_out(first)[rows], spelled_out(second)[rows])
