"""A spec checked against the table that it is for."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from pdrisk.errors import InputError
from pdrisk.findings import Answers, Finding, finding
from pdrisk.record.dated import DatedTable
from pdrisk.record.rules import Rule
from pdrisk.record.spec import ENDINGS, NO_REASON, CohortSpec, FileSpec
from pdrisk.tables.lookup import did_you_mean, find_column, find_names, no_such_columns
from pdrisk.tables.source import ReadOptions
from pdrisk.tables.table import Table

ROLES = ("outcome", "patient", "centre", "time", "follow_up")

_BY_COLUMN = ("exclude", "keep", "people", "units", "real", "kinds", "missing", "same", "scale")


def resolve_roles(table: Table, spec: CohortSpec, dated: Collection[str] = ()) -> CohortSpec:
    """The spec with the table's own spelling of every column, or that of a `dated` table."""

    def spelled(name: str) -> str:
        return find_column(table, name).name

    def if_known(name: str) -> str:
        """A derived variable may be named too, so unknown names are refused later."""
        return find_names([name], {*table.columns, *dated}).get(name, name)

    spec = respelt_answers(table, spec, dated).but(
        **{role: spelled(name) for role in ROLES if (name := getattr(spec, role)) is not None},
        exclude=tuple(map(if_known, spec.exclude)),
        people=tuple(map(if_known, spec.people)),
        comparator=tuple(map(spelled, spec.comparator)),
        only=[
            str(replace(rule, column=if_known(rule.column))) for rule in map(Rule.parsed, spec.only)
        ],
        ignore_follow_up=spec.ignore_follow_up and spec.follow_up is None,
    )
    _check_follow_up(spec)
    _check_kept(spec)
    return spec


def respelt_answers(table: Table, spec: CohortSpec, dated: Collection[str]) -> CohortSpec:
    def spelled(name: str) -> str:
        return (
            find_names([name], {*table.columns, *dated}).get(name) or find_column(table, name).name
        )

    return spec.but(
        keep=tuple(map(spelled, spec.keep)),
        units={spelled(name): unit for name, unit in spec.units.items()},
        real={spelled(name): values for name, values in spec.real.items()},
    )


def role_columns(spec: CohortSpec) -> dict[str, str]:
    """Column → its role, as the user reads it."""
    roles: dict[str, str] = {}
    for field in ROLES:
        role = field.replace("_", "-")
        if (name := getattr(spec, field)) is not None and roles.setdefault(name, role) != role:
            raise InputError(
                f"Column {name!r} is given as both the {roles[name]} and the {role}. "
                "Give each role a column of its own."
            )
    return roles


def _check_follow_up(spec: CohortSpec) -> None:
    if spec.episodes and (spec.landmark or spec.every):
        raise InputError(
            "Predictions are made either at each episode or at fixed times. Give the episodes as a dated table.",
            "table",
        )
    if spec.temporary and not (spec.timeline or spec.death):
        raise InputError("Only a timeline has temporary stays off PD. Name it.", "timeline")
    later = spec.landmark or spec.every or spec.next
    if spec.follow_up is None and (spec.horizon or spec.competing or later):
        raise InputError(
            "A horizon, competing events and later predictions need to know when follow-up ended. "
            "Name the follow-up column, or leave them out.",
            "follow_up",
        )


def _check_kept(spec: CohortSpec) -> None:
    roles = role_columns(spec)
    for name in spec.keep:
        if name in spec.exclude:
            raise InputError(f"Column {name!r} is both kept and excluded. Choose one.")
        if name == spec.death:
            raise InputError(f"Column {name!r} is the date of death, so it cannot be a predictor.")
        if roles.get(name) in ("outcome", "patient", "follow-up"):
            raise InputError(
                f"Column {name!r} is the {roles[name]}, so it cannot be kept as a predictor. "
                "Do not keep it, or give that role to another column."
            )


def check_answered_columns(spec: CohortSpec, table: Table, others: Collection[str]) -> None:
    """An answer under a misspelt name would be passed over in silence."""
    answered = [*spec.reading.kinds, *spec.reading.missing, *spec.reading.same, *spec.people]
    if unknown := [name for name in answered if not find_names([name], {*table.columns, *others})]:
        raise no_such_columns(unknown, table)


def check_test_names(
    spec: FileSpec, tables: Collection[DatedTable], others: Collection[str] = ()
) -> None:
    """A factor under a misspelt name would be passed over in silence."""
    known = {*others, *(name for one in tables for name in one.written)}
    for name in (name for name in spec.scale if not find_names([name], known)):
        advice = did_you_mean([name], known) or "Correct the name."
        raise InputError(f"No dated table has the test {name!r}. {advice}", "scale")


def unused_answers(table: Table, reading: ReadOptions) -> Iterator[Finding]:
    """A misspelt value changes nothing. It may also be one that only an earlier file held."""
    for answered, code in ((reading.missing, "missing_code"), (reading.same, "same")):
        for given, name in find_names(answered, table.columns).items():
            cells = (*table.columns[name].blanked, *table.columns[name].changed)
            values = [value for value in answered[given] if value != NO_REASON]
            if values and not any(one.finding.code == code for one in cells):
                yield finding("no_such_value", column=name, values=values)


def with_roles(before: FileSpec, roles: Answers, names: Collection[str]) -> CohortSpec:
    """The roles anew, and the earlier answers that still hold.

    A column that was brought back is checked again when the outcome changes.
    """
    spec = CohortSpec.checked(dict(before.about_the_file()) | roles)
    columns = set(names)
    if isinstance(before, CohortSpec):
        taken = (spec.outcome, spec.patient, spec.follow_up)
        same_outcome = spec.outcome == before.outcome
        spec = spec.but(
            exclude=[name for name in before.exclude if name not in taken],
            ending_kinds=before.ending_kinds if same_outcome else {},
            keep=[name for name in before.keep if same_outcome and name not in taken],
            ignore_follow_up=before.ignore_follow_up and same_outcome,
        )
        if spec.table or (spec.time and (before.patient, before.time) == (spec.patient, spec.time)):
            columns |= set(spec.exclude)  # the same variables are derived
    if any(spec.options_of(table).test != "" for table in spec.table):  # answers may name tests
        columns |= _columns_named(spec, "units", "real", "kinds", "missing", "same", "scale")
    named = _columns_named(spec, *_BY_COLUMN)
    return CohortSpec.checked(dict(without_columns(spec, named - set(find_names(named, columns)))))


def _columns_named(spec: FileSpec, *fields: str) -> set[str]:
    return {name for answers in spec.given(*fields) for name in set[str](*answers.values())}


def without_columns(spec: FileSpec, gone: Collection[str]) -> FileSpec:
    """Without the answers and the roles of columns that the cohort no longer has."""
    lost = dict.fromkeys(role for role in ROLES if getattr(spec, role, None) in gone)
    if "follow_up" in lost:
        lost |= dict.fromkeys(("horizon", "competing", "censored", "still_on", "landmark", "every"))
    if spec.death in gone:
        lost["death"] = None
    spec = (
        spec.about_the_file().but(death=lost.get("death", spec.death))
        if "outcome" in lost
        else spec.but(**lost)
    )
    if isinstance(spec, CohortSpec):
        spec = spec.but(
            comparator=[name for name in spec.comparator if name not in gone],
            only=[rule for rule in spec.only if Rule.parsed(rule).column not in gone],
        )
    for answers in spec.given(*_BY_COLUMN):
        if set[str](*answers.values()) <= set(gone):
            spec = spec.without(answers)
    return spec


def check_no_roles(answers: Answers) -> None:
    """Those are the model's to say, apart from what a new ending means."""
    FileSpec().answered(
        {name: one for name, one in answers.items() if name not in (*ENDINGS, "ending_kinds")}
    )
