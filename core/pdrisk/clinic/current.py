"""The patients who are still at risk on the date of an export, and their risk then and earlier."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from pdrisk.clinic.departures import departures
from pdrisk.cohort.assemble import prediction_steps
from pdrisk.cohort.audit import Findings
from pdrisk.cohort.history import History, episode_order, later, latest_rows
from pdrisk.cohort.patients import Patients
from pdrisk.errors import InputError
from pdrisk.explain.case import Case
from pdrisk.findings import finding
from pdrisk.intake.asking import unless_questions
from pdrisk.intake.matching import NewPatients, add_note, read_new_patients
from pdrisk.intake.model_tables import with_model_facts
from pdrisk.intake.unit import Unit, unit_beside
from pdrisk.record.clock import SAME_HORIZON, Schedule
from pdrisk.record.export import Export
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.outcomes import Outcomes
from pdrisk.record.record import Record
from pdrisk.record.register import spelled_out
from pdrisk.record.spec import CohortSpec
from pdrisk.record.spells import still_on
from pdrisk.support.arrays import Floats, Ints, Texts
from pdrisk.support.time_units import as_date
from pdrisk.training.risk_model import RiskModel

_STILL_FRESH = 31  # days for which a yes or no model's prediction stands


@dataclass(frozen=True)
class PatientsOnDay:
    """The current patients on one day. The arrays have an entry for each of them."""

    patients: Patients  # as the model reads them, with any earlier rows that it needs
    position: Ints  # of each one's row in those
    waited: Floats  # free of the event, since that row's prediction
    withheld: Texts  # why there is no figure


@dataclass(frozen=True)
class Clinic:
    model: RiskModel
    new: NewPatients
    record: Record  # with its facts
    findings: Findings
    rows: Ints  # of the record, one for each current patient: their spell, or their latest episode
    export: Export

    @cached_property
    def unit(self) -> Unit | None:
        return unit_beside(self.export, self.new)

    @property
    def history(self) -> History:
        return History.of(self.record)

    @property
    def now(self) -> Floats:
        """On a clock of numbers, each patient's follow-up so far."""
        return self.record.now[self.rows]

    @property
    def labels(self) -> Texts:
        return self.record.label[self.rows]

    def on_day(self, ago: float = 0) -> PatientsOnDay:
        """From what the export holds up to that long ago, and nothing later."""
        schema, day = self.model.schema, self.now - ago
        everyone, withheld = self.new.patients, self.new.withheld[self.rows].copy()
        reasons = {"not_started": ~self.record.spells.at_risk(self.record.now - ago)[self.rows]}
        if schema.schedule is Schedule.ROWS:
            end_of_day = day + 0.999 * schema.clock.dated
            patients, position = everyone, _latest_by(everyone, self.rows, end_of_day)
            reasons = {"no_episode_yet": position < 0}
        else:
            patients, position = everyone.take(self.rows), np.arange(len(self.rows))
        waited = np.nan_to_num(day - np.asarray(patients.time)[position])
        reasons["landmark_ahead"] = (waited < 0) & bool(schema.spec.landmark)
        reasons["off_pd"] = self.record.is_off_pd(self.rows, day)
        if not schema.spec.every:
            reasons["has_had_it"] = self.record.until_next(self.rows, day - waited) <= waited
        waited = waited.clip(0)
        if schema.spec.every:
            patients, position = self._renewed(patients, waited)
            waited = np.zeros_like(waited)
        elif self.model.end is None:
            reasons["single_prediction"] = waited * schema.clock.days > _STILL_FRESH
            waited = np.zeros_like(waited)
        else:
            reach = self.model.end - (1 - SAME_HORIZON) * (schema.horizon or 0)
            reasons["past_follow_up"] = waited > reach
        for code, applies in reasons.items():
            withheld[applies & (withheld == "")] = str(finding(code))
        return PatientsOnDay(self.history.filled(patients), position, waited, withheld)

    def _renewed(self, first: Patients, waited: Floats) -> tuple[Patients, Ints]:
        """A prediction on that very day. A model with a memory reads the earlier steps too."""
        rows, wait = np.arange(len(first)), waited
        if self.model.ensemble.has_memory:
            steps, waits = prediction_steps(
                waited, self.record.spells.length_of(self.model.schema.spec.every or 1)
            )
            before = waits < waited[steps]
            rows, wait = np.append(rows, steps[before]), np.append(wait, waits[before])
        return later(first.take(rows), wait), np.arange(len(first))

    def risks(self, on_day: PatientsOnDay, event: int = 1) -> Floats:
        """NaN where there is no figure."""
        if not len(self.rows):
            return np.empty(0)
        if on_day.waited.any():
            waited = np.zeros(len(on_day.patients))
            waited[on_day.position] = on_day.waited
            risk = self.model.risk_from_now(on_day.patients, waited)
        else:
            risk = self.model.predict(on_day.patients).risk[:, event]
        return np.where(on_day.withheld == "", risk[on_day.position], np.nan)

    @cached_property
    def at_rule_horizon(self) -> "Clinic":
        """For flags and bands, whose cut-offs mean nothing at a time that was not trained for."""
        model = self.model.at_rule_horizon
        return self if model is self.model else replace(self, model=model)

    @cached_property
    def today(self) -> PatientsOnDay:
        return self.on_day()

    def case(self, place: int) -> Case:
        """One current patient, from today."""
        model = self.model.having_waited(self.today.waited[place])
        return Case.among(
            model, self.today.patients, int(self.today.position[place]), as_then=False
        )

    def column(self, name: str) -> Texts:
        """As the file has it, such as each patient's name."""
        return spelled_out(self.record.table.columns[name])[self.rows]

    def time_so_far(self, place: int) -> float:
        """Since that patient's first row."""
        group = self.new.patients.group
        return float(
            self.now[place] - np.nanmin(self.record.spells.start[group == group[self.rows[place]]])
        )

    @cached_property
    def off_pd(self) -> pd.DataFrame:
        return departures(self.new.study, self.new.study.off_pd_for_now)

    @cached_property
    def without_episodes(self) -> Texts:
        """Current patients of whom a model that predicts at episodes has nothing to say yet."""
        joined, spec = self.new.joined, self.new.study.spec
        if not spec.episodes:
            return np.empty(0, object)
        patients = joined.patients
        spec = spec.but(follow_up=spec.follow_up if spec.follow_up in patients.columns else None)
        end = patients.columns.get(spec.follow_up or "")
        current = still_on(
            Outcomes.read(patients, spec),
            end,
            spec,
            end.values if end and end.kind == "date" else None,
        )
        labels = spelled_out(patients.columns[str(spec.patient)])[current]
        return np.setdiff1d(labels, [*self.labels, ""]).astype(object)


def _latest_by(patients: Patients, rows: Ints, day: Floats) -> Ints:
    """For the patient of each of these rows, their latest row by that day, or -1."""
    order = episode_order(patients)
    episodes = Facts(moments_of(patients.group, patients.time)[order], order * 1.0)
    known = episodes.known_at(moments_of(patients.group[rows], day), patients.clock)
    return np.nan_to_num(known.last, nan=-1).astype(int)


def current_patients(export: Export, model: RiskModel, spec: CohortSpec) -> Clinic:
    """`spec` is the model's own, with the answers about this file."""
    if model.schema.horizon is None:
        raise InputError(
            "This model was trained without follow-up, so it cannot tell who is still at risk, or give "
            "a risk from today. Score the file with it, or train a model with follow-up."
        )
    return unless_questions(partial(_clinic, export, model), spec)


def _clinic(export: Export, model: RiskModel, spec: CohortSpec) -> Clinic:
    schema = model.schema
    new = read_new_patients(export, schema, spec, timed=True)
    record, patients = new.study.record, new.patients
    if np.isnan(record.now).all() and record.spells.still_on.any():
        raise InputError(
            f"{export.main.name} needs the column {spec.follow_up!r}, which says how long each "
            "patient has been followed. Add it.",
            "columns",
        )
    if patients.time is None:
        patients = replace(patients, time=record.spells.start)
    current = np.flatnonzero(record.spells.at_risk(record.now))
    if schema.schedule is Schedule.ROWS and len(current):
        current = np.sort(current[latest_rows(patients.take(current))])
    now = replace(patients, time=record.now).take(current)
    record, findings, calendar = with_model_facts(new.study, new.joined, schema, now, new.findings)
    if calendar:
        silent, notes_now = ~np.isnan(calendar.silent_since), new.notes.copy()
        said = [
            str(finding("row_silent", date=str(as_date(day))))
            for day in calendar.silent_since[silent]
        ]
        add_note(notes_now, silent, np.array(said, object))
        new = replace(new, notes=notes_now)
    clinic = Clinic(model, replace(new, patients=patients), record, findings, current, export)
    left = np.setdiff1d(
        record.label[~record.spells.still_on], [*clinic.labels, *clinic.off_pd["patient"]]
    )
    notes = [finding("have_left", patients=len(left))] if len(left) else []
    if off_pd := [f"{who} ({what}, since {when})" for who, what, when in clinic.off_pd.to_numpy()]:
        notes.insert(0, finding("off_pd_now", patients=off_pd))
    return replace(clinic, findings=findings.but(notes=(*notes, *findings.notes)))
