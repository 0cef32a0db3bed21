"""The patients who are still at risk on the date of an export, and their risk then and earlier."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pdrisk.cohort.audit import Findings
from pdrisk.cohort.history import History, Records, episode_order, later, latest_rows, moments_of
from pdrisk.cohort.patients import Patients
from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.intake.checks.grouping import spelled_out
from pdrisk.intake.matching import Roll, read_roll
from pdrisk.intake.model_tables import model_history
from pdrisk.intake.spells import departures
from pdrisk.intake.timing import Timing, prediction_steps
from pdrisk.record.clock import SAME_HORIZON, Schedule
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, unless_questions
from pdrisk.support.arrays import Floats, Ints, Texts
from pdrisk.support.time_units import as_date
from pdrisk.training.risk_model import RiskModel

_STILL_FRESH = 31  # days for which a yes or no model's prediction stands


@dataclass(frozen=True)
class Standing:
    """The current patients on one day. The arrays have an entry for each of them."""

    patients: Patients  # as the model reads them, with any earlier rows that it needs
    position: Ints  # of each one's row in those
    waited: Floats  # free of the event, since that row's prediction
    withheld: Texts  # why there is no figure


@dataclass(frozen=True)
class Clinic:
    model: RiskModel
    roll: Roll
    history: History
    findings: Findings
    rows: Ints  # of the roll, one for each current patient: their spell, or their latest episode

    @property
    def now(self) -> Floats:
        """On a clock of numbers, each patient's follow-up so far."""
        return self.roll.end[self.rows]

    @property
    def labels(self) -> Texts:
        return self.roll.patients.label[self.rows]

    def standing(self, ago: float = 0) -> Standing:
        """From what the export holds up to that long ago, and nothing later."""
        roll, schema, day = self.roll, self.model.schema, self.now - ago
        everyone, withheld = roll.patients, roll.withheld[self.rows].copy()
        reasons = {
            "not_started": ~(
                np.asarray(roll.timing.start)[self.rows] < day + schema.clock.dated + 1e-9
            )
        }
        if schema.schedule is Schedule.ROWS:
            patients, position = (
                everyone,
                _latest_by(everyone, self.rows, day + 0.999 * schema.clock.dated),
            )
            reasons = {"no_episode_yet": position < 0}
        else:
            patients, position = everyone.take(self.rows), np.arange(len(self.rows))
        waited = np.nan_to_num(day - np.asarray(patients.time)[position])
        reasons["landmark_ahead"] = (waited < 0) & bool(schema.spec.landmark)
        waited = waited.clip(0)
        if schema.spec.every:
            patients, position = self._renewed(patients, waited)
            waited = np.zeros_like(waited)
        elif self.model.end is None:
            reasons["single_prediction"] = waited * schema.clock.days > _STILL_FRESH
            waited = np.zeros_like(waited)
        else:
            reasons["past_follow_up"] = waited + (
                schema.horizon or 0
            ) > self.model.end + SAME_HORIZON * (schema.horizon or 0)
        for code, applies in reasons.items():
            withheld[applies & (withheld == "")] = str(finding(code))
        return Standing(self.history.filled(patients), position, waited, withheld)

    def _renewed(self, first: Patients, waited: Floats) -> tuple[Patients, Ints]:
        """A prediction on that very day. A model with a memory reads the earlier steps too."""
        rows, wait = np.arange(len(first)), waited
        if self.model.bag.memory_size:
            steps, waits = prediction_steps(
                waited, self.roll.timing.length(self.model.schema.spec.every or 1)
            )
            before = waits < waited[steps]
            rows, wait = np.append(rows, steps[before]), np.append(wait, waits[before])
        return later(first.take(rows), wait), np.arange(len(first))

    def risks(self, standing: Standing, event: int = 1) -> Floats:
        """NaN where there is no figure."""
        if not len(self.rows):
            return np.empty(0)
        if standing.waited.any():
            waited = np.zeros(len(standing.patients))
            waited[standing.position] = standing.waited
            risk = self.model.risk_from_now(standing.patients, waited)
        else:
            risk = self.model.predict(standing.patients).risk[:, event]
        return np.where(standing.withheld == "", risk[standing.position], np.nan)

    @cached_property
    def at_rule_horizon(self) -> "Clinic":
        """For flags and bands, whose cut-offs mean nothing at a time that was not trained for."""
        model = self.model.at_rule_horizon
        return self if model is self.model else replace(self, model=model)

    @cached_property
    def today(self) -> Standing:
        return self.standing()

    def column(self, name: str) -> Texts:
        """As the file has it, such as each patient's name."""
        return spelled_out(self.roll.joined.table.columns[name])[self.rows]

    def time_so_far(self, place: int) -> float:
        """Since that patient's first row."""
        group = self.roll.patients.group
        return float(
            self.now[place]
            - np.nanmin(np.asarray(self.roll.timing.start)[group == group[self.rows[place]]])
        )

    @cached_property
    def without_episodes(self) -> Texts:
        """Current patients of whom a model that predicts at episodes has nothing to say yet."""
        joined = self.roll.joined
        if not joined.spec.episodes:
            return np.empty(0, object)
        alone = replace(joined, table=joined.patients)
        left = departures(
            alone,
            Timing(self.roll.timing.clock, np.full(len(alone.table), np.nan)),
            self.roll.today,
        )[0]
        labels = spelled_out(joined.patients.columns[str(joined.spec.patient)])[~left]
        return np.setdiff1d(labels, [*self.labels, ""]).astype(object)


def _latest_by(patients: Patients, rows: Ints, day: Floats) -> Ints:
    """For the patient of each of these rows, their latest row by that day, or -1."""
    order = episode_order(patients)
    episodes = Records(moments_of(patients.group, patients.time)[order], order * 1.0)
    return np.nan_to_num(
        episodes.known_at(moments_of(patients.group[rows], day), patients.clock).last, nan=-1
    ).astype(int)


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
    roll = read_roll(export, schema, spec, timed=True)
    if np.isnan(roll.end).all() and not roll.left.all():
        raise InputError(
            f"{export.main.name} needs the column {spec.follow_up!r}, which says how long each "
            "patient has been followed. Add it.",
            "columns",
        )
    patients, findings = roll.patients, roll.findings
    if patients.time is None:
        zero = np.zeros(len(patients))
        roll = replace(
            roll,
            patients=replace(patients, time=zero),
            timing=replace(roll.timing, start=zero, time=zero),
        )
    start = np.asarray(roll.timing.start)
    current = np.flatnonzero(
        ~roll.left & ~roll.repeated & ~(start >= roll.end + schema.clock.dated + 1e-9)
    )
    if schema.schedule is Schedule.ROWS and len(current):
        current = np.sort(current[latest_rows(patients.take(current))])
    until = np.where(np.isin(patients.group, patients.group[current]), roll.end, -np.inf)
    history, findings = model_history(
        roll.joined,
        schema,
        replace(roll.timing, duration=roll.end - np.asarray(roll.timing.time)),
        until,
        findings,
    )
    notes = [
        finding(
            "have_left",
            patients=len(np.setdiff1d(patients.group[roll.left], patients.group[current])),
        )
    ] * bool(roll.left.any())
    if roll.today is not None and spec.followed_until is None:
        notes.append(finding("export_date", date=as_date(roll.today).isoformat()))
    kept = [note for note in findings.notes if note.code != "without_episodes"]
    return Clinic(model, roll, history, findings.but(notes=(*notes, *kept)), current)
