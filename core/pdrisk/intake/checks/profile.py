"""What a column's name and values look like: an identifier, a calendar time, a centre."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.clinical.dictionary import look_up
from pdrisk.clinical.lexicon import TIME, mentions, names_staff, says_only
from pdrisk.support.arrays import Floats
from pdrisk.tables.names import split_unit
from pdrisk.tables.spellings import match_levels
from pdrisk.tables.table import NO, YES, Column, Table

_NAMING = ("id", "serial", "personal_name")
_MOST_CODES = 30  # more values than this under a name like `ward_id` are no short list of codes
_CODED = re.compile(r"(\D{1,12})\d{3,}")
MANY_VALUES = 10  # distinct ones: about where grades end and measurements begin
LONG_NUMBER = 1e4  # as long as a hospital number
_TOO_LONG_TO_MEASURE, _REGISTRY_NUMBER = 1e6, 1e7
_FEWEST_UNIQUE, _FEWEST_KEYS = 15, 20  # distinct values, to judge an identifier by
_MOST_ROWS_A_CODE = 30  # on average, if each code is a patient
_LABELS_SAMPLED = 500
_MOST_TICKED = 0.8  # of the rows; a 1 on more of them is a constant with gaps
_TOO_UNLIKELY = 14  # minus the log of the chance that no value repeats: about one in a million
_GAPLESS = 0.9  # the share of numbers that are consecutive
_NEIGHBOURS_ONE_IN = 30  # scattered codes are seldom next to one another
_FEWEST_REPEATS, _MOST_REPEATS = 0.7, 1.4  # as a ratio to those of random numbers
_MOSTLY_ROUND = 0.6  # the share of multiples of five
_LOW_END = 0.1  # as a quantile
_UNEVENNESS, _UNEVENNESS_BY_CHANCE = 0.08, 0.6  # allowed in the distance from a uniform spread
_YEARS, _YYYYMMDD, _YYYYMM = (1890, 2100), (19000101, 21001231), (199001, 205012)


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
    def repeats(self) -> bool:
        return self.distinct < self.filled

    @property
    def is_fine_measure(self) -> bool:
        return self.distinct >= MANY_VALUES and self.column.kind in ("number", "date")

    @property
    def ordered(self) -> Floats:
        """Each row's number, date or place among the labels; NaN for a blank."""
        column = self.column
        return (
            column.values
            if column.kind in ("number", "date")
            else np.where(column.codes < 0, np.nan, column.codes)
        )

    @property
    def is_tick_box(self) -> bool:
        """Ticked or left blank."""
        if self.distinct != 1 or not 0 < self.filled < len(self.column.codes):
            return False
        tick = self.column.texts[int(self.column.used.argmax())]
        return match_levels([tick], (NO, YES)).get(tick) == YES and (
            self.column.kind != "number" or self.filled < _MOST_TICKED * len(self.column.codes)
        )

    @property
    def _could_be_label(self) -> bool:
        return self.column.kind != "date" and not (self.numbers % 1).any()

    @property
    def names_patients(self) -> bool:
        named = mentions(self.name, "patient_id") or says_only(
            self.name, ("person", "id", "personal_name"), ("serial",)
        )
        many = self.distinct >= MANY_VALUES or self.mostly_unique
        return self._could_be_label and many and (named or self._numbered_under_one_prefix)

    @property
    def _numbered_under_one_prefix(self) -> bool:
        """As in P0001, P0002, whatever the column is called."""
        few = self.distinct <= max(_MOST_CODES, self.filled / _MOST_ROWS_A_CODE)
        if self.column.kind == "number" or few:
            return False
        matches = map(_CODED.fullmatch, self.column.texts[:_LABELS_SAMPLED])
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
            or self._long_codes
        )

    @property
    def _never_repeats(self) -> bool:
        """All different, where measurements of this range would have met by chance."""
        if self.distinct < max(self.filled, _FEWEST_UNIQUE):
            return False
        if self.column.kind != "number":
            return True
        first, last = self.numbers[[0, -1]]
        surprise = -np.log1p(-np.arange(self.distinct) / (last - first + 1)).sum()
        return bool(surprise > _TOO_UNLIKELY or (first >= _REGISTRY_NUMBER and last < 2 * first))

    @property
    def repeats_by_chance(self) -> bool:
        """With gaps, and about as many repeats as numbers drawn at random from its range would have."""
        span = np.ptp(self.numbers) + 1
        expected = self.filled + span * np.expm1(-self.filled / span)
        repeats, gappy = self.filled - self.distinct, self.distinct < _GAPLESS * span
        return bool(gappy and _FEWEST_REPEATS < repeats / expected < _MOST_REPEATS)

    @property
    def _long_codes(self) -> bool:
        """Such as hospital numbers, which are either nearly all consecutive or widely scattered."""
        if not self._nearly_all_reach(LONG_NUMBER) or not self.looks_numbered:
            return False
        neighbours = np.count_nonzero(np.diff(self.numbers) == 1)
        consecutive = neighbours > _GAPLESS * self.distinct
        return bool(consecutive or neighbours <= max(2, self.distinct / _NEIGHBOURS_ONE_IN))

    @property
    def could_be_key(self) -> bool:
        """Many labels or whole numbers, and nothing to say that they were measured."""
        measured = self.column.unit or split_unit(self.name)[1] or look_up(self.name, False)
        rounded = len(self.numbers) > 0 and (self.numbers % 5 == 0).mean() > _MOSTLY_ROUND
        return (
            self._could_be_label
            and self.distinct >= _FEWEST_KEYS
            and not (measured or rounded or self.is_calendar or self.is_centre)
        )

    @property
    def looks_numbered(self) -> bool:
        """Measurements crowd around their middle or their lower end. Numbers that are handed out do not."""
        if not self.could_be_key or not len(self.numbers):
            return self.could_be_key
        values = np.sort(self.column.values[~self.column.missing])
        share = (values - values[0]) / (values[-1] - values[0])
        unevenness = np.abs(share - np.linspace(0, 1, len(share))).max()
        flat = unevenness < _UNEVENNESS + _UNEVENNESS_BY_CHANCE / np.sqrt(self.distinct)
        long = self.numbers[0] >= LONG_NUMBER and mentions(self.name, "serial", "id", "person")
        return bool(flat or long or self._nearly_all_reach(_TOO_LONG_TO_MEASURE))

    @property
    def is_staff(self) -> bool:
        return self._could_be_label and names_staff(self.name, self.column.texts[:_MOST_CODES])

    @property
    def is_centre(self) -> bool:
        named = says_only(self.name, ("centre",), (*_NAMING, "dialysis"))
        yes_or_no = self.distinct == 2 and {"no", "0"} & set(self.column.texts)
        return named and not (yes_or_no or self.mostly_unique or mentions(self.name, "patient_id"))

    @property
    def holds_years(self) -> bool:
        # Volumes such as 1950 and 2000 mL lie in the same range, but are round.
        return self._between(*_YEARS) and bool((self.numbers % 25).any())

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
        compact_dates = self._between(*_YYYYMMDD) or self._between(*_YYYYMM)
        return (named and self.distinct > 2) or self.holds_years or compact_dates

    def _nearly_all_reach(self, size: float) -> bool:
        return len(self.numbers) > 0 and bool(np.quantile(self.numbers, _LOW_END) >= size)

    def _between(self, low: float, high: float) -> bool:
        return len(self.numbers) > 0 and bool(low <= self.numbers[0] and self.numbers[-1] <= high)


def profiles_of(table: Table) -> dict[str, ColumnProfile]:
    return {name: ColumnProfile.of(column) for name, column in table.columns.items()}
