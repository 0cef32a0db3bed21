"""Whose each row is, by the identifiers that the spec names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.errors import InputError
from pdrisk.support.arrays import Ints, Texts
from pdrisk.tables.lookup import label_key
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import Column, Table

MOST_ROWS_A_PATIENT = 1000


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
    if column.rounded_to and sizes.max(initial=0) > 1:
        raise rounded_identifiers(table.name, column)
    if sizes.max(initial=0) > MOST_ROWS_A_PATIENT:
        raise InputError(
            f"Column {name!r} gives {sizes.max():,} rows to {label[group == sizes.argmax()][0]!r}, "
            f"past the limit of {MOST_ROWS_A_PATIENT:,} rows a patient. Check that this column "
            "identifies patients, or keep fewer rows for each.",
            "patient",
        )
    return group, label


def rounded_identifiers(table: str, column: Column) -> InputError:
    return InputError(
        f"{column.name!r} of {table} is stored as floating-point numbers with too few digits to tell "
        "the patients apart. Export the identifiers again from their source, as text."
    )


def places_among(labels: Sequence[str], others: Sequence[str]) -> Ints:
    """Where each of these patients is in another list, however it writes identifiers, or -1."""
    ours, theirs = (Column.of_labels("", np.array(one, object)) for one in (labels, others))
    register = Register("", theirs)
    place = np.full(len(register) + 1, -1)
    place[register.find(theirs)] = np.arange(len(others))
    return place[register.find(ours)]


def set_apart(group: Ints, rows: Ints) -> Ints:
    """Each of `rows` in a group of its own."""
    group = group.copy()
    group[rows] = group.max(initial=0) + 1 + np.arange(len(rows))
    return group


@dataclass(frozen=True)
class Register:
    """The patient table's identifiers, by which other tables' rows find their patient."""

    name: str  # of that table
    column: Column

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index(list(map(label_key, self.column.texts)), dtype=str).unique().sort_values()

    def find(self, column: Column, prefix: str | None = None) -> Ints:
        """For each row, its patient's number, or -1. An identifier may have or lack the `prefix`."""
        wanted = pd.Index(list(map(label_key, column.texts)), dtype=str)
        places = self._places(wanted)
        for one in filter(None, map(fold, (prefix or "").split(" or "))):
            for other in (wanted.str.removeprefix(one), one + wanted):
                places = np.where(places < 0, self._places(other), places)
        return np.append(places, -1)[column.codes]

    def _places(self, wanted: pd.Index) -> Ints:
        known = self._keys
        # A spreadsheet may have dropped the leading zeros in one of the tables.
        bare, other = (
            keys.str.replace(r"^0+(\d+)$", r"\1", regex=True) for keys in (known, wanted)
        )
        return bare.get_indexer(other) if bare.is_unique else known.get_indexer(wanted)

    def __len__(self) -> int:
        return len(self._keys)

    def no_match(self, table: Table, column: Column) -> InputError:
        return InputError(
            f"No {column.name!r} of {table.name} is in {self.name}. Write the identifiers the same way in both."
        )

    def check_digits(self, table: Table, column: Column) -> None:
        """Stored as floats, long identifiers lose their last digits, and become other patients'."""
        ours = self.column
        shared = ours.rounded_to and np.bincount(ours.codes[ours.codes >= 0]).max(initial=0) > 1
        if shared or _cannot_hold(ours, column):
            raise rounded_identifiers(self.name, ours)
        if _cannot_hold(column, ours):
            raise rounded_identifiers(table.name, column)


def _cannot_hold(column: Column, other: Column) -> bool:
    """Whether the way that one column is stored would round any of the other's identifiers."""
    stored = column.rounded_to
    return stored is not None and any(
        float(stored(key)) != int(key) for key in map(label_key, other.texts) if key.isdecimal()
    )
