"""The columns that rules of eligibility are about, and which rules could identify someone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import has_title, mentions, says_only
from pdrisk.cohort.assemble import Reasons
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.intake.checks.names import NAMES_PEOPLE, staff_tick_boxes, suspected
from pdrisk.intake.checks.profile import ColumnProfile, profiles_of
from pdrisk.record.dated import DatedTable
from pdrisk.record.rules import Rule
from pdrisk.record.spec import CohortSpec
from pdrisk.record.spells import Spells
from pdrisk.support.arrays import Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.lookup import find_column, find_names
from pdrisk.tables.table import Column, Table


def ineligible(table: Table, spec: CohortSpec, spells: Spells, training: bool) -> Reasons:
    reasons = []
    for rule in map(Rule.parsed, spec.only):
        column = _column_for(rule, table, spells).settled()
        if column.name in (spec.outcome, spec.follow_up):
            raise InputError(
                f"{column.name!r} is known only afterwards, so it cannot say who is eligible. Name a "
                "competing event, or predict at a landmark.",
                "only",
            )
        reasons += [
            (finding("eligibility_unknown", column=rule.column), column.missing),
            (finding("not_eligible", rule=str(rule)), ~rule.met(column, training)),
        ]
    return reasons


def private_rules(table: Table, spec: CohortSpec, spells: Spells) -> list[str]:
    """The rules that name a patient, a member of staff, or a group of a few."""
    found = []
    for rule in map(Rule.parsed, spec.only):
        column = _column_for(rule, table, spells)
        if (
            str(rule) in spec.private_rules
            or column.name in (spec.patient, *spec.people)
            or has_title(rule.value)
            or suspected(ColumnProfile.of(column), spec) in (*NAMES_PEOPLE, "free_text")
            or rule.picks_out(column, spells.patient) < FEWEST_PATIENTS
            or column.name in staff_tick_boxes(profiles_of(table))
        ):
            found.append(str(rule))
    return found


def check_table_rules(tables: Iterable[DatedTable]) -> None:
    """A model cannot do without these, so none may name what only a few patients have."""
    for dated in tables:
        for rule in map(Rule.parsed, dated.rules):
            if (
                rule.picks_out(find_column(dated.table, rule.column), dated.registered)
                < FEWEST_PATIENTS
            ):
                raise InputError(
                    f"The rule {str(rule)!r} names something that fewer than {FEWEST_PATIENTS} patients "
                    "have, and would be shared with the model. Leave that value out of it.",
                    "where",
                )


def birth_column(table: Table) -> str | None:
    return next(
        (
            name
            for name, one in table.columns.items()
            if one.kind == "date" and mentions(name, "birth")
        ),
        None,
    )


def age_at(day: Floats, birth: Floats) -> Floats:
    """In years, with a birthday exactly whole."""
    years = (day - birth) / DAYS_IN["years"]
    then, born = (pd.to_datetime(one, unit="D") for one in (day, birth))
    completed = then.year - born.year - (then.month * 32 + then.day < born.month * 32 + born.day)
    return np.clip(years, completed, completed + 0.9999)


def _column_for(rule: Rule, table: Table, spells: Spells) -> Column:
    birth = birth_column(table)
    if find_names([rule.column], table.columns) or not (
        birth and spells.clock.dated and says_only(rule.column, ("age",), ("start", "dialysis"))
    ):
        return find_column(table, rule.column)
    ages = age_at(spells.start, table.columns[birth].settled().values)
    return Column(rule.column, "number", np.arange(len(table)), (), ages)
