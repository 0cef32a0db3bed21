"""Rows that a model can score."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats, Ints, Texts
from pdrisk.cohort.variable import Variable


@dataclass(frozen=True)
class Patients:
    """One row a patient, or one row an episode."""

    variables: tuple[Variable, ...]
    values: Floats  # (rows, variables); a category is its position in `levels`; NaN is missing
    row: Ints  # among the file's data rows, from 0
    group: Ints  # rows that share a number are one patient's, or copies, and are never split
    label: Texts  # what the user calls each row's patient; never stored in a model or report
    time: Floats | None = None  # when each row's prediction is made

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
        return type(self)(
            self.variables,
            self.values[rows],
            self.row[rows],
            self.group[rows],
            self.label[rows],
            time,
        )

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
