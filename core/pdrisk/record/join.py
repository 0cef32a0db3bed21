"""An export's tables, joined: the rows that predictions start from, and the dated tables beside them."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.record.dated import DatedTable
from pdrisk.record.export import about_column
from pdrisk.record.facts import moments_of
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


def at_each_row(joined: Joined, dated: DatedTable, register: Register) -> Joined:
    """A dated table as the schedule: its rows, each with its patient's columns."""
    patients, episodes = joined.patients, dated.table
    rows = _spell_of(joined, register, dated.registered, episodes.columns[str(dated.layout.time)])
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
    listed = joined.registered[joined.registered >= 0]
    notes = (*patients.notes, *episodes.notes)
    if len(again := patients.lines[joined.registered >= 0][np.bincount(listed)[listed] > 1]):
        notes += (finding("listed_again", count=len(again), lines=again[:3].tolist()),)
    return replace(
        joined,
        spec=joined.spec.but(time=dated.layout.time),
        table=replace(episodes, columns=columns | own, notes=notes),
        registered=dated.registered,
        without_episodes=len(np.setdiff1d(listed, dated.registered)),
    )


def _spell_of(joined: Joined, register: Register, registered: Ints, time: Column) -> Ints:
    """For each episode its patient's row or, of several, the first that had not yet ended."""
    patients, end = joined.patients, joined.spec.follow_up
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
