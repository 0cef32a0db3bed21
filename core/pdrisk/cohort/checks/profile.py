"""What a column's name and values look like: an identifier, a calendar time, a centre."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.support.arrays import Floats
from pdrisk.tables.table import Column

_NAMING = ("id", "serial", "personal_name")
_MOST_CODES = 30  # more values than this under a name like `ward_id` are no short list of codes
_CODED = re.compile(r"(\D{1,12})\d{3,}")


@dataclass(frozen=True)
class ColumnProfile:
    column: Column
    filled: int
    distinct: int
    numbers: Floats  # distinct and sorted; empty unless the column holds numbers

    @classmethod
    def of(cls, column: Column) -> Self:
        used, filled = column.used, int((~column.missing).sum())
        if column.kind != "number":
            return cls(column, filled, int(used.sum()), np.empty(0))
        numbers = np.unique(column.numbers[used & np.isfinite(column.numbers)])
        return cls(column, filled, len(numbers), numbers)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def mostly_unique(self) -> bool:
        return self.distinct > max(2, self.filled / 2)

    @property
    def _could_be_label(self) -> bool:
        return self.column.kind != "date" and not (self.numbers % 1).any()

    @property
    def names_patients(self) -> bool:
        named = mentions(self.name, "patient_id") or says_only(
            self.name, ("person", "id", "personal_name"), ("serial",)
        )
        many = self.distinct >= 10 or self.mostly_unique
        return self._could_be_label and many and (named or self._numbered_under_one_prefix)

    @property
    def _numbered_under_one_prefix(self) -> bool:
        """As in P0001, P0002, whatever the column is called."""
        if self.column.kind == "number" or self.distinct <= max(_MOST_CODES, self.filled / 30):
            return False
        matches = map(_CODED.fullmatch, self.column.texts[:500])
        prefixes = {match[1].casefold() if match else None for match in matches}
        return len(prefixes) == 1 and None not in prefixes

    @property
    def is_identifier(self) -> bool:
        if not self._could_be_label:
            return False
        many = self.mostly_unique or self.distinct > _MOST_CODES
        return (
            self.names_patients
            or (many and mentions(self.name, "id", "contact"))
            or (self.mostly_unique and says_only(self.name, ("serial",)))
            or self._never_repeats
        )

    @property
    def _never_repeats(self) -> bool:
        """All different, where measurements of this range would have met by chance."""
        if self.distinct < max(self.filled, 15):
            return False
        if self.column.kind != "number":
            return True
        first, last = self.numbers[[0, -1]]
        surprise = -np.log1p(-np.arange(self.distinct) / (last - first + 1)).sum()
        return bool(surprise > 14 or (first >= 1e7 and last < 2 * first))

    @property
    def is_centre(self) -> bool:
        named = says_only(self.name, ("centre",), (*_NAMING, "dialysis"))
        answer = self.distinct == 2 and {"no", "0"} & set(self.column.texts)
        return named and not (answer or self.mostly_unique or mentions(self.name, "patient_id"))

    @property
    def holds_years(self) -> bool:
        # Volumes such as 1950 and 2000 mL lie in the same range, but are round.
        return self._between(1890, 2100) and bool((self.numbers % 25).any())

    @property
    def is_calendar(self) -> bool:
        named = (
            mentions(self.name, "date")
            or says_only(self.name, ("entry",), (*TIME, "calendar"))
            or (
                mentions(self.name, "calendar")
                and says_only(self.name, ("occasion", "start"), ("calendar", "dialysis"))
            )
        )
        compact_dates = self._between(19000101, 21001231) or self._between(199001, 205012)
        return (named and self.distinct > 2) or self.holds_years or compact_dates

    def _between(self, low: float, high: float) -> bool:
        return len(self.numbers) > 0 and bool(low <= self.numbers[0] and self.numbers[-1] <= high)
