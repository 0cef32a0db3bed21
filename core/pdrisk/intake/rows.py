"""Whose each row is, when it was, and whether it is counted: all of a cohort but its variables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdrisk.clinical.dictionary import look_up
from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.audit import Findings, FlowStep
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import episode_order, later
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.survival import FollowUp
from pdrisk.errors import InputError
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.grouping import Grouping, by_patient, find_patients, set_apart
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.values import without_codes
from pdrisk.intake.join import Joined
from pdrisk.intake.outcome import BLANK, OutcomeCodes, check_assumed_event
from pdrisk.intake.spells import (
    Reasons,
    ineligible,
    outcome_column,
    private_rules,
    repeated_rows,
    still_followed,
)
from pdrisk.intake.timing import (
    Timing,
    check_everyone_followed,
    prediction_steps,
    read_timing,
    settled_horizons,
)
from pdrisk.record.clock import Horizon, Schedule
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.support.time_units import day_number
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.spellings import fold, level_key
from pdrisk.tables.table import YES, Column, Table


@dataclass(frozen=True)
class CountedRows:
    name: str
    spec: CohortSpec
    timing: Timing
    table: Table  # every row
    everyone: Patients  # every row, since an episode without an outcome is still history
    rows: Ints  # those that are counted
    profiles: dict[str, ColumnProfile]  # of the counted rows
    status: OutcomeCodes
    outcome: Ints
    follow_up: FollowUp | None
    horizons: tuple[Horizon, ...]
    episodic: bool  # the table's own rows are episodes or visits
    row_name: str
    identifier: str | None
    recorded_later: list[str]  # columns that are filled only after the baseline visit
    findings: Findings

    def cohort(self, everyone: Patients, **fields: Any) -> Cohort:
        """The counted rows at their first prediction, with the variables of `everyone`."""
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
            "schedule": Schedule.ROWS
            if self.episodic
            else Schedule.LANDMARK
            if self.spec.landmark
            else Schedule.START,
            "synthetic": is_synthetic(self.table),
            "findings": self.findings,
            "row_name": self.row_name,
            "comparators": {
                name: _score(self.profiles[name].column) for name in self.spec.comparator
            },
            "statuses": self.status.common_levels(everyone.group),
        }
        return Cohort(**known | fields)

    def predictions(self, everyone: Patients, **fields: Any) -> Cohort:
        """With every prediction that the spec asks for. Dated tables have yet to fill their variables."""
        cohort, spec = self.cohort(everyone, **fields), self.spec
        if spec.every and self.follow_up:
            rows, wait = prediction_steps(self.follow_up.duration, self.timing.length(spec.every))
            cohort = cohort.take(rows)
            follow_up = replace(
                self.follow_up.take(rows),
                duration=(self.follow_up.duration[rows] - wait).round(9),
                horizon=self.horizons[0].length,
            )
            cohort = replace(
                cohort,
                patients=later(cohort.patients, wait),
                outcome=follow_up.outcome,
                follow_up=follow_up,
                schedule=Schedule.STEPS,
                row_name="prediction",
            )
            cohort = _with_steps(
                cohort, FlowStep(what=finding("predictions", every=spec.every), rows=len(cohort))
            )
        if spec.after:
            late = np.floor(np.asarray(cohort.patients.time)) > day_number(spec.after)
            earlier = FlowStep(
                what=finding("not_after", date=spec.after.isoformat()),
                rows=int((~late).sum()),
                left_out=True,
            )
            cohort = _with_steps(cohort.take(np.flatnonzero(late)), earlier)
        return cohort


def _with_steps(cohort: Cohort, *steps: FlowStep) -> Cohort:
    return replace(cohort, findings=cohort.findings.but(flow=(*cohort.findings.flow, *steps)))


def finished(cohort: Cohort) -> Cohort:
    """In the order of patient and time, with its outcomes counted, and any model of censoring."""
    cohort = (
        cohort.take(episode_order(cohort.patients)) if cohort.schedule.repeats else cohort
    ).with_own_censoring
    cohort = _with_steps(cohort, *_outcomes(cohort.outcome, cohort.classes, cohort.follow_up))
    sizes, found = np.bincount(cohort.outcome, minlength=len(cohort.classes)), cohort.findings
    modelled = cohort.follow_up is not None and cohort.follow_up.leaving is not None
    return replace(
        cohort,
        findings=found.but(
            patients=len(np.unique(cohort.patients.group)),
            events=int(sizes[1] if len(sizes) == 2 else sizes.min()),
            notes=(*found.notes, *[finding("leaving_depends")] * modelled),
        ),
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
    read_outcome: Callable[[Column], OutcomeCodes],
    episodic: bool | None,
    trained_on: Bools | None = None,
    training: bool = True,
) -> CountedRows:
    """With `episodic` open, a named patient's several timed rows make it so, unless they are spells."""
    table, spec, notes = joined.table, joined.spec, list(joined.table.notes)
    profiles = _profiles(table)
    if spec.centre is None:
        roles = (spec.outcome, spec.patient, spec.time, spec.follow_up, *spec.exclude)
        centres = (one.name for one in profiles.values() if one.is_centre and one.distinct > 1)
        spec = spec.but(centre=next((name for name in centres if name not in roles), None))
    named = episodic or spec.table
    grouping = (
        Grouping(*by_patient(table, spec.patient), spec.patient)
        if named
        else find_patients(table, profiles, spec)
    )
    notes += filter(None, [grouping.note])
    reasons: Reasons = [] if trained_on is None else [(finding("trained_on"), trained_on)]
    recorded_later = list[str]()
    if not named and (visits := baseline_visits(table, grouping.group, spec)):
        table, later_visits, recorded_later = visits
        reasons.append((finding("later_visit"), later_visits))
        notes.append(finding("baseline_visits", outcome=spec.outcome))
        episodic = False
    if spec.follow_up is not None and table.columns[spec.follow_up].kind == "number":
        end = without_codes(table, table.columns[spec.follow_up], spec)
        table = replace(table, columns=table.columns | {end.name: end})

    status = read_outcome(outcome_column(table, spec))
    assumed = bool(status.event) and not spec.event
    spec = spec.but(event=[status.levels[place] for place in status.event])
    may_be_visits = spec.time is not None and grouping.repeats and grouping.note is None
    still = still_followed(replace(joined, table=table), status)
    timing = read_timing(table, spec, may_be_visits if episodic is None else episodic, still)
    repeated = None if episodic or grouping.note else repeated_rows(grouping.group, timing, spec)
    episodic = (may_be_visits and repeated is None) if episodic is None else episodic
    if repeated is not None:
        reasons.append((finding("repeats_patient"), repeated))
    if spec.followed_until and spec.follow_up:
        until, whole = (
            day_number(spec.followed_until),
            read_timing(table, spec.but(followed_until=None), True),
        )
        cut = np.asarray(whole.time) + np.asarray(whole.duration) > until
        status = status.at_risk_still(cut)
        reasons.append(
            (
                finding("after_export", date=spec.followed_until.isoformat()),
                np.asarray(timing.start) >= until + 1,
            )
        )
        notes += [
            finding(
                "followed_until",
                date=spec.followed_until.isoformat(),
                blank=int(still.sum()),
                later=int(cut.sum()),
            )
        ] * bool(still.any() or cut.any())
    reasons += ineligible(table, spec, timing, training)
    spec = spec.but(private_rules=private_rules(table, spec, timing, grouping.group))
    if spec.centre and profiles[spec.centre].is_staff:
        spec = spec.answered({"people": [spec.centre]})
    wanted = ~np.any([np.zeros(len(table), bool), *(rows for _, rows in reasons)], axis=0)
    counted, steps = _count(table, [*reasons, *_reasons(table, spec, status, timing, episodic)])
    rows, horizons, horizon = np.flatnonzero(counted), tuple[Horizon, ...](), None
    if timing.duration is not None:
        check_everyone_followed(
            timing.duration[wanted], replace(status, codes=status.codes[wanted]), spec
        )
        if assumed:
            check_assumed_event(status, np.where(counted, timing.duration, np.nan))
        horizons = settled_horizons(timing, timing.duration[rows], spec)
        horizon = horizons[0].length
        if (
            spec.every and status.has_event[rows].any()
        ):  # the checks see each patient once, and need events
            horizon = max(horizon, float(np.median(timing.duration[rows][status.has_event[rows]])))
    outcome, follow_up = status.outcomes(rows, timing.duration, horizon)
    notes += _censoring(status, spec)
    if joined.without_episodes:
        notes.append(finding("without_episodes", patients=joined.without_episodes))

    copies = grouping.note and grouping.note.code == "copies"
    findings = Findings(
        flow=(
            FlowStep(what=finding("in_file"), rows=len(table)),
            *steps,
            FlowStep(what=finding("counted"), rows=len(rows)),
        ),
        copies=len(rows) - len(np.unique(grouping.group[rows])) if copies else 0,
        notes=notes,
    )
    return CountedRows(
        joined.patients.name,
        spec,
        timing,
        table,
        place_rows(grouping.group, grouping.label, timing, episodic),
        rows,
        profiles if counted.all() and table is joined.table else _profiles(table.take(rows)),
        status,
        outcome,
        follow_up,
        horizons,
        episodic,
        _row_name(table, spec) if episodic else "row",
        grouping.identifier,
        recorded_later,
        findings,
    )


def _row_name(table: Table, spec: CohortSpec) -> str:
    """A blood test is no episode."""
    names = (spec.episodes or "", spec.time or "")
    if given := spec.options_of(names[0]).rows:
        return "episode" if given == "episodes" else "visit"
    if any(mentions(name, "illness") for name in (*names, *table.columns)) and not any(
        mentions(name, "results") for name in names
    ):
        return "episode"
    measured = sum(
        look_up(name, True) is not None
        for name, one in table.columns.items()
        if one.kind == "number"
    )
    return (
        "visit" if measured >= 4 or any(mentions(name, "results") for name in names) else "episode"
    )


def _score(column: Column) -> Floats:
    if column.settled().kind != "number":
        raise InputError(
            f"The comparator {column.name!r} should hold a score or a risk, as numbers. Choose another column.",
            "comparator",
        )
    return column.values / (
        100 if "%" in column.unit + column.name and np.nanmax(column.values, initial=0) > 1 else 1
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
    table: Table, spec: CohortSpec, status: OutcomeCodes, timing: Timing, episodic: bool
) -> Reasons:
    columns, reasons = table.columns, {}
    if (episodic or spec.table) and spec.patient is not None and spec.time is not None:
        reasons["no_patient"] = columns[spec.patient].codes < 0
        reasons["no_time"] = columns[spec.time].missing
    reasons["no_outcome"] = status.codes < 0
    if (duration := timing.duration) is not None:
        wait = timing.length(spec.landmark) if spec.landmark else 0
        reasons["no_follow_up"] = np.isnan(duration)
        reasons["after_follow_up" if episodic else "ends_before_start"] = duration < -wait
        reasons["before_landmark"] = (duration <= 0) & (wait > 0)
    return [(finding(code), rows) for code, rows in reasons.items()]


def _count(table: Table, reasons: Reasons) -> tuple[Bools, list[FlowStep]]:
    counted, steps = np.ones(len(table), bool), []
    for why, applies in reasons:
        if len(lines := table.lines[applies & counted]):
            steps.append(FlowStep.of(why, lines))
        counted &= ~applies
    if not counted.any():
        found = "; ".join(f"{step.what}: {step.rows:,}" for step in steps)
        raise InputError(
            f"No row of {table.name} can be counted ({found}). Check the file and its roles."
        )
    return counted, steps


def _censoring(status: OutcomeCodes, spec: CohortSpec) -> list[Finding]:
    ended = (*status.event, *status.competing)
    censored = [
        level for place, level in enumerate(status.levels) if place not in ended and level != BLANK
    ]
    several = spec.follow_up is not None and sum(
        not mentions(level, "still", "moved") for level in censored
    ) > (not any(mentions(level, "still") for level in censored))
    return [finding("all_censored", column=status.name, levels=censored)] * several


def _outcomes(
    outcome: Ints, classes: tuple[str, ...], follow_up: FollowUp | None
) -> list[FlowStep]:
    counts: list[tuple[Finding, Any]] = []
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
