"""What a cohort's times mean."""

from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import DAYS_IN


class Clock(Frozen):
    """Settled once, as the cohort is assembled, and stored with it and with its models."""

    dated: bool = False  # times are days since 1970
    unit: str = ""  # of times and durations: a key of `DAYS_IN`, or empty if it is not known

    @property
    def days(self) -> float:
        """In one unit."""
        return DAYS_IN.get(self.unit, 1.0)


DATED = Clock(dated=True, unit="days")
