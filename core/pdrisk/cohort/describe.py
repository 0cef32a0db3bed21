"""Tables that set groups of patients side by side: Table 1, and the case mix.

Figures by outcome use the censoring weights. Those for everyone need none, since the predictors of
censored patients are known.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.reading.table import NO, YES
from pdrisk.cohort.schema import Schema, Summary
from pdrisk.cohort.variable import Variable

DIFFERENCE = "Standardised difference"

Moments = tuple[float, float]  # mean and variance


def table_one(cohort: Cohort) -> pd.DataFrame:
    """Mean (SD) or percentage, for everyone and by outcome.

    The difference is the event's less the other's; with more classes, the largest between two.
    """
    rows = [np.flatnonzero(cohort.outcome == place) for place in range(len(cohort.classes))]
    weights = [cohort.weight[each] for each in rows]
    counts = [f"{np.count_nonzero(weight):,}" for weight in weights]
    lines: list[list[object]] = [["Rows", "", f"{len(cohort):,}", *counts, np.nan, np.nan]]
    for variable, values in cohort.patients.columns():
        ticks = variable.kind == "number" and np.isin(values[~np.isnan(values)], (0, 1)).all()
        for level, measure in [("1", values)] if ticks else _measures(variable, values):
            parts = [_moments(measure[each], w) for each, w in zip(rows, weights, strict=True)]
            overall = _moments(measure, np.ones(len(cohort)))
            differences = [_standardised(a, b) for a, b in combinations(parts, 2)]
            cells = [_cell(moments, bool(level)) for moments in (overall, *parts)]
            largest = differences[0] if len(parts) == 2 else np.fmax.reduce(np.abs(differences))
            lines.append([variable.title, level, *cells, largest, np.isnan(values).mean()])
    return pd.DataFrame(
        lines,
        columns=["Variable", "Level", "All", *outcome_headings(cohort), DIFFERENCE, "Missing"],
    )


def case_mix(schema: Schema, patients: Patients) -> pd.DataFrame:
    """How patients matched to a model differ from those that it learned from."""
    lines = []
    for (variable, values), summary in zip(patients.columns(), schema.summaries, strict=True):
        for level, measure in _measures(variable, values):
            then = _trained(variable, summary, level)
            now = _moments(measure, np.ones(len(patients)))
            cells = [_cell(moments, bool(level)) for moments in (then, now)]
            missing = summary.missing, np.isnan(values).mean()
            lines.append([variable.title, level, *cells, _standardised(then, now), *missing])
    columns = ["Training", "New", DIFFERENCE, "Missing in training", "Missing in new"]
    return pd.DataFrame(lines, columns=["Variable", "Level", *columns])


def outcome_headings(cohort: Cohort) -> list[str]:
    return [f"Outcome: {name}" for name in cohort.classes]


def _measures(variable: Variable, values: Floats) -> Iterator[tuple[str, Floats]]:
    """A number as it is; a category as 0 or 1 for each level, with `no` left to be inferred."""
    if variable.kind == "number":
        yield "", values
    for place, level in enumerate(variable.levels):
        if (level, variable.levels) != (NO, (NO, YES)):
            yield level, np.where(np.isnan(values), np.nan, values == place)


def _moments(values: Floats, weight: Floats) -> Moments:
    known = ~np.isnan(values) & (weight > 0)
    if not known.any():
        return np.nan, np.nan
    mean = np.average(values[known], weights=weight[known])
    return float(mean), float(np.average((values[known] - mean) ** 2, weights=weight[known]))


def _trained(variable: Variable, summary: Summary, level: str) -> Moments:
    if summary.shares:
        share = summary.shares[variable.levels.index(level)]
        return share, share * (1 - share)
    if summary.mean is None or summary.sd is None:
        return np.nan, np.nan
    return summary.mean, summary.sd**2


def _standardised(first: Moments, second: Moments) -> float:
    spread = np.sqrt((first[1] + second[1]) / 2)
    return float((second[0] - first[0]) / spread) if spread > 0 else np.nan


def _cell(moments: Moments, is_share: bool) -> str:
    mean, sd = moments[0], np.sqrt(moments[1])
    if np.isnan(mean):
        return "–"
    if is_share:
        return f"{mean:.1%}"
    if mean == sd == 0:
        return "0 (0)"
    decimals = int(np.clip(2 - np.floor(np.log10(max(abs(mean), sd, 1e-9))), 0, 6))
    if 0 < sd < 10.0 ** (1 - decimals):
        decimals = min(6, int(1 - np.floor(np.log10(sd))))
    return f"{mean:,.{decimals}f} ({sd:,.{decimals}f})"
