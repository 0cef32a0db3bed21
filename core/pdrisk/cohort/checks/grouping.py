"""Which rows belong together: one patient's, or copies of one another."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.checks.association import row_hashes
from pdrisk.cohort.checks.profile import ColumnProfile
from pdrisk.errors import InputError
from pdrisk.support.arrays import Floats, Ints, Texts
from pdrisk.tables.lookup import label_key
from pdrisk.tables.table import Column, Table

MOST_ROWS_A_PATIENT = 1000
_BEYOND_CHANCE = 20


def patient_keys(column: Column) -> Texts:
    """For each row, its identifier without case, spaces or a spreadsheet's `.0`; "" if blank."""
    return np.array([*map(label_key, column.texts), ""], object)[column.codes]


def spelled_out(column: Column) -> Texts:
    return np.array([*column.texts, ""], object)[column.codes]


def by_patient(table: Table, name: str | None) -> tuple[Ints, Texts]:
    """Each row's group and label. A row without an identifier is a patient of its own."""
    label = np.array([f"Line {line}" for line in table.lines.tolist()], object)
    if name is None:
        return np.arange(len(table)), label
    column = table.columns[name]
    blank = column.codes < 0
    group = set_apart(pd.factorize(patient_keys(column), sort=True)[0], np.flatnonzero(blank))
    label = np.where(blank, label, spelled_out(column))
    sizes = np.bincount(group)
    if sizes.max(initial=0) > MOST_ROWS_A_PATIENT:
        raise InputError(
            f"Column {name!r} gives {sizes.max():,} rows to {label[group == sizes.argmax()][0]!r}, "
            f"past the limit of {MOST_ROWS_A_PATIENT:,} rows a patient. Check that this column "
            "identifies patients (--patient), or keep fewer rows for each."
        )
    return group, label


def set_apart(group: Ints, rows: Ints) -> Ints:
    """Each of `rows` in a group of its own."""
    group = group.copy()
    group[rows] = group.max(initial=0) + 1 + np.arange(len(rows))
    return group


def likely_patient(profiles: Iterable[ColumnProfile]) -> str | None:
    """The column that names patients, for choice one whose values repeat, and not a name."""
    named = [profile for profile in profiles if profile.names_patients]
    numbered = [profile for profile in named if not mentions(profile.name, "personal_name")]
    per_patient = [
        profile for profile in numbered if mentions(profile.name, "person", "patient_id")
    ]
    best = min(
        per_patient or named, key=lambda profile: _preference(profile, numbered), default=None
    )
    return None if best is None else best.name


def _preference(profile: ColumnProfile, numbered: list[ColumnProfile]) -> tuple[bool, bool]:
    return profile.distinct == profile.filled, not any(profile is other for other in numbered)


def by_copies(profiles: Iterable[ColumnProfile], rows: int) -> Ints | None:
    """Groups of rows that are equal but for identifiers, if chance does not explain them."""
    columns = [profile.column for profile in profiles if not profile.is_identifier]
    hashes = row_hashes(map(_comparable, columns), rows)
    distinct, group = np.unique(hashes, return_inverse=True)
    if len(distinct) == rows:
        return None
    random = np.random.default_rng(0)
    shuffled = (random.permutation(np.sort(_comparable(column))) for column in columns)
    by_chance = rows - len(np.unique(row_hashes(shuffled, rows)))
    return group if rows - len(distinct) >= _BEYOND_CHANCE * by_chance else None


def _comparable(column: Column) -> Floats:
    return column.values if column.kind in ("number", "date") else column.codes.astype(float)
