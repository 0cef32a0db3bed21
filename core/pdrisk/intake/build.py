"""Files and the user's answers to a cohort."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from pdrisk.cohort.audit import Strength
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import History
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.errors import InputError
from pdrisk.findings import Finding, OpenQuestions, finding
from pdrisk.intake.checks.leaks import check_names, check_summaries, check_values, spell_out
from pdrisk.intake.checks.names import NAMES_PEOPLE
from pdrisk.intake.checks.outcome_leaks import one_outcome_levels
from pdrisk.intake.checks.overwritten import overwritten
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.unnamed_follow_up import check_follow_up
from pdrisk.intake.checks.values import as_meant
from pdrisk.intake.derived import CLOCK_NAMES, derived_variables
from pdrisk.intake.join import join
from pdrisk.intake.outcome import check_enough, read_status
from pdrisk.intake.roles import ROLES, check_answered_columns, resolve_roles
from pdrisk.intake.rows import count_rows, finished
from pdrisk.intake.summaries import Summaries, table_flow, with_table_cells
from pdrisk.intake.variables import cell_findings, values_in, variable_of, with_derived
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, unless_questions
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import find_names, similar_names
from pdrisk.tables.table import Table

_STRONGEST_LISTED = 10


class UnknownExclusion(InputError):
    def __init__(self, message: str, names: Collection[str]) -> None:
        super().__init__(message, "exclude")
        self.names = names


def load_cohort(export: Export, spec: CohortSpec) -> Cohort:
    """Raises `OpenQuestions` if the result depends on something that the spec does not say."""
    return assemble(export, spec)[0]


def assemble(export: Export, spec: CohortSpec) -> tuple[Cohort, History]:
    """With the dated tables' records, which are not stored with a cohort."""
    try:
        return unless_questions(partial(_cohort, export), spec)
    except OpenQuestions as error:
        error.provisional = error.provisional and error.provisional[0]
        raise


def _cohort(export: Export, spec: CohortSpec) -> tuple[Cohort, History]:
    joined = join(export, spec)
    elsewhere = {name for one in joined.dated for name in (*one.written, *one.table.columns)}
    check_answered_columns(spec.reading, joined.table, {*joined.patients.columns, *elsewhere})
    joined = replace(joined, spec=resolve_roles(joined.table, joined.spec, elsewhere))
    counted = count_rows(
        joined, partial(read_status, spec=joined.spec), True if spec.episodes else None
    )
    schedule, spec = counted.predictions(counted.everyone), counted.spec
    check_enough(schedule)
    summaries = Summaries.of(joined, spec, schedule.patients)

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
    coded = [name for name, why in doubts.items() if why.code in ("centre", "site_code", "staff")]
    people = [name for name in spec.keep if name in doubts and doubts[name].code in NAMES_PEOPLE]
    spec = spec.answered({"people": [*people, *summaries.people]})
    read = [
        variable_of(profiles[name], spec.units.get(name), name in coded, name in spec.people)
        for name in meant
    ]
    variables = tuple(variable for variable, _ in read)
    everyone = replace(counted.everyone, variables=variables, values=values_in(table, variables))

    checked = check_values(counted, everyone)
    at_start = replace(everyone, time=counted.timing.start)
    rewritten = overwritten(at_start, joined.whose, counted.timing.duration, summaries.whole)
    doubts = checked.reasons | rewritten | doubts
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

    if summaries.series and not counted.episodic:
        everyone = everyone.without(summaries.merge_baselines(everyone, counted.timing))
    derived = derived_variables(
        table, spec, everyone, counted.row_name if counted.episodic else None
    )
    derived += summaries.variables(
        schedule.patients, [one.name for one in (*everyone.variables, *derived)]
    )
    possible = [*summaries.possible_names(), *CLOCK_NAMES] if spec.table else []
    unwanted = _unwanted(table, spec, derived, elsewhere, possible)
    everyone = with_derived(everyone, table, [one for one in derived if one.name not in unwanted])
    cohort, history = (
        counted.predictions(everyone, spec=spec, source=export.digest, owner=export.owner),
        summaries.history,
    )
    cohort = replace(cohort, patients=history.filled(cohort.patients))
    dated = check_summaries(cohort)
    telling = {name: why for name, why in dated.reasons.items() if name not in spec.keep}
    cohort = replace(cohort, patients=cohort.patients.without(telling))
    _check_some_left(cohort.patients, aside)

    strength = checked.strength | dated.strength
    in_model = [one.name for one in cohort.patients.variables if one.name in strength]
    matches = [
        *(
            match
            for _, match in read
            if match and match.column in used and match.column not in elsewhere
        ),
        *(one.match for one in summaries.series if one.match),
    ]
    findings = cohort.findings.but(
        reasons={name: aside[name] for name in table.columns if name in aside}
        | summaries.reasons
        | telling
        | dict.fromkeys(unwanted, finding("excluded")),
        can_keep=[
            *(name for name in doubts if name in aside and name not in spec.exclude),
            *summaries.can_keep,
        ],
        kept={name: reason for name, reason in doubts.items() if name in spec.keep},
        tables=[table_flow(joined, one, counted.timing) for one in joined.dated],
        matches=matches,
        strongest=[
            Strength(column=name, auc=strength[name])
            for name in sorted(in_model, key=lambda name: -strength[name])[:_STRONGEST_LISTED]
        ],
        one_outcome_levels=one_outcome_levels(
            counted.cohort(everyone.without([one.name for one in derived if one.table]))
        ),
        notes=(
            *cohort.findings.notes,
            *_worked_out_from(aside, everyone),
            *(
                finding("table_unused", table=one.name)
                for one in joined.dated
                if all(variable.table != one.name for variable in derived)
            ),
            *(
                finding("one_variable", column=name, table=key[0])
                for key, name in summaries.baselines.items()
            ),
        ),
        **cell_findings(
            in_use,
            [one for one in variables if one.name in used],
            [getattr(spec, role) for role in ROLES],
        ),
    )
    return finished(replace(cohort, findings=with_table_cells(findings, summaries.series))), history


def _unwanted(
    table: Table,
    spec: CohortSpec,
    derived: list[Variable],
    elsewhere: Collection[str],
    possible: Collection[str],
) -> Collection[str]:
    """The derived variables that the user excluded. An average goes with its latest result."""
    not_columns = [
        name for name in spec.exclude if name not in table.columns and name not in elsewhere
    ]
    unwanted = find_names(not_columns, [variable.name for variable in derived])
    # Which variables are derived depends on when the predictions are made.
    possible = [*(variable.name for variable in derived), *possible]
    if unknown := [name for name in not_columns if not find_names([name], possible)]:
        close = [
            one for name in unknown for one in similar_names(name, [*table.columns, *possible])[:3]
        ]
        advice = f"Did you mean {listed(dict.fromkeys(close))}?" if close else "Correct the name."
        raise UnknownExclusion(
            f"{table.name} has no column or variable {listed(unknown)}. {advice}", unknown
        )
    rules = {one.name: one.derivation for one in derived if one.derivation and one.table}
    gone = {
        (rule.table, rule.column)
        for name, rule in rules.items()
        if rule.rule == "latest" and name in unwanted.values()
    }
    return [
        *unwanted.values(),
        *(name for name, rule in rules.items() if (rule.table, rule.column) in gone),
    ]


def _worked_out_from(aside: Collection[str], patients: Patients) -> Iterator[Finding]:
    for name in aside:
        if made := [
            v.name
            for v in patients.variables
            if v.derivation and not v.table and v.derivation.column == name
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
