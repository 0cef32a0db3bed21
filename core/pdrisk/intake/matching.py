"""New patients' files, checked against the cohort that a model learned from."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations

import numpy as np

from pdrisk.cohort.audit import Findings
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import later
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.errors import InputError
from pdrisk.findings import Finding, OpenQuestions, ask, finding
from pdrisk.intake.checks.grouping import by_patient, likely_patient
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.unnamed_follow_up import check_follow_up, unit_named
from pdrisk.intake.join import Joined
from pdrisk.intake.model_columns import read_for_model
from pdrisk.intake.model_tables import model_history
from pdrisk.intake.model_values import in_model_terms
from pdrisk.intake.outcome import (
    OutcomeCodes,
    check_enough,
    find_level,
    read_status,
    status_as_trained,
)
from pdrisk.intake.overlap import SeenRows
from pdrisk.intake.roles import resolve_roles
from pdrisk.intake.rows import count_rows, finished, is_synthetic, place_rows
from pdrisk.intake.spells import (
    Reasons,
    departures,
    export_date,
    has_no_end,
    ineligible,
    repeated_rows,
)
from pdrisk.intake.timing import Timing, ask_time_unit, prediction_steps, read_timing
from pdrisk.intake.variables import cell_findings, outside, values_in, with_derived
from pdrisk.record.clock import SAME_HORIZON, Schedule
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, unless_questions
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.support.time_units import DAYS_IN, as_date, day_number, parse_span
from pdrisk.tables.lookup import find_column, find_names, levels_of
from pdrisk.tables.table import Column, Table

_FEWEST_TO_JUDGE = 2  # the intervals then say how little so few events show
_FEWEST_AT_HORIZON = 10
_OTHER_UNIT = 3.5  # times longer or shorter than the model's follow-up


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
class Roll:
    """A new file's rows, each at its first prediction. Dated tables have yet to fill their variables."""

    joined: Joined
    timing: Timing
    patients: Patients
    notes: Texts
    findings: Findings
    withheld: Texts  # why the model cannot speak for the row at any time
    repeated: Bools
    left: Bools
    end: Floats  # of the time at risk that the file shows: the export's date for those still in it
    today: float | None  # the export's date, on a dated clock


def match_patients(export: Export, schema: Schema, spec: CohortSpec) -> MatchedPatients:
    """`spec` is the schema's own, with the answers about this file."""
    return unless_questions(partial(_patients, export, schema), spec)


def match_cohort(
    export: Export, schema: Schema, spec: CohortSpec, seen: SeenRows | None = None
) -> Cohort:
    """The same for a file with outcomes, from which the `seen` patients are left out."""
    return unless_questions(partial(_cohort, export, schema, seen), spec)


def read_roll(export: Export, schema: Schema, spec: CohortSpec, timed: bool = False) -> Roll:
    """`timed` asks for each row's time even if no variable needs it."""
    timed = timed or schema.schedule.repeats or any(variable.derived for variable in schema.used)
    spec = spec.but(time=spec.time if timed else None, landmark=spec.landmark if timed else None)
    visits = schema.schedule is Schedule.ROWS
    needed = [spec.patient if visits or schema.tables else None, spec.time]
    joined = read_for_model(
        export, schema, spec, needed, [spec.patient, spec.follow_up, spec.outcome]
    )
    table = _in_model_terms(joined, schema)
    spec = joined.spec.but(follow_up=spec.follow_up if spec.follow_up in table.columns else None)
    spec = _with_time_unit(table, spec, schema)
    joined = replace(joined, table=table, spec=spec)
    timing = read_timing(
        table,
        spec.but(follow_up=None, followed_until=spec.followed_until if timed else None),
        visits,
    )
    group, label = by_patient(table, _patient_column(table, schema))
    patients = _with_variables(place_rows(group, label, timing, visits), table, schema)
    today = float(day_number(export_date(joined))) if timing.clock.dated else None
    left, end = departures(joined, timing, today)

    notes, withheld = np.full((2, len(table)), "", object)
    repeated = (
        None
        if visits or spec.patient not in table.columns
        else repeated_rows(
            group,
            replace(timing, duration=end - np.asarray(timing.time))
            if timing.time is not None
            else timing,
            spec.but(landmark=None, every=None),
        )
    )
    reasons: Reasons = (
        []
        if repeated is None or not (spec.every or spec.landmark or spec.table)
        else [(finding("repeats_patient"), repeated)]
    )
    if schema.tables or spec.every:
        reasons.append((finding("no_time"), np.isnan(np.asarray(timing.time))))
    for why, rows in [*reasons, *ineligible(table, spec, timing, False)][::-1]:
        withheld[rows] = str(why)
    if visits:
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
    unscored = [finding("without_episodes", patients=joined.without_episodes)] * bool(
        joined.without_episodes
    )
    findings = Findings.checked(
        {"notes": (*table.notes, *unscored, *gaps.values())}
        | cell_findings(table, schema.variables)
    )
    repeated = np.zeros(len(table), bool) if repeated is None else repeated
    return Roll(joined, timing, patients, notes, findings, withheld, repeated, left, end, today)


def _patients(export: Export, schema: Schema, spec: CohortSpec) -> MatchedPatients:
    roll = read_roll(export, schema, spec)
    spec, patients, withheld = roll.joined.spec, roll.patients, roll.withheld.copy()
    rows: Ints = np.arange(len(patients))
    findings = roll.findings
    if spec.landmark:
        withheld[roll.left & (roll.end <= np.asarray(patients.time)) & (withheld == "")] = str(
            finding("before_landmark")
        )
    if spec.every:
        at_risk = np.where(withheld == "", roll.end - np.asarray(patients.time), 0)
        rows, wait = prediction_steps(at_risk, roll.timing.length(spec.every))
        patients = later(patients.take(rows), wait)
        if roll.today is not None and spec.followed_until is None:
            findings = findings.but(
                notes=(
                    *findings.notes,
                    finding("export_date", date=as_date(roll.today).isoformat()),
                )
            )
    if schema.tables:
        history, findings = model_history(
            roll.joined, schema, roll.timing, _last_times(patients, len(roll.patients)), findings
        )
        patients = history.filled(patients)
    notes, withheld = roll.notes[rows], withheld[rows]
    add_note(notes, np.asarray(np.isnan(patients.values).all(axis=1)), str(finding("row_is_empty")))
    notes[withheld != ""] = [
        str(finding("row_no_figure", why=why)) for why in withheld[withheld != ""]
    ]
    patients = replace(patients, values=np.ascontiguousarray(patients.values))
    return MatchedPatients(
        patients, notes, findings, is_synthetic(roll.joined.table), withheld != "", roll.left[rows]
    )


def _last_times(predictions: Patients, rows: int) -> Floats:
    last = np.full(rows, -np.inf)
    np.fmax.at(last, predictions.row, np.asarray(predictions.time))
    return last


def _with_horizons_reached(cohort: Cohort) -> Cohort:
    """Recent predictions may not have had the time to come true."""

    def reached(horizon: float | None) -> bool:
        by_then = cohort.at(horizon)
        waiting = (
            by_then.follow_up
            and by_then.follow_up.at_risk(np.array([horizon]))[0] < _FEWEST_AT_HORIZON
        )
        return not waiting and by_then.patients_by_class.min() >= _FEWEST_TO_JUDGE

    if not len(cohort) or not reached(cohort.horizon):
        raise TooEarly(
            f"It is too early to tell. Of the {len(cohort):,} predictions made after {cohort.spec.after}, too few "
            "have reached the horizon or had the event. Try again with a later export."
        )
    return replace(cohort, horizons=tuple(one for one in cohort.horizons if reached(one.length)))


def _cohort(export: Export, schema: Schema, seen: SeenRows | None, spec: CohortSpec) -> Cohort:
    # Beside dates, follow-up has a start. A duration needs none.
    timed = any(variable.derived for variable in schema.used)
    needed = [
        spec.outcome,
        spec.follow_up,
        spec.time if timed else None,
        spec.patient if (schema.schedule is Schedule.ROWS) or schema.tables else None,
    ]
    optional = {"patient": spec.patient, "centre": spec.centre, "time": spec.time}
    joined = read_for_model(export, schema, spec, needed, [*optional.values(), *spec.comparator])
    spec = joined.spec.but(
        **{
            role: None
            for role, name in optional.items()
            if name not in joined.table.columns and not (role == "time" and joined.spec.episodes)
        },
        comparator=[
            name
            for name in spec.comparator
            if name in joined.table.columns or name not in schema.spec.comparator
        ],
    )
    dated_columns = [
        one.derivation.column for one in schema.variables if one.derivation and one.table
    ]
    spec = resolve_roles(joined.table, spec, dated_columns)
    if schema.spec.time and spec.time is None and spec.follow_up and not schema.clock.dated:
        read_for_model(export, schema, spec, [*needed, schema.spec.time], [])  # asks for it
    table, notes = _in_model_terms(joined, schema), []
    if (
        schema.open_ended
        and spec.followed_until is None
        and spec.time
        and table.columns[spec.time].kind == "date"
    ):
        spec = spec.but(followed_until=export_date(replace(joined, spec=spec)))
        notes.append(finding("export_date", date=str(spec.followed_until)))
    spec = _with_model_horizon(table, spec, schema)
    joined = replace(joined, table=table, spec=spec)
    count = partial(
        count_rows,
        joined,
        partial(_status, spec=spec, schema=schema),
        schema.schedule is Schedule.ROWS,
        training=False,
    )
    counted = count()
    everyone = _with_variables(counted.everyone, counted.table, schema)
    # A prediction made since the model's data end is new to it, whoever it is for.
    since = spec.after is not None and day_number(spec.after) >= (schema.until or np.inf)
    familiar = np.zeros(len(table), bool) if seen is None else seen.among(everyone, schema)
    trained_on = familiar & (not since)
    own = [finding("own_patients")] * bool(trained_on[counted.rows].all())
    if trained_on.any() and not own:
        counted = count(trained_on)
    spec, cohort = (
        counted.spec,
        counted.predictions(
            everyone, classes=schema.classes, source=export.digest, owner=export.owner
        ),
    )
    # A rule that the model states openly is no secret here, however few it picks out.
    stated = set(schema.spec.only) - set(schema.spec.private_rules)
    spec = spec.but(private_rules=[rule for rule in spec.private_rules if rule not in stated])
    cohort = _with_horizons_reached(cohort) if spec.after else cohort
    check_enough(cohort, _FEWEST_TO_JUDGE)
    if spec.after and seen is not None and not own:
        both = np.unique(cohort.patients.group[familiar[cohort.patients.row]])
        notes.append(finding("trained_earlier", patients=len(both)))
    if counted.status.event:
        event = counted.status.has_event[counted.rows]
        predictors = {variable.name for variable in schema.variables}
        others = {name: one for name, one in counted.profiles.items() if name not in predictors}
        spec = spec.but(
            ignore_follow_up=check_follow_up(
                others, spec, event, everyone.group[counted.rows], []
            ).ignored
        )
    findings = cohort.findings.but(
        notes=(*own, *notes, *cohort.findings.notes, *_mostly_missing(everyone, schema).values()),
        **cell_findings(
            counted.table.take(counted.rows), schema.variables, [spec.outcome, spec.follow_up]
        ),
    )
    if schema.tables:
        history, findings = model_history(
            joined, schema, counted.timing, _last_times(cohort.patients, len(table)), findings
        )
        cohort = replace(cohort, patients=history.filled(cohort.patients))
    return finished(replace(cohort, spec=spec, findings=findings))


def _status(column: Column, spec: CohortSpec, schema: Schema) -> OutcomeCodes:
    """Unless the user names another event, the outcome's values must be the model's own."""
    trained = schema.spec
    as_trained = (spec.event, spec.competing) == (trained.event, trained.competing)
    levels = levels_of(column)[1]
    named = any(find_level(levels, value) >= 0 for value in spec.event)
    if named and len(levels) == 2 and all(level.isdigit() for level in levels):
        # Of 1 and 2, where the model knows 0 and 1, it is seldom the 1 that is the event.
        named = all(find_level(schema.statuses, level) >= 0 for level in levels)
    if len(schema.classes) > 2 or (
        as_trained and not (named and (len(levels) == 2 or spec.follow_up))
    ):
        return status_as_trained(column, schema.statuses, trained, spec)
    if as_trained:  # a smaller cohort may lack one of the ways of leaving
        present = partial(filter, lambda value: find_level(levels, value) >= 0)
        spec = spec.but(event=tuple(present(spec.event)), competing=tuple(present(spec.competing)))
    return read_status(column, spec)


def _with_time_unit(table: Table, spec: CohortSpec, schema: Schema) -> CohortSpec:
    """A clock of numbers that does not name its unit has the model's."""
    columns = [table.columns[name] for name in (spec.follow_up, spec.time) if name]
    named = next(
        filter(None, (unit_named(column) for column in columns if column.kind != "date")), ""
    )
    return spec.but(time_unit=spec.time_unit or named or schema.clock.unit or None)


def _with_model_horizon(table: Table, given: CohortSpec, schema: Schema) -> CohortSpec:
    """The model's horizon on this file's clock, unless the user means to test another."""
    spec = _with_time_unit(table, given, schema)
    if schema.horizon is None or spec.follow_up is None:
        return spec
    end = table.columns[spec.follow_up]
    timing, unit = (
        read_timing(table, spec, schema.schedule.repeats, has_no_end(end)),
        schema.clock.unit,
    )
    # A span that names its unit keeps its spelling.
    own = [
        one.span
        if parse_span(one.span)[1]
        else f"{one.length:.10g}{unit[0]}"
        if unit
        else one.length
        for one in schema.horizons
    ]
    in_model_units = np.asarray(timing.duration) * (
        timing.clock.days / schema.clock.days if unit else 1
    )
    longer = float(np.nanmedian(in_model_units) / (schema.usual_follow_up or schema.horizon))
    numbered = end.kind != "date"
    if (
        numbered
        and longer > 0
        and abs(np.log(longer)) > np.log(_OTHER_UNIT)
        and not spec.other_horizon
    ):
        about = finding(
            "ask_follow_up_unit",
            column=spec.follow_up,
            longer=longer,
            horizon=schema.horizon,
            unit=unit,
        )
        if not unit:
            factor = min(
                (a / b for a, b in permutations(DAYS_IN.values(), 2)),
                key=lambda f: abs(np.log(f / longer)),
            )
            horizons = float(f"{schema.horizon * factor:.4g}"), schema.horizon
            raise ask(about, *({"horizon": one, "other_horizon": True} for one in horizons))
        likely = min(
            DAYS_IN, key=lambda name: abs(np.log(longer * DAYS_IN[name] / DAYS_IN[timing.unit]))
        )
        if given.time_unit is None and likely != timing.unit:
            raise ask_time_unit(about, likely)
    if not spec.horizon:
        longest = np.nanmax(np.asarray(timing.duration))
        return spec.but(
            horizon=[own[0], *(span for span in own[1:] if timing.length(span) <= longest)]
        )
    lengths = np.array([timing.length(span) for span in own])
    others = [
        span
        for span in spec.horizon
        if np.abs(timing.length(span) / lengths - 1).min() > SAME_HORIZON
    ]
    if others and not spec.other_horizon:
        about = finding(
            "ask_other_horizon",
            horizon=schema.horizon,
            unit=unit,
            given=timing.length(others[0]),
            given_unit=timing.clock.unit,
        )
        raise ask(about, {"horizon": own}, {"other_horizon": True})
    return spec


def _patient_column(table: Table, schema: Schema) -> str | None:
    if schema.spec.patient in table.columns:
        return schema.spec.patient
    used = {variable.name for variable in schema.variables}
    return likely_patient(ColumnProfile.of(c) for c in table.columns.values() if c.name not in used)


def _in_model_terms(joined: Joined, schema: Schema) -> Table:
    table, spec = joined.table, joined.spec
    known = {
        *table.columns,
        *(one.derivation.column for one in schema.variables if one.derivation and one.table),
    }

    def spelled(name: str) -> str:
        return find_names([name], known).get(name) or find_column(table, name).name

    spec = spec.but(
        units={spelled(name): unit for name, unit in spec.units.items()},
        real={spelled(name): values for name, values in spec.real.items()},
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
        if rows.any():
            codes, each = np.unique(column.codes[rows], return_inverse=True)
            facts = (
                {"limits": [variable.show(summary.low), variable.show(summary.high)]}
                if code == "cell_beyond"
                else {}
            )
            texts = [
                str(finding(code, column=variable.label, text=column.texts[k], **facts))
                for k in codes
            ]
            add_note(notes, rows, np.array(texts, object)[each])
