"""What a model knows of the cohort that it learned from: no identifier and no row."""

import math
from itertools import starmap
from typing import Self

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.spec import CohortSpec
from pdrisk.support.arrays import Floats
from pdrisk.support.frozen import Frozen
from pdrisk.tables.source import ReadOptions

_FEWEST_FOR_CONTINUOUS = 10  # distinct values


class Centiles(Frozen):
    """The 1st, 50th and 99th centiles of a measurement's values above zero."""

    low: float
    median: float
    high: float


class VariableSummary(Frozen):
    missing: float  # share of rows
    mean: float | None = None
    sd: float | None = None
    low: float = -math.inf
    high: float = math.inf
    centiles: Centiles | None = None  # only for a continuous variable that is never negative
    shares: tuple[float, ...] = ()  # of each level, among the rows that have one

    @classmethod
    def of(cls, variable: Variable, values: Floats) -> Self:
        known = np.sort(values[~np.isnan(values)])
        missing = 1 - len(known) / len(values)
        if not len(known):
            return cls(missing=missing)
        if variable.kind == "category":
            counts = np.bincount(known.astype(int), minlength=len(variable.levels))
            return cls(missing=missing, shares=(counts / len(known)).tolist())
        centiles = None
        if known[0] >= 0 and np.count_nonzero(np.diff(known)) + 1 >= _FEWEST_FOR_CONTINUOUS:
            low, median, high = np.quantile(known[known > 0], [0.01, 0.5, 0.99])
            centiles = Centiles(low=low, median=median, high=high)
        mean, sd = known.mean(), known.std()
        return cls(
            missing=missing, mean=mean, sd=sd, low=known[0], high=known[-1], centiles=centiles
        )


class Schema(Frozen):
    variables: tuple[Variable, ...]
    summaries: tuple[VariableSummary, ...]  # one for each variable
    classes: tuple[str, ...]
    statuses: tuple[str, ...]  # every value of the outcome column
    spec: CohortSpec
    episodic: bool
    synthetic: bool
    rows: int

    @property
    def roles(self) -> CohortSpec:
        """The spec without the answers that were about the training file alone."""
        return self.spec.but(exclude=(), keep=(), units={}, reading=ReadOptions())

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        return cls(
            variables=cohort.patients.variables,
            summaries=tuple(starmap(VariableSummary.of, cohort.patients.columns())),
            classes=cohort.classes,
            statuses=cohort.statuses,
            spec=cohort.spec,
            episodic=cohort.episodic,
            synthetic=cohort.synthetic,
            rows=len(cohort),
        )
