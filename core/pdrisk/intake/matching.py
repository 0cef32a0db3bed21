"""New patients' files, checked against the cohort that a model learned from."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pdrisk.cohort.assemble import Study, finished, is_synthetic
from pdrisk.cohort.audit import Findings
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import History, later
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.cohort.values import cell_findings, outside, values_in, with_derived
from pdrisk.errors import InputError
from pdrisk.findings import Finding, OpenQuestions, finding
from pdrisk.intake.asking import unless_questions
from pdrisk.intake.calendar.questions import events_in
from pdrisk.intake.checks.grouping import likely_patient
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.unnamed_follow_up import check_follow_up
from pdrisk.intake.conditions import with_charlson
from pdrisk.intake.model_columns import read_for_model
from pdrisk.intake.model_tables import with_model_facts
from pdrisk.intake.model_values import in_model_terms
from pdrisk.intake.outcome import check_enough
from pdrisk.intake.overlap import SeenRows
from pdrisk.intake.roles import resolve_roles, respelt_answers
from pdrisk.intake.study import to_score, with_outcomes
from pdrisk.intake.timing import export_date, settled_horizons
from pdrisk.record.clock import Schedule
from pdrisk.record.export import Export
from pdrisk.record.join import Joined
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Texts
from pdrisk.support.time_units import as_date, day_number
from pdrisk.tables.table import Column, Table

_FEWEST_TO_JUDGE = 2  # the intervals then say how little so few events show


class TooEarly(InputError):
    """Too little has happened since a date to judge a model by."""


@dataclass(frozen=True)
class MatchedPatients:
    patients: Patients  # a row for each prediction, and at least one for each of the file's rows
    notes: Texts  # for each row; empty if nothing is unusual
    findings: Findings  # about the whole file
    synthetic: bool
    withheld: Bools  # the model cannot speak for the row, and its note says why
    left: Bools  # the file shows that the patient is no longer at risk


@dataclass(frozen=True)
class NewPatients:
    """A file's rows in a model's terms. Dated tables have yet to fill their variables."""

    joined: Joined
    study: Study
    patients: Patients  # each row at its first prediction
    notes: Texts
    findings: Findings

    @cached_property
    def withheld(self) -> Texts:
        """For each row, why the model cannot speak for it."""
        withheld = np.full(len(self.patients), "", object)
        for why, rows in reversed(self.study.unpredictable):
            withheld[rows] = str(why)
        return withheld


def read_new_patients(
    export: Export, schema: Schema, spec: CohortSpec, timed: bool = False
) -> NewPatients:
    """`timed` asks for each row's time even if no variable needs it."""
    derives = any(variable.derived for variable in schema.used)
    if not (timed or derives or schema.schedule.repeats or spec.timeline):
        spec = spec.but(time=None, landmark=None)
    at_rows = schema.schedule is Schedule.ROWS
    needed = [spec.patient if at_rows or schema.tables or spec.timeline else None, spec.time]
    ending = list(filter(None, [spec.outcome, spec.follow_up, spec.death]))
    joined = read_for_model(
        export, schema, spec, needed, [spec.patient, *ending], ending if timed else ()
    )
    table = _in_model_terms(joined, schema)
    joined = replace(joined, table=table)
    study = to_score(joined, _patient_column(table, schema), schema)
    patients = _with_variables(study.everyone, table, schema)
    notes = np.full(len(table), "", object)
    if at_rows:
        add_note(
            notes, table.columns[str(spec.patient)].codes < 0, str(finding("row_without_patient"))
        )
        add_note(notes, np.isnan(np.asarray(patients.time)), str(finding("row_without_time")))
    gaps = _mostly_missing(patients, schema)
    for (variable, values), summary in zip(patients.columns(), schema.summaries, strict=True):
        if not variable.derived:
            note_cells(notes, table.columns[variable.name], values, variable, summary)
        if variable.name in gaps and len(table) > 1:
            add_note(
                notes,
                table.columns[variable.name].codes < 0,
                str(finding("row_lacks", column=variable.name)),
            )
    about_file = [*table.notes, *gaps.values()]
    if joined.without_episodes and not timed:
        about_file.append(finding("without_episodes", patients=joined.without_episodes))
    if (timed or spec.every) and study.spec.followed_until != spec.followed_until:
        about_file.append(finding("export_date", date=str(study.spec.followed_until)))
    findings = Findings.checked({"notes": about_file} | cell_findings(table, schema.variables))
    return NewPatients(joined, study, patients, notes, findings)


def match_patients(export: Export, schema: Schema, spec: CohortSpec) -> MatchedPatients:
    """`spec` is the schema's own, with the answers about this file."""
    return unless_questions(partial(_patients, export, schema), spec)


def _patients(export: Export, schema: Schema, spec: CohortSpec) -> MatchedPatients:
    new = read_new_patients(export, schema, spec)
    study, everyone = new.study, new.patients
    rows, wait = study.steps(everyone.row)
    wanted = (wait == 0) | (new.withheld[rows] == "")
    rows, wait = rows[wanted], wait[wanted]
    patients = later(everyone.take(rows), wait) if wait.any() else everyone
    record, findings, _ = with_model_facts(study, new.joined, schema, patients, new.findings)
    patients = History.of(record).filled(patients)
    notes, withheld = new.notes[rows], new.withheld[rows]
    withheld[record.is_off_pd(rows, patients.time) & (withheld == "")] = str(finding("off_pd"))
    add_note(notes, np.asarray(np.isnan(patients.values).all(axis=1)), str(finding("row_is_empty")))
    notes[withheld != ""] = [
        str(finding("row_no_figure", why=why)) for why in withheld[withheld != ""]
    ]
    left = ~record.spells.still_on[rows]
    return MatchedPatients(
        patients, notes, findings, is_synthetic(record.table), withheld != "", left
    )


def _with_horizons_reached(cohort: Cohort) -> Cohort:
    """Recent predictions may not have had the time to come true."""

    def reached(horizon: float | None) -> bool:
        by_then = cohort.at(horizon)
        waiting = by_then.follow_up and not by_then.follow_up.enough_reach_horizon
        return not waiting and by_then.patients_by_class.min() >= _FEWEST_TO_JUDGE

    if not len(cohort) or not reached(cohort.horizon):
        raise TooEarly(
            f"It is too early to tell. Too few predictions made after {cohort.spec.after} "
            "have reached the horizon or had the event. Try again with a later export."
        )
    return replace(cohort, horizons=tuple(one for one in cohort.horizons if reached(one.length)))


def match_cohort(
    export: Export, schema: Schema, spec: CohortSpec, seen: SeenRows | None = None
) -> Cohort:
    """A file with outcomes, from which the `seen` patients are left out."""
    return unless_questions(partial(_cohort, export, schema, seen), spec)


def _cohort(export: Export, schema: Schema, seen: SeenRows | None, spec: CohortSpec) -> Cohort:
    joined, notes = _with_outcome_columns(export, schema, spec), []
    table, spec = joined.table, joined.spec
    if (
        schema.open_ended
        and spec.followed_until is None
        and spec.time
        and table.columns[spec.time].kind == "date"
    ):
        joined = replace(joined, spec=spec.but(followed_until=export_date(joined)))
        notes.append(finding("export_date", date=str(joined.spec.followed_until)))
    intake = with_outcomes(joined, schema)
    study, spec = intake.study, intake.study.spec
    everyone = _with_variables(study.everyone, study.record.table, schema)

    familiar = np.zeros(len(table), bool) if seen is None else seen.among(everyone, schema)
    # A prediction made since the model's data end is new to it, whoever it is for.
    since = spec.after is not None and day_number(spec.after) >= (schema.until or np.inf)
    own = not since and bool(familiar[study.rows].all())
    if own:
        notes.insert(0, finding("own_patients"))
    elif familiar.any() and not since:
        study = replace(study, excluded=[(finding("trained_on"), familiar), *study.excluded])
        study = settled_horizons(study) if spec.follow_up else study
    elif seen is None and spec.after and schema.until and not since:
        notes.append(finding("may_have_learned", until=as_date(schema.until).isoformat()))
    cohort = replace(
        study.predictions(everyone),
        classes=schema.classes,
        source=export.digest,
        owner=export.owner,
    )
    cohort = _with_horizons_reached(cohort) if spec.after else cohort
    check_enough(cohort, _FEWEST_TO_JUDGE)
    if spec.after and seen is not None and not own:
        known = np.unique(cohort.patients.group[familiar[cohort.patients.row]])
        notes.append(finding("trained_earlier", patients=len(known)))

    # A rule that the model states openly is no secret here, however few it picks out.
    stated = set(schema.spec.only) - set(schema.spec.private_rules)
    spec = spec.but(private_rules=[rule for rule in spec.private_rules if rule not in stated])
    if spec.event:
        profiles = replace(intake, study=study).profiles
        for variable in schema.variables:
            profiles.pop(variable.name, None)
        spec = spec.but(ignore_follow_up=check_follow_up(study, profiles, []).ignored)
    findings = cohort.findings.but(
        copies=intake.copies,
        notes=(*notes, *intake.notes, *_mostly_missing(everyone, schema).values()),
        **cell_findings(
            study.record.table.take(study.rows), schema.variables, [spec.outcome, spec.follow_up]
        ),
    )
    record, findings, _ = with_model_facts(
        study, joined, schema, cohort.patients, findings, events_in(cohort)
    )
    patients = History.of(record).filled(cohort.patients)
    cohort = replace(cohort, patients=patients, spec=spec, findings=findings)
    return finished(with_charlson(cohort, joined))


def _with_outcome_columns(export: Export, schema: Schema, spec: CohortSpec) -> Joined:
    """In the model's terms, and without the roles that this file lacks and can do without."""
    needed = [spec.outcome, spec.follow_up, spec.death]
    if any(variable.derived for variable in schema.used):
        needed.append(spec.time)
    if schema.schedule is Schedule.ROWS or schema.tables or spec.timeline or spec.next:
        needed.append(spec.patient)
    optional = {"patient": spec.patient, "centre": spec.centre, "time": spec.time}
    joined = read_for_model(export, schema, spec, needed, [*optional.values(), *spec.comparator])
    if schema.spec.next and not joined.predicted:
        raise InputError(
            f"The model predicts the next row of {schema.spec.next!r}, so that table is needed to judge it.",
            "table",
        )
    columns = joined.table.columns
    lacking = [role for role, name in optional.items() if name not in columns]
    spec = joined.spec.but(
        **{role: None for role in lacking if not (role == "time" and joined.spec.episodes)},
        comparator=[
            name
            for name in spec.comparator
            if name in columns or name not in schema.spec.comparator
        ],
    )
    spec = resolve_roles(
        joined.table, spec, [one.source[1] for one in schema.variables if one.table]
    )
    # A duration needs no start beside dates, but an end on a clock of numbers does.
    if schema.spec.time and spec.time is None and spec.follow_up and not schema.clock.dated:
        read_for_model(export, schema, spec, [*needed, schema.spec.time], [])  # asks for it
    return replace(joined, table=_in_model_terms(joined, schema), spec=spec)


def _patient_column(table: Table, schema: Schema) -> str | None:
    if schema.spec.patient in table.columns:
        return schema.spec.patient
    used = {variable.name for variable in schema.variables}
    return likely_patient(ColumnProfile.of(c) for c in table.columns.values() if c.name not in used)


def _in_model_terms(joined: Joined, schema: Schema) -> Table:
    table = joined.table
    spec = respelt_answers(
        table, joined.spec, [one.source[1] for one in schema.variables if one.table]
    )
    columns = {
        variable.name: in_model_terms(table, variable, summary, spec)
        for variable, summary in zip(schema.variables, schema.summaries, strict=True)
        if not variable.derived
    }
    if questions := [column.question for column in columns.values() if column.question]:
        raise OpenQuestions(*questions)
    return replace(table, columns=table.columns | columns)


def _with_variables(patients: Patients, table: Table, schema: Schema) -> Patients:
    read = tuple(variable for variable in schema.variables if not variable.derived)
    patients = replace(patients, variables=read, values=values_in(table, read))
    return with_derived(patients, table, schema.variables[len(read) :], schema.unused)


def _mostly_missing(patients: Patients, schema: Schema) -> dict[str, Finding]:
    shares = np.isnan(patients.values).mean(axis=0).tolist()
    return {
        variable.name: finding(
            "mostly_missing", column=variable.name, share=share, trained=summary.missing
        )
        for variable, summary, share in zip(schema.variables, schema.summaries, shares, strict=True)
        if share - summary.missing > 0.5
        and not variable.derived
        and variable.name not in schema.unused
    }


def add_note(notes: Texts, rows: Bools, note: str | Texts) -> None:
    notes[rows] += np.where(notes[rows] == "", "", " ").astype(object) + note


def note_cells(
    notes: Texts, column: Column, values: Floats, variable: Variable, summary: VariableSummary
) -> None:
    """Adds what is unusual about each row's value to its note."""
    lost = (column.codes >= 0) & np.isnan(values)
    kinds = {"cell_unseen": lost, "cell_rare": np.isin(values, variable.unnamed)}
    if variable.kind == "number":
        beyond = outside(values, (summary.low, summary.high))
        kinds = {
            "cell_unreadable": lost & column.missing,
            "cell_impossible": lost & ~column.missing,
            "cell_beyond": beyond,
        }
    for code, rows in kinds.items():
        if not rows.any():
            continue
        codes, each = np.unique(column.codes[rows], return_inverse=True)
        facts = {"column": variable.label}
        if code == "cell_beyond":
            facts["seen"] = f"{variable.show(summary.low)} to {variable.show(summary.high)}"
        texts = [str(finding(code, text=column.texts[k], **facts)) for k in codes]
        add_note(notes, rows, np.array(texts, object)[each])
