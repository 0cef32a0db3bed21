"""Running the leak checks over a cohort's columns."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.cohort.assemble.rows import CountedRows
from pdrisk.cohort.checks.association import row_hashes
from pdrisk.cohort.checks.names import (
    EXCLUDED,
    records_follow_up,
    role_reasons,
    suspected,
    unusable,
)
from pdrisk.cohort.checks.outcome_leaks import check_outcome
from pdrisk.cohort.checks.time_leaks import foretell_censoring, restate_follow_up, tell_the_future
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.support.arrays import Floats, Ints

# Samples this large measure an AUC to about 0.005, and a correlation near 1 far better.
_ROWS_A_CLASS = 4_000
_ROWS_FOR_CENSORING = 8_000
_ROWS_FOR_CORRELATION = 2_000


@dataclass(frozen=True)
class LeakCheck:
    reasons: dict[str, str]
    strength: dict[str, float]  # each column's AUC alone


def check_names(count_rows: CountedRows) -> tuple[dict[str, str], dict[str, str]]:
    """The reasons that `keep` cannot overrule, and those that it can."""
    spec = count_rows.cohort.spec
    roles = role_reasons(spec)
    firm = {name: roles[name] for name in (spec.patient, spec.follow_up) if name is not None}
    open_to_keep = {}
    for name, profile in count_rows.profiles.items():
        if name == spec.outcome or name in firm:
            continue
        doubt = EXCLUDED if name in spec.exclude else roles.get(name) or suspected(profile, spec)
        if reason := unusable(profile):
            firm[name] = doubt if doubt and profile.distinct > 1 else reason
        elif doubt:
            open_to_keep[name] = doubt
    return firm, open_to_keep


def check_values(count_rows: CountedRows, everyone: Patients) -> LeakCheck:
    cohort, counted = count_rows.cohort, count_rows.cohort.patients.row
    # An order that is as good as random, and the same however the file is sorted.
    shuffled = np.argsort(row_hashes(everyone.values.T, len(everyone))[counted], kind="stable")

    def sample(rows: Ints) -> Cohort:
        part = cohort.take(rows)
        values = np.asfortranarray(everyone.values[counted[rows]])
        patients = replace(part.patients, variables=everyone.variables, values=values)
        return replace(part, patients=patients)

    stratum = np.where(cohort.weight > 0, cohort.outcome, -1)[shuffled]
    of_each = [shuffled[stratum == place][:_ROWS_A_CLASS] for place in np.unique(stratum)]
    balanced = sample(np.concatenate(of_each))
    reasons, strength = check_outcome(balanced)
    few = sample(shuffled[:_ROWS_FOR_CORRELATION]).patients
    follow_ups, clocks = _times(count_rows, shuffled[:_ROWS_FOR_CORRELATION])
    reasons = restate_follow_up(few, follow_ups, clocks, strength) | reasons
    if not cohort.findings.copies:
        whole = everyone if cohort.episodic else replace(cohort.patients, time=None)
        places = few.row if cohort.episodic else shuffled[:_ROWS_FOR_CORRELATION]
        reasons = tell_the_future(few, whole, places) | reasons
    if cohort.follow_up is not None:
        rows = shuffled[:_ROWS_FOR_CENSORING]
        reasons = foretell_censoring(sample(rows), cohort.weight[rows]) | reasons
    return LeakCheck(reasons, strength)


def _times(count_rows: CountedRows, rows: Ints) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """On those counted rows: whatever measures follow-up, and the other dates and times."""
    spec, follow_up = count_rows.cohort.spec, count_rows.cohort.follow_up
    follow_ups, clocks = {}, {}
    if spec.follow_up is not None and follow_up is not None:
        follow_ups[spec.follow_up] = follow_up.duration[rows]
    for name, profile in count_rows.profiles.items():
        if name in (spec.follow_up, spec.outcome, *spec.keep) or profile.distinct <= 10:
            continue
        column = profile.column
        if column.kind == "date" or name == spec.time:
            clocks[name] = column.values[rows]
        measured = column.kind in ("number", "date") and name != spec.time
        if measured and records_follow_up(profile, spec.outcome, spec.event or ""):
            follow_ups[name] = column.values[rows]
            clocks.pop(name, None)
    return follow_ups, clocks
