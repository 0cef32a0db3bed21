"""Odds ratios, or cause-specific hazard ratios: for each variable alone, and adjusted."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import FEWEST_PATIENTS, MOST_CODES, without_people
from pdrisk.evaluate.intervals import TAIL, Estimate
from pdrisk.explain.ratio_fits import Response, pooled_fit, time_on_pd
from pdrisk.progress import Progress, Stage, silent
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.tables.table import NO, YES

ENOUGH_EVENTS, FEWEST_EVENTS = 10, 3  # for each term: to be trusted, and to be fitted at all
_ABSURD_LOG, _ABSURD_ERROR = 5.0, 2.5  # for a level or for one step
_STRONGEST_ADJUSTED_FOR = 2  # variables, in a cohort that has neither age nor sex
_RARE = "Other (rare)"
Omission = Literal["average", "since_last", "time_scale", "constant"]
Problem = Literal["", "separates", "aliased", "unstable", "not_proportional"]


@dataclass(frozen=True)
class _Term:
    variable: Variable
    level: str  # empty for a number
    reference: str
    per: float
    values: Floats  # in steps of `per`
    problem: Problem = ""


@dataclass(frozen=True)
class Ratios:
    """`table` has a row for each term. A figure that the data cannot bear is NaN, with its `problem`."""

    table: pd.DataFrame
    of_hazards: bool
    events: int  # patients in the rarer outcome
    clustered: bool
    imputed: bool  # for the adjusted ratios
    row_name: str  # of a patient's rows in time order, if they have such
    recurrent: bool  # a patient is at risk again after an event
    on_pd_clock: bool  # time runs from the start of PD, and not from the first row
    selected: bool  # the variables are those that a model chose on these patients
    left_out: dict[str, Omission]
    # With too few events to adjust for every variable: the few that each is adjusted for.
    adjusted_for: tuple[str, ...] | None
    adjusters_by_strength: bool

    @property
    def few_events(self) -> bool:
        """So few for each term that the adjusted ratios are likely to be too extreme."""
        return self.events < ENOUGH_EVENTS * max(1, len(self.table))

    @property
    def proportional(self) -> bool:
        """Whether proportional hazards were tested, and no variable broke them."""
        tested = self.of_hazards and self.table["ratio"].notna().any()
        return bool(tested and (self.table["problem"] != "not_proportional").all())

    def estimates(self, prefix: str) -> list[Estimate]:
        """Each term's ratio: adjusted, or with the prefix "alone_" unadjusted."""
        columns = [prefix + name for name in ("ratio", "low", "high")]
        return [Estimate(*row) for row in self.table[columns].to_numpy()]


def ratios(
    cohort: Cohort, event: int = 1, unused: Collection[str] = (), progress: Progress = silent
) -> Ratios:
    response = Response.of(cohort, event)
    by_variable: dict[Variable, list[_Term]] = {}
    left_out: dict[str, Omission] = {}
    for variable, values in cohort.patients.columns():
        if variable.name in unused:
            continue
        own = list(_terms(without_people(variable, cohort.spec), values, response))
        if why := _omission(variable, own, response, chosen=bool(unused)):
            left_out[variable.name] = why
        else:
            by_variable[variable] = own
    terms = [term for own in by_variable.values() for term in own]
    sides = (response.event,) if cohort.follow_up else (response.event, ~response.event)
    events = min(len(np.unique(response.patient[side])) for side in sides)
    progress(Stage(name="Each variable alone", share=0))
    each = {variable: _fitted(own, response, False) for variable, own in by_variable.items()}
    alone = pd.concat(each.values() or [_fitted([], response, False)], ignore_index=True)
    progress(Stage(name="Adjusted", share=0.3))
    few, by_strength = None, False
    if events >= FEWEST_EVENTS * len(terms):
        adjusted = _fitted(terms, response, True)
    else:
        few, by_strength = _few_to_adjust_for(each)
        adjusted = _adjusted_for(few, by_variable, response, events)
    table = pd.DataFrame(
        {
            "variable": [one.variable.name for one in terms],
            "level": [one.level for one in terms],
            "per": [np.nan if one.level else one.per for one in terms],
            **adjusted[["ratio", "low", "high", "p"]],
            **alone[["ratio", "low", "high", "p"]].add_prefix("alone_"),
            "reference": [one.reference for one in terms],
            "unit": [
                one.variable.unit or ("years" if one.variable.demographic == "age" else "")
                for one in terms
            ],
            **({"proportional_p": adjusted["proportional_p"]} if cohort.follow_up else {}),
            "problem": adjusted["problem"].where(
                adjusted["problem"] != "", alone["problem"].replace("not_proportional", "")
            ),
        }
    )
    return Ratios(
        table,
        of_hazards=cohort.follow_up is not None,
        events=events,
        clustered=response.clustered,
        imputed=few is None and any(np.isnan(one.values).any() for one in terms),
        row_name=cohort.row_name if cohort.schedule.repeats else "",
        recurrent=bool(cohort.spec.next) and cohort.schedule.repeats,
        on_pd_clock=time_on_pd(cohort) is not None,
        selected=bool(unused),
        left_out=left_out,
        adjusted_for=None if few is None else tuple(one.name for one in few),
        adjusters_by_strength=by_strength,
    )


def _omission(
    variable: Variable, terms: Sequence[_Term], response: Response, chosen: bool
) -> Omission | None:
    if variable.rule == "since_last":  # many have no last episode
        return "since_last"
    if variable.rule == "average" and not chosen:  # it would only take from its latest result
        return "average"
    if not terms:
        return "constant"
    values = terms[0].values[:, None]
    if len(terms) == 1 and not len(_independent(values, np.ones(1, bool), response)):
        return "time_scale"
    return None


def _few_to_adjust_for(alone: dict[Variable, pd.DataFrame]) -> tuple[list[Variable], bool]:
    """Age and sex, which need no look at the outcome. Also says if it took the strongest instead."""
    ages = [one for one in alone if one.demographic == "age"]
    sexes = [one for one in alone if one.demographic == "sex"]
    if usual := [*ages[:1], *sexes[:1]]:
        return usual, False
    single = [one for one, fit in alone.items() if len(fit) == 1 and fit["p"].notna().all()]
    return sorted(single, key=lambda one: alone[one]["p"].min())[:_STRONGEST_ADJUSTED_FOR], True


def _adjusted_for(
    few: list[Variable], by_variable: dict[Variable, list[_Term]], response: Response, events: int
) -> pd.DataFrame:
    """A regression for each variable, on the rows that have it and those few."""
    fits = []
    for variable, own in by_variable.items():
        terms = [term for one in few if one != variable for term in by_variable[one]] + own
        enough = events >= FEWEST_EVENTS * len(terms)
        fit = _fitted(terms, response, False, tests=len(by_variable)) if enough else _unfitted(own)
        fits.append(fit.tail(len(own)))
    return pd.concat(fits, ignore_index=True)


def _terms(variable: Variable, values: Floats, response: Response) -> Iterator[_Term]:
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if len(distinct) < 2:
        return

    def one_sided(rows: Bools) -> bool:
        event = response.event[rows]
        return not event.any() or (response.stop is None and bool(event.all()))

    if variable.kind == "number" and len(distinct) == 2:
        per = float(np.ptp(distinct))
        indicator = (values - distinct[0]) / per
        if one_sided(values == distinct[0]):  # `_fitted` leaves out the rows that are marked 1
            indicator = 1 - indicator
        separates = any(one_sided(values == value) for value in distinct)
        yield _Term(variable, "", "", per, indicator, "separates" if separates else "")
        return
    if variable.kind == "number":
        per = _step(variable, values[known], distinct)
        yield _Term(variable, "", "", per, (values - values[known].mean()) / per)
        return
    marks = {variable.levels[int(place)]: values == place for place in distinct}
    rare = [
        level
        for level, rows in marks.items()
        if len(np.unique(response.patient[rows])) < FEWEST_PATIENTS and variable.levels != (NO, YES)
    ]
    if rare:
        marks[_RARE] = np.any([marks.pop(level) for level in rare], axis=0)
    reference = max(
        marks, key=lambda level: (not one_sided(marks[level]), level == NO, marks[level].sum())
    )
    for level, rows in marks.items():
        if level != reference:
            problem: Problem = "separates" if one_sided(rows) else ""
            yield _Term(variable, level, reference, 1, np.where(known, rows, np.nan), problem)


def _step(variable: Variable, values: Floats, distinct: Floats) -> float:
    """A round step of about one standard deviation, such as ten years of age."""
    if len(distinct) <= MOST_CODES and not (distinct % 1).any():
        return 1.0
    if variable.demographic == "age" and 5 < values.std() < 30:
        return 10.0
    steps = np.outer(10.0 ** np.arange(-9, 12), (1, 5)).ravel()
    step = float(f"{steps[max(0, np.searchsorted(steps, 1.2 * values.std()) - 1)]:.1g}")
    return max(step, 1.0) if not (distinct % 1).any() else step


def _unfitted(terms: list[_Term]) -> pd.DataFrame:
    return pd.DataFrame(
        np.nan, range(len(terms)), ["ratio", "low", "high", "p", "proportional_p"]
    ).assign(problem=pd.array([one.problem for one in terms], "str"))


def _fitted(terms: list[_Term], response: Response, impute: bool, tests: int = 0) -> pd.DataFrame:
    """Without `impute`, on the rows that have these terms. `tests` is for Bonferroni's correction."""
    result = _unfitted(terms)
    if not terms:
        return result
    design = np.column_stack([one.values for one in terms])
    apart = np.array([one.problem == "separates" for one in terms])
    # A level with one outcome has an infinite ratio. The limit is the fit without its rows.
    rows = ~(design[:, apart] == 1).any(axis=1) & (impute or ~np.isnan(design).any(axis=1))
    if response.stop is not None:  # a row that another of the same day replaces is never at risk
        rows &= response.event | (response.stop > np.asarray(response.start))
    design, response = design[rows], response.take(rows)
    if not response.event.any() or (response.stop is None and response.event.all()):
        return result.assign(problem="separates")
    used = _independent(design, ~apart, response)
    result.loc[~apart & ~np.isin(np.arange(len(terms)), used), "problem"] = "aliased"
    if not len(used):
        return result
    log, error, freedom, proportional = pooled_fit(design[:, used], response)
    sound = (np.abs(log) < _ABSURD_LOG) & (error < _ABSURD_ERROR)
    reach = special.stdtrit(freedom, 1 - TAIL) * error
    with np.errstate(over="ignore", invalid="ignore"):
        ratio, low, high = np.exp([log, log - reach, log + reach])
        p = 2 * special.stdtr(freedom, -np.abs(log / error))
    figures = np.column_stack([ratio, low, high, p, proportional])
    result.iloc[used[sound], :5] = figures[sound]
    result.loc[used[~sound], "problem"] = "unstable"
    changing = proportional < 2 * TAIL / (tests or len(used))
    result.loc[used[sound & changing], "problem"] = "not_proportional"
    return result


def _independent(design: Floats, offered: Bools, response: Response) -> Ints:
    """The columns that neither the time scale nor the earlier ones already give."""
    places = np.flatnonzero(offered & ~np.isnan(design).all(axis=0))
    columns = design[:, places]
    if scaled := response.start is not None and bool(response.start.any()):
        columns = np.column_stack([np.asarray(response.start), columns])
    centred = np.nan_to_num(columns - np.nanmean(columns, axis=0))
    own = np.zeros(centred.shape[1])
    own[: min(centred.shape)] = np.abs(np.diag(np.linalg.qr(centred, "r")))
    return places[(own > 1e-6 * np.linalg.norm(centred, axis=0) + 1e-9)[int(scaled) :]]
