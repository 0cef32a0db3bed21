"""What a cohort's times mean, and the times by which its event is predicted."""

from collections.abc import Sequence
from enum import StrEnum

from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import DAYS_IN

SAME_HORIZON = 0.02  # 730 days pass for 24 months


class Clock(Frozen):
    """Settled once, as the cohort is assembled, and stored with it and with its models."""

    dated: bool = False  # times are days since 1970
    unit: str = ""  # of times and durations: a key of `DAYS_IN`, or empty if it is not known

    @property
    def days(self) -> float:
        """In one unit."""
        return DAYS_IN.get(self.unit, 1.0)


DATED = Clock(dated=True, unit="days")


class Horizon(Frozen):
    span: str  # as the user typed it
    length: float  # in the clock's unit


def lengths(horizons: Sequence[Horizon]) -> Sequence[float | None]:
    """An outcome without follow-up is judged once, at no time."""
    return [one.length for one in horizons] or [None]


class Schedule(StrEnum):
    """When predictions are made."""

    START = "start"
    LANDMARK = "landmark"
    STEPS = "steps"  # at fixed steps, from the start or a landmark
    ROWS = "rows"  # at each row of a table of episodes or visits

    @property
    def repeats(self) -> bool:
        """A patient has several, in time order."""
        return self in (Schedule.STEPS, Schedule.ROWS)
