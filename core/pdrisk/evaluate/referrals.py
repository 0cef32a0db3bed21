"""Episodes counted by patient, if each is sent for a fistula at their first flagged episode."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Bools, Floats
from pdrisk.evaluate.intervals import Estimate, proportion
from pdrisk.evaluate.predictions import EventRisks


@dataclass(frozen=True)
class Referrals:
    """Plain counts of patients. The first three transferred within the horizon of an episode."""

    in_time: int
    too_late: int
    never_flagged: int
    used_later: int  # flagged, and transferred only beyond every episode's horizon
    unused: int  # flagged, and not transferred while followed
    unknown: int  # flagged, and lost to follow-up before the horizon

    @property
    def transfers(self) -> int:
        return self.in_time + self.too_late + self.never_flagged

    @property
    def fistulas(self) -> int:
        return self.in_time + self.too_late + self.used_later + self.unused + self.unknown

    @property
    def in_time_share(self) -> Estimate:
        """Of the transfers."""
        return _share(self.in_time, self.transfers)

    @property
    def unused_share(self) -> Estimate:
        """Of the fistulas whose fate is known."""
        return _share(self.unused, self.fistulas - self.unknown)


def referrals(risks: EventRisks, threshold: float, to_transfer: Floats, ahead: float) -> Referrals:
    """`to_transfer` is the time from each row to its patient's transfer, NaN if none was seen.

    `ahead` is the warning that a fistula needs, in the same unit: three months is 91 days.
    """

    def ever(rows: Bools) -> set[int]:
        return set(risks.group[rows].tolist())

    flag = np.asarray(risks.risk, dtype=float) >= threshold
    flagged, transfers = ever(flag), ever(risks.event)
    in_time = transfers & ever(flag & (to_transfer >= ahead))
    others = flagged - transfers
    never_used = others - ever(np.isfinite(to_transfer))
    unused = never_used & ever(flag & (risks.weight > 0))
    return Referrals(
        in_time=len(in_time),
        too_late=len(transfers & flagged - in_time),
        never_flagged=len(transfers - flagged),
        used_later=len(others - never_used),
        unused=len(unused),
        unknown=len(never_used - unused),
    )


def _share(part: int, whole: int) -> Estimate:
    return proportion((np.arange(whole) < part).astype(float), np.ones(whole), whole)
