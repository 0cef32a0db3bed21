"""Running the leak checks over a cohort's columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import NONE_YET
from pdrisk.cohort.patients import Patients
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import determines, rank_correlations, row_hashes
from pdrisk.intake.checks.names import (
    is_age_scale,
    records_follow_up,
    role_reasons,
    staff_tick_boxes,
    suspected,
    unusable,
)
from pdrisk.intake.checks.outcome_leaks import check_outcome
from pdrisk.intake.checks.profile import MANY_VALUES, ColumnProfile
from pdrisk.intake.checks.time_leaks import (
    early_endings,
    other_event,
    restate_follow_up,
    tell_the_future,
    times_of_entry,
)
from pdrisk.intake.resolver import Resolver
from pdrisk.intake.study import Intake
from pdrisk.record.clock import Schedule
from pdrisk.support.arrays import Floats, Ints

# Samples this large measure an AUC to about 0.005, and a correlation near 1 far better.
_ROWS_A_CLASS = 4_000
_ROWS_FOR_CENSORING = 8_000
_ROWS_FOR_CORRELATION = 2_000

_COUNTS_DOWN = 0.9  # as a rank correlation with the time that is left
_MOST_SPELT_OUT = 30  # levels
_ROWS_A_LEVEL = 5  # with fewer, one column may follow from another by chance
_KNOWN_AFTERWARDS = ("gives_away", "filled_by_outcome", "death", "follow_up", "other_event")


@dataclass(frozen=True)
class LeakCheck:
    reasons: dict[str, Finding]
    strength: dict[str, float]  # each column's AUC alone


def check_names(intake: Intake, resolver: Resolver) -> None:
    """By each column's role, name and form."""
    spec, identifier = intake.study.spec, intake.grouping.identifier
    roles = dict.fromkeys(intake.recorded_later, "recorded_later") | role_reasons(spec)
    if identifier and identifier != spec.patient:
        roles[identifier] = "identifier"
    if spec.time and is_age_scale(intake.profiles[spec.time], intake.study.record.spells.clock):
        del roles[spec.time]
    roles = dict.fromkeys(staff_tick_boxes(intake.profiles), "staff_in_name") | roles
    for name, profile in intake.profiles.items():
        if name == spec.outcome:
            continue
        doubt = "excluded" if name in spec.exclude else roles.get(name) or suspected(profile, spec)
        if name in (spec.patient, spec.follow_up, spec.death) or roles.get(name) == "staff_in_name":
            resolver.allows(name, finding(roles[name]), firm=True)
        elif reason := unusable(profile):
            resolver.allows(
                name, finding(doubt if doubt and profile.distinct > 1 else reason), firm=True
            )
        elif doubt:
            resolver.allows(name, finding(doubt))


def check_values(intake: Intake, everyone: Patients) -> LeakCheck:
    cohort = intake.study.first_predictions(everyone)
    shuffled, at_rows = _shuffled(cohort), cohort.schedule is Schedule.ROWS
    reasons, strength = check_outcome(_sample(cohort, shuffled))
    rows = shuffled[:_ROWS_FOR_CORRELATION]
    subset = cohort.patients.take(rows)
    reasons = restate_follow_up(subset, *_times(intake, rows), strength) | reasons
    if not intake.copies:
        all_rows = everyone if at_rows else replace(cohort.patients, time=None)
        reasons = tell_the_future(subset, all_rows, subset.row if at_rows else rows) | reasons
    if cohort.follow_up is not None:
        sample = cohort.take(shuffled[:_ROWS_FOR_CENSORING])
        reasons = times_of_entry(sample) | early_endings(sample) | reasons
        reasons |= _other_events(intake, sample.patients, shuffled[:_ROWS_FOR_CENSORING])
    return LeakCheck(reasons, strength)


def _other_events(intake: Intake, patients: Patients, rows: Ints) -> dict[str, Finding]:
    """Among all the columns, since a time set aside by its name may have an event indicator."""
    study, source = intake.study, str(intake.study.spec.follow_up)
    end, reasons = intake.profiles[source].column, dict[str, Finding]()
    for name, profile in intake.profiles.items():
        if name in (source, study.spec.time) or not profile.is_fine_measure:
            continue
        same_kind = profile.column.kind == end.kind
        ends = end.values[rows] if same_kind else study.record.spells.length[study.rows[rows]]
        named = records_follow_up(profile, study.spec.outcome)
        reasons |= other_event(patients, name, profile.column.values[rows], ends, source, named)
    return {
        name: why
        for name, why in reasons.items()
        if any(one.name == name for one in patients.variables)
    }


def check_summaries(cohort: Cohort) -> LeakCheck:
    """Of the variables from dated tables."""
    patients = cohort.patients.without(
        [one.name for one in cohort.patients.variables if not one.table]
    )
    if not patients.variables:
        return LeakCheck({}, {})
    cohort = replace(cohort, patients=patients)
    shuffled = _shuffled(cohort)
    reasons, strength = check_outcome(_sample(cohort, shuffled))
    # Only what describes an episode may have been filled in afterwards. A result has its date.
    described = {one.name for one in patients.variables if one.levels[-1:] == (NONE_YET,)}
    reasons = {name: why for name, why in reasons.items() if name in described}
    if cohort.follow_up is not None:  # unless it counts down to the end
        rows = shuffled[:_ROWS_FOR_CORRELATION]
        rho = np.abs(rank_correlations(patients.values[rows], cohort.follow_up.duration[rows]))
        countdowns = {
            patients.variables[place].source for place in np.flatnonzero(rho >= _COUNTS_DOWN)
        }
        why = finding("restates", source=cohort.spec.follow_up)
        reasons |= {one.name: why for one in patients.variables if one.source in countdowns}
    return LeakCheck(reasons, strength)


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
        profile
        for name, profile in profiles.items()
        if (why := reasons.get(name))
        and (
            why.code in _KNOWN_AFTERWARDS
            or (why.code == "excluded" and determines(profile.column.codes, outcome))
        )
    ]
    leaks = [
        one for one in leaks if 1 < one.distinct <= min(_MOST_SPELT_OUT, one.filled / _ROWS_A_LEVEL)
    ]
    found = {}
    for profile in (
        profiles[name] for name in others if profiles[name].distinct <= _MOST_SPELT_OUT
    ):
        codes = profile.column.codes + profile.is_tick_box
        for leak in leaks:
            enough_rows = (codes >= 0).sum() >= _ROWS_A_LEVEL * leak.distinct
            if enough_rows and determines(leak.column.codes, codes):
                found[profile.name] = finding("restates", source=leak.name)
    return found


def _times(intake: Intake, rows: Ints) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """On those counted rows: whatever measures follow-up, and the other dates and times."""
    study, spec = intake.study, intake.study.spec
    follow_ups, clocks = {}, {}
    if spec.follow_up is not None:
        follow_ups[spec.follow_up] = study.duration[study.rows[rows]]
    for name, profile in intake.profiles.items():
        if name in (spec.follow_up, spec.outcome, *spec.keep) or profile.distinct <= MANY_VALUES:
            continue
        column = profile.column
        if column.kind == "date" or name == spec.time:
            clocks[name] = column.values[rows]
        measured = column.kind in ("number", "date") and name != spec.time
        if measured and records_follow_up(profile, spec.outcome, *spec.event):
            follow_ups[name] = column.values[rows]
            clocks.pop(name, None)
    return follow_ups, clocks
