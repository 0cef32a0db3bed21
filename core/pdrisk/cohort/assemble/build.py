"""Files and the user's answers to a cohort."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from pdrisk.cohort.assemble.derived import derived_variables
from pdrisk.cohort.assemble.join import join
from pdrisk.cohort.assemble.outcome import check_enough, read_status
from pdrisk.cohort.assemble.roles import ROLES, check_answered_columns, resolve_roles
from pdrisk.cohort.assemble.rows import count_rows, finished
from pdrisk.cohort.assemble.variables import cell_findings, values_in, variable_of, with_derived
from pdrisk.cohort.audit import Strength
from pdrisk.cohort.checks.leaks import check_names, check_values, spell_out
from pdrisk.cohort.checks.outcome_leaks import one_outcome_levels
from pdrisk.cohort.checks.profile import ColumnProfile
from pdrisk.cohort.checks.unnamed_follow_up import check_follow_up
from pdrisk.cohort.checks.values import as_meant
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.spec import CohortSpec, unless_questions
from pdrisk.errors import InputError
from pdrisk.findings import Finding, OpenQuestions, finding
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import find_names, no_such_columns
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source, digest
from pdrisk.tables.table import Table

_STRONGEST_LISTED = 10


def load_cohort(source: Source, spec: CohortSpec, episodes: Source | None = None) -> Cohort:
    """Raises `OpenQuestions` if the result depends on something that the spec does not say."""
    return unless_questions(partial(_cohort, source, episodes), spec)


def _cohort(source: Source, episodes: Source | None, spec: CohortSpec) -> Cohort:
    tables = [read_table(one, spec.reading) for one in (source, episodes) if one]
    check_answered_columns(spec.reading, *tables)
    joined = join(tables[0], tables[1] if episodes else None, spec)
    spec = resolve_roles(joined.table, spec)
    counted = count_rows(joined, spec, partial(read_status, spec=spec), True if episodes else None)
    check_enough(counted.cohort(counted.everyone))
    spec = counted.spec

    firm, doubts = check_names(counted)
    unread = {spec.outcome, *firm, *doubts} - (set(spec.keep) - set(firm))
    meant = {
        name: as_meant(counted.table, column, spec)
        for name, column in counted.table.columns.items()
        if name not in unread
    }
    table = replace(counted.table, columns=counted.table.columns | meant)
    in_use = table if len(counted.rows) == len(table) else table.take(counted.rows)
    profiles = counted.profiles | {
        name: ColumnProfile.of(in_use.columns[name])
        for name in meant
        if meant[name].blanked or meant[name].changed
    }
    centres = [name for name, why in doubts.items() if why.code in ("centre", "site_code")]
    read = [variable_of(profiles[name], spec.units.get(name), name in centres) for name in meant]
    variables = tuple(variable for variable, _ in read)
    everyone = replace(counted.everyone, variables=variables, values=values_in(table, variables))

    checked = check_values(counted, everyone)
    doubts = checked.reasons | doubts
    leaks = firm | {name: why for name, why in doubts.items() if name not in spec.keep}
    doubts |= spell_out(
        profiles, leaks, [name for name in meant if name not in doubts], counted.outcome
    )
    if counted.status.event:
        event = counted.status.has_event[counted.rows]
        follow_up = check_follow_up(
            profiles,
            spec,
            event,
            everyone.group[counted.rows],
            [name for name in meant if name not in doubts],
        )
        doubts, spec = doubts | follow_up.reasons, spec.but(ignore_follow_up=follow_up.ignored)
    aside = firm | {name: reason for name, reason in doubts.items() if name not in spec.keep}
    everyone = everyone.without(aside)
    used = [variable.name for variable in everyone.variables]
    if questions := [one for name in used if (one := meant[name].question)]:
        raise OpenQuestions(*questions)

    everyone, unwanted = _with_derived(table, spec, everyone, counted.episodic)
    _check_some_left(everyone, aside)
    strongest = sorted(used, key=lambda name: -checked.strength[name])[:_STRONGEST_LISTED]
    findings = counted.findings.but(
        reasons={name: aside[name] for name in table.columns if name in aside}
        | dict.fromkeys(unwanted, finding("excluded")),
        can_keep=[name for name in doubts if name in aside and name not in spec.exclude],
        kept={name: reason for name, reason in doubts.items() if name in spec.keep},
        matches=[match for _, match in read if match is not None and match.column in used],
        strongest=[Strength(column=name, auc=checked.strength[name]) for name in strongest],
        one_outcome_levels=one_outcome_levels(counted.cohort(everyone)),
        notes=(*counted.findings.notes, *_worked_out_from(aside, everyone)),
        **cell_findings(in_use, everyone.variables, [getattr(spec, role) for role in ROLES]),
    )
    return finished(
        counted.cohort(everyone, spec=spec, findings=findings, source=digest(source, episodes))
    )


def _with_derived(
    table: Table, spec: CohortSpec, everyone: Patients, episodic: bool
) -> tuple[Patients, Collection[str]]:
    """Also gives the derived variables that the user excluded."""
    derived = derived_variables(table, spec, everyone, episodic)
    not_columns = [name for name in spec.exclude if name not in table.columns]
    unwanted = find_names(not_columns, [variable.name for variable in derived])
    if unknown := [name for name in not_columns if name not in unwanted]:
        raise no_such_columns(unknown, table)
    wanted = [variable for variable in derived if variable.name not in unwanted.values()]
    return with_derived(everyone, table, wanted), unwanted.values()


def _worked_out_from(aside: Collection[str], patients: Patients) -> Iterator[Finding]:
    for name in aside:
        if made := [
            v.name for v in patients.variables if v.derivation and v.derivation.column == name
        ]:
            yield finding("worked_out_from", column=name, variables=made)


def _check_some_left(patients: Patients, aside: Collection[str]) -> None:
    if not patients.variables:
        found = f"Set aside: {listed(aside)}." if aside else "The file has only the outcome."
        raise InputError(
            f"No predictors are left. {found} Add columns that are known at the time of the "
            "prediction, or bring one back.",
            "keep",
        )
