"""Whose row is it? One patient's rows belong together, whether or not the user names them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import mentions
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.linkage import linked_rows
from pdrisk.intake.checks.profile import LONG_NUMBER, ColumnProfile
from pdrisk.record.register import by_patient
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Ints, Texts
from pdrisk.tables.lookup import find_names
from pdrisk.tables.table import Table

_MOST_PAIRS = 3000  # of rows, to judge a column by
_FEWEST_PAIRS = 20
_USUAL_ROWS = 20  # a patient seldom has more on average, and a doctor or a ward seldom fewer
_MOST_ROWS = 3 * _USUAL_ROWS  # on average, for each value of a column that may name patients
_DOMINANT_ONE_IN, _DOMINANT_TIMES_MEAN = 30, 6  # the rows of a value too common to be a patient
# The most that rows with one key may differ in a column, as a ratio to how other rows differ.
_ALIKE, _VERY_ALIKE, _THE_SAME = 0.6, 0.1, 0.02
_LEAST_RANK_GAP = 0.15  # between patients, as a share of the rows; a sorted column has less
_STANDARD_ERRORS = 4.5
_SOME_BLANK, _OFTEN_BLANK = 0.1, 0.4  # of the rows, where cells were merged
_FILLED_WITH_KEY = 0.8  # of the rows that have the identifier


def likely_patient(profiles: Iterable[ColumnProfile]) -> str | None:
    """The column that names patients, preferably one that repeats and is no personal name."""
    named = [profile for profile in profiles if profile.names_patients]
    numbered = [profile for profile in named if not mentions(profile.name, "personal_name")]
    per_patient = [
        profile for profile in numbered if mentions(profile.name, "person", "patient_id")
    ]
    best = min(
        per_patient or named,
        key=lambda profile: (not profile.repeats, mentions(profile.name, "personal_name")),
        default=None,
    )
    return None if best is None else best.name


@dataclass(frozen=True)
class Grouping:
    group: Ints
    label: Texts
    identifier: str | None = None  # the column that gives them
    note: Finding | None = None  # if the user did not name it

    @property
    def repeats(self) -> bool:
        return len(np.unique(self.group)) < len(self.group)


def find_patients(
    table: Table, profiles: Mapping[str, ColumnProfile], spec: CohortSpec
) -> Grouping:
    """By the named column, by any identifier that repeats, or by values that never change."""
    named = Grouping(*by_patient(table, spec.patient), spec.patient)
    if named.repeats:
        return named
    evidence = [one for name, one in profiles.items() if name not in (spec.outcome, spec.patient)]
    roles = (spec.centre, spec.time, spec.follow_up, *spec.keep)
    candidates = [one for one in evidence if one.name not in roles]
    if found := _repeating_identifier(candidates, evidence):
        return Grouping(*by_patient(table, found), found, finding("grouped_by", column=found))
    found = spec.patient or likely_patient(candidates)
    grouping = Grouping(*by_patient(table, found), found)
    values = [one for one in evidence if not one.is_identifier and one.name != found]
    centre = table.columns[spec.centre] if spec.centre else None
    link = linked_rows(values, centre, only_copies=spec.patient is not None)
    if link is None:
        return grouping
    repeats = len(table) - len(np.unique(link.group))
    note = (
        finding("copies", rows=repeats)
        if link.copies
        else finding("linked", columns=link.columns, patients=len(table) - repeats)
    )
    return replace(grouping, group=link.group, note=note)


def _repeating_identifier(
    candidates: list[ColumnProfile], evidence: list[ColumnProfile]
) -> str | None:
    repeating = [one for one in candidates if one.repeats and not mentions(one.name, "contact")]
    has_number = any(
        one.is_identifier and not mentions(one.name, "personal_name") for one in candidates
    )
    if has_number:  # two patients may well have one name
        repeating = [
            one
            for one in repeating
            if not mentions(one.name, "personal_name") or _ties_rows_together(one, evidence)
        ]
    sure = [one for one in repeating if one.names_patients or _ties_rows_together(one, evidence)]
    if named := likely_patient(sure):
        return named
    hinted = [
        one
        for one in repeating
        if is_fine_grained(one)
        and (
            one.is_identifier
            or (
                one.looks_numbered
                and len(one.numbers) > 0
                and mentions(one.name, "serial", "id")
                and not one.repeats_by_chance
            )
        )
    ]
    best = max(sure or hinted, key=lambda one: one.distinct, default=None)
    return None if best is None else best.name


def is_fine_grained(profile: ColumnProfile) -> bool:
    return profile.filled <= _USUAL_ROWS * profile.distinct


def _ties_rows_together(key: ColumnProfile, evidence: list[ColumnProfile]) -> bool:
    """Whether rows with the same key are more alike than rows with neighbouring keys.

    Were the key a measurement, rows with neighbouring values would be alike too.
    """
    long = len(key.numbers) > 0 and key.numbers[0] >= LONG_NUMBER and key.could_be_key
    could_name_patients = key.is_identifier or long or key.looks_numbered
    if not could_name_patients or key.filled > _MOST_ROWS * key.distinct:
        return False
    values = key.ordered
    # A diagnosis goes with age too, but its commonest value has far more rows than the others.
    most_rows = max(key.filled / _DOMINANT_ONE_IN, _DOMINANT_TIMES_MEAN * key.filled / key.distinct)
    if key.column.counts.max() > most_rows:
        return False
    rows = np.argsort(values, kind="stable")[: min(key.filled, _MOST_PAIRS)]
    others = [one for one in evidence if one is not key and 1 < one.distinct != key.distinct]
    ratio = _ALIKE if len(key.numbers) or key.is_identifier else _VERY_ALIKE
    if not (key.is_identifier or is_fine_grained(key)):
        ratio = _THE_SAME  # a district's patients are alike too, but never the same
    alike = _more_alike(others, rows[:-1], rows[1:], np.diff(values[rows]) == 0, ratio)
    return any(one.is_fine_measure for one in alike) or (len(alike) > 1 and is_fine_grained(key))


def _more_alike(
    profiles: list[ColumnProfile], first: Ints, second: Ints, together: Bools, ratio: float
) -> list[ColumnProfile]:
    """The columns that differ far less within the pairs of rows that are `together` than in the rest."""
    found = []
    for profile in profiles:
        values = profile.ordered
        ranks = pd.Series(np.append(values[first], values[second])).rank(pct=True).to_numpy()
        gaps = np.abs(np.subtract(*np.split(ranks, 2)))
        within, between = (gaps[side & ~np.isnan(gaps)] for side in (together, ~together))
        if min(len(within), len(between)) >= _FEWEST_PAIRS and between.mean() > _LEAST_RANK_GAP:
            error = between.std() * np.sqrt(1 / len(within) + 1 / len(between))
            beyond_chance = between.mean() - _STANDARD_ERRORS * error
            if within.mean() < min(ratio * between.mean(), beyond_chance):
                found.append(profile)
    return found


def with_merged_cells_filled(table: Table, spec: CohortSpec) -> Table:
    """Cells that were merged over a patient's rows and saved as CSV are filled on the first alone."""
    gappy = [
        ColumnProfile.of(one)
        for one in table.columns.values()
        if one.codes[0] >= 0 and (one.codes < 0).mean() > _SOME_BLANK
    ]
    keys = [
        one
        for one in gappy
        if not one.repeats
        and (
            one.name in find_names([spec.patient], table.columns).values()
            if spec.patient
            else one.is_identifier
        )
    ]
    if not keys:
        return table
    blank = keys[0].column.codes < 0
    merged = [
        one.column
        for one in gappy
        if one.name != spec.outcome
        and (one.column.codes[blank] < 0).all()
        and one.filled > _FILLED_WITH_KEY * keys[0].filled
    ]
    rows = np.arange(1, min(len(table), _MOST_PAIRS))
    others = [ColumnProfile.of(one) for one in table.columns.values() if one.name != spec.outcome]
    blank_together = len(merged) > 1 and blank.mean() > _OFTEN_BLANK
    if not _more_alike(others, rows - 1, rows, blank[rows], _ALIKE) and not blank_together:
        return table
    above = np.maximum.accumulate(np.where(blank, 0, np.arange(len(table))))
    columns = dict(table.columns)
    for column in merged:
        filled = replace(column, codes=column.codes[above])
        cells = table.cells(filled, blank & (filled.codes >= 0), finding("filled_down"))
        columns[column.name] = replace(filled, changed=(*column.changed, cells))
    return replace(
        table,
        columns=columns,
        notes=(*table.notes, finding("merged_cells", columns=[one.name for one in merged])),
    )
