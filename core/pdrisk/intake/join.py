"""An export's tables, joined: the rows that predictions start from, and the dated tables beside them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.intake.checks.grouping import with_merged_cells_filled
from pdrisk.intake.dated import dating_column, patient_column, read_dated
from pdrisk.record.dated import DatedTable
from pdrisk.record.export import Export, about_table, reading_table
from pdrisk.record.facts import moments_of
from pdrisk.record.register import Register, spelled_out
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Ints
from pdrisk.support.phrases import on_lines
from pdrisk.tables.lookup import find_column, find_names
from pdrisk.tables.read import read_table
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


def join(export: Export, spec: CohortSpec, names: Mapping[str, str] | None = None) -> Joined:
    """`names` gives some columns of the patients and their episodes another name."""
    spec = spec.but(reading=export.patient_reading(spec))
    patients = read_table(export.main, spec.reading, names)
    if spec.episodes is None:
        patients = with_merged_cells_filled(patients, spec)
    joined = Joined(spec, patients, patients, np.arange(len(patients)))
    if not (spec.table or spec.episodes):
        return joined
    if spec.patient is None:
        raise InputError(
            "A dated table needs the column that names the patient in every table. Name it.",
            "patient",
        )
    register = Register(patients.name, find_column(patients, spec.patient))
    joined = replace(joined, registered=register.find(register.column))
    if spec.episodes:
        with reading_table(spec.episodes):
            joined = _at_episodes(
                joined, read_table(*export.dated(spec.episodes, spec), names), register
            )
    time = joined.spec.time
    if time is None and any(one.kind == "date" for one in patients.columns.values()):
        raise InputError(
            "With dated tables, a prediction needs a date. Name the column of dates on which each patient started.",
            "time",
        )
    dated = time is not None and find_column(joined.table, time).kind == "date"
    tables = tuple(
        read_dated(export, name, spec, register, dated)
        for name in dict.fromkeys(spec.table)
        if name != spec.episodes
    )
    layouts = {one.name: one.layout.model_dump(exclude_none=True) for one in tables}
    return replace(
        joined, dated=tables, spec=joined.spec.but(table_options=spec.table_options | layouts)
    )


def _at_episodes(joined: Joined, episodes: Table, register: Register) -> Joined:
    spec, patients, name = joined.spec, joined.patients, str(joined.spec.episodes)
    episodes, given = with_merged_cells_filled(episodes, spec), spec.options_of(name)
    theirs = patient_column(register, episodes, given.patient)
    if spec.time is None or (
        find_names([spec.time], patients.columns) and not find_names([spec.time], episodes.columns)
    ):
        dated = any(one.kind == "date" for one in episodes.columns.values())
        spec = spec.but(time=dating_column(episodes, name, given.time, dated, theirs.name).name)
    registered = register.find(theirs)
    if (registered < 0).all():
        raise register.no_match(episodes, theirs)
    rows = _spell_of(joined, register, registered, find_column(episodes, str(spec.time)))
    own = {
        key: replace(column, question=column.question and about_table(name, column.question))
        for key, column in episodes.columns.items()
        if column is not theirs
    }
    shared, columns = find_names(list(patients.columns), own), {}
    for key, column in patients.take(rows).columns.items():
        if key not in shared:
            columns[key] = column
        elif not _same(column, own[shared[key]], rows >= 0):
            columns[f"{key} (patient)"] = replace(column, name=f"{key} (patient)")
    listed = joined.registered[joined.registered >= 0]
    again = patients.lines[joined.registered >= 0][np.bincount(listed)[listed] > 1]
    notes = (
        [finding("listed_again", count=len(again), lines=again[:3].tolist())] if len(again) else []
    )
    table = replace(
        episodes, columns=columns | own, notes=(*patients.notes, *episodes.notes, *notes)
    )
    return replace(
        joined,
        spec=spec,
        table=table,
        registered=registered,
        without_episodes=len(np.setdiff1d(listed, registered)),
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
