"""Rows that a model can score, and the variables that describe them."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from pdrisk.record.clock import Clock
from pdrisk.support.arrays import Floats, Ints, Texts
from pdrisk.support.frozen import Frozen
from pdrisk.tables.lookup import positions_among
from pdrisk.tables.names import spelling, split_unit


class Derivation(Frozen):
    """How a derived variable is computed, so that new patients get it the same way."""

    rule: Literal[
        "so_far", "since_last", "recent", "same", "elapsed", "latest", "average", "change", "has"
    ]
    column: str = ""  # that is compared or summed up. `elapsed`: the time counted from, or 0
    per: float = 1  # `elapsed`: days in the variable's unit
    plus: str = ""  # `elapsed`: a variable that is added, such as the age at the start
    table: str = ""  # the dated table that it is from; empty for the cohort's own rows
    baseline: str = ""  # `latest`: the patient table's column of the same thing, at the start


class Variable(Frozen):
    name: str  # as in the file
    kind: Literal["number", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""
    concept: str = ""  # its entry in the clinical dictionary, if it was recognised
    demographic: Literal["", "age", "sex"] = ""  # the patient's own, with the age in years
    target: tuple[float | None, float | None] = (None, None)  # clinical limits, in `unit`

    derivation: Derivation | None = None  # unless it is read from a column
    blank_is_no: bool = False  # its column is ticked or left empty
    unnamed: tuple[int, ...] = ()  # in a model, the levels that are too rare for it to name
    plausible: tuple[float, float] = (-math.inf, math.inf)  # a value outside is unusual
    possible: tuple[float, float] = (-math.inf, math.inf)  # a value outside is blanked

    @property
    def derived(self) -> bool:
        return self.derivation is not None

    @property
    def rule(self) -> str:
        """Empty for a variable that is read from a column."""
        return self.derivation.rule if self.derivation else ""

    @property
    def table(self) -> str:
        """The dated table that it is from, if any."""
        return self.derivation.table if self.derivation else ""

    @property
    def source(self) -> tuple[str, str]:
        """The same for a result, its average and its change, and for all the counts of one table."""
        if self.derivation and (self.table or self.rule in ("average", "change")):
            return self.table, self.derivation.column
        return "", self.name

    @property
    def bare_name(self) -> str:
        """Without the unit, where the column's name ends in one."""
        return split_unit(self.name)[0] if self.unit else self.name

    @property
    def label(self) -> str:
        """Its name, unless that ends in a unit which the user has corrected."""
        named = split_unit(self.name)[1]
        return self.title if named and spelling(named) != spelling(self.unit) else self.name

    @property
    def title(self) -> str:
        """With the unit, once."""
        unit = self.unit.strip("()")
        return f"{self.bare_name} ({unit})" if unit else self.name

    def recoded(self, values: Floats, levels: Sequence[str]) -> Floats:
        """A category's values as positions among other levels."""
        places = np.append(positions_among(self.levels, levels), np.nan)
        return places[np.nan_to_num(values, nan=-1).astype(int)]

    def show(self, value: float) -> str:
        if math.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.levels[int(value)]
        number = (
            f"{value:,.0f}"
            if abs(value) >= 1000
            else f"{value:.{4 if self.rule in ('', 'latest') else 3}g}"
        )
        return f"{number} {self.unit}".strip()


def latest_result_of(average: Variable, variables: Sequence[Variable]) -> int | None:
    """For a test's average, the place of its latest result."""
    if average.rule != "average":
        return None
    for place, one in enumerate(variables):
        if one.source == average.source and one.rule in ("", "latest"):
            return place
    return None


@dataclass(frozen=True)
class Patients:
    """One row for each prediction. A patient may have several."""

    variables: tuple[Variable, ...]
    values: Floats  # (rows, variables); a category is its position in `levels`; NaN is missing
    row: Ints  # among the file's data rows, from 0
    group: Ints  # rows that share a number are one patient's, or copies, and are never split
    label: Texts  # what the user calls each row's patient; never stored in a model or report
    time: Floats | None = None  # when each row's prediction is made
    clock: Clock = field(default_factory=Clock)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def number(self) -> Ints:
        """Each row's patient, counted from 0 without gaps."""
        return np.unique(self.group, return_inverse=True)[1]

    def columns(self) -> Iterator[tuple[Variable, Floats]]:
        return zip(self.variables, np.asfortranarray(self.values).T, strict=True)

    def take(self, rows: Ints) -> Self:
        time = None if self.time is None else self.time[rows]
        taken = {name: getattr(self, name)[rows] for name in ("values", "row", "group", "label")}
        return replace(self, time=time, **taken)

    def without(self, names: Collection[str]) -> Self:
        places = [place for place, v in enumerate(self.variables) if v.name not in names]
        variables = tuple(self.variables[place] for place in places)
        return replace(self, variables=variables, values=self.values[:, places])

    def frame(self) -> pd.DataFrame:
        """The values under their own names, with categories as text."""
        return pd.DataFrame(
            {
                variable.name: pd.Categorical.from_codes(
                    np.nan_to_num(column, nan=-1).astype(int), variable.levels
                )
                if variable.kind == "category"
                else column
                for variable, column in self.columns()
            }
        )
