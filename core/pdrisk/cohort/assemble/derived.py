"""Which variables a cohort's dates and episodes allow to be derived."""

import numpy as np

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.assemble.timing import clock_values
from pdrisk.cohort.patients import Derivation, Patients, Variable
from pdrisk.cohort.spec import CohortSpec
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.table import NO, YES, Column, Table

_MONTH, _YEAR = DAYS_IN["months"], DAYS_IN["years"]


def derived_variables(
    table: Table, spec: CohortSpec, patients: Patients, episodic: bool
) -> list[Variable]:
    if spec.time is None:
        return []

    derivations = _of_episodes(patients) if episodic else {}
    derivations |= _of_clocks(table, table.columns[spec.time], spec, patients, episodic)
    return [
        Variable(
            name=f"{name} (computed)" if name in table.columns else name,
            kind="category" if derivation.rule == "same" else "number",
            levels=(NO, YES) if derivation.rule == "same" else (),
            derivation=derivation,
        )
        for name, derivation in derivations.items()
    ]


def _of_episodes(patients: Patients) -> dict[str, Derivation]:
    derivations = {
        "Episodes so far": Derivation(rule="so_far"),
        "Episodes in the last 6 months": Derivation(rule="recent"),
        "Days since last episode": Derivation(rule="since_last"),
    }
    for variable, values in patients.columns():
        named_levels = variable.kind == "category" and not set(variable.levels) <= {NO, YES}
        if named_levels and _changes(values, patients.group):
            derivations[f"Same {variable.name} as last episode"] = Derivation(
                rule="same", column=variable.name
            )
    return derivations


def _changes(values: Floats, group: Ints) -> bool:
    """Within any patient."""
    known = ~np.isnan(values)
    return len(np.unique(group[known] + 1j * values[known])) > len(np.unique(group[known]))


def _of_clocks(
    table: Table, time: Column, spec: CohortSpec, patients: Patients, episodic: bool
) -> dict[str, Derivation]:
    earlier = [
        column.name
        for column in table.columns.values()
        if column.name not in spec.exclude and _comes_before(column, time)
    ]
    start = next(filter(is_pd_start, earlier), None)
    if start is None and episodic and time.kind == "number" and mentions(time.name, "dialysis"):
        start = ""  # the clock itself counts from the start of dialysis
    birth = next((name for name in earlier if mentions(name, "birth")), None)
    ages = [v.name for v in patients.variables if v.kind == "number" and mentions(v.name, "age")]
    age_at_start = next(filter(_is_age_at_start, ages), None)
    derivations = {}
    if start is not None:
        derivations["Months on PD"] = Derivation(rule="elapsed", column=start, per=_MONTH)
    if birth is not None and time.kind == "date" and (episodic or not ages):
        derivations["Current age"] = Derivation(rule="elapsed", column=birth, per=_YEAR)
    elif start is not None and age_at_start is not None:
        derivations["Current age"] = derivations["Months on PD"].but(per=_YEAR, plus=age_at_start)
    return derivations


def is_pd_start(name: str) -> bool:
    return mentions(name, "dialysis") and says_only(name, ("start",), ("dialysis", "date", *TIME))


def _is_age_at_start(name: str) -> bool:
    return says_only(name, ("start",), ("age", "dialysis", "years"))


def _comes_before(column: Column, time: Column) -> bool:
    if column.kind != time.kind or not (is_pd_start(column.name) or mentions(column.name, "birth")):
        return False
    waits = time.values - column.values
    return bool((waits > 0).sum() > 4 * (waits < 0).sum())


def elapsed(derivation: Derivation, table: Table, patients: Patients) -> Floats:
    """Time from `derivation.column` to each row's prediction; blank where that is yet to come."""
    start = clock_values(table.columns[derivation.column]) if derivation.column else 0.0
    span = (np.asarray(patients.time) - start) * patients.clock.days / derivation.per
    names = [variable.name for variable in patients.variables]
    base = patients.values[:, names.index(derivation.plus)] if derivation.plus else 0
    return np.where(span >= 0, span + base, np.nan)
