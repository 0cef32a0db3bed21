"""A record and a question to a cohort: who is counted, when we predict, and what followed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdrisk.cohort.audit import Findings, FlowStep
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import episode_order, later
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.cohort.survival import FollowUp
from pdrisk.errors import InputError
from pdrisk.findings import Finding, finding
from pdrisk.record.clock import Horizon, Schedule
from pdrisk.record.outcomes import Outcomes
from pdrisk.record.record import Record
from pdrisk.record.register import MOST_ROWS_A_PATIENT, set_apart
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.support.time_units import as_date, day_number
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.source import MAX_ROWS
from pdrisk.tables.spellings import fold, level_key
from pdrisk.tables.table import YES, Column, Table

Reasons = list[tuple[Finding, Bools]]  # why rows are left out, in the order of the flow


@dataclass(frozen=True)
class Study:
    """Training, validation, new patients and the clinic list all start from one of these."""

    record: Record
    spec: CohortSpec
    schedule: Schedule
    excluded: Reasons  # whatever their outcome, as by a rule of eligibility
    name: str = ""
    row_name: str = "row"  # of a schedule of rows: episode or visit
    horizons: tuple[Horizon, ...] = ()

    @property
    def landmark(self) -> float:
        return self.record.spells.length_of(self.spec.landmark) if self.spec.landmark else 0

    @cached_property
    def opens(self) -> float:
        """The day from which all the records are complete. No prediction is earlier."""
        return max(self.record.windows.values(), default=-np.inf)

    @cached_property
    def first_wait(self) -> Floats:
        """From each row's start to its first prediction. Those who were already on PD enter late."""
        late = np.nan_to_num(self.opens - self.record.spells.start, nan=0)
        return np.maximum(self.landmark, late * (self.schedule is not Schedule.ROWS))

    @property
    def enters_late(self) -> Bools:
        return self.first_wait > self.landmark

    @cached_property
    def everyone(self) -> Patients:
        """Every row at its first prediction, with no variables yet."""
        spec, spells = self.spec, self.record.spells
        group, rows = spells.patient, np.arange(len(spells.patient))
        if self.schedule is Schedule.ROWS:  # an episode without a time is no part of a history
            group = set_apart(group, np.flatnonzero(np.isnan(spells.start)))
        timed = spec.time or spec.landmark or spec.every or spec.dated_tables
        time = spells.start + self.first_wait if timed else None
        return Patients(
            (), np.empty((len(rows), 0)), rows, group, self.record.label, time, spells.clock
        )

    @cached_property
    def duration(self) -> Floats:
        """From each row's first prediction to the end of its spell."""
        return (self.record.spells.length - self.first_wait).round(9)

    @cached_property
    def off_pd_for_now(self) -> Bools:
        """The spells of a timeline that stopped so lately that they may yet go on."""
        spec, spells = self.spec, self.record.spells
        return (
            bool(spec.timeline)
            & ~spells.still_on
            & (self.record.now - spells.stop < spec.temporary_days)
            & spells.outcomes.is_of_kind(spec, None, "transfer")
        )

    @cached_property
    def unpredictable(self) -> Reasons:
        """The rows for which no prediction is made."""
        record, spec = self.record, self.spec
        reasons = [(finding("repeats_patient"), record.spells.repeated), *self.excluded]
        if spec.dated_tables or spec.every:
            reasons.append((finding("no_time"), np.isnan(record.spells.start)))
        if record.windows:
            spells, at_rows = record.spells, self.schedule is Schedule.ROWS
            early = (
                spells.start < self.opens if at_rows else self.enters_late & (self.duration <= 0)
            )
            reasons.append((finding("before_records", date=str(as_date(self.opens))), early))
        if spec.landmark:
            at_risk = record.spells.at_risk(record.spells.start + self.landmark)
            reasons.append((finding("before_landmark"), ~at_risk & (record.spells.length >= 0)))
        return reasons

    @cached_property
    def _flow(self) -> tuple[Ints, list[FlowStep]]:
        record, spec, spells = self.record, self.spec, self.record.spells
        at_rows, reasons = self.schedule is Schedule.ROWS, dict[str, Bools]()
        if (at_rows or spec.dated_tables) and spec.patient and spec.time:
            reasons["no_patient"] = record.table.columns[spec.patient].codes < 0
        if spec.time and (at_rows or spec.dated_tables or spec.follow_up):
            reasons["no_time"] = np.isnan(spells.start)
        reasons["no_outcome"] = spells.outcomes.codes < 0
        if spec.follow_up:
            reasons["no_follow_up"] = np.isnan(spells.length)
            reasons["after_follow_up" if at_rows else "ends_before_start"] = spells.length < 0
        if spec.landmark:  # one who is still on may not have reached it
            reasons["before_landmark"] = self.duration <= 0
        left_out = [*self.unpredictable, *((finding(code), rows) for code, rows in reasons.items())]
        counted, steps = np.ones(len(record.table), bool), dict[str, tuple[Finding, Bools]]()
        for why, rows in left_out:
            _, earlier = steps.get(repr(why), (why, False))
            steps[repr(why)] = why, earlier | (rows & counted)
            counted = counted & ~rows
        flow = [
            FlowStep.of(why, record.table.lines[rows]) for why, rows in steps.values() if rows.any()
        ]
        if not counted.any():
            found = "; ".join(f"{step.what}: {step.rows:,}" for step in flow)
            raise InputError(
                f"No row of {record.table.name} can be counted ({found}). Check the file and its roles."
            )
        return np.flatnonzero(counted), flow

    @property
    def rows(self) -> Ints:
        """Those that are counted, since their outcome is known too."""
        return self._flow[0]

    def steps(self, rows: Ints) -> tuple[Ints, Floats]:
        """Each of these rows once for each of its predictions, and how long after its first that is."""
        if not self.spec.every:
            return rows, np.zeros(len(rows))
        step = self.record.spells.length_of(self.spec.every)
        places, wait = prediction_steps(self.duration[rows], step)
        return rows[places], wait

    def first_predictions(self, everyone: Patients) -> Cohort:
        """For the checks, which see each spell once, and need events by the horizon."""
        horizon = self.horizons[0].length if self.horizons else None
        cohort = self._cohort(everyone, self.rows, np.zeros(len(self.rows)), horizon)
        if not (self.spec.every and (follow_up := cohort.follow_up)):
            return cohort
        if follow_up.event.any():
            usual = float(np.median(follow_up.duration[follow_up.event]))
            cohort = cohort.at(max(follow_up.horizon, usual))
        return replace(cohort, schedule=Schedule.START)

    @property
    def of_the_ending(self) -> "Study":
        """The same, but predicting how the spell ends, and not a table's next row."""
        record = replace(self.record, predicted=None)
        return replace(self, record=record, spec=self.spec.but(next=None))

    def predictions(self, everyone: Patients) -> Cohort:
        """With the variables of `everyone`. Those from dated tables have yet to be filled."""
        spec, horizon = self.spec, self.horizons[0].length if self.horizons else None
        cohort = self._cohort(everyone, *self.steps(self.rows), horizon)
        if spec.every:
            made = FlowStep(what=finding("predictions", every=spec.every), rows=len(cohort))
            cohort = _with_steps(replace(cohort, row_name="prediction"), made)
        # Whether such a stay is bridged depends on what comes later.
        off_pd = self.record.is_off_pd(cohort.patients.row, cohort.patients.time)
        cohort = _without(cohort, off_pd, finding("off_pd"))
        if spec.after:
            late = np.floor(np.asarray(cohort.patients.time)) > day_number(spec.after)
            cohort = _without(cohort, ~late, finding("not_after", date=spec.after.isoformat()))
        return cohort

    def _follow_up(self, rows: Ints, wait: Floats, horizon: float) -> FollowUp:
        spells, outcomes = self.record.spells, self.record.spells.outcomes
        duration = (self.duration[rows] - wait).round(9)
        ending = np.array(outcomes.levels, object)[outcomes.codes[rows]]
        event, competing = outcomes.has_event[rows], outcomes.has_competing[rows]
        if self.spec.next:
            to_next = self.record.until_next(
                rows, spells.start[rows] + self.first_wait[rows] + wait
            )
            event = to_next <= duration
            duration, competing = np.minimum(to_next, duration), outcomes.has_ended[rows] & ~event
            ending[event] = self.spec.next_title
        return FollowUp(duration, event, competing, horizon, ending)

    def _cohort(
        self, everyone: Patients, rows: Ints, wait: Floats, horizon: float | None
    ) -> Cohort:
        table, spec, outcomes = self.record.table, self.spec, self.record.spells.outcomes
        patients = everyone.take(rows)
        patients = replace(patients, values=np.ascontiguousarray(patients.values))
        outcome = outcomes.has_event[rows].astype(int) if outcomes.event else outcomes.codes[rows]
        follow_up, classes = None, outcomes.classes(horizon is not None)
        if horizon is not None:
            follow_up = self._follow_up(rows, wait, horizon)
            outcome = follow_up.outcome
        if spec.next:
            classes = f"no {spec.next_title}", spec.next_title
        flow = (
            FlowStep(
                what=finding("spells" if spec.timeline and not spec.episodes else "in_file"),
                rows=len(table),
            ),
            *self._flow[1],
            FlowStep(what=finding("counted"), rows=len(self.rows)),
        )
        if late := int(self.enters_late[self.rows].sum()):
            flow += (
                FlowStep(what=finding("enter_late", date=str(as_date(self.opens))), rows=late),
            )
        return Cohort(
            patients=later(patients, wait) if wait.any() else patients,
            outcome=outcome,
            classes=classes,
            spec=spec,
            name=self.name,
            centre=_centres(table.columns[spec.centre])[rows] if spec.centre else None,
            follow_up=follow_up,
            horizons=self.horizons,
            schedule=self.schedule,
            synthetic=is_synthetic(table),
            findings=Findings(flow=flow),
            statuses=_common_levels(outcomes, everyone.group),
            row_name=self.row_name,
            comparators={name: _score(table.columns[name])[rows] for name in spec.comparator},
        )


def _common_levels(outcomes: Outcomes, group: Ints) -> tuple[str, ...]:
    """A model remembers these, so they are those of several patients, or were named."""
    named = (
        (*outcomes.event, *outcomes.competing) if outcomes.event else range(len(outcomes.levels))
    )
    return tuple(
        level
        for place, level in enumerate(outcomes.levels)
        if place in named or len(np.unique(group[outcomes.codes == place])) >= FEWEST_PATIENTS
    )


def prediction_steps(duration: Floats, step: float) -> tuple[Ints, Floats]:
    """Each row as often as it is at risk at a step, and how long after its first that is."""
    counts = np.maximum(1, np.ceil(np.nan_to_num(duration) / step - 1e-9))
    if counts.max(initial=0) > MOST_ROWS_A_PATIENT or counts.sum() > MAX_ROWS:
        raise InputError(
            f"This step gives {counts.sum():,.0f} predictions, and up to {counts.max():,.0f} for one patient. The "
            f"limits are {MAX_ROWS:,} and {MOST_ROWS_A_PATIENT:,}. Choose a longer step.",
            "every",
        )
    rows = np.repeat(np.arange(len(counts)), counts.astype(int))
    return rows, (np.arange(len(rows)) - np.searchsorted(rows, rows)) * step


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
            notes=(*found.notes, finding("leaving_depends")) if modelled else found.notes,
        ),
    )


def _with_steps(cohort: Cohort, *steps: FlowStep) -> Cohort:
    return replace(cohort, findings=cohort.findings.but(flow=(*cohort.findings.flow, *steps)))


def _without(cohort: Cohort, rows: Bools, why: Finding) -> Cohort:
    if not rows.any():
        return cohort
    step = FlowStep(what=why, rows=int(rows.sum()), left_out=True)
    return _with_steps(cohort.take(np.flatnonzero(~rows)), step)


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


def is_synthetic(table: Table) -> bool:
    marks = (column for name, column in table.columns.items() if fold(name) == "synthetic")
    return any({level_key(text) for text in column.texts} == {YES} for column in marks)


def _centres(column: Column) -> Texts:
    codes, levels = levels_of(column)
    return np.array([*levels, "not given"], object)[codes]


def _score(column: Column) -> Floats:
    if column.settled().kind != "number":
        raise InputError(
            f"The comparator {column.name!r} should hold a score or a risk, as numbers. Choose another column.",
            "comparator",
        )
    return column.values / (
        100 if "%" in column.unit + column.name and np.nanmax(column.values, initial=0) > 1 else 1
    )
