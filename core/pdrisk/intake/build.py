"""Files and the user's answers to a cohort."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from pdrisk.cohort.assemble import finished
from pdrisk.cohort.audit import ConceptMatch, Strength
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import History
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.values import cell_findings, values_in, with_derived
from pdrisk.errors import InputError
from pdrisk.findings import Finding, OpenQuestions, finding
from pdrisk.intake.asking import unless_questions
from pdrisk.intake.calendar.questions import check_calendar, events_in
from pdrisk.intake.calendar.reading import Calendar
from pdrisk.intake.checks.leaks import check_names, check_summaries, check_values, spell_out
from pdrisk.intake.checks.names import NAMES_PEOPLE
from pdrisk.intake.checks.outcome_leaks import one_outcome_levels
from pdrisk.intake.checks.overwritten import as_of_the_export, overwritten
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.unnamed_follow_up import check_follow_up
from pdrisk.intake.checks.values import as_meant
from pdrisk.intake.conditions import with_charlson
from pdrisk.intake.derived import CLOCK_NAMES, derived_variables
from pdrisk.intake.join import join
from pdrisk.intake.outcome import check_enough
from pdrisk.intake.resolver import Resolver
from pdrisk.intake.roles import (
    ROLES,
    check_answered_columns,
    check_test_names,
    resolve_roles,
    unused_answers,
)
from pdrisk.intake.rules import check_table_rules
from pdrisk.intake.study import Intake, with_outcomes
from pdrisk.intake.summaries import Summaries, table_flow, with_table_cells
from pdrisk.intake.timeline import common_treatments
from pdrisk.intake.variables import variable_of
from pdrisk.record.clock import Schedule
from pdrisk.record.export import Export
from pdrisk.record.spec import NO_ENDINGS, CohortSpec
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import did_you_mean, find_names
from pdrisk.tables.table import Table

_STRONGEST_LISTED = 10
Assembled = tuple[Cohort, History, Calendar | None]


class UnknownExclusion(InputError):
    def __init__(self, message: str, names: Collection[str]) -> None:
        super().__init__(message, "exclude")
        self.names = names


def load_cohort(export: Export, spec: CohortSpec) -> Cohort:
    """Raises `OpenQuestions` if the result depends on something that the spec does not say."""
    return assemble(export, spec)[0]


def assemble(export: Export, spec: CohortSpec) -> Assembled:
    """With the dated tables' records and their calendar, which are not stored with a cohort."""
    try:
        return unless_questions(partial(_cohort, export), spec)
    except OpenQuestions as error:
        error.provisional = error.provisional and error.provisional[0]
        raise


def _cohort(export: Export, spec: CohortSpec) -> Assembled:
    if spec.outcome == NO_ENDINGS:
        raise InputError("A model needs the column that says how PD ended. Name it.", "outcome")
    joined = join(export, spec)
    dated_names = {
        name for one in joined.dated for name in (one.name, *one.written, *one.table.columns)
    }
    check_answered_columns(spec, joined.table, {*joined.patients.columns, *dated_names})
    joined = replace(joined, spec=resolve_roles(joined.table, joined.spec, dated_names))
    check_table_rules(joined.dated)
    intake = with_outcomes(joined)
    study, resolver = intake.study, Resolver(intake.study.spec)
    predictions = study.predictions(study.everyone)
    check_enough(predictions)

    check_names(intake, resolver)
    columns = _Columns.read(intake, resolver)
    summaries = Summaries.of(joined, resolver, predictions.patients)
    check_test_names(study.spec, joined.dated)
    spec = _check_columns(intake, columns, summaries, resolver)
    everyone = columns.everyone.without(resolver.set_aside)
    read = everyone.variables
    if questions := [one for v in read if (one := columns.table.columns[v.name].question)]:
        raise OpenQuestions(*questions)

    if study.schedule is not Schedule.ROWS:
        everyone = everyone.without(summaries.merge_baselines(everyone, study.record))
    derived = derived_variables(study, everyone)
    derived += summaries.variables(
        predictions.patients, [one.name for one in (*everyone.variables, *derived)]
    )
    possible = [*summaries.possible_names(), *CLOCK_NAMES] if spec.dated_tables else []
    unwanted = _unwanted(columns.table, spec, derived, dated_names, possible)
    resolver.hear(dict.fromkeys(unwanted, finding("excluded")), firm=True)
    everyone = with_derived(everyone, columns.table, [v for v in derived if v.name not in unwanted])

    history = History.of(replace(study.record, facts=summaries.facts))
    cohort = replace(study, spec=spec).predictions(everyone)
    cohort = replace(cohort, patients=history.filled(cohort.patients))
    of_tables = check_summaries(cohort)
    for variable in cohort.patients.variables:
        resolver.allows(
            variable.source[1], of_tables.reasons.get(variable.name), shown=variable.name
        )
    patients = cohort.patients.without(set(of_tables.reasons) & set(resolver.set_aside))
    sources = {one.source for one in patients.variables}
    tests = [
        one for one in summaries.tests if (one.dated.name, one.recorded.column.name) in sources
    ]
    if calendar := Calendar.of(study, joined.dated, tests):
        check_calendar(calendar, np.asarray(patients.time), events_in(cohort))
    _check_some_left(patients, resolver.set_aside)

    strength = columns.strength | of_tables.strength
    ranked = sorted(
        (v.name for v in patients.variables if v.name in strength), key=lambda name: -strength[name]
    )
    in_use = {one.name for one in read} - dated_names
    undated = everyone.without([one.name for one in derived if one.table])
    findings = cohort.findings.but(
        reasons={
            name: resolver.set_aside[name]
            for name in (*joined.table.columns, *resolver.set_aside)
            if name in resolver.set_aside
        },
        can_keep=list(dict.fromkeys(resolver.can_keep)),
        kept=resolver.kept,
        copies=intake.copies,
        tables=[table_flow(study, one) for one in joined.dated],
        matches=[*(one for one in columns.matches if one.column in in_use), *summaries.matches],
        strongest=[
            Strength(column=name, auc=strength[name]) for name in ranked[:_STRONGEST_LISTED]
        ],
        one_outcome_levels=one_outcome_levels(study.first_predictions(undated)),
        notes=(
            *intake.notes,
            *_worked_out_from(resolver.set_aside, everyone),
            *summaries.notes(derived),
            *(calendar.notes() if calendar else ()),
            *unused_answers(joined.table, spec.reading),
        ),
        **cell_findings(
            columns.table.take(study.rows), read, [getattr(spec, role) for role in ROLES]
        ),
    )
    findings = with_table_cells(findings, summaries.series)
    treatments = (common_treatments(one).items() for one in joined.dated if one.regimens)
    statuses = (*cohort.statuses, *(one for each in treatments for one, common in each if common))
    cohort = replace(
        cohort,
        patients=patients,
        findings=findings,
        statuses=tuple(dict.fromkeys(statuses)),
        source=export.digest,
        owner=export.owner,
    )
    return finished(with_charlson(cohort, summaries.joined)), history, calendar


@dataclass
class _Columns:
    """The table's own columns that may be predictors, read as they were meant."""

    table: Table
    profiles: dict[str, ColumnProfile]  # of the counted rows
    everyone: Patients
    matches: list[ConceptMatch]
    strength: dict[str, float] = field(default_factory=dict)  # each one's AUC alone

    @classmethod
    def read(cls, intake: Intake, resolver: Resolver) -> Self:
        study, spec, table = intake.study, intake.study.spec, intake.study.record.table
        meant = {
            name: as_meant(table, column, spec)
            for name, column in table.columns.items()
            if name != spec.outcome and name not in resolver.set_aside
        }
        table = replace(table, columns=table.columns | meant)
        profiles = intake.profiles | {
            name: ColumnProfile.of(replace(column, codes=column.codes[study.rows]))
            for name, column in meant.items()
            if column.blanked or column.changed
        }
        variables, matches = [], list[ConceptMatch]()
        for name in meant:
            doubt = resolver.kept[name].code if name in resolver.kept else ""
            people = name in spec.people or doubt in NAMES_PEOPLE
            coded = doubt in ("centre", "site_code", "staff")
            variable, match = variable_of(profiles[name], spec.units.get(name), coded, people)
            variables.append(variable)
            matches += filter(None, [match])
        everyone = replace(
            study.everyone, variables=tuple(variables), values=values_in(table, variables)
        )
        return cls(table, profiles, everyone, matches)


def _check_columns(
    intake: Intake, columns: _Columns, summaries: Summaries, resolver: Resolver
) -> CohortSpec:
    """Tells the resolver what the values show. Gives the spec with what that settles."""
    study, spec, everyone = intake.study, intake.study.spec, columns.everyone
    spells, names = study.record.spells, [one.name for one in everyone.variables]
    people = [
        name for name in names if name in resolver.kept and resolver.kept[name].code in NAMES_PEOPLE
    ]
    duration = study.duration if spec.follow_up else None
    at_start = replace(everyone, time=spells.start)
    resolver.hear(overwritten(at_start, study.record.registered, duration, summaries.whole))
    if spec.follow_up:
        resolver.hear(as_of_the_export(everyone.take(study.rows), study))
    # A fact that is copied onto each of a patient's dated rows is checked as their own column is.
    with_attributes = summaries.with_attributes(everyone)
    checked = check_values(intake, with_attributes)
    reasons = checked.reasons
    if spec.next:  # what gives the ending away was recorded afterwards all the same
        of_the_ending = replace(intake, study=study.of_the_ending)
        reasons = check_values(of_the_ending, with_attributes).reasons | reasons
    resolver.hear({name: why for name, why in reasons.items() if name in names})
    summaries.drop_attributes(reasons, resolver)
    columns.strength = checked.strength
    outcome = study.first_predictions(study.everyone).outcome
    resolver.hear(
        spell_out(columns.profiles, resolver.set_aside, resolver.undoubted(names), outcome)
    )
    if spec.event:
        follow_up = check_follow_up(study, columns.profiles, resolver.undoubted(names))
        resolver.hear(follow_up.reasons)
        spec = spec.but(ignore_follow_up=follow_up.ignored)
    return spec.answered({"people": [*people, *summaries.people]})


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
        advice = did_you_mean(unknown, [*table.columns, *possible]) or "Correct the name."
        raise UnknownExclusion(
            f"{table.name} has no column or variable {listed(unknown)}. {advice}", unknown
        )
    excluded = [one for one in derived if one.name in unwanted.values()]
    gone = {one.source for one in excluded if one.rule == "latest"}
    return [one.name for one in derived if one in excluded or one.source in gone]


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
