"""Which variables a cohort's dates and episodes allow to be derived."""

import numpy as np

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.assemble import Study
from pdrisk.cohort.patients import Derivation, Patients, Variable
from pdrisk.cohort.schema import MOST_CODES
from pdrisk.cohort.values import holds_dates
from pdrisk.record.clock import Schedule
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.table import NO, YES, Column

_MONTH, _YEAR = DAYS_IN["months"], DAYS_IN["years"]
CLOCK_NAMES = (
    "Months on PD",
    "Months since the start",
    "Current age",
    "Age at the landmark",
    "Age at the start",
    "Age at the prediction",
)


def derived_variables(study: Study, patients: Patients) -> list[Variable]:
    table, spec, at_rows = study.record.table, study.spec, study.schedule is Schedule.ROWS
    derivations = _of_own_rows(patients, study.row_name) if at_rows else {}
    if spec.time is not None and (patients.clock.unit or not at_rows):
        derivations |= _of_clocks(study, table.columns[spec.time], patients)
    elif spec.every:
        derivations["Months since the start"] = Derivation(rule="elapsed", per=_MONTH)
    variables = [
        Variable(
            name=name,
            kind="category" if derivation.rule == "same" else "number",
            levels=(NO, YES) if derivation.rule == "same" else (),
            demographic="age" if derivation.per == _YEAR else "",
            derivation=derivation,
        )
        for name, derivation in derivations.items()
    ]
    for variable, values in patients.columns():
        measured = (
            variable.kind == "number" and not variable.demographic and not holds_dates(variable)
        )
        if (
            study.row_name == "visit"
            and patients.clock.unit
            and measured
            and len(np.unique(values[~np.isnan(values)])) > MOST_CODES
            and _changes(values, patients.group)
        ):
            variables += trends(variable, Derivation(rule="average", column=variable.name))
    return [
        one.but(name=f"{one.name} (computed)") if one.name in table.columns else one
        for one in variables
    ]


def trends(result: Variable, average: Derivation) -> list[Variable]:
    """Of a repeated measurement, in a table of visits as in a dated table."""
    change = Variable(name=f"{result.bare_name}, 12-month change", kind="number", unit=result.unit)
    return [
        result.but(
            name=f"{result.bare_name}, 12-month average", demographic="", derivation=average
        ),
        change.but(derivation=average.but(rule="change")),
    ]


def _of_own_rows(patients: Patients, row_name: str) -> dict[str, Derivation]:
    derivations = {f"{row_name.capitalize()}s so far": Derivation(rule="so_far")}
    if patients.clock.unit:  # a visit's number says nothing of how long ago it was
        derivations[f"{row_name.capitalize()}s in the last 6 months"] = Derivation(rule="recent")
        derivations[f"Days since last {row_name}"] = Derivation(rule="since_last")
    for variable, values in patients.columns():
        named_levels = variable.kind == "category" and not set(variable.levels) <= {NO, YES}
        if named_levels and _changes(values, patients.group):
            derivations[f"Same {variable.name} as last {row_name}"] = Derivation(
                rule="same", column=variable.name
            )
    return derivations


def _changes(values: Floats, group: Ints) -> bool:
    """Within any patient."""
    known = ~np.isnan(values)
    return len(np.unique(group[known] + 1j * values[known])) > len(np.unique(group[known]))


def _of_clocks(study: Study, time: Column, patients: Patients) -> dict[str, Derivation]:
    table, spec, repeated = study.record.table, study.spec, study.schedule.repeats
    late = bool(study.enters_late.any())
    earlier = [
        column.name
        for column in table.columns.values()
        if column.name not in spec.exclude and _comes_before(column, time)
    ]
    start = next(filter(is_pd_start, earlier), None)
    if start is None and (spec.every or late):
        start = time.name
    if start is None and repeated and time.kind == "number" and mentions(time.name, "dialysis"):
        start = ""  # the clock itself counts from the start of dialysis
    birth = next((name for name in earlier if mentions(name, "birth")), None)
    ages = [v.name for v in patients.variables if v.kind == "number" and mentions(v.name, "age")]
    age_at_start = next(filter(_is_age_at_start, ages), None)
    derivations = {}
    if start is not None:
        on_pd = not start or spec.timeline or mentions(start, "dialysis")
        months = derivations["Months on PD" if on_pd else "Months since the start"] = Derivation(
            rule="elapsed", column=start, per=_MONTH
        )
    age = (
        "Current age"
        if repeated
        else "Age at the prediction"
        if late
        else "Age at the landmark"
        if spec.landmark
        else "Age at the start"
    )
    if birth is not None and time.kind == "date" and (repeated or not ages):
        derivations[age] = Derivation(rule="elapsed", column=birth, per=_YEAR)
    elif start is not None and age_at_start is not None:
        derivations["Current age" if repeated else "Age at the prediction"] = months.but(
            per=_YEAR, plus=age_at_start
        )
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
