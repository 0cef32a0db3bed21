"""The checks for columns that restate follow-up, give the time of entry or tell of later rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import centred, rank_correlations
from pdrisk.support.arrays import Floats, Ints

_ROWS_FOR_SUMS = 500
_OFTEN_EQUAL = 0.1  # of the rows, counting only ends that are rarer than `_COINCIDENCE`
_COINCIDENCE, _STRAYS = 0.05, 0.02  # of the rows: with one end by chance, and timed after the end
_AT_ONCE = 0.2  # of the median follow-up
_FEW_LEVELS = 10
_BEYOND_CHANCE = 1e-8
# Rank correlations: with an event's indicator, with a fact about later rows, and with follow-up.
_MARKS_IT, _TELLS_FUTURE, _RESTATES = 0.9, 0.97, 0.98
_GIVES_ENTRY, _HINTS_AT_ENTRY = 0.7, 0.2  # rank correlations with the time to censoring
_FEWEST_CENSORED, _FEWEST_ENTRY_TIMES = 30, 10
_FOLLOWED_TO_CLOSE = 0.25  # of the censored rows
_FEWEST_REPEATED = 5  # patients with several rows
_FEWEST_FOR_SUMS = 20  # rows with both columns
_COLLINEAR, _EXPLAINED_ALONE = 1e-9, 1e-6  # shares of variance left that count as none
_LEFT_BY_BOTH = 0.02  # of the variance that the better column leaves alone


def times_of_entry(cohort: Cohort) -> dict[str, Finding]:
    """Where follow-up stops on one day for all, the time of entry gives its length.

    A real predictor may foretell who leaves early too, but never so closely.
    """
    assert cohort.follow_up is not None
    censored = np.where(cohort.follow_up.censored, cohort.follow_up.duration, np.nan)
    if cohort.follow_up.censored.sum() < _FEWEST_CENSORED:
        return {}
    values = cohort.patients.values
    return {
        cohort.patients.variables[place].name: finding("time_of_entry")
        for place, rho in enumerate(rank_correlations(values, censored))
        if abs(rho) >= _GIVES_ENTRY
        or (
            abs(rho) >= _HINTS_AT_ENTRY
            and _bounds_follow_up(-np.sign(rho) * values[:, place], censored)
        )
    }


def _bounds_follow_up(entry: Floats, duration: Floats) -> bool:
    """Beside those who were lost, many were followed for just as long as their entry allows."""
    rows = pd.DataFrame({"entry": entry, "duration": duration}).dropna()
    longest = rows.groupby("entry")["duration"].max()
    longest_allowed = longest[longest > longest[::-1].cummax().shift(fill_value=-np.inf)[::-1]]
    followed_to_close = rows["duration"] == rows["entry"].map(longest_allowed)
    enough = max(_FEWEST_CENSORED, _FOLLOWED_TO_CLOSE * len(rows))
    return len(longest_allowed) >= _FEWEST_ENTRY_TIMES and followed_to_close.sum() >= enough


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
    event, duration = cohort.follow_up.event, cohort.follow_up.duration
    reasons, soon = {}, _AT_ONCE * np.median(duration)
    for variable, values in cohort.patients.columns():
        levels = np.unique(values[event & (duration <= soon)])
        for level in levels if len(np.unique(values[~np.isnan(values)])) <= _FEW_LEVELS else ():
            rows = values == level
            if not (rows.any() and event[rows].all() and np.median(duration[rows]) <= soon):
                continue
            as_early = (event & (duration <= duration[rows].max())).mean()
            if as_early ** len(np.unique(cohort.patients.group[rows])) < _BEYOND_CHANCE:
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
        alone = np.abs(rank_correlations(values, column[rows])) >= _RESTATES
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
    x = centred(values[known], present.sum(axis=0))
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
        left_by_both = 1 - slopes * with_total - slopes.T * with_total.T
        left_alone = 1 - np.maximum(with_total, with_total.T) ** 2
        usable = (count >= _FEWEST_FOR_SUMS) & (1 - between**2 > _COLLINEAR)
        usable &= left_alone > _EXPLAINED_ALONE
        found = usable & (left_by_both < _LEFT_BY_BOTH * left_alone)
    return [
        (a, b, slopes[[a, b], [b, a]]) for a, b in zip(*np.triu(found, 1).nonzero(), strict=True)
    ]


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
        correlation = np.abs(rank_correlations(columns, fact[rows]))
        for place in np.flatnonzero(correlation >= _TELLS_FUTURE):
            reason = finding("tells_future", what=what)
            reasons.setdefault(sample.variables[place].name, reason)
    return reasons


def _futures(patients: Patients) -> dict[str, Floats]:
    n_rows = np.bincount(patients.group)[patients.group] * 1.0
    futures = {"total": n_rows, "second": np.minimum(n_rows, 2)}
    if patients.time is None:
        return futures
    times = pd.Series(patients.time).groupby(patients.group)
    n_later = n_rows - times.rank(method="max").to_numpy()
    return futures | {
        "to_come": n_later,
        "another": np.minimum(n_later, 1),
        "last_time": times.transform("max").to_numpy(),
    }


def _next_time(patients: Patients) -> Floats:
    episodes = pd.DataFrame({"group": patients.group, "time": patients.time})
    days = episodes.drop_duplicates().sort_values(["group", "time"])
    days["next"] = days.groupby("group")["time"].shift(-1)
    return episodes.merge(days, how="left")["next"].to_numpy()
