"""Running the leak checks over a cohort's columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import NONE_YET
from pdrisk.cohort.patients import Patients
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import determines, row_hashes
from pdrisk.intake.checks.names import records_follow_up, role_reasons, suspected, unusable
from pdrisk.intake.checks.outcome_leaks import check_outcome
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.time_leaks import restate_follow_up, tell_the_future, times_of_entry
from pdrisk.intake.rows import CountedRows
from pdrisk.support.arrays import Floats, Ints

# Samples this large measure an AUC to about 0.005, and a correlation near 1 far better.
_ROWS_A_CLASS = 4_000
_ROWS_FOR_CENSORING = 8_000
_ROWS_FOR_CORRELATION = 2_000

_MOST_SPELT_OUT = 30  # levels
_KNOWN_AFTERWARDS = ("gives_away", "filled_by_outcome", "death", "follow_up")


@dataclass(frozen=True)
class LeakCheck:
    reasons: dict[str, Finding]
    strength: dict[str, float]  # each column's AUC alone


def check_names(counted: CountedRows) -> tuple[dict[str, Finding], dict[str, Finding]]:
    """The reasons that `keep` cannot overrule, and those that it can."""
    spec = counted.spec
    roles = dict.fromkeys(counted.recorded_later, "recorded_later") | role_reasons(spec)
    if counted.identifier and counted.identifier != spec.patient:
        roles[counted.identifier] = "identifier"
    firm = {name: roles[name] for name in (spec.patient, spec.follow_up) if name is not None}
    open_to_keep = {}
    for name, profile in counted.profiles.items():
        if name == spec.outcome or name in firm:
            continue
        doubt = "excluded" if name in spec.exclude else roles.get(name) or suspected(profile, spec)
        if reason := unusable(profile):
            firm[name] = doubt if doubt and profile.distinct > 1 else reason
        elif doubt:
            open_to_keep[name] = doubt
    return {name: finding(code) for name, code in firm.items()}, {
        name: finding(code) for name, code in open_to_keep.items()
    }


def check_values(counted: CountedRows, everyone: Patients) -> LeakCheck:
    cohort = counted.cohort(everyone)

    shuffled = _shuffled(cohort)
    reasons, strength = check_outcome(_sample(cohort, shuffled))

    rows = shuffled[:_ROWS_FOR_CORRELATION]
    few = cohort.patients.take(rows)
    reasons = restate_follow_up(few, *_times(counted, rows), strength) | reasons
    if not counted.findings.copies:
        whole = everyone if cohort.schedule.repeats else replace(cohort.patients, time=None)
        reasons = (
            tell_the_future(few, whole, few.row if cohort.schedule.repeats else rows) | reasons
        )
    if cohort.follow_up is not None:
        rows = shuffled[:_ROWS_FOR_CENSORING]
        reasons = times_of_entry(cohort.take(rows)) | reasons
    return LeakCheck(reasons, strength)


def check_summaries(cohort: Cohort) -> LeakCheck:
    """Of the variables from dated tables."""
    patients = cohort.patients.without(
        [one.name for one in cohort.patients.variables if not one.table]
    )
    if not patients.variables:
        return LeakCheck({}, {})
    cohort = replace(cohort, patients=patients)
    reasons, strength = check_outcome(_sample(cohort, _shuffled(cohort)))
    # Only what describes an episode may have been filled in afterwards. A result has its date.
    described = {one.name for one in patients.variables if one.levels[-1:] == (NONE_YET,)}
    return LeakCheck({name: why for name, why in reasons.items() if name in described}, strength)


def _shuffled(cohort: Cohort) -> Ints:
    """An order that is as good as random, and the same however the file is sorted."""
    return np.argsort(row_hashes(cohort.patients.values.T, len(cohort)), kind="stable")


def _sample(cohort: Cohort, shuffled: Ints) -> Cohort:
    stratum = np.where(cohort.weight > 0, cohort.outcome, -1)[shuffled]
    return cohort.take(
        np.concatenate([shuffled[stratum == place][:_ROWS_A_CLASS] for place in np.unique(stratum)])
    )


def spell_out(
    profiles: Mapping[str, ColumnProfile],
    reasons: Mapping[str, Finding],
    others: Iterable[str],
    outcome: Ints,
) -> dict[str, Finding]:
    """Columns that follow wholly from a leak's levels, as one tick box for each level does."""
    leaks = [
        profiles[name]
        for name, why in reasons.items()
        if why.code in _KNOWN_AFTERWARDS
        or (why.code == "excluded" and determines(profiles[name].column.codes, outcome))
    ]
    leaks = [leak for leak in leaks if 1 < leak.distinct <= min(_MOST_SPELT_OUT, leak.filled / 5)]
    found = {}
    for profile in (
        profiles[name] for name in others if profiles[name].distinct <= _MOST_SPELT_OUT
    ):
        codes = profile.column.codes + profile.is_tick_box
        for leak in leaks:
            if (codes >= 0).sum() >= 5 * leak.distinct and determines(leak.column.codes, codes):
                found[profile.name] = finding("restates", source=leak.name)
    return found


def _times(counted: CountedRows, rows: Ints) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """On those counted rows: whatever measures follow-up, and the other dates and times."""
    spec, follow_up = counted.spec, counted.follow_up
    follow_ups, clocks = {}, {}
    if spec.follow_up is not None and follow_up is not None:
        follow_ups[spec.follow_up] = follow_up.duration[rows]
    for name, profile in counted.profiles.items():
        if name in (spec.follow_up, spec.outcome, *spec.keep) or profile.distinct <= 10:
            continue
        column = profile.column
        if column.kind == "date" or name == spec.time:
            clocks[name] = column.values[rows]
        measured = column.kind in ("number", "date") and name != spec.time
        if measured and records_follow_up(profile, spec.outcome, *spec.event):
            follow_ups[name] = column.values[rows]
            clocks.pop(name, None)
    return follow_ups, clocks
