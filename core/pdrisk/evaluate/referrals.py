"""Episodes counted by patient, if each is referred (for a fistula, say) at their first flag."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Bools, Floats
from pdrisk.evaluate.predictions import EventRisks


@dataclass(frozen=True)
class Referrals:
    """Plain counts of patients. The first three had the event within the horizon of an episode."""

    in_time: int
    too_late: int
    never_flagged: int
    used_later: int  # flagged, with the event only beyond every episode's horizon
    unused: int  # flagged, and a competing event ruled the event out
    still_open: int  # flagged, and follow-up ended first: the event may yet come
    reachable: int  # of the events, those with any episode early enough for a flag to be in time

    @property
    def events(self) -> int:
        return self.in_time + self.too_late + self.never_flagged

    @property
    def referred(self) -> int:
        return self.in_time + self.too_late + self.used_later + self.unused + self.still_open


def referrals(
    risks: EventRisks, threshold: float, to_event: Floats, competing: Bools, ahead: float
) -> Referrals:
    """`to_event` is the time from each row to its patient's event, NaN if none was seen.

    `competing` marks the rows whose follow-up ended with a competing event, however late.
    `ahead` is the warning that is needed, in the unit of `to_event`.
    """

    def ever(rows: Bools) -> set[int]:
        return set(risks.group[rows].tolist())

    flag, early = np.asarray(risks.risk, dtype=float) >= threshold, to_event >= ahead
    flagged, events = ever(flag), ever(risks.event)
    in_time = events & ever(flag & early)
    others = flagged - events
    not_used = others - ever(np.isfinite(to_event))
    return Referrals(
        in_time=len(in_time),
        too_late=len(events & flagged - in_time),
        never_flagged=len(events - flagged),
        used_later=len(others - not_used),
        unused=len(not_used & ever(competing)),
        still_open=len(not_used - ever(competing)),
        reachable=len(events & ever(early)),
    )
