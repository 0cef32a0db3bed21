"""An export's tables, each read with its layout settled, and handed to the record."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.intake.checks.grouping import with_merged_cells_filled
from pdrisk.intake.dated import read_dated, read_schedule
from pdrisk.record.export import Export
from pdrisk.record.join import Joined, at_each_row
from pdrisk.record.register import Register
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.lookup import find_column
from pdrisk.tables.read import read_table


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
        joined = at_each_row(joined, read_schedule(export, joined, register, names), register)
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
