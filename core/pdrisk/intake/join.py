"""An export's tables, each read with its layout settled, and handed to the record."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import mentions
from pdrisk.errors import InputError
from pdrisk.findings import ask, finding
from pdrisk.intake.checks.grouping import with_merged_cells_filled
from pdrisk.intake.dated import matched_column, read_dated, read_schedule
from pdrisk.intake.ending_kinds import with_ending_kinds
from pdrisk.intake.layouts import holds_patients
from pdrisk.intake.timeline import read_timeline
from pdrisk.record.dated import DatedTable
from pdrisk.record.deaths import death_dates, with_deaths
from pdrisk.record.export import Export, about_column, reading_table
from pdrisk.record.join import Joined, at_each_row, first_rows, with_undated
from pdrisk.record.register import Register
from pdrisk.record.spec import DEATH, TEMPORARY, CohortSpec
from pdrisk.record.timeline import at_each_spell
from pdrisk.support.arrays import Floats
from pdrisk.tables.lookup import column_if_any, find_column, find_names
from pdrisk.tables.read import read_table
from pdrisk.tables.table import Table

_FEWEST_LATE_DEATHS = 3


def join(export: Export, spec: CohortSpec, names: Mapping[str, str] | None = None) -> Joined:
    """`names` gives another name to some columns of the patients, their timeline and their episodes."""
    spec = spec.but(reading=export.patient_reading(spec))
    patients = read_table(export.main, spec.reading, names)
    if spec.episodes is None:
        patients = with_merged_cells_filled(patients, spec)
    joined = Joined(spec, patients, patients, np.arange(len(patients)))
    if not spec.tables:
        return _with_endings(joined)
    if spec.patient is None:
        raise InputError(
            "A second table needs the column that names the patient in every table. Name it.",
            "patient",
        )
    register = Register(patients.name, find_column(patients, spec.patient))
    joined = replace(joined, registered=register.find(register.column))
    for name in spec.table:
        joined = _if_undated(export, name, joined, register, names)
    own: dict[str, DatedTable] = {}
    if spec.timeline:
        spec = _with_death(joined)
        died = np.append(death_dates(joined.table, spec)[0][first_rows(joined)], np.nan)
        timeline, spec = read_timeline(export, spec, register, names, died)
        joined, own = at_each_spell(replace(joined, spec=spec), timeline), {timeline.name: timeline}
    else:
        joined = _with_endings(joined)
    if spec.episodes:
        own[spec.episodes] = read_schedule(export, joined, register, names)
        joined = at_each_row(joined, own[spec.episodes], register)
    spec, dated, starts = joined.spec, *_starts(joined, len(register))
    if spec.next and spec.next not in own:
        spec = spec.answered({"table_options": {spec.next: {"rows": "episodes"}}})
    tables = {
        name: own.get(name) or read_dated(export, name, spec, register, dated, starts=starts)
        for name in spec.dated_tables
    }
    layouts = {name: one.layout.given() for name, one in tables.items() if name not in own}
    return replace(
        joined,
        dated=tuple(tables.values()),
        predicted=(own | tables).get(spec.next or ""),
        spec=spec.but(table_options=spec.table_options | layouts),
    )


def _starts(joined: Joined, patients: int) -> tuple[bool, Floats]:
    """Whether the clock is of dates, and when each of the register's patients started."""
    time = joined.spec.time and find_column(joined.table, joined.spec.time)
    if (
        not time
        and joined.spec.dated_tables
        and any(one.kind == "date" for one in joined.table.columns.values())
    ):
        raise InputError(
            "With dated tables, a prediction needs a date. Name the column of dates on which each patient started.",
            "time",
        )
    start = pd.Series(time.values if time else np.zeros(len(joined.table)))
    first = start.groupby(joined.registered).min().reindex(range(patients))
    return bool(time and time.kind == "date"), first.to_numpy()


def _if_undated(
    export: Export, name: str, joined: Joined, register: Register, names: Mapping[str, str] | None
) -> Joined:
    """With that table's columns, if it is another table of patients."""
    spec, given = joined.spec, joined.spec.options_of(name)
    is_dated = (
        given.time or name in (spec.next, spec.timeline, spec.episodes) or mentions(name, "illness")
    )
    if given.rows != "patients" and (given.rows or is_dated):
        return joined
    with reading_table(name):
        table = read_table(*export.dated(name, spec), names if given.rows else None)
    patient = matched_column(register, table, name, given)
    dated = any(
        one.kind == "date" for each in (table, joined.table) for one in each.columns.values()
    )
    if not (given.rows or holds_patients(table, patient, dated)):
        return joined
    columns = {key: about_column(name, one) for key, one in table.columns.items()}
    joined = replace(joined, spec=spec.answered({"table_options": {name: {"rows": "patients"}}}))
    return with_undated(
        joined, replace(table, columns=columns), columns[patient.name], register, given.prefix
    )


def _with_death(joined: Joined) -> CohortSpec:
    """As the table spells it. An outcome that is a date, and is its own follow-up, is one too."""
    table, spec = joined.table, joined.spec
    outcome = column_if_any(table, spec.outcome)
    if outcome and outcome.kind == "date" and not (spec.death or spec.timeline):
        is_its_own_end = find_names([spec.follow_up or ""], [outcome.name])
        if is_its_own_end or mentions(outcome.name, "death"):
            spec = spec.but(death=outcome.name)
    return spec.but(death=spec.death and find_column(table, spec.death).name)


def _with_endings(joined: Joined) -> Joined:
    """As a date of death leaves them, if there is one."""
    table, spec = joined.table, _with_death(joined)
    if spec.death is None:
        return joined
    died = death_dates(table, spec)[0]
    spec = with_ending_kinds(table, spec, died)
    if find_names([spec.outcome], [str(spec.death)]):
        spec = spec.but(event=spec.event or [DEATH])
        _ask_about_late_deaths(table, spec, died)
    return with_deaths(replace(joined, spec=spec))


def _ask_about_late_deaths(table: Table, spec: CohortSpec, died: Floats) -> None:
    """The end may be that of PD, after which a death does not count, or only the last visit."""
    end = column_if_any(table, spec.follow_up)
    if end and end.kind == "date" and not spec.temporary:
        late = int((died > end.values).sum())
        if late >= min(_FEWEST_LATE_DEATHS, np.isfinite(died).sum() or 1):
            about = finding("ask_late_deaths", death=spec.death, end=end.name, rows=late)
            raise ask(about, {"follow_up": spec.death}, {"temporary": TEMPORARY}, supported=False)
