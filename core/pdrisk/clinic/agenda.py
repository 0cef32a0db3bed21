"""A meeting's list: everyone on PD with their alerts and any risks, set against the last meeting."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.clinic.alerts import Alerts
from pdrisk.clinic.current import Clinic
from pdrisk.clinic.departures import departures
from pdrisk.clinic.meetings import Meeting, MeetingModel, MeetingPatient
from pdrisk.clinic.worklist import SINCE, PatientList, clinic_list
from pdrisk.cohort.assemble import Study
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.intake.unit import Unit
from pdrisk.record.register import places_among, spelled_out
from pdrisk.support.arrays import Ints
from pdrisk.support.time_units import as_date, day_number

WORSE = 0.05  # a rise of five points
NOT_IN_EXPORT = "Not in this export"


class ModelInUse(NamedTuple):
    about: MeetingModel
    clinic: Clinic
    rule: DecisionRule


def topics_of(alerts: Alerts) -> list[dict[str, str]]:
    """For each patient, their alerts in words, by topic."""
    return [{one.topic: str(one.what) for one in each} for each in alerts.each]


@dataclass(frozen=True)
class Agenda:
    """It needs a unit or a model. Until there is a `last` meeting, changes are `since` that long ago."""

    unit: Unit | None
    models: Sequence[ModelInUse] = ()
    last: Meeting | None = None
    since: str = SINCE

    @property
    def study(self) -> Study:
        return self.unit.study if self.unit else self.models[0].clinic.new.study

    @property
    def day(self) -> date | None:
        today = self.study.record.today
        return None if today is None else as_date(today)

    @cached_property
    def _then(self) -> float:
        assert self.unit
        ago = self.unit.record.spells.length_of(self.since)
        return day_number(self.last.day) if self.last else np.floor(self.unit.today - ago)

    @cached_property
    def alerts(self) -> Alerts | None:
        if self.unit is None:
            return None
        return Alerts(self.unit, self.unit.today, self._then if self.last else np.inf)

    @cached_property
    def _earlier(self) -> Sequence[MeetingPatient]:
        if self.last or not self.unit:
            return self.last.patients if self.last else ()
        then = Alerts(self.unit, self._then)
        return [
            MeetingPatient(patient=label, alerts=topics)
            for label, topics in zip(
                self.unit.record.label[then.rows], topics_of(then), strict=True
            )
        ]

    @cached_property
    def lists(self) -> list[PatientList]:
        """One for each model."""
        since = f"{self.unit.today - self._then:g}d" if self.unit and self.last else self.since
        return [
            clinic_list(clinic, rule, since, seen=self.last and self.last.seen_of(about))
            for about, clinic, rule in self.models
        ]

    @cached_property
    def patients(self) -> list[str]:
        if self.unit and self.alerts:
            return list(self.unit.record.label[self.alerts.rows])
        return list(self.lists[0].table["patient"])

    @cached_property
    def places(self) -> list[Ints]:
        """For each model, every patient's index in the table of its list, or -1."""
        return [
            np.append(one.table.index, -1)[places_among(self.patients, list(one.table["patient"]))]
            for one in self.lists
        ]

    def column(self, name: str) -> list[str]:
        """As the file has it, such as each patient's name."""
        record = self.study.record
        rows = places_among(self.patients, list(record.label))
        return list(np.append(spelled_out(record.table.columns[name]), "")[rows])

    @cached_property
    def topics(self) -> list[dict[str, str]]:
        return topics_of(self.alerts) if self.alerts else [{} for _ in self.patients]

    def of_model(self, place: int, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """A model's list, or a table with its index, in the order of `patients`."""
        table = self.lists[place].table if table is None else table
        return table.reindex(self.places[place]).reset_index(drop=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Indexed by place in `patients`. Alerts come first, since a model may call them low risk."""
        earlier = places_among(self.patients, [one.patient for one in self._earlier])
        known = [set(self._earlier[place].alerts if place >= 0 else ()) for place in earlier]
        each = [self.of_model(place) for place in range(len(self.models))]

        def in_any(marks: list[pd.Series]) -> np.ndarray:
            return np.any([np.zeros(len(earlier), bool), *marks], axis=0)

        table = pd.DataFrame(
            {
                "patient": pd.Series(self.patients, dtype=str),
                "alerts": [list(one.values()) for one in self.topics],
                "new_alerts": [
                    [text for topic, text in now.items() if topic not in before]
                    for now, before in zip(self.topics, known, strict=True)
                ],
                "joined": (earlier < 0) & (self.unit is not None),
                "returned": places_among(self.patients, self.last.off_pd if self.last else ()) >= 0,
                "flagged": in_any([one["flagged"] == 1 for one in each]),
                "newly_flagged": in_any([one["newly_flagged"] == 1 for one in each]),
                "worse": in_any([one["change"] >= WORSE for one in each]),
            }
        )
        count = np.array([len(one) for one in self.topics], int)
        risk = each[0]["risk"].fillna(-1) if each else np.zeros(len(count))
        by_name = np.argsort(np.argsort(table["patient"].to_numpy(object)))
        return table.iloc[np.lexsort((by_name, -risk, -count - table["flagged"], count == 0))]

    @cached_property
    def off_pd(self) -> pd.DataFrame:
        return departures(self.study, self.study.off_pd_for_now)

    @cached_property
    def left(self) -> pd.DataFrame:
        """Since then, whether or not they were on a list. Those in `off_pd` have not left yet."""
        spells = self.study.record.spells
        gone = departures(self.study, ~spells.still_on & ~spells.repeated & bool(self.unit))
        if not self.unit:
            return gone
        before = [*(one.patient for one in self._earlier), *(self.last.off_pd if self.last else ())]
        lately = np.array(
            [day is not None and day_number(day) > self._then for day in gone["date"]]
        )
        gone = gone[lately.astype(bool) | (places_among(list(gone["patient"]), before) >= 0)]
        absent = np.array(before, object)[places_among(before, list(self.study.record.label)) < 0]
        unlisted = pd.DataFrame({"patient": absent, "ending": NOT_IN_EXPORT, "date": None})
        gone = pd.concat([gone, unlisted], ignore_index=True)
        here = places_among(list(gone["patient"]), [*self.patients, *self.off_pd["patient"]])
        return gone[here < 0].reset_index(drop=True)

    @cached_property
    def _as_saved(self) -> list[MeetingPatient]:
        each = [self.of_model(place) for place in range(len(self.models))]
        risks = [one["risk"].to_numpy() for one in each]
        flags = [(one["flagged"] == 1).tolist() for one in each]
        return [
            MeetingPatient(
                patient=self.patients[row],
                alerts=self.topics[row],
                risks=[None if np.isnan(one[row]) else one[row] for one in risks],
                flagged=[one[row] for one in flags],
            )
            for row in self.table.index
        ]

    def meeting(self) -> Meeting:
        """To be saved."""
        assert self.day
        return Meeting(
            day=self.day,
            models=[one.about for one in self.models],
            patients=self._as_saved,
            off_pd=list(self.off_pd["patient"]),
        )
