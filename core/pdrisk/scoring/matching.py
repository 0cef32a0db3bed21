"""New patients' files, checked against the cohort that a model learned from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pdrisk.cohort.assemble.outcome import (
    OutcomeCodes,
    check_enough,
    read_status,
    status_as_trained,
)
from pdrisk.cohort.assemble.roles import resolve_roles
from pdrisk.cohort.assemble.rows import count_rows, is_synthetic, place_rows, undated_apart
from pdrisk.cohort.assemble.variables import odd_values, outside, values_in, with_derived
from pdrisk.cohort.checks.grouping import likely_patient
from pdrisk.cohort.checks.profile import ColumnProfile
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.scoring.model_columns import read_for_model
from pdrisk.scoring.model_units import in_model_unit
from pdrisk.support.arrays import Bools, Floats, Texts
from pdrisk.support.phrases import quoted
from pdrisk.tables.lookup import find_column, levels_of
from pdrisk.tables.source import ReadOptions, Source, digest
from pdrisk.tables.table import Column, Table

_NO_ANSWERS = ReadOptions()
_FEWEST_TO_JUDGE = 2  # the intervals then say how little so few events show


@dataclass(frozen=True)
class MatchedPatients:
    patients: Patients  # every data row, in the file's order
    notes: Texts  # for each row; empty if nothing is unusual
    file_notes: tuple[str, ...] = ()
    dated: bool = False
    synthetic: bool = False


def match_patients(
    source: Source,
    schema: Schema,
    reading: ReadOptions = _NO_ANSWERS,
    episodes: Source | None = None,
    convert: bool = False,
    units: Mapping[str, str] | None = None,
) -> MatchedPatients:
    """`units` is the user's word for a column's unit, which is then not judged by its values."""
    trained = schema.spec.but(reading=reading)
    timed = any(variable.derived for variable in schema.variables)
    time = trained.time if timed or schema.episodic else None
    needed = [trained.patient if schema.episodic else None, time]
    joined = read_for_model(source, episodes, schema, trained, needed, [trained.patient])
    table, file_notes = _in_model_units(joined.table, schema, units or {}, convert)
    patients = place_rows(table, _patient_column(table, schema), time)
    notes = np.full(len(table), "", object)
    if schema.episodic:
        patients = undated_apart(patients)
        nobody = table.columns[str(trained.patient)].codes < 0
        add_note(notes, nobody, "The episode's patient is not known.")
        add_note(notes, np.isnan(np.asarray(patients.time)), "The episode has no time.")
    patients = _with_variables(patients, table, schema)
    columns = np.asfortranarray(patients.values).T
    for variable, summary, values in zip(schema.variables, schema.summaries, columns, strict=True):
        if not variable.derived:
            note_cells(notes, table.columns[variable.name], values, variable, summary)
    add_note(notes, np.asarray(np.isnan(columns).all(axis=0)), "Every predictor is missing.")
    return MatchedPatients(
        replace(patients, values=np.ascontiguousarray(patients.values)),
        notes,
        (*table.notes, *file_notes, *_mostly_missing(patients, schema)),
        dated=time is not None and table.columns[time].kind == "date",
        synthetic=is_synthetic(table),
    )


def match_cohort(
    source: Source,
    schema: Schema,
    spec: CohortSpec | None = None,
    episodes: Source | None = None,
    convert: bool = False,
) -> Cohort:
    """`spec` has this file's roles, units and reading. It starts as `schema.roles`."""
    roles = spec or schema.roles
    timed = roles.follow_up or any(variable.derived for variable in schema.variables)
    needed = [roles.outcome, roles.follow_up, roles.time if timed else None]
    needed += [roles.patient if schema.episodic else None]
    optional = {"patient": roles.patient, "centre": roles.centre, "time": roles.time}
    joined = read_for_model(source, episodes, schema, roles, needed, optional.values())
    absent = {role: None for role, name in optional.items() if name not in joined.table.columns}
    roles = resolve_roles(joined.table, roles.but(**absent))
    _check_same_question(roles, schema)
    table, file_notes = _in_model_units(joined.table, schema, roles.units, convert)
    status = _status(table.columns[roles.outcome], roles, schema)
    rows = count_rows(replace(joined, table=table), roles, status, schema.episodic)
    check_enough(rows.cohort, _FEWEST_TO_JUDGE)
    everyone = _with_variables(rows.everyone, table, schema)
    blanked, unusual = odd_values(rows.counted, schema.variables)
    notes = (*rows.cohort.findings.notes, *file_notes, *_mostly_missing(everyone, schema))
    findings = rows.cohort.findings.but(blanked=blanked, unusual=unusual, notes=notes)
    cohort = rows.filled(everyone, findings)
    return replace(cohort, classes=schema.classes, source=digest(source, episodes))


def _status(column: Column, roles: CohortSpec, schema: Schema) -> OutcomeCodes:
    """Beside the model's own event, a new third value, such as 9 for unknown, is no non-event."""
    as_trained = roles.event == schema.spec.event and roles.follow_up is None
    if len(schema.classes) > 2 or (as_trained and len(levels_of(column)[1]) > 2):
        return status_as_trained(column, schema.statuses, schema.spec)
    return read_status(column, roles)


def _check_same_question(roles: CohortSpec, schema: Schema) -> None:
    if schema.spec.horizon is not None and roles.horizon is None:
        raise InputError(
            f"The model predicts the event by a horizon of {schema.spec.horizon:g}. "
            "Name this file's follow-up column and horizon too."
        )


def _patient_column(table: Table, schema: Schema) -> str | None:
    if schema.spec.patient in table.columns:
        return schema.spec.patient
    used = {variable.name for variable in schema.variables}
    return likely_patient(ColumnProfile.of(c) for c in table.columns.values() if c.name not in used)


def _in_model_units(
    table: Table, schema: Schema, units: Mapping[str, str], convert: bool
) -> tuple[Table, list[str]]:
    columns, notes = dict(table.columns), []
    units = {find_column(table, name).name: unit for name, unit in units.items()}
    for variable, summary in zip(schema.variables, schema.summaries, strict=True):
        if variable.derived:
            continue
        column, stated = columns[variable.name].settled(), units.get(variable.name)
        if column.kind == "number":
            columns[variable.name], note = in_model_unit(column, variable, summary, stated, convert)
            notes += [note] * bool(note)
    return replace(table, columns=columns), notes


def _with_variables(patients: Patients, table: Table, schema: Schema) -> Patients:
    read = tuple(variable for variable in schema.variables if not variable.derived)
    patients = replace(patients, variables=read, values=values_in(table, read))
    return with_derived(patients, table, schema.variables[len(read) :])


def _mostly_missing(patients: Patients, schema: Schema) -> list[str]:
    shares = np.isnan(patients.values).mean(axis=0)
    return [
        f"{variable.name!r} is missing or unrecognised in {share:.0%} of these rows, against "
        f"{summary.missing:.0%} in training."
        for variable, summary, share in zip(schema.variables, schema.summaries, shares, strict=True)
        if share - summary.missing > 0.5 and not variable.derived
    ]


def add_note(notes: Texts, rows: Bools, note: str | Texts) -> None:
    notes[rows] += np.where(notes[rows] == "", "", " ").astype(object) + note


def note_cells(
    notes: Texts, column: Column, values: Floats, variable: Variable, summary: VariableSummary
) -> None:
    for rows, finding in _findings(column, values, variable, summary):
        if rows.any():
            codes, each = np.unique(column.codes[rows], return_inverse=True)
            texts = [f"{variable.name}: {quoted(column.texts[code])} {finding}." for code in codes]
            add_note(notes, rows, np.array(texts, object)[each])


def _findings(
    column: Column, values: Floats, variable: Variable, summary: VariableSummary
) -> Iterator[tuple[Bools, str]]:
    lost = (column.codes >= 0) & np.isnan(values)
    if variable.kind == "category":
        yield lost, "is a category that the model has not seen, and counts as missing"
        return
    if lost.any():
        yield lost & column.missing, "is not a number, and counts as missing"
        yield lost & ~column.missing, "is impossible, and counts as missing"
    seen = summary.low, summary.high
    limits = " to ".join(map(variable.show, seen))
    yield outside(values, seen), f"is outside the range that the model saw ({limits})"
