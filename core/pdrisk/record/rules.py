"""Rules of which rows count: a column, a comparison and a value. Nothing in one is run as code."""

import operator
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pdrisk.errors import InputError
from pdrisk.support.arrays import Bools, Ints
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import levels_of, positions_among
from pdrisk.tables.read import read_table
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import Column

COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}
STARTS_WITH = "starts with"
_SPELLINGS = {"≥": ">=", "=>": ">=", "≤": "<=", "=<": "<=", "==": "=", "≠": "!=", "<>": "!="}
_SIGN = "|".join(sorted([*COMPARISONS, *_SPELLINGS], key=len, reverse=True))
# A name may hold a sign, as "Age>65" does, so one with spaces around it counts first.
_RULES = [
    re.compile(rf"(.+?)\s+({_SIGN}|{STARTS_WITH})\s+(.+)"),
    re.compile(rf"(.+?)\s*({_SIGN})\s*(.+)"),
]


@dataclass(frozen=True)
class Rule:
    column: str
    sign: str
    value: str

    @classmethod
    def parsed(cls, text: str) -> Self:
        if not (
            found := next(filter(None, (rule.fullmatch(text.strip()) for rule in _RULES)), None)
        ):
            raise InputError(
                f"{text!r} is not a rule. Give a column, one of {' '.join(COMPARISONS)} or "
                f"'{STARTS_WITH}', and a value, such as 'Age >= 18'.",
            )
        return cls(found[1].strip("\"'"), _SPELLINGS.get(found[2], found[2]), found[3].strip("\"'"))

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {self.value}"

    def met(self, column: Column, must_occur: bool) -> Bools:
        """A blank meets no rule. With `must_occur`, a category that no row has is a typing error."""
        if self.sign == STARTS_WITH:
            beginnings = tuple(_bare(one) for one in self.value.split(" or "))
            starts = [_bare(text).startswith(beginnings) for text in column.texts]
            if must_occur and not any(starts):
                raise self._refusal(f"nothing in {column.name!r} does")
            return np.array([*starts, False])[column.codes]
        if column.kind in ("number", "date"):
            return COMPARISONS[self.sign](column.values, self._number(column)) & ~column.missing
        codes, levels = levels_of(column)
        if self.sign not in ("=", "!="):
            raise self._refusal(f"{column.name!r} holds categories, which only = and != compare")
        wanted = positions_among([self.value], levels)
        if np.isnan(wanted).any():
            wanted = positions_among(self.value.split(" or "), levels)
        if must_occur and np.isnan(wanted).any():
            raise self._refusal(f"{column.name!r} holds only {listed(levels, 12)}")
        return (np.isin(codes, wanted) == (self.sign == "=")) & (codes >= 0)

    def picks_out(self, column: Column, patient: Ints) -> int:
        """How many patients have the rarest of the values that it names; all, if it sets a limit."""
        if self.sign == STARTS_WITH:
            return len(np.unique(patient[self.met(column, False)]))
        if self.sign not in ("=", "!="):
            return len(np.unique(patient))
        whole = replace(self, sign="=").met(column, False)
        parts = [
            replace(self, sign="=", value=value).met(column, False)
            for value in self.value.split(" or ")
        ]
        alternatives = np.array_equal(np.any(parts, axis=0), whole)
        return min(len(np.unique(patient[rows])) for rows in (parts if alternatives else [whole]))

    def _number(self, column: Column) -> float:
        """Read as a cell of that column would be."""
        cell = Source("the rule", frame=pd.DataFrame({"value": [self.value]}))
        read = read_table(cell, ReadOptions(kinds={"value": column.kind})).columns["value"]
        if read.question or read.missing.any():
            wanted = "a date such as 2024-12-31" if column.kind == "date" else "a number"
            raise self._refusal(f"{self.value!r} is not clearly {wanted}")
        return float(read.values[0])

    def _refusal(self, why: str) -> InputError:
        return InputError(f"The rule {str(self)!r} cannot be used: {why}. Correct it.")


def _bare(code: str) -> str:
    """I21.4 and i214 are one code."""
    return fold(code).replace(".", "")
