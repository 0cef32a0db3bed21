"""A meeting: the list as a unit's team saw it, and what they noted. Both are stored."""

from datetime import UTC, date, datetime

import pandas as pd
from pydantic import Field

from pdrisk.support.frozen import Frozen


class MeetingModel(Frozen):
    key: str  # the same for the same model at the same horizon
    event: str  # the same for any model of that outcome
    title: str  # of its risk
    threshold: float


class MeetingPatient(Frozen):
    patient: str
    alerts: dict[str, str] = Field(default_factory=dict)  # by topic
    risks: tuple[float | None, ...] = ()  # these two, for each of the meeting's models
    flagged: tuple[bool, ...] = ()


class Meeting(Frozen):
    day: date  # of the export
    models: tuple[MeetingModel, ...]
    patients: tuple[MeetingPatient, ...]
    off_pd: tuple[str, ...] = ()  # who might yet have returned
    saved: datetime = Field(default_factory=lambda: datetime.now(UTC))

    def seen_of(self, model: MeetingModel) -> pd.DataFrame:
        """Who was flagged for that outcome and, if the very same model gave them, their risks."""
        alike = [place for place, one in enumerate(self.models) if one.event == model.event]
        seen = pd.DataFrame(
            {
                "patient": [one.patient for one in self.patients],
                "flagged": [any(one.flagged[k] for k in alike) for one in self.patients],
            }
        )
        for place in (k for k in alike if self.models[k].key == model.key):
            seen["risk"] = pd.Series([one.risks[place] for one in self.patients], dtype=float)
        return seen


class Review(Frozen):
    """That a patient was discussed. A second one is added to the first, and never replaces it."""

    number: int
    day: date  # of its meeting
    patient: str
    plan: str
    written: datetime
