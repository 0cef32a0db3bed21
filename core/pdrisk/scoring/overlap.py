"""Noticing that a cohort meant to validate a model holds the patients that it learned from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.storage.run import Run

_DISTINCT = 0.99  # with a smaller share of distinct rows, two patients may be equal by chance


def with_overlap(cohort: Cohort, run: Run | None) -> Cohort:
    """Only the run that trained a model holds its patients: a model file has none to compare."""
    if run is None or run.job.kind != "train":
        return cohort
    seen_before = shared_rows(run.cohort.patients, cohort.patients)
    return replace(cohort, findings=cohort.findings.but(seen_before=seen_before))


def shared_rows(trained: Patients, new: Patients) -> int:
    """How many new rows equal a training row in every variable."""
    theirs, ours = (
        pd.util.hash_pandas_object(pd.DataFrame(patients.values), index=False)
        for patients in (trained, new)
    )
    distinct = theirs.nunique() / len(np.unique(trained.group))
    return int(ours.isin(theirs).sum()) if distinct >= _DISTINCT else 0
