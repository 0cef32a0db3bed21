"""Tables that describe a cohort: Table 1, case mix, gaps, distributions and correlations.

Table 1 holds plain counts, which add up. Other figures by outcome use the censoring weights.
"""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.record.clock import Schedule
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.table import NO, YES

DIFFERENCE = "Standardised difference"
TABLE_ONE_KEY = (
    "n (% of those with a value), mean (SD) or, for a skewed variable, median [quartiles]."
)

Moments = tuple[float, float]  # mean and variance


def late_entry(cohort: Cohort) -> date | None:
    """The day on which the records begin, if any patients were already on PD then."""
    steps = (step.what for step in cohort.findings.flow if step.what.code == "enter_late")
    return next((date.fromisoformat(what.facts["date"]) for what in steps), None)


def months_on_pd(cohort: Cohort, since: str | None = None) -> Floats | None:
    """At each prediction, if a variable gives it for all. With `since`, only from that column."""
    for variable, values in cohort.patients.columns():
        rule = variable.derivation
        is_clock = rule and rule.rule == "elapsed" and rule.per == DAYS_IN["months"]
        if rule and is_clock and since in (None, rule.column) and np.isfinite(values).all():
            return values
    return None


def patients_with(cohort: Cohort, rows: Bools) -> int:
    return len(np.unique(cohort.patients.group[rows]))


def row_noun(cohort: Cohort) -> str:
    """What one row is, where a patient has several."""
    return "spell" if cohort.spec.timeline and not cohort.schedule.repeats else cohort.row_name


def table_one(cohort: Cohort) -> pd.DataFrame:
    """n (%), mean (SD) or, if skewed, median (IQR): for everyone, and in groups that add up.

    The difference is the event's less the other's; with more classes, the largest between two.
    """
    cohort, groups = outcome_groups(cohort)
    sides = [np.ones(len(cohort), bool), *groups.values()]
    if cohort.schedule is Schedule.ROWS:
        unit = f"{cohort.row_name.capitalize()}s"
    elif cohort.patients.number.max() + 1 == len(cohort):
        unit = "Patients"
    else:
        unit = "Spells on PD" if cohort.spec.timeline else "Rows"
    lines: list[list[object]] = [[unit, "", *(f"{side.sum():,}" for side in sides), np.nan, np.nan]]
    for variable, values in cohort.patients.columns():
        known = ~np.isnan(values)
        if (
            cohort.spec.every
            and variable.derivation
            and (variable.rule == "average" or len(np.unique(values[known])) < 2)
        ):
            continue  # at the first prediction there is no history for it to describe
        ticks = variable.kind == "number" and np.isin(values[known], (0, 1)).all()
        for level, measure in [("1", values)] if ticks else _measures(variable, values):
            parts = [_moments(measure[side]) for side in groups.values()]
            differences = [_standardised(a, b) for a, b in combinations(parts, 2)]
            largest = differences[0] if len(parts) == 2 else np.fmax.reduce(np.abs(differences))
            form = _count if level else _quartiles if _is_skewed(values[known]) else _mean
            cells = [form(measure[side & known]) if (side & known).any() else "–" for side in sides]
            lines.append([variable.title, level, *cells, largest, 1 - known.mean()])
    return pd.DataFrame(lines, columns=["Variable", "Level", "All", *groups, DIFFERENCE, "Missing"])


def outcome_groups(cohort: Cohort) -> tuple[Cohort, dict[str, Bools]]:
    """The rows that Table 1 describes, and its columns."""
    cohort = cohort.first_predictions()
    if (follow_up := cohort.follow_up) is None:
        return cohort, {
            name: cohort.outcome == place for place, name in enumerate(outcome_headings(cohort))
        }
    event = follow_up.event if cohort.spec.every else cohort.outcome == 1
    when = "in follow-up" if cohort.spec.every else "by the horizon"
    return cohort, {f"No event seen {when}": ~event, f"Event {when}": event}


def _is_skewed(values: Floats) -> bool:
    return len(values) > 2 and abs(np.mean((values - values.mean()) ** 3)) > values.std() ** 3


def _count(marks: Floats) -> str:
    return f"{marks.sum():,.0f} ({marks.mean():.1%})"


def _mean(values: Floats) -> str:
    return _cell((float(values.mean()), float(values.var(ddof=len(values) > 1))), False)


def _quartiles(values: Floats) -> str:
    low, middle, high = (
        f"{one:,.0f}" if abs(one) >= 100 else f"{one:.3g}"
        for one in np.quantile(values, [0.25, 0.5, 0.75])
    )
    return f"{middle} [{low} to {high}]"


def case_mix(schema: Schema, patients: Patients) -> pd.DataFrame:
    """How patients matched to a model differ from those that it learned from."""
    lines = []
    for (variable, values), summary in zip(patients.columns(), schema.summaries, strict=True):
        if variable.name in schema.unused:
            continue
        for level, measure in _measures(variable, values):
            then = _trained(variable, summary, level)
            now = _moments(measure)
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


def _moments(values: Floats) -> Moments:
    known = values[~np.isnan(values)].astype(float)
    return (float(known.mean()), float(known.var())) if len(known) else (np.nan, np.nan)


def _trained(variable: Variable, summary: VariableSummary, level: str) -> Moments:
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


_FEW_VALUES = 10


def missingness(cohort: Cohort) -> pd.DataFrame:
    """The share of rows without a value, for everyone and by outcome; the emptiest first."""
    missing = np.isnan(cohort.patients.values)
    table = {"Variable": [v.label for v in cohort.patients.variables], "All": missing.mean(axis=0)}
    for place, title in enumerate(outcome_headings(cohort)):
        weight = cohort.weight * (cohort.outcome == place)
        table[title] = weight @ missing / weight.sum()
    # A first episode has no time since the last, and that is no gap.
    recorded = [v.rule != "since_last" for v in cohort.patients.variables]
    return pd.DataFrame(table)[recorded].sort_values(
        "All", ascending=False, kind="stable", ignore_index=True
    )


def outliers(cohort: Cohort) -> pd.DataFrame:
    """Each measurement's values that lie over 1.5 interquartile ranges beyond its quartiles."""
    labels = {variable.name: variable.label for variable in cohort.patients.variables}
    numbers = cohort.patients.frame().select_dtypes(float).rename(columns=labels)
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


_ROWS_FOR_CORRELATION = 20_000
_MOST_PAIRS = 200


def correlations(cohort: Cohort) -> pd.DataFrame:
    """Correlations of ranks, between numbers and two-level categories, where both are filled."""
    step = -(-len(cohort) // _ROWS_FOR_CORRELATION)
    ordered = {
        _rising(v): values[::step] for v, values in cohort.patients.columns() if len(v.levels) < 3
    }
    ranks = pd.DataFrame(ordered).rank()
    # As `ranks.corr()`, in matrix products, which are far quicker on a wide cohort.
    filled = ranks.notna().to_numpy(float)
    centred = (ranks - ranks.mean()).fillna(0).to_numpy(float)
    both, sums = np.maximum(filled.T @ filled, 1), centred.T @ filled
    spread = (centred**2).T @ filled - sums**2 / both
    spread[(spread < 0.1) | (both < 3)] = np.nan  # ranks that differ at all spread further
    matrix = (centred.T @ centred - sums * sums.T / both) / np.sqrt(spread * spread.T)
    return pd.DataFrame(matrix.clip(-1, 1), ranks.columns, ranks.columns)


def _rising(variable: Variable) -> str:
    """A category of two levels rises towards its second."""
    named = len(variable.levels) == 2 and variable.levels != (NO, YES)
    return f"{variable.name}: {variable.levels[1]}" if named else variable.label


def correlated_pairs(matrix: pd.DataFrame) -> pd.DataFrame:
    """The strongest of `correlations`, in either direction."""
    first, second = np.triu_indices(len(matrix), 1)
    pairs = pd.Series(matrix.to_numpy()[first, second])
    top = pairs.abs().dropna().nlargest(_MOST_PAIRS).index
    names = {"Variable": matrix.index[first[top]], "Other variable": matrix.index[second[top]]}
    return pd.DataFrame(names | {"Correlation": pairs[top].to_numpy()})
