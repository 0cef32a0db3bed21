"""A table and the user's answers to a cohort."""

from collections.abc import Collection
from dataclasses import replace

from pdrisk.cohort.assemble.derived import derived_variables
from pdrisk.cohort.assemble.join import join
from pdrisk.cohort.assemble.outcome import check_enough, read_status
from pdrisk.cohort.assemble.roles import resolve_roles
from pdrisk.cohort.assemble.rows import CountedRows, count_rows
from pdrisk.cohort.assemble.variables import odd_values, values_in, variable_of, with_derived
from pdrisk.cohort.checks.leaks import check_names, check_values
from pdrisk.cohort.checks.names import EXCLUDED
from pdrisk.cohort.checks.outcome_leaks import one_outcome_levels
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.findings import Strength
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.support.phrases import joined, listed
from pdrisk.tables.lookup import find_names, no_such_columns
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source, digest
from pdrisk.tables.table import Table

_STRONGEST_LISTED = 10


def load_cohort(source: Source, spec: CohortSpec, episodes: Source | None = None) -> Cohort:
    episode_table = None if episodes is None else read_table(episodes, spec.reading)
    cohort = build_cohort(read_table(source, spec.reading), spec, episode_table)
    return replace(cohort, source=digest(source, episodes))


def build_cohort(table: Table, spec: CohortSpec, episodes: Table | None = None) -> Cohort:
    rows = _counted_rows(table, spec, episodes)
    spec = rows.cohort.spec

    firm, doubts = check_names(rows)
    unread = {spec.outcome, *firm, *doubts} - (set(spec.keep) - set(firm))
    read = [
        variable_of(column, spec.units.get(name))
        for name, column in rows.counted.columns.items()
        if name not in unread
    ]
    variables = tuple(variable for variable, _ in read)
    everyone = replace(rows.everyone, variables=variables, values=values_in(rows.table, variables))
    checked = check_values(rows, everyone)
    doubts = checked.reasons | doubts
    aside = firm | {name: reason for name, reason in doubts.items() if name not in spec.keep}
    everyone = everyone.without(aside)
    used = [rows.table.columns[variable.name].settled().name for variable in everyone.variables]
    blanked, unusual = odd_values(rows.counted, everyone.variables)
    everyone, unwanted = _with_derived(rows, everyone)
    _check_some_left(everyone, aside)
    for name in aside:
        if made := [
            repr(v.name) for v in everyone.variables if v.derivation and v.derivation.column == name
        ]:
            aside[name] += f" It is used to work out {joined(made)}."

    strongest = sorted(used, key=lambda name: -checked.strength[name])[:_STRONGEST_LISTED]
    counted = rows.filled(everyone, rows.cohort.findings)
    findings = rows.cohort.findings.but(
        set_aside={name: aside[name] for name in rows.table.columns if name in aside}
        | dict.fromkeys(unwanted, EXCLUDED),
        can_keep=[name for name in doubts if name in aside and name not in spec.exclude],
        kept={name: reason for name, reason in doubts.items() if name in spec.keep},
        matches=[match for _, match in read if match is not None and match.column in used],
        blanked=blanked,
        unusual=unusual,
        strongest=[Strength(column=name, auc=checked.strength[name]) for name in strongest],
        one_outcome_levels=one_outcome_levels(counted),
    )
    return replace(counted, findings=findings)


def _counted_rows(table: Table, spec: CohortSpec, episodes: Table | None) -> CountedRows:
    both = join(table, episodes, spec)
    spec = resolve_roles(both.table, spec)
    status = read_status(both.table.columns[spec.outcome], spec)
    rows = count_rows(both, spec, status, episodic=None if episodes is None else True)
    check_enough(rows.cohort)
    return rows


def _with_derived(rows: CountedRows, everyone: Patients) -> tuple[Patients, Collection[str]]:
    """Also gives the derived variables that the user excluded."""
    spec = rows.cohort.spec
    derived = derived_variables(rows.table, spec, everyone, rows.cohort.episodic)
    not_columns = [name for name in spec.exclude if name not in rows.table.columns]
    unwanted = find_names(not_columns, [variable.name for variable in derived])
    if unknown := [name for name in not_columns if name not in unwanted]:
        raise no_such_columns(unknown, rows.table)
    wanted = [variable for variable in derived if variable.name not in unwanted.values()]
    return with_derived(everyone, rows.table, wanted), unwanted.values()


def _check_some_left(patients: Patients, aside: Collection[str]) -> None:
    if not patients.variables:
        found = f"Set aside: {listed(aside)}." if aside else "The file has only the outcome."
        raise InputError(
            f"No predictors are left. {found} Add columns that are known at the time of the "
            "prediction, or bring one back (--keep)."
        )
