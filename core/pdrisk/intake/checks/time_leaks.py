"""The checks for columns that restate follow-up, give the time of entry or tell of later rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import rank_correlations
from pdrisk.support.arrays import Floats, Ints

_ROWS_FOR_SUMS = 500
_OFTEN_EQUAL = 0.1  # of the rows, counting only ends that are rarer than `_COINCIDENCE`
_COINCIDENCE, _STRAYS = 0.05, 0.02
_MARKS_IT = 0.9  # as a rank correlation
_AT_ONCE = 0.2  # of the median follow-up
_FEW_LEVELS = 10
_BEYOND_CHANCE = 1e-8


def times_of_entry(cohort: Cohort) -> dict[str, Finding]:
    """Where follow-up stops on one day for all, the time of entry gives its length.

    A real predictor may foretell who leaves early too, but never so closely.
    """
    assert cohort.follow_up is not None
    censored = np.where(cohort.follow_up.censored, cohort.follow_up.duration, np.nan)
    if cohort.follow_up.censored.sum() < 30:
        return {}
    values = cohort.patients.values
    return {
        cohort.patients.variables[place].name: finding("time_of_entry")
        for place, close in enumerate(rank_correlations(values, censored))
        if abs(close) >= 0.7
        or (abs(close) >= 0.2 and _bounds_follow_up(-np.sign(close) * values[:, place], censored))
    }


def _bounds_follow_up(entry: Floats, duration: Floats) -> bool:
    """Beside those who were lost, many were followed for just as long as their entry allows."""
    rows = pd.DataFrame({"entry": entry, "duration": duration}).dropna()
    longest = rows.groupby("entry")["duration"].max()
    edge = longest[longest > longest[::-1].cummax().shift(fill_value=-np.inf)[::-1]]
    on_edge = rows["duration"] == rows["entry"].map(edge)
    return len(edge) >= 10 and on_edge.sum() >= max(30, 0.25 * len(rows))


def other_event(
    patients: Patients, name: str, times: Floats, end: Floats, source: str, named: bool
) -> dict[str, Finding]:
    """The time to another event is blank, or the end of follow-up, wherever that event never came.

    Beside it may stand a column that marks whether it came. A `named` one says that it is a time.
    """
    often_equal = ((times == end) & (_frequencies(end) < _COINCIDENCE)).mean() >= _OFTEN_EQUAL
    if not (often_equal or named) or (times > end).mean() > _STRAYS:
        return {}
    marks = np.abs(rank_correlations(patients.values, (times < end) * 1.0)) >= _MARKS_IT
    reasons = {
        patients.variables[place].name: finding("restates", source=name)
        for place in np.flatnonzero(marks)
    }
    return reasons | {name: finding("other_event", source=source)}


def _frequencies(values: Floats) -> Floats:
    _, value, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[value] / len(values)


def early_endings(cohort: Cohort) -> dict[str, Finding]:
    """A level whose patients all had the event almost at once, as a death in the first stay."""
    assert cohort.follow_up is not None
    event, duration, group = (
        cohort.follow_up.event,
        cohort.follow_up.duration,
        cohort.patients.group,
    )
    reasons, soon = {}, _AT_ONCE * np.median(duration)
    for variable, values in cohort.patients.columns():
        levels = np.unique(values[event & (duration <= soon)])
        for level in levels if len(np.unique(values[~np.isnan(values)])) <= _FEW_LEVELS else ():
            rows = values == level
            if not (rows.any() and event[rows].all() and np.median(duration[rows]) <= soon):
                continue
            as_early = (event & (duration <= duration[rows].max())).mean()
            if as_early ** len(np.unique(group[rows])) < _BEYOND_CHANCE:
                reasons[variable.name] = finding("ends_at_once", level=variable.show(level))
    return reasons


def restate_follow_up(
    patients: Patients,
    follow_ups: Mapping[str, Floats],
    clocks: Mapping[str, Floats],
    strength: Mapping[str, float],
) -> dict[str, Finding]:
    """Columns that give one of `follow_ups` alone, or with another column or one of `clocks`."""
    names = [variable.name for variable in patients.variables]
    rows = slice(_ROWS_FOR_SUMS)
    values = patients.values[rows]
    reasons: dict[str, Finding] = {}
    for source, column in follow_ups.items():
        alone = np.abs(rank_correlations(values, column[rows])) >= 0.98
        for place in np.flatnonzero(alone):
            reasons[names[place]] = finding("restates", source=source)
        others = {name: values[:, place] for place, name in enumerate(names) if name not in reasons}
        others |= {name: clock[rows] for name, clock in clocks.items()}
        terms = list(others)
        if len(terms) < 2:
            continue
        for first, second, slopes in _sums(np.column_stack(list(others.values())), column[rows]):
            pair = terms[first], terms[second]
            later = _later(pair, slopes, strength)
            if later in strength and not reasons.keys() & set(pair):
                partner = pair[later == pair[0]]
                reasons[later] = finding("restates_with", source=source, partner=partner)
    return reasons


def _later(pair: tuple[str, str], slopes: Floats, strength: Mapping[str, float]) -> str:
    """Of end - start, the end; of start + duration, the duration."""
    if slopes[0] * slopes[1] < 0:
        return pair[int(slopes.argmax())]
    return max(pair, key=lambda name: (not mentions(name, "start", "entry"), strength.get(name, 0)))


def _sums(values: Floats, total: Floats) -> list[tuple[int, int, Floats]]:
    """The pairs of columns that together, and not alone, explain nearly all of `total`."""
    known = ~np.isnan(total)
    present = (~np.isnan(values[known])).astype(float)
    x = np.nan_to_num(values[known] - np.nansum(values[known], 0) / np.maximum(present.sum(0), 1))
    y = present * (total[known] - total[known].sum() / max(known.sum(), 1))[:, None]
    # Each (a, b) entry is taken over the rows where both a and b are present.
    count = present.T @ present
    with np.errstate(divide="ignore", invalid="ignore"):
        sum_x, sum_y = x.T @ present, y.T @ present
        xx = (x * x).T @ present - sum_x**2 / count
        yy = (y * y).T @ present - sum_y**2 / count
        between = (x.T @ x - sum_x * sum_x.T / count) / np.sqrt(xx * xx.T)
        with_total = (x.T @ y - sum_x * sum_y / count) / np.sqrt(xx * yy)
        slopes = (with_total - between * with_total.T) / (1 - between**2)
        left = 1 - slopes * with_total - slopes.T * with_total.T
        alone = 1 - np.maximum(with_total, with_total.T) ** 2
        found = (count >= 20) & (1 - between**2 > 1e-9) & (alone > 1e-6) & (left < 0.02 * alone)
    return [
        (a, b, slopes[[a, b], [b, a]]) for a, b in zip(*np.triu(found, 1).nonzero(), strict=True)
    ]


_SAME = 0.97
_FEWEST_REPEATED = 5  # patients with several rows


def tell_the_future(sample: Patients, patients: Patients, rows: Ints) -> dict[str, Finding]:
    """The future is worked out from all of `patients`, whose `rows` are those of `sample`."""
    if (np.bincount(patients.group) > 1).sum() < _FEWEST_REPEATED:
        return {}
    values = sample.values
    checks = [(what, values, fact) for what, fact in _futures(patients).items()]
    if patients.time is not None:
        wait = _next_time(patients) - patients.time
        checks += [
            ("next_time", values, wait),
            ("next_time", values - patients.time[rows, None], wait),
            ("another", np.isnan(values) * 1.0, np.isnan(wait) * 1.0),
        ]
    reasons: dict[str, Finding] = {}
    for what, columns, fact in checks:
        for place in np.flatnonzero(np.abs(rank_correlations(columns, fact[rows])) >= _SAME):
            reason = finding("tells_future", what=what)
            reasons.setdefault(sample.variables[place].name, reason)
    return reasons


def _futures(patients: Patients) -> dict[str, Floats]:
    total = np.bincount(patients.group)[patients.group] * 1.0
    futures = {
        "total": total,
        "second": np.minimum(total, 2),
    }
    if patients.time is None:
        return futures
    times = pd.Series(patients.time).groupby(patients.group)
    later = total - times.rank(method="max").to_numpy()
    return futures | {
        "to_come": later,
        "another": np.minimum(later, 1),
        "last_time": times.transform("max").to_numpy(),
    }


def _next_time(patients: Patients) -> Floats:
    episodes = pd.DataFrame({"group": patients.group, "time": patients.time})
    days = episodes.drop_duplicates().sort_values(["group", "time"])
    days["next"] = days.groupby("group")["time"].shift(-1)
    return episodes.merge(days, how="left")["next"].to_numpy()
