"""Whose each row is, when it was, and whether it is counted: a cohort without its variables."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.cohort.assemble.join import Joined
from pdrisk.cohort.assemble.outcome import OutcomeCodes
from pdrisk.cohort.assemble.timing import (
    check_everyone_followed,
    check_horizon,
    clock_values,
    durations,
)
from pdrisk.cohort.checks.grouping import by_copies, by_patient, likely_patient, set_apart
from pdrisk.cohort.checks.profile import ColumnProfile
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.episodes import episode_order
from pdrisk.cohort.findings import LINES_LISTED, Findings, FlowStep
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.support.arrays import Bools, Floats, Texts
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.spellings import fold, level_key
from pdrisk.tables.table import YES, Column, Table


@dataclass(frozen=True)
class CountedRows:
    table: Table  # every row
    everyone: Patients  # every row, since an episode without an outcome is still history
    counted: Table
    profiles: dict[str, ColumnProfile]  # of the counted rows
    cohort: Cohort

    def filled(self, everyone: Patients, findings: Findings) -> Cohort:
        """The cohort with these variables. Episodes are put in order; other rows stay as filed."""
        bare = self.cohort.patients
        values = np.ascontiguousarray(everyone.values[bare.row])
        patients = replace(bare, variables=everyone.variables, values=values)
        cohort = replace(self.cohort, patients=patients, findings=findings)
        return cohort.take(episode_order(patients)) if cohort.episodic else cohort


def place_rows(table: Table, patient: str | None, time: str | None) -> Patients:
    group, label = by_patient(table, patient)
    times = None if time is None else clock_values(table.columns[time])
    return Patients((), np.empty((len(table), 0)), np.arange(len(table)), group, label, times)


def undated_apart(patients: Patients) -> Patients:
    """An episode without a time is no part of its patient's history."""
    undated = np.flatnonzero(np.isnan(np.asarray(patients.time)))
    return replace(patients, group=set_apart(patients.group, undated))


def count_rows(
    joined: Joined, spec: CohortSpec, status: OutcomeCodes, episodic: bool | None
) -> CountedRows:
    """With `episodic` open, patients with several timed rows make it so."""
    table = joined.table
    everyone = place_rows(table, spec.patient, spec.time)
    if episodic is None:
        episodic = spec.time is not None and _has_repeats(everyone)
    duration = durations(table, spec, episodic)
    if duration is not None:
        check_everyone_followed(duration, status, spec)
    counted, left_out = _count(table, _reasons(table, spec, status, duration, episodic))
    rows = np.flatnonzero(counted)
    outcome, follow_up = status.outcomes(rows, duration, spec.horizon)
    if follow_up is not None:
        check_horizon(follow_up.duration, spec, follow_up.horizon)
    kept = table if counted.all() else table.take(rows)
    profiles = {name: ColumnProfile.of(column) for name, column in kept.columns.items()}
    patients, copies, notes = everyone.take(rows), 0, [*table.notes, *_censoring(status, spec)]
    if not episodic:
        patients, copies, note = _grouped(patients, kept, profiles, spec)
        notes += note
    if joined.without_episodes:
        notes.append(f"{joined.without_episodes:,} patients have no episode and are not counted.")
    cohort = Cohort(
        patients=patients,
        outcome=outcome,
        classes=status.classes(follow_up is not None),
        spec=spec if status.event is None else spec.but(event=status.levels[status.event]),
        name=joined.name,
        centre=None if spec.centre is None else _centres(kept.columns[spec.centre]),
        follow_up=follow_up,
        episodic=episodic,
        synthetic=is_synthetic(table),
        dated=spec.time is not None and table.columns[spec.time].kind == "date",
        statuses=status.levels,
    )
    flow = (FlowStep(what="Rows in the file", rows=len(table)), *left_out, *_outcomes(cohort))
    sizes = np.bincount(outcome, minlength=len(cohort.classes))
    findings = Findings(
        flow=flow,
        patients=len(np.unique(patients.group)),
        events=int(sizes[1] if len(sizes) == 2 else sizes.min()),
        copies=copies,
        notes=tuple(notes),
    )
    everyone = undated_apart(everyone) if episodic else everyone
    return CountedRows(table, everyone, kept, profiles, replace(cohort, findings=findings))


def is_synthetic(table: Table) -> bool:
    marks = (column for name, column in table.columns.items() if fold(name) == "synthetic")
    return any({level_key(text) for text in column.texts} == {YES} for column in marks)


def _centres(column: Column) -> Texts:
    codes, levels = levels_of(column)
    return np.array([*levels, "not given"], object)[codes]


def _has_repeats(patients: Patients) -> bool:
    return len(np.unique(patients.group)) < len(patients)


def _reasons(
    table: Table, spec: CohortSpec, status: OutcomeCodes, duration: Floats | None, episodic: bool
) -> dict[str, Bools]:
    columns, reasons = table.columns, {}
    if episodic and spec.patient is not None and spec.time is not None:
        reasons["Episodes without a patient"] = columns[spec.patient].codes < 0
        reasons["Episodes without a time"] = columns[spec.time].missing
    reasons["No outcome"] = status.codes < 0
    if duration is not None:
        reasons["No length of follow-up"] = np.isnan(duration)
        reasons["Episodes after the end of follow-up"] = duration < 0
    return reasons


def _count(table: Table, reasons: dict[str, Bools]) -> tuple[Bools, list[FlowStep]]:
    counted, steps = np.ones(len(table), bool), []
    for what, applies in reasons.items():
        if len(lines := table.lines[applies & counted]):
            first = tuple(lines[:LINES_LISTED].tolist())
            steps.append(FlowStep(what=what, rows=len(lines), left_out=True, lines=first))
        counted &= ~applies
    if not counted.any():
        found = "; ".join(f"{step.what.lower()}: {step.rows:,}" for step in steps)
        raise InputError(f"No row of {table.name} can be counted ({found}). Check the roles.")
    return counted, steps


def _censoring(status: OutcomeCodes, spec: CohortSpec) -> list[str]:
    ended = (status.event, *status.competing)
    censored = [level for place, level in enumerate(status.levels) if place not in ended]
    if spec.follow_up is None or len(censored) < 2:
        return []
    return [
        f"{listed(censored)} in {status.name!r} all count as censored: the event could still have "
        "come. Name any that rules it out, such as death, as a competing event."
    ]


def _grouped(
    patients: Patients, table: Table, profiles: dict[str, ColumnProfile], spec: CohortSpec
) -> tuple[Patients, int, list[str]]:
    """Keeps together the rows of a patient whom the user did not name, or else copied rows."""
    roles = (spec.outcome, spec.centre, spec.time, spec.follow_up, *spec.keep)
    found = spec.patient or likely_patient(s for s in profiles.values() if s.name not in roles)
    if found != spec.patient:
        group, label = by_patient(table, found)
        patients = replace(patients, group=group, label=label)
    if _has_repeats(patients):
        note = f"Rows with the same {found!r} are taken as one patient's, and stay together."
        return patients, 0, [note] * (found != spec.patient)
    alike = by_copies(
        [profile for profile in profiles.values() if profile.name != found], len(table)
    )
    if alike is None:
        return patients, 0, []
    copies = len(alike) - int(alike.max()) - 1
    note = f"Rows that copy another row: {copies:,}. Each stays with its original in every split."
    return replace(patients, group=alike), copies, [note]


def _outcomes(cohort: Cohort) -> list[FlowStep]:
    counts = {"Rows counted": len(cohort)}
    if (follow_up := cohort.follow_up) is None:
        sizes = np.bincount(cohort.outcome, minlength=len(cohort.classes))
        counts |= {f"Outcome: {name}": n for name, n in zip(cohort.classes, sizes, strict=True)}
    else:
        competing = follow_up.competing & (follow_up.duration <= follow_up.horizon)
        free = (cohort.weight > 0) & (cohort.outcome == 0) & ~competing
        counts |= {
            "Event by the horizon": cohort.outcome.sum(),
            "Competing event first": competing.sum(),
            "Reached the horizon without the event": free.sum(),
            "Censored before the horizon, and made up for by weights": (cohort.weight == 0).sum(),
        }
    return [FlowStep(what=what, rows=int(rows)) for what, rows in counts.items() if rows]
