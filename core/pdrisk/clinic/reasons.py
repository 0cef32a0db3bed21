"""What stands beside a current patient's risk: what raises it, what changed, and what is in doubt."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from pdrisk.clinic.current import Clinic, PatientsOnDay
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.values import outside
from pdrisk.explain.explanation import MOST_REASONS, Contribution, PatientExplanation
from pdrisk.record.facts import SIX_MONTHS, YEAR
from pdrisk.support.time_units import DAYS_IN

_MOVES_THE_RISK = 0.005  # half a point
_TREND_SHARE = 0.25  # of a test's whole contribution, above which its yearly change is told too


class Reason(NamedTuple):
    main: Contribution
    yearly_change: float = 0  # of the same test, if that raises the risk too


class Change(NamedTuple):
    variable: Variable
    before: float
    now: float
    effect: float  # how far it moves the risk, either way


class Caveat(NamedTuple):
    variable: Variable
    kind: Literal["outside", "old", "expired", "missing"]
    months_old: float = 0


def raising_the_risk(explanation: PatientExplanation) -> list[Reason]:
    """A test's latest result, average and change count as one reason."""
    by_source: dict[tuple[str, str], list[Contribution]] = {}
    for one in explanation.reasons:
        if one.variable:
            by_source.setdefault(one.variable.source, []).append(one)
    leading = sorted(by_source.values(), key=_total, reverse=True)[:MOST_REASONS]
    return [_reason(parts) for parts in leading if _total(parts) >= _MOVES_THE_RISK]


def _total(parts: list[Contribution]) -> float:
    return sum(one.contribution for one in parts)


def _reason(parts: list[Contribution]) -> Reason:
    by_rule = {one.variable.rule: one for one in parts if one.variable}
    main, change = max(parts, key=lambda one: one.contribution), by_rule.get("change")
    if main is change:  # a change is told from the result that it led to
        main = by_rule.get("latest", main)
    if change is None or change is main or change.contribution <= _TREND_SHARE * _total(parts):
        return Reason(main)
    return Reason(main, float(np.nan_to_num(change.value)))


def changes_since(clinic: Clinic, earlier: PatientsOnDay, event: int) -> list[list[Change]]:
    """The new results and episodes that move each risk most, found by putting each back as it was."""
    today, variables = clinic.today, clinic.model.schema.variables
    now, before = today.patients.values[today.position], earlier.patients.values[earlier.position]
    risk = clinic.risks(today, event)
    comparable = (earlier.withheld == "") & ~np.isnan(risk)
    changes: list[list[Change]] = [[] for _ in risk]
    for place, variable in enumerate(variables):
        differs = comparable & ~np.isnan(now[:, place]) & (now[:, place] != before[:, place])
        if variable.rule not in ("", "latest", "so_far", "has") or not differs.any():
            continue
        same_source = np.flatnonzero([one.source == variable.source for one in variables])
        values = today.patients.values.copy()
        values[np.ix_(today.position, same_source)] = before[:, same_source]
        put_back = replace(today, patients=replace(today.patients, values=values))
        effect = np.abs(risk - clinic.risks(put_back, event))
        if variable.rule != "so_far":  # a new episode is told however little it moves the risk
            differs &= effect >= _MOVES_THE_RISK
        for row in np.flatnonzero(differs):
            changes[row].append(Change(variable, before[row, place], now[row, place], effect[row]))
    return [_main_changes(each) for each in changes]


def _main_changes(changes: list[Change]) -> list[Change]:
    """New episodes come first, each with no more than one of its details, such as the organism."""
    episodes = [one for one in changes if one.variable.rule == "so_far"]
    tables = {one.variable.table for one in episodes} - {""}
    told: dict[str, Change] = {}
    for one in sorted(changes, key=lambda one: (one not in episodes, -one.effect)):
        is_detail = one not in episodes and one.variable.table in tables
        told.setdefault(one.variable.table if is_detail else one.variable.name, one)
    return [*told.values()][:MOST_REASONS]


def caveats(clinic: Clinic) -> list[list[Caveat]]:
    """For each patient with a figure, the results that are old, missing or beyond what the model saw."""
    today, schema = clinic.today, clinic.model.schema
    patients, has_figure = today.patients.take(today.position), today.withheld == ""
    found: list[list[Caveat]] = [[] for _ in has_figure]
    for (variable, values), summary in zip(patients.columns(), schema.summaries, strict=True):
        is_measured = variable.kind == "number" and variable.rule in ("latest", "elapsed")
        if not is_measured or variable.name in schema.unused:
            continue
        for row in np.flatnonzero(has_figure & outside(values, (summary.low, summary.high))):
            found[row].append(Caveat(variable, "outside"))
        if variable.source in clinic.history.records:
            days_old = clinic.history.known(variable.source, patients).since_last
            for row in np.flatnonzero(has_figure & np.isnan(days_old)):
                found[row].append(Caveat(variable, "missing"))
            for row in np.flatnonzero(has_figure & (days_old > SIX_MONTHS)):
                months = days_old[row] / DAYS_IN["months"]
                found[row].append(
                    Caveat(variable, "expired" if days_old[row] > YEAR else "old", months)
                )
    return found
