"""Whose each row is, when it was, and whether it is counted: all of a cohort but its variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.assemble.join import Joined
from pdrisk.cohort.assemble.outcome import OutcomeCodes
from pdrisk.cohort.assemble.timing import (
    Timing,
    check_everyone_followed,
    read_timing,
    settled_horizons,
)
from pdrisk.cohort.audit import Findings, FlowStep
from pdrisk.cohort.checks.grouping import Grouping, by_patient, find_patients, set_apart
from pdrisk.cohort.checks.profile import ColumnProfile
from pdrisk.cohort.checks.values import without_codes
from pdrisk.cohort.clock import Horizon
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.episodes import episode_order
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.spec import CohortSpec
from pdrisk.cohort.survival import FollowUp
from pdrisk.errors import InputError
from pdrisk.findings import LINES_LISTED, Finding, finding
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.spellings import fold, level_key
from pdrisk.tables.table import YES, Column, Table


@dataclass(frozen=True)
class CountedRows:
    name: str
    spec: CohortSpec
    table: Table  # every row
    everyone: Patients  # every row, since an episode without an outcome is still history
    rows: Ints  # those that are counted
    profiles: dict[str, ColumnProfile]  # of the counted rows
    status: OutcomeCodes
    outcome: Ints
    follow_up: FollowUp | None
    horizons: tuple[Horizon, ...]
    episodic: bool
    identifier: str | None
    recorded_later: list[str]  # columns that are filled only after the baseline visit
    findings: Findings

    def cohort(self, everyone: Patients, **fields: Any) -> Cohort:
        """The counted rows, in the file's order, with the variables of `everyone`."""
        patients = everyone.take(self.rows)
        known: dict[str, Any] = {
            "patients": replace(patients, values=np.ascontiguousarray(patients.values)),
            "outcome": self.outcome,
            "classes": self.status.classes(self.follow_up is not None),
            "spec": self.spec,
            "name": self.name,
            "centre": None
            if self.spec.centre is None
            else _centres(self.profiles[self.spec.centre].column),
            "follow_up": self.follow_up,
            "horizons": self.horizons,
            "episodic": self.episodic,
            "synthetic": is_synthetic(self.table),
            "findings": self.findings,
            "statuses": self.status.common_levels(everyone.group),
        }
        return Cohort(**known | fields)


def finished(cohort: Cohort) -> Cohort:
    """With episodes in order, by patient and time, and with a model of censoring if it needs one."""
    cohort = (
        cohort.take(episode_order(cohort.patients)) if cohort.episodic else cohort
    ).with_own_censoring()
    if cohort.follow_up is None or cohort.follow_up.leaving is None:
        return cohort
    return replace(
        cohort,
        findings=cohort.findings.but(notes=(*cohort.findings.notes, finding("leaving_depends"))),
    )


def place_rows(group: Ints, label: Texts, timing: Timing, episodic: bool) -> Patients:
    """An episode without a time is no part of its patient's history."""
    if episodic:
        group = set_apart(group, np.flatnonzero(np.isnan(np.asarray(timing.time))))
    return Patients(
        (),
        np.empty((len(group), 0)),
        np.arange(len(group)),
        group,
        label,
        timing.time,
        timing.clock,
    )


def count_rows(
    joined: Joined,
    spec: CohortSpec,
    read_outcome: Callable[[Column], OutcomeCodes],
    episodic: bool | None,
    left_out: Mapping[str, Bools] | None = None,
) -> CountedRows:
    """With `episodic` open, a named patient's several timed rows make it so."""
    table, notes = joined.table, list(joined.table.notes)
    profiles = _profiles(table)
    if spec.centre is None:
        roles = (spec.outcome, spec.patient, spec.time, spec.follow_up, *spec.exclude)
        centres = (one.name for one in profiles.values() if one.is_centre and one.distinct > 1)
        spec = spec.but(centre=next((name for name in centres if name not in roles), None))
    grouping = (
        Grouping(*by_patient(table, spec.patient), spec.patient)
        if episodic
        else find_patients(table, profiles, spec)
    )
    notes += filter(None, [grouping.note])
    reasons, recorded_later = dict(left_out or {}), list[str]()
    if not episodic and (visits := baseline_visits(table, grouping.group, spec)):
        table, reasons["later_visit"], recorded_later = visits
        notes.append(finding("baseline_visits", outcome=spec.outcome))
        episodic = False
    if episodic is None:
        episodic = spec.time is not None and grouping.repeats and grouping.note is None
    if spec.follow_up is not None and table.columns[spec.follow_up].kind == "number":
        end = without_codes(table, table.columns[spec.follow_up], spec)
        table = replace(table, columns=table.columns | {end.name: end})

    status, timing = read_outcome(table.columns[spec.outcome]), read_timing(table, spec, episodic)
    spec = spec.but(event=[status.levels[place] for place in status.event])
    counted, steps = _count(
        table, reasons | _reasons(table, spec, status, timing.duration, episodic)
    )
    rows, horizons = np.flatnonzero(counted), tuple[Horizon, ...]()
    if timing.duration is not None:
        wanted = ~np.any([np.zeros(len(table), bool), *reasons.values()], axis=0)
        check_everyone_followed(
            timing.duration[wanted], replace(status, codes=status.codes[wanted]), spec
        )
        horizons = settled_horizons(timing, timing.duration[rows], spec)
    outcome, follow_up = status.outcomes(
        rows, timing.duration, horizons[0].length if horizons else None
    )
    notes += _censoring(status, spec)
    if joined.without_episodes:
        notes.append(finding("without_episodes", patients=joined.without_episodes))

    classes = status.classes(follow_up is not None)
    sizes, patients = (
        np.bincount(outcome, minlength=len(classes)),
        len(np.unique(grouping.group[rows])),
    )
    findings = Findings(
        flow=(
            FlowStep(what=finding("in_file"), rows=len(table)),
            *steps,
            *_outcomes(outcome, classes, follow_up),
        ),
        patients=patients,
        events=int(sizes[1] if len(sizes) == 2 else sizes.min()),
        copies=len(rows) - patients if grouping.note and grouping.note.code == "copies" else 0,
        notes=notes,
    )
    return CountedRows(
        joined.name,
        spec,
        table,
        place_rows(grouping.group, grouping.label, timing, episodic),
        rows,
        profiles if counted.all() else _profiles(table.take(rows)),
        status,
        outcome,
        follow_up,
        horizons,
        episodic,
        grouping.identifier,
        recorded_later,
        findings,
    )


def is_synthetic(table: Table) -> bool:
    marks = (column for name, column in table.columns.items() if fold(name) == "synthetic")
    return any({level_key(text) for text in column.texts} == {YES} for column in marks)


def baseline_visits(
    table: Table, group: Ints, spec: CohortSpec
) -> tuple[Table, Bools, list[str]] | None:
    """For a file with a row for each form, as REDCap's, whose outcome is on a later one.

    Gives the table with what came later carried to each baseline row, the later rows, and the
    columns that were carried. The predictors are then those of the baseline, and no later ones.
    """
    known = table.columns[spec.outcome].codes >= 0
    if known.all() or (spec.time and (~table.columns[spec.time].missing[known]).mean() > 0.5):
        return None
    marked = np.zeros(len(table), bool)
    for column in table.columns.values():
        if column.kind == "category":
            marked |= np.array([*(mentions(text, "baseline") for text in column.texts), False])[
                column.codes
            ]
    order = np.lexsort((~marked, group))
    baseline = order[np.append(True, np.diff(group[order]) != 0)]
    number = np.unique(group, return_inverse=True)[1]
    with_outcome = np.bincount(number, known) > 0
    if not with_outcome.any() or known[baseline][with_outcome].mean() > 0.2:
        return None
    columns, carried = dict(table.columns), []
    for name, column in table.columns.items():
        filled = column.codes >= 0
        if name in (spec.outcome, spec.follow_up) or (filled.any() and not filled[baseline].any()):
            last = np.full(len(baseline), -1)
            np.maximum.at(last, number[filled], np.flatnonzero(filled))
            codes = column.codes.copy()
            codes[baseline] = np.append(column.codes, -1)[last]
            columns[name] = replace(column, codes=codes)
            carried.append(name)
    return replace(table, columns=columns), ~np.isin(np.arange(len(table)), baseline), carried


def _profiles(table: Table) -> dict[str, ColumnProfile]:
    return {name: ColumnProfile.of(column) for name, column in table.columns.items()}


def _centres(column: Column) -> Texts:
    codes, levels = levels_of(column)
    return np.array([*levels, "not given"], object)[codes]


def _reasons(
    table: Table, spec: CohortSpec, status: OutcomeCodes, duration: Floats | None, episodic: bool
) -> dict[str, Bools]:
    columns, reasons = table.columns, {}
    if episodic and spec.patient is not None and spec.time is not None:
        reasons["no_patient"] = columns[spec.patient].codes < 0
        reasons["no_time"] = columns[spec.time].missing
    reasons["no_outcome"] = status.codes < 0
    if duration is not None:
        reasons["no_follow_up"] = np.isnan(duration)
        reasons["after_follow_up"] = duration < 0
    return reasons


def _count(table: Table, reasons: dict[str, Bools]) -> tuple[Bools, list[FlowStep]]:
    counted, steps = np.ones(len(table), bool), []
    for code, applies in reasons.items():
        if len(lines := table.lines[applies & counted]):
            first = tuple(lines[:LINES_LISTED].tolist())
            steps.append(FlowStep(what=finding(code), rows=len(lines), left_out=True, lines=first))
        counted &= ~applies
    if not counted.any():
        found = "; ".join(f"{step.what}: {step.rows:,}" for step in steps)
        raise InputError(
            f"No row of {table.name} can be counted ({found}). Check the file and its roles."
        )
    return counted, steps


def _censoring(status: OutcomeCodes, spec: CohortSpec) -> list[Finding]:
    ended = (*status.event, *status.competing)
    censored = [level for place, level in enumerate(status.levels) if place not in ended]
    several = spec.follow_up is not None and len(censored) > 1
    return [finding("all_censored", column=status.name, levels=censored)] * several


def _outcomes(
    outcome: Ints, classes: tuple[str, ...], follow_up: FollowUp | None
) -> list[FlowStep]:
    counts = [(finding("counted"), len(outcome))]
    if follow_up is None:
        counts += [
            (finding("outcome", name=name), (outcome == k).sum()) for k, name in enumerate(classes)
        ]
    else:
        known = follow_up.known
        competing = follow_up.competing & (follow_up.duration <= follow_up.horizon)
        counts += [
            (finding("event_by_horizon"), outcome.sum()),
            (finding("competing_first"), competing.sum()),
            (finding("event_free"), (known & (outcome == 0) & ~competing).sum()),
            (finding("censored_early"), (~known).sum()),
        ]
    return [FlowStep(what=what, rows=int(rows)) for what, rows in counts if rows]
