"""Performance within folds, centres and other groups of patients."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.intervals import FEW, SMALLEST_SHOWN, Estimate
from pdrisk.evaluate.performance import observed_and_expected
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.support.arrays import Floats

MOST_GROUPS = 40
MOST_NUMBERED_LEVELS = 6
NOT_RECORDED = "Not recorded"
POOLED = "Smaller groups together"


@dataclass(frozen=True)
class Subgroup:
    name: str
    patients: int
    events: int  # patients who have one
    too_small: bool  # to judge: it has under ten patients with the event, or without
    auc: Estimate
    observed_risk: Estimate
    mean_risk: Estimate


def subgroup(name: str, risks: EventRisks) -> Subgroup:
    patients, known = risks.patients, risks.weight > 0
    events, others = (len(np.unique(risks.group[known & s])) for s in (risks.event, ~risks.event))
    figures = (
        (auc_estimate(risks), *observed_and_expected(risks)[:2])
        if patients.count >= SMALLEST_SHOWN
        else (Estimate(),) * 3
    )
    return Subgroup(name, patients.count, events, min(events, others) < FEW, *figures)


def by_fold(risks: EventRisks) -> tuple[Subgroup, ...]:
    return tuple(
        subgroup(f"Fold {fold + 1}", risks.take(risks.fold == fold))
        for fold in np.unique(risks.fold)
    )


def by_group(risks: EventRisks, values: NDArray[Any] | pd.Categorical) -> tuple[Subgroup, ...]:
    """By a column with one value a row: its levels if it is text, else the thirds of its numbers.

    Levels of under five patients are pooled, since their names may point to a person.
    """
    levels = _thirds(values.astype(float)) if values.dtype.kind in "fiu" else pd.Categorical(values)
    patients = pd.Series(risks.group).groupby(levels.codes).nunique().drop(-1, errors="ignore")
    kept = np.sort(patients[patients >= SMALLEST_SHOWN].nlargest(MOST_GROUPS).index)
    members = [(str(levels.categories[code]), levels.codes == code) for code in kept]
    members += [(POOLED, ~np.isin(levels.codes, [-1, *kept])), (NOT_RECORDED, levels.codes == -1)]
    return tuple(subgroup(name, risks.take(rows)) for name, rows in members if rows.any())


def _thirds(numbers: Floats) -> pd.Categorical:
    known = numbers[np.isfinite(numbers)]
    levels = np.unique(known)
    if len(levels) <= MOST_NUMBERED_LEVELS:
        return pd.Categorical(numbers, ordered=True).rename_categories(_plain)
    low, high = np.quantile(known, [0.05, 0.95])
    decimals = 1 - int(np.floor(np.log10(high - low or np.ptp(known))))
    cuts = np.unique(np.round(np.quantile(known, [1 / 3, 2 / 3]), decimals))
    # Where a third share the lowest value, as with no urine, they are a group of their own.
    cuts = np.unique(np.where(cuts > levels[0], cuts, levels[1]))
    names = [
        f"Under {_plain(cuts[0])}",
        *(f"{_plain(start)} to under {_plain(end)}" for start, end in pairwise(cuts)),
        f"{_plain(cuts[-1])} or more",
    ]
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, side="right"))
    return pd.Categorical.from_codes(codes, names)


def _plain(number: float) -> str:
    return np.format_float_positional(number, trim="-")
