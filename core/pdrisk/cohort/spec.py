"""Every answer that the Cohort screen takes."""

from pydantic import Field

from pdrisk.support.frozen import Frozen
from pdrisk.tables.source import ReadOptions


class CohortSpec(Frozen):
    outcome: str
    event: str | None = None
    patient: str | None = None
    centre: str | None = None
    time: str | None = None
    follow_up: str | None = None
    horizon: float | None = None
    competing: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    units: dict[str, str] = Field(default_factory=dict)
    reading: ReadOptions = Field(default_factory=ReadOptions)
