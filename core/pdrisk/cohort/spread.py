"""How each variable's values are spread: its gaps, its outliers and its distribution."""

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import outcome_headings

_FEW_VALUES = 10


def missingness(cohort: Cohort) -> pd.DataFrame:
    """The share of rows without a value, for everyone and by outcome; the emptiest first."""
    missing = np.isnan(cohort.patients.values)
    table = {"Variable": [v.name for v in cohort.patients.variables], "All": missing.mean(axis=0)}
    for place, title in enumerate(outcome_headings(cohort)):
        weight = cohort.weight * (cohort.outcome == place)
        table[title] = weight @ missing / weight.sum()
    # A first episode has no time since the last, and that is no gap.
    recorded = [not (v.origin and v.origin.rule == "since_last") for v in cohort.patients.variables]
    return pd.DataFrame(table)[recorded].sort_values(
        "All", ascending=False, kind="stable", ignore_index=True
    )


def outliers(cohort: Cohort) -> pd.DataFrame:
    """Each measurement's values that lie over 1.5 interquartile ranges beyond its quartiles."""
    numbers = cohort.patients.frame().select_dtypes(float)
    first, third = numbers.quantile(0.25), numbers.quantile(0.75)
    reach = 1.5 * (third - first)
    low, high = numbers.lt(first - reach).sum(), numbers.gt(third + reach).sum()
    table = pd.DataFrame(
        {
            "Far below": low,
            "Far above": high,
            "Lowest": numbers.min(),
            "Median": numbers.median(),
            "Highest": numbers.max(),
        }
    )
    count = (low + high)[reach > 0].sort_values(ascending=False, kind="stable")
    return table.loc[count.index[count > 0]].reset_index(names="Variable")


def distribution(cohort: Cohort, place: int) -> pd.DataFrame:
    """A variable's filled-in values: a column of shares for each outcome.

    A row is a level or, for a measurement, the middle of a bin. The end bins hold the extremes.
    """
    variable, values = cohort.patients.variables[place], cohort.patients.values[:, place]
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    index: list[str] | Floats
    if variable.kind == "category" or len(distinct) <= _FEW_VALUES:
        index = [variable.show(v) if variable.levels else f"{v:.10g}" for v in distinct]
    else:
        edges = _bin_edges(values[known], distinct)
        codes, index = np.digitize(values[known], edges[1:-1]), (edges[:-1] + edges[1:]) / 2
    counts = np.zeros((len(index), len(cohort.classes)))
    np.add.at(counts, (codes, cohort.outcome[known]), cohort.weight[known])
    table = pd.DataFrame(counts, index, list(cohort.classes))
    return table / table.sum()


def _bin_edges(values: Floats, distinct: Floats) -> Floats:
    """Each bin spans a whole number of the steps that the values were rounded to."""
    low, high = np.quantile(values, [0.005, 0.995], method="nearest")
    step = np.median(np.diff(distinct))
    bins = np.clip(np.sqrt(len(values)), 8, 30)
    width = step * max(1, np.ceil((high - low) / bins / step))
    return low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)
