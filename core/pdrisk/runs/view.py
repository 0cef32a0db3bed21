"""The one threshold, and the bands, that hold across a run's screens and its report."""

from typing import Literal

from pydantic import Field

from pdrisk.frozen import Frozen

Rule = Literal["youden", "half", "lower", "own"]


class View(Frozen):
    event: int  # the class that is set against the rest
    rule: Rule
    own: dict[int, float] = Field(default_factory=dict)  # class → the user's threshold
    own_reason: dict[int, str] = Field(default_factory=dict)  # how it was chosen, for the report
    bands: dict[int, tuple[float, float]] = Field(default_factory=dict)  # class → edited cut-offs
