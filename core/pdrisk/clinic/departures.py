"""Who has left a unit's list, how and when."""

import numpy as np
import pandas as pd

from pdrisk.cohort.assemble import Study
from pdrisk.record.deaths import death_dates
from pdrisk.record.spec import NO_REASON, NO_REASON_GIVEN
from pdrisk.support.arrays import Bools, Texts
from pdrisk.support.time_units import as_date


def endings_of(study: Study) -> Texts:
    """For each spell, in the file's own words. Dates outrank those that say "still on"."""
    outcomes = study.record.spells.outcomes
    names = np.array([*outcomes.levels, NO_REASON], object)[outcomes.codes]
    return np.where((names == NO_REASON) | outcomes.says_still_on, NO_REASON_GIVEN, names)


def departures(study: Study, spells: Bools) -> pd.DataFrame:
    """`patient`, `ending` and `date`, for each patient's latest of these spells."""
    record = study.record
    rows = np.flatnonzero(spells)
    rows = rows[np.argsort(record.spells.start[rows], kind="stable")]
    # A death soon after PD stopped is its ending, and has a date of its own.
    died = record.spells.outcomes.is_of_kind(study.spec, "death")
    stop = np.fmax(
        record.spells.stop, np.where(died, death_dates(record.table, study.spec)[0], np.nan)
    )
    days = [None if np.isnan(day) else as_date(day) for day in stop[rows]]
    return pd.DataFrame(
        {"patient": record.label[rows], "ending": endings_of(study)[rows], "date": days}
    ).drop_duplicates("patient", keep="last", ignore_index=True)
