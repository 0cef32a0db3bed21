"""The export that Clinic shows, with the models that give its risks."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

import streamlit as st

from pdrisk import api
from pdrisk.api.runs import JobFolder
from pdrisk.api.stored import Upload
from pdrisk.clinic.agenda import Agenda, ModelInUse
from pdrisk.clinic.current import Clinic
from pdrisk.clinic.meetings import Meeting, MeetingModel, Review
from pdrisk.cohort.cohort import event_name
from pdrisk.findings import Answers
from pdrisk.intake.unit import Unit
from pdrisk.intake.unit_spec import answers_for_model
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.source import ReadOptions
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile
from pdrisk.wording.risks import outcome_name


@dataclass(frozen=True, kw_only=True)
class UnitFile(NewFile):
    """A stored unit's export, for one model. What that model has asked is stored with the unit."""

    upload: Upload
    model: str
    day: date

    @classmethod
    def of(cls, upload: Upload, export: Export, settled: CohortSpec, chosen: ChosenModel) -> Self:
        model, answers = chosen.key[0].name, answers_for_model(settled, chosen.model.schema)
        key, day = f"{upload.digest}-{model}", settled.followed_until or date.min
        return cls(key, export, ReadOptions(), answers, upload=upload, model=model, day=day)

    def _name(self, depth: int) -> str:
        return "-".join([self.model, *self.purposes[:depth]])

    def _given(self, depth: int) -> list[Answers]:
        return api.model_answers(self.upload, self._name(depth), self.day)

    def _keep(self, depth: int, given: list[Answers]) -> None:
        api.keep_model_answers(self.upload, self._name(depth), self.day, given)

    def store(self, run: JobFolder) -> None:
        """It is stored already, and the run is its own."""


class ListModel(NamedTuple):
    chosen: ChosenModel
    given: NewFile
    clinic: Clinic

    @property
    def about(self) -> MeetingModel:
        schema, rule = self.chosen.model.schema, self.chosen.decision_rule
        return MeetingModel(
            key=f"{self.chosen.key[0].name} {schema.horizon:g}",
            event=event_name(schema.spec, schema.classes),
            title=outcome_name(schema, rule.event),
            threshold=rule.threshold,
        )


@dataclass(frozen=True)
class OpenUnit:
    key: str  # of its files and the answers about them
    unit: Unit | None  # None if only a model can read them
    models: list[ListModel]
    upload: Upload | None = None  # whose meetings it is set against
    is_stored: bool = False

    @property
    def has_meetings(self) -> bool:
        return bool(self.upload and self.unit)

    def reviews(self) -> list[Review]:
        return api.meetings(self.upload).reviews() if self.upload else []

    def last_meeting(self) -> Meeting | None:
        return (
            api.meetings(self.upload).last_before(self.unit.date)
            if self.upload and self.unit
            else None
        )

    def agenda(self, last: Meeting | None, since: str) -> tuple[Agenda, str]:
        """And what caches know it by."""
        models = [(one.about, one.chosen.decision_rule, one.given.answers()) for one in self.models]
        key = repr((self.key, models, last.saved if last else since))
        in_use = [
            ModelInUse(one.about, one.clinic, one.chosen.decision_rule) for one in self.models
        ]
        return _kept(key, Agenda(self.unit, in_use, last, since)), key


@st.cache_resource(max_entries=4, show_spinner=False)
def _kept(key: str, _agenda: Agenda) -> Agenda:
    """The first of its kind, with all that it has worked out."""
    return _agenda
