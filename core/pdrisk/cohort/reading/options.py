"""The user's answers about how a file is written."""

from typing import Literal

from pydantic import Field

from pdrisk.frozen import Frozen

ColumnKind = Literal["number", "category", "date", "text"]


class Reading(Frozen):
    """`None` leaves a question to the file's own evidence."""

    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    kinds: dict[str, ColumnKind] = Field(default_factory=dict)
