"""Why each patient's risk is what it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats, Ints, Texts
from pdrisk.cohort.variable import Variable

# An LSTM's memory of the episodes before this one, explained as one more variable.
HISTORY = Variable(name="Earlier episodes", kind="category", levels=("as recorded",), derived=True)


@dataclass(frozen=True)
class Reasons:
    """SHAP values for one class. In each row, `reference` and the contributions sum to `risk`."""

    variables: tuple[Variable, ...]
    row: Ints  # in the file
    values: Floats  # (rows, variables) as in `Patients`
    contributions: Floats  # (rows, variables) in risk, from -1 to 1
    reference: Floats  # (rows,)
    risk: Floats

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def importance(self) -> Floats:
        return np.abs(self.contributions).mean(axis=0)

    def leading(self, most: int | None = None) -> Ints:
        """The variables' places, the most important first."""
        return np.argsort(-self.importance, kind="stable")[:most]

    def shown_values(self) -> Texts:
        return np.array(
            [
                [v.show(value) for v, value in zip(self.variables, row, strict=True)]
                for row in self.values
            ],
            object,
        )

    def table(self) -> pd.DataFrame:
        columns = {"row": self.row, "risk": self.risk, "reference": self.reference}
        for name, contribution in zip(self.names, self.contributions.T, strict=True):
            free = name
            while free in columns or (free != name and free in self.names):
                free += "_variable"
            columns[free] = contribution.round(12)
        return pd.DataFrame(columns)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's own plots."""
        import shap

        return shap.Explanation(
            self.contributions,
            self.reference,
            self.values,
            self.shown_values(),
            feature_names=self.names,
        )
