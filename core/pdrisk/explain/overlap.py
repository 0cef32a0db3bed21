"""Noticing that a cohort meant to validate a model holds the patients that it learned from."""

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Patients

_DISTINCT = 0.99  # with a smaller share of distinct rows, two patients may be equal by chance


def shared_rows(trained: Patients, new: Patients) -> int:
    """How many new rows equal a training row in every variable."""
    theirs, ours = (
        pd.util.hash_pandas_object(pd.DataFrame(patients.values), index=False)
        for patients in (trained, new)
    )
    distinct = theirs.nunique() / len(np.unique(trained.group))
    return int(ours.isin(theirs).sum()) if distinct >= _DISTINCT else 0
