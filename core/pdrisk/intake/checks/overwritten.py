"""Columns of a patient table that were overwritten as time went by."""

from collections.abc import Iterator, Mapping

import numpy as np

from pdrisk.cohort.assemble import Study
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import rank_correlations
from pdrisk.intake.checks.names import MOST_LEVELS
from pdrisk.record.clock import Schedule
from pdrisk.record.facts import Facts, moments_of
from pdrisk.support.arrays import Bools, Floats, Ints

_CLOSE = 0.9  # as a rank correlation
_MOST_PATIENTS = 1500
_FEWEST_CHANGED, _MOSTLY_AGREE = 10, 0.8  # patients whose level changed, and a share of them
_FEW_LEVELS, _FEWEST_TO_FIT = 10, 30
_FAR_CLOSER, _ALL_BUT = 0.6, 0.15  # of the error without follow-up, and of the column's own spread
_SLIPS, _ONE_ENDING = 0.03, 0.9  # shares of a level's patients
_SOME_EXPECTED, _MANY_EXPECTED = 1.0, 8.0  # current patients, with and without one ending for all
_END_OF_TIME, _INSTANT = 1e300, 1e-9


def overwritten(
    patients: Patients,
    registered: Ints,
    duration: Floats | None,
    tables: Mapping[tuple[str, str], tuple[Variable | None, Facts]],
) -> dict[str, Finding]:
    """A column that is closer to what came later than to what was known at the patient's start.

    `tables` holds all the records, later ones too, of each variable or, with `None`, of episodes.
    """
    rows = np.unique(registered, return_index=True)[1]
    rows = rows[registered[rows] >= 0][:: 1 + len(rows) // _MOST_PATIENTS]
    patients, registered = patients.take(rows), registered[rows]
    reasons: dict[str, Finding] = {}
    for (table, column), (variable, records) in tables.items():
        at_entry, ever = (
            records.known_at(moments_of(registered, time), patients.clock)
            for time in (patients.time, np.full(len(rows), _END_OF_TIME))
        )
        if variable is None:
            since = ever.so_far - at_entry.so_far
            rate = since if duration is None else since / np.maximum(duration[rows], _INSTANT)
            counts = [ever.so_far * 1.0, np.minimum(ever.so_far, 1.0), rate * 1.0]
            found = _in_step(patients, at_entry.so_far * 1.0, counts)
        else:
            first = np.searchsorted(records.moments.real, registered)
            earliest = np.where(ever.so_far > 0, np.append(records.values, np.nan)[first], np.nan)
            fallback = np.nan if (table, "") in tables else earliest
            before = np.where(np.isnan(at_entry.last), fallback, at_entry.last)
            if variable.kind == "category":
                found = _same_levels(patients, variable, before, [ever.last, earliest])
            else:
                sums = np.append(0, np.cumsum(records.values))
                total = np.where(ever.so_far > 0, sums[first + ever.so_far] - sums[first], np.nan)
                found = _in_step(patients, before, [ever.last, total / np.maximum(ever.so_far, 1)])
        for name in found:
            reasons.setdefault(name, finding("overwritten", table=table, column=column))
    return reasons


def as_of_the_export(patients: Patients, study: Study) -> dict[str, Finding]:
    """Those that keep time with follow-up, or have a level that only those who left have."""
    record, rows = study.record, patients.row
    spells, today = record.spells, record.today
    if not spells.clock.dated or study.schedule is Schedule.ROWS:
        return {}
    start, length, current = spells.start[rows], spells.length[rows], spells.still_on[rows]
    clocks = {
        name: start - column.values[rows]
        for name, column in record.table.columns.items()
        if column.kind == "date"
        and name not in (study.spec.time, study.spec.follow_up, study.spec.death)
    }
    reasons = {}
    for variable, values in patients.columns():
        levels = np.unique(np.nan_to_num(values, nan=np.inf))
        if variable.kind == "number" and len(levels) > _FEW_LEVELS:
            for name in (
                name for name, since in clocks.items() if _runs_on(values, since, start, length)
            ):
                reasons[variable.name] = finding("runs_on", source=name)
        elif today and current.sum() >= _FEWEST_CHANGED and len(levels) <= MOST_LEVELS:
            for level in levels:
                own = np.nan_to_num(values, nan=np.inf) == level
                if _only_after_leaving(
                    own, current, today - start, length, spells.outcomes.codes[rows]
                ):
                    reasons[variable.name] = finding(
                        "only_after_leaving",
                        level=variable.show(level if level < np.inf else np.nan),
                    )
    return reasons


def _runs_on(values: Floats, since: Floats, start: Floats, length: Floats) -> bool:
    """It counts the time from some date, as an age does, but up to the end or the export."""
    known = ~np.isnan(values + since + length)
    if known.sum() < _FEWEST_TO_FIT:
        return False
    design = np.column_stack([np.ones(len(since)), since, start, length])[known]
    left = [
        np.median(np.abs(values[known] - part @ np.linalg.lstsq(part, values[known])[0]))
        for part in (design[:, :1], design[:, :2], design)
    ]
    return bool(left[2] < _FAR_CLOSER * left[1] and left[2] < _ALL_BUT * left[0])


def _only_after_leaving(
    own: Bools, current: Bools, reach: Floats, length: Floats, ending: Ints
) -> bool:
    """By their own times on PD, several patients with this level should still be on it.

    So a real predictor of leaving early does not qualify, and nor does a practice of long ago.
    """
    if own.sum() < _FEWEST_CHANGED or (own & current).sum() > _SLIPS * own.sum():
        return False
    expected = (
        own.sum() - np.searchsorted(np.sort(length[own]), reach[own], "right")
    ).sum() / own.sum()
    commonest = np.bincount(ending[own]).argmax()
    one_ending = (
        (ending[own] == commonest).mean()
        > _ONE_ENDING
        > 1.2 * (ending[~current] == commonest).mean()
    )
    usual_stay = np.median(length[own]) > np.median(length[~current]) / 2
    enough = _SOME_EXPECTED if one_ending and usual_stay else _MANY_EXPECTED
    return bool(expected >= enough * (1 + (own & current).sum()))


def _in_step(patients: Patients, before: Floats, later: list[Floats]) -> Iterator[str]:
    at_first = np.abs(rank_correlations(patients.values, before))
    at_last = np.max([np.abs(rank_correlations(patients.values, one)) for one in later], axis=0)
    for place in np.flatnonzero((at_last >= _CLOSE) & (1 - at_last < (1 - at_first) / 2)):
        yield patients.variables[place].name


def _same_levels(
    patients: Patients, dated: Variable, before: Floats, later: list[Floats]
) -> Iterator[str]:
    for variable, values in patients.columns():
        if variable.kind == "category":
            recoded = variable.recoded(values, dated.levels)
            changed = [~np.isnan(one) & (one != before) for one in later]
            if any(
                rows.sum() >= _FEWEST_CHANGED and (recoded == one)[rows].mean() > _MOSTLY_AGREE
                for one, rows in zip(later, changed, strict=True)
            ):
                yield variable.name
