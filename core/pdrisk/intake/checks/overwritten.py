"""Columns of a patient table that were overwritten as time went by, as a dated table shows."""

from collections.abc import Iterator, Mapping

import numpy as np

from pdrisk.cohort.patients import Patients, Variable
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import rank_correlations
from pdrisk.record.facts import Facts, moments_of
from pdrisk.support.arrays import Floats, Ints

_CLOSE = 0.9  # as a rank correlation
_MOST_PATIENTS = 1500
_FEWEST_CHANGED, _MOSTLY_AGREE = 10, 0.8  # patients whose level changed, and a share of them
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
