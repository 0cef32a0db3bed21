"""What a dated table's rows are, where the spec leaves it open: results, episodes or conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.clinical.dictionary import look_up
from pdrisk.clinical.icd import icd_code
from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.errors import InputError
from pdrisk.findings import ask, finding
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.derived import is_pd_start
from pdrisk.record.join import MOST_REPEATS
from pdrisk.record.outcomes import find_level
from pdrisk.record.spec import TableOptions
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.lookup import find_column, levels_of
from pdrisk.tables.source import MAX_COLUMNS
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import YES, Column, Table

_MOST_ROWS_LOOKED_AT = 20_000
_NEARLY_ALL = 0.8
_SHARED_DAYS = 0.2  # of the rows, in a table that has a row for each test
_OWN_SCALES = 0.3  # of a result's spread lies between the tests, if they are different tests
_SOME_OPEN, _A_COURSE = 0.05, 30  # a share of the rows, and days
_LONG_CODE = 1000
_FEWEST_CHANCES = 10  # repeats of a label that chance would give
_FAR_RARER = 0.1  # the share of those that are seen


@dataclass(frozen=True)
class Unsettled:
    """A table whose patient and time are known."""

    name: str
    table: Table
    given: TableOptions
    as_tests: Mapping[str, Column]  # the columns that hold NA, as each would be if it named tests
    before_start: float  # the share of its rows that are from before the patient's start

    @cached_property
    def others(self) -> list[Column]:
        taken = (self.given.patient, self.given.time)
        return [one for one in self.table.columns.values() if one.name not in taken]

    @property
    def labels(self) -> list[Column]:
        return [one for one in self.others if one.kind in ("category", "text")]

    @cached_property
    def measurements(self) -> list[Column]:
        numbers = (one for one in self.others if one.kind == "number")
        return [one for one in numbers if not ColumnProfile.of(one).is_identifier]

    def column(self, role: str) -> Column:
        return find_column(self.table, getattr(self.given, role))

    def named(self, role: str) -> str | None:
        """As the table spells it. An empty answer stays empty."""
        return getattr(self.given, role) and self.column(role).name

    def layout(self) -> TableOptions:
        rows = self.given.rows
        if rows == "conditions" or (
            rows is None and not self.given.value and self._holds_conditions()
        ):
            return self._of_conditions()
        test = self.named("test")
        if test is None and rows != "episodes":
            test = self._named_tests() or self._coded_tests()
        if test and rows != "episodes":
            return self._long(test)
        wide = self.given.but(test="", value=None, unit=None, rows=rows or self._what_rows_are())
        return wide.but(**self._of_episodes()) if wide.rows == "episodes" else wide

    def _what_rows_are(self) -> str:
        for name in (self.name, str(self.given.time)):
            if mentions(name, "illness", "results"):
                return "episodes" if mentions(name, "illness") else "results"
        return "results" if self.measurements else "episodes"

    def _until(self, *topics: str) -> str:
        if (named := self.named("until")) is not None:
            if (
                named
                and self.column("until").kind != self.column("time").kind
                and not self.column("until").missing.all()
            ):
                raise InputError(
                    f"{named!r} of {self.table.name} cannot be each row's end, since it holds no "
                    f"{self.column('time').kind}s. Choose another column, or give its type.",
                    "table_options",
                )
            return named
        time = self.column("time")
        ends = (
            one.name
            for one in self.others
            if (one.kind == time.kind or one.missing.all())
            and (
                mentions(one.name, "end", *topics)
                or fold(one.name) in ("to", "until", "date to", "to date")
            )
            and not mentions(one.name, "reason")
            and (one.kind == "date" or one.missing.all() or says_only(one.name, ("end",), TIME))
        )
        return next(ends, "")

    # Episodes

    def _of_episodes(self) -> dict[str, str | None]:
        """Only peritonitis has relapses. A table that labels any is taken at its word."""
        found = {"until": self._until(), "relapse": self.given.relapse}
        if not (
            mentions(self.name, "peritonitis") or mentions(str(self.given.time), "peritonitis")
        ):
            return found
        if found["relapse"] is None:
            found["relapse"] = next(filter(None, map(self._relapse_rule, self.others)), None)
        organisms = (one.name for one in self.labels if mentions(one.name, "organism"))
        found["organism"] = organism = self.named("organism") or next(organisms, None)
        grown = self.table.columns[organism].texts if organism else ()
        sterile = " or ".join(one for one in grown if says_only(one, ("sterile",), ("organism",)))
        return found | {"sterile": self.given.sterile or sterile or None}

    def _relapse_rule(self, column: Column) -> str | None:
        levels = levels_of(column)[1]
        if says_only(column.name, ("relapse",), ("illness",)) and find_level(levels, YES) >= 0:
            return f"{column.name} = {levels[find_level(levels, YES)]}"
        # Under "Outcome", a relapse is what became of this episode, and the next row is the relapse.
        if says_only(column.name, ("outcome",), ("illness",)) and not mentions(column.name, "kind"):
            return None
        relapses = [one for one in levels if says_only(one, ("relapse",), ("illness",))]
        return f"{column.name} = {' or '.join(relapses)}" if relapses else None

    # Conditions

    def _holds_conditions(self) -> bool:
        """By its names, or since it lists labels that are mostly old, or that nobody has twice."""
        if mentions(self.name, "illness", "results") or mentions(
            str(self.given.time), "illness", "results"
        ):
            return False
        if (column := self._names_conditions()) is None:
            return False
        if any(
            mentions(name, "diagnoses", "medicines") for name in (self.name, str(self.given.time))
        ):
            return True
        if self.measurements and not mentions(column.name, "medicines", "icd"):
            return False
        return (
            mentions(column.name, "medicines")
            or self.before_start > 0.5
            or self._never_twice(column)
        )

    def _never_twice(self, column: Column) -> bool:
        patient = self.column("patient").codes
        pairs = _repeats(patient, column.codes)
        by_chance = _repeats(patient, np.random.default_rng(0).permutation(column.codes))
        return by_chance >= _FEWEST_CHANCES and pairs <= _FAR_RARER * by_chance

    def _names_conditions(self) -> Column | None:
        """Codes if it has them, since those can be grouped."""
        if self.given.test:
            return self.column("test")
        by_name = [one for one in self.labels if mentions(one.name, "diagnoses", "medicines")]
        by_name.sort(key=lambda one: mentions(one.name, "serial", "id"))
        coded = [one for one in self.others if self._holds_icd(one)]
        plain = [one for one in self.labels if not ColumnProfile.of(one).is_staff]
        return next(iter(coded or by_name or plain), None)

    def _holds_icd(self, column: Column) -> bool:
        """Numbers are ICD-9 codes only under such a name."""
        if column.kind == "date" or any(
            mentions(one, "medicines") for one in (self.name, column.name)
        ):
            return False
        codes = list(map(icd_code, column.texts))
        dotted = any("." in text for text in column.texts) and mentions(
            column.name, "diagnoses", "serial"
        )
        in_digits = dotted or mentions(column.name, "icd")
        coded = np.array(
            [*(bool(code) and (in_digits or code[0].isalpha()) for code in codes), False]
        )
        return bool(coded[column.codes].sum() > _NEARLY_ALL * (column.codes >= 0).sum())

    def _later_date(self) -> str:
        """Whatever its name, an end is never earlier, and is blank for some or long after."""
        time = self.column("time")
        for one in self.others if time.kind == "date" else ():
            lasted = (one.values - time.values)[~one.missing] if one.kind == "date" else np.empty(0)
            if not len(lasted) or mentions(one.name, "discharge", "death"):
                continue
            is_an_end = one.missing.mean() > _SOME_OPEN or np.median(lasted) > _A_COURSE
            if is_an_end and (lasted >= 0).mean() > _NEARLY_ALL:
                return one.name
        return ""

    def _of_conditions(self) -> TableOptions:
        if (column := self._names_conditions()) is None:
            raise InputError(
                f"{self.table.name} needs a column that names each condition. Say which it is, as `test`.",
                "table_options",
            )
        medicines = any(mentions(name, "medicines") for name in (self.name, column.name))
        names = "icd" if self._holds_icd(column) else "medicines" if medicines else "diagnoses"
        return self.given.but(
            rows="conditions",
            test=column.name,
            until=self._until("resolved")
            or (self._later_date() if self.given.until is None else ""),
            names=self.given.names or names,
        )

    # Results with a row for each test

    def _named_tests(self) -> str:
        """A column names tests by what it holds, or by its own name beside a column of values."""
        has_values = any(
            says_only(one.name, ("value",), ("test", "results")) for one in self.others
        )
        # Elsewhere, NA is too common to be a sign of tests.
        columns = [self.as_tests.get(one.name, one) if has_values else one for one in self.others]
        labels = [one for one in columns if one.kind in ("category", "text")]
        naming = [
            one
            for one in labels
            if len(one.texts) <= MAX_COLUMNS
            and sum(look_up(text, True) is not None for text in one.texts)
            >= max(2, len(one.texts) / 10)
        ]
        if naming:  # of a code and a name for the same tests, the name
            alike = [one for one in naming if len(one.texts) == len(naming[0].texts)]
            return max(alike, key=lambda one: sum(map(len, one.texts))).name
        beside = ("personal_name", "results", "serial")
        named = (
            one.name for one in labels if has_values and says_only(one.name, ("test",), beside)
        )
        return next(named, "")

    def _coded_tests(self) -> str:
        """Or by what it does: it tells one day's rows apart, or gives the unit and the scale."""
        if mentions(self.name, "illness"):
            return ""
        patient = self.column("patient").codes
        table = self.table.take(
            np.flatnonzero(patient % (1 + len(patient) // _MOST_ROWS_LOOKED_AT) == 0)
        )
        day = (
            table.columns[self.column("patient").name].codes,
            table.columns[self.column("time").name].values,
        )
        shared, unit = _repeats(*day), table.columns.get(self._unit() or "")
        if shared < _SHARED_DAYS * len(table) and not (unit and len(unit.texts) > 1):
            return ""
        found = {}
        for code in (table.columns[one.name] for one in self.others if _could_name_tests(one)):
            results = [one.name for one in self.measurements if one.name != code.name]
            tells_apart = (
                shared >= _SHARED_DAYS * len(table)
                and _repeats(*day, code.codes) < _SHARED_DAYS * shared
            )
            gives_unit = unit is not None and _between(code.codes, unit.codes * 1.0) > _NEARLY_ALL
            if results and code is not unit and (tells_apart or gives_unit):
                scales = max(_between(code.codes, table.columns[one].values) for one in results)
                found[code.name] = (
                    gives_unit or scales > _OWN_SCALES,
                    tells_apart,
                    max(map(len, code.texts)) * (code.kind != "number"),
                )
        test = max(found, key=found.__getitem__, default="")
        if test and not found[test][0]:
            raise ask(
                finding("ask_table_tests", table=self.table.name, column=test),
                *({"table_options": {self.name: {"test": one}}} for one in (test, "")),
                supported=False,
            )
        return test

    def _unit(self) -> str | None:
        units = (
            one.name
            for one in self.labels
            if says_only(one.name, ("unit",), ("test", "value", "source"))
        )
        return self.named("unit") or next(units, None)

    def _long(self, test: str) -> TableOptions:
        unit = self._unit()
        others = [one for one in self.others if one.name not in (test, unit)]
        values = [
            one.name for one in others if says_only(one.name, ("value",), ("test", "results"))
        ]
        numbers = [one.name for one in others if one.kind == "number"]
        values = (
            [name for name in values if name in numbers or len(values) == 1]
            or values
            or [name for name in numbers if mentions(name, "value")]
            or numbers
        )
        values = [one.name for one in without_twins([self.table.columns[name] for name in values])]
        if not self.given.value and len(values) != 1:
            choices = [
                {"test": test, "value": one} for one in values or [one.name for one in others]
            ]
            raise ask(
                finding("ask_table_value", table=self.table.name, column=test),
                *({"table_options": {self.name: one}} for one in (*choices, {"test": ""})),
                supported=len(choices) == 1,
            )
        return self.given.but(
            test=test, value=self.named("value") or values[0], unit=unit, rows="results"
        )


def without_twins(columns: list[Column]) -> list[Column]:
    """Of those with the same numbers, or the same days, the first."""
    kept: list[Column] = []
    for one in columns:
        whole = np.floor if one.kind == "date" else np.asarray
        twins = (
            np.array_equal(whole(one.values), whole(other.values), equal_nan=True) for other in kept
        )
        if one.kind not in ("number", "date") or not any(twins):
            kept.append(one)
    return kept


def _could_name_tests(column: Column) -> bool:
    if column.kind == "date" or not 2 <= len(column.texts) <= min(
        MAX_COLUMNS, len(column.codes) / 5
    ):
        return False
    if column.kind != "number":
        return True
    coded = mentions(column.name, "id", "serial", "test") or np.nanmin(column.numbers) >= _LONG_CODE
    return bool(coded and not np.nansum(column.numbers % 1) and not look_up(column.name, True))


def _repeats(*columns: Floats | Ints) -> int:
    """The rows that equal an earlier one in all of these."""
    return int(pd.DataFrame(dict(enumerate(columns))).duplicated().sum())


def _between(codes: Ints, values: Floats) -> float:
    """The share of the spread of the values' ranks that lies between the codes."""
    ranks = pd.Series(values).rank()
    return (
        float(ranks.groupby(codes).transform("mean").var() / ranks.var())
        if ranks.var() > 0
        else 0.0
    )


def holds_patients(table: Table, patient: Column, dated: bool) -> bool:
    """It has one row each, and no column that could say when that row was."""
    if len(patient.texts) < (1 - MOST_REPEATS / 2) * (patient.codes >= 0).sum():
        return False
    clocks = [
        one
        for one in table.columns.values()
        if one is not patient
        and (one.kind == "date" if dated else one.kind == "number" and mentions(one.name, *TIME))
        and not (
            mentions(one.name, "birth", "death", "end", "follow_up", "age") or is_pd_start(one.name)
        )
    ]
    return not any(one.missing.mean() < 1 - _NEARLY_ALL for one in clocks)
