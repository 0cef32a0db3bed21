"""Odds ratios, or cause-specific hazard ratios: unpenalised, alone and adjusted, by statsmodels."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import FEWEST_PATIENTS, MOST_CODES
from pdrisk.cohort.survival import cox_loss
from pdrisk.evaluate.intervals import TAIL
from pdrisk.features.imputation import imputed
from pdrisk.progress import Progress, Stage, silent
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.ridge import fit_ridge
from pdrisk.tables.table import NO, YES

IMPUTATIONS = 10
ENOUGH_EVENTS, FEWEST_EVENTS = 10, 3  # for each term: to be trusted, and to be shown at all
_ABSURD_LOG, _ABSURD_ERROR = 5.0, 2.5  # for a level or for one step
_RARE = "Other (rare)"
SEPARATES, ALIASED, UNSTABLE, NOT_PROPORTIONAL = (
    "separates",
    "aliased",
    "unstable",
    "not_proportional",
)


@dataclass(frozen=True)
class _Term:
    variable: Variable
    level: str  # empty for a number
    reference: str
    per: float
    values: Floats  # in steps of `per`
    problem: str = ""


@dataclass(frozen=True)
class Ratios:
    """`table` has a row for each term. A figure that the data cannot bear is NaN, with its `problem`."""

    table: pd.DataFrame
    of_hazards: bool
    events: int  # patients in the rarer outcome
    clustered: bool
    imputed: bool

    @property
    def events_a_term(self) -> float:
        return self.events / max(1, len(self.table))


@dataclass(frozen=True)
class _Outcome:
    event: Bools
    time: Floats | None
    group: Ints | None  # None where every row is another patient

    def take(self, rows: Bools) -> "_Outcome":
        return _Outcome(
            self.event[rows],
            None if self.time is None else self.time[rows],
            None if self.group is None else self.group[rows],
        )


def ratios(
    cohort: Cohort, event: int = 1, unused: Collection[str] = (), progress: Progress = silent
) -> Ratios:
    patients, follow_up = cohort.patients, cohort.follow_up
    group = patients.number if patients.number.max() + 1 < len(cohort) else None
    outcome = _Outcome(cohort.outcome == event, None, group)
    if follow_up is not None:  # a prediction that is renewed speaks for its horizon alone
        end = follow_up.horizon if cohort.spec.every else np.inf
        outcome = _Outcome(
            follow_up.event & (follow_up.duration <= end),
            np.minimum(follow_up.duration, end),
            group,
        )
    terms = [
        term
        for variable, values in patients.columns()
        if variable.name not in unused and not _left_out(variable, unused)
        for term in _terms(variable, values, patients.number, outcome)
    ]
    sides = (outcome.event,) if follow_up else (outcome.event, ~outcome.event)
    events = min(len(np.unique(patients.number[side])) for side in sides)
    progress(Stage(name="Each variable alone", share=0))
    alone = pd.concat(
        [
            _fitted([one for one in terms if one.variable is variable], outcome, False)
            for variable in dict.fromkeys(one.variable for one in terms)
        ]
        or [_fitted([], outcome, False)],
        ignore_index=True,
    )
    progress(Stage(name="All together", share=0.3))
    adjusted = (
        _fitted(terms, outcome, True)
        if events >= FEWEST_EVENTS * len(terms)
        else alone.assign(problem="", **dict.fromkeys(alone.columns.drop("problem"), np.nan))
    )
    table = pd.DataFrame(
        {
            "variable": [one.variable.name for one in terms],
            "level": [one.level for one in terms],
            "per": [np.nan if one.level else one.per for one in terms],
            **adjusted[["ratio", "low", "high", "p"]],
            **alone[["ratio", "low", "high", "p"]].add_prefix("alone_"),
            "reference": [one.reference for one in terms],
            "unit": [one.variable.unit for one in terms],
            **({"proportional_p": adjusted["proportional_p"]} if follow_up else {}),
            "problem": adjusted["problem"].where(
                adjusted["problem"] != "", alone["problem"].replace(NOT_PROPORTIONAL, "")
            ),
        }
    )
    return Ratios(
        table,
        follow_up is not None,
        events,
        group is not None,
        any(np.isnan(one.values).any() for one in terms),
    )


def _left_out(variable: Variable, unused: Collection[str]) -> bool:
    """Many have no last episode. Unless it was chosen, an average only takes from its latest result."""
    rule = variable.derivation and variable.derivation.rule
    return rule == "since_last" or (rule == "average" and not unused)


def _terms(variable: Variable, values: Floats, patient: Ints, outcome: _Outcome) -> Iterator[_Term]:
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if len(distinct) < 2:
        return

    def one_sided(rows: Bools) -> bool:
        return not outcome.event[rows].any() or (
            outcome.time is None and bool(outcome.event[rows].all())
        )

    if variable.kind == "number":
        per = (
            float(np.ptp(distinct))
            if len(distinct) == 2
            else _step(variable, values[known], distinct)
        )
        split = len(distinct) == 2 and any(one_sided(values == value) for value in distinct)
        scaled = (
            (values - distinct[0]) / per
            if len(distinct) == 2
            else (values - values[known].mean()) / per
        )
        rarer = split and one_sided(values == distinct[0])
        yield _Term(variable, "", "", per, 1 - scaled if rarer else scaled, SEPARATES * split)
        return
    marks = {variable.levels[int(place)]: values == place for place in distinct}
    rare = [
        level
        for level, rows in marks.items()
        if len(np.unique(patient[rows])) < FEWEST_PATIENTS and variable.levels != (NO, YES)
    ]
    if rare:
        marks[_RARE] = np.any([marks.pop(level) for level in rare], axis=0)
    reference = max(
        marks, key=lambda level: (not one_sided(marks[level]), level == NO, marks[level].sum())
    )
    for level, rows in marks.items():
        if level != reference:
            yield _Term(
                variable,
                level,
                reference,
                1,
                np.where(known, rows, np.nan),
                SEPARATES * one_sided(rows),
            )


def _step(variable: Variable, values: Floats, distinct: Floats) -> float:
    """A round step of about one standard deviation, such as ten years of age."""
    if len(distinct) <= MOST_CODES and not (distinct % 1).any():
        return 1.0
    if mentions(variable.name, "age") and 5 < values.std() < 30:
        return 10.0
    steps = np.outer(10.0 ** np.arange(-9, 12), (1, 5)).ravel()
    step = float(f"{steps[max(0, np.searchsorted(steps, 1.2 * values.std()) - 1)]:.1g}")
    return max(step, 1.0) if not (distinct % 1).any() else step


def _fitted(terms: list[_Term], outcome: _Outcome, impute: bool) -> pd.DataFrame:
    """Without `impute`, on the rows that have these terms."""
    result = pd.DataFrame(
        np.nan, range(len(terms)), ["ratio", "low", "high", "p", "proportional_p"]
    ).assign(problem=pd.array([one.problem for one in terms], "str"))
    if not terms:
        return result
    design = np.column_stack([one.values for one in terms])
    apart = np.array([one.problem == SEPARATES for one in terms])
    # The fit to a level with one outcome has no end. Its limit is the fit without those rows.
    rows = ~(design[:, apart] == 1).any(axis=1) & (impute or ~np.isnan(design).any(axis=1))
    design, outcome = design[rows], outcome.take(rows)
    if len(np.unique(outcome.event)) < 2 - (outcome.time is not None) or not outcome.event.any():
        return result.assign(problem=SEPARATES)
    used = _independent(design, ~apart)
    result.loc[~apart & ~np.isin(np.arange(len(terms)), used), "problem"] = ALIASED
    if not len(used):
        return result
    log, error, freedom, proportional = _pooled(
        [_fit(one, outcome) for one in _completed(design[:, used], outcome)]
    )
    sound = (np.abs(log) < _ABSURD_LOG) & (error < _ABSURD_ERROR)
    reach = special.stdtrit(freedom, 1 - TAIL) * error
    with np.errstate(over="ignore", invalid="ignore"):
        figures = np.column_stack(
            [
                np.exp(log),
                np.exp(log - reach),
                np.exp(log + reach),
                2 * special.stdtr(freedom, -np.abs(log / error)),
                proportional,
            ]
        )
    result.iloc[used[sound], :5] = figures[sound]
    result.loc[used[~sound], "problem"] = UNSTABLE
    result.loc[used[sound & (proportional < 2 * TAIL / len(used))], "problem"] = NOT_PROPORTIONAL
    return result


def _independent(design: Floats, offered: Bools) -> Ints:
    """The columns that the earlier ones do not already give."""
    places = np.flatnonzero(offered & ~np.isnan(design).all(axis=0))
    centred = np.nan_to_num(design[:, places] - np.nanmean(design[:, places], axis=0))
    own = np.zeros(len(places))
    own[: min(centred.shape)] = np.abs(np.diag(np.linalg.qr(centred, "r")))
    return places[own > 1e-6 * np.linalg.norm(centred, axis=0) + 1e-9]


def _completed(design: Floats, outcome: _Outcome) -> list[Floats]:
    """By chained equations, which see the outcome too (White and Royston, 2009)."""
    if not np.isnan(design).any():
        return [design]

    told = [1.0 * outcome.event]
    if outcome.time is not None:
        position = np.unique(outcome.time, return_inverse=True)[1]
        told.append(
            np.cumsum(
                np.bincount(position, outcome.event) / np.cumsum(np.bincount(position)[::-1])[::-1]
            )[position]
        )
    table, rng = np.column_stack([design, *told]), np.random.default_rng(0)
    rounds = 3 if design.shape[1] > 40 else 8
    with threadpool_limits(1, "blas"):  # more threads only slow these small products
        return [imputed(table, rounds, rng)[:, : design.shape[1]] for _ in range(IMPUTATIONS)]


def _fit(design: Floats, outcome: _Outcome) -> Floats:
    """(3, terms): the log ratios, their variances, and the p values of proportional hazards."""
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.duration.hazard_regression import PHReg

    nothing = np.full(design.shape[1], np.nan)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # a fit that runs away shows in its figures
        try:
            if outcome.time is None:
                errors = (
                    {}
                    if outcome.group is None
                    else {"cov_type": "cluster", "cov_kwds": {"groups": outcome.group}}
                )
                fit = Logit(
                    1.0 * outcome.event, np.column_stack([design, np.ones(len(design))])
                ).fit(disp=False, **errors)
                return np.array(
                    [
                        fit.params[:-1] if fit.mle_retvals["converged"] else nothing,
                        fit.bse[:-1] ** 2,
                        nothing,
                    ]
                )
            # Its steps are slow, so it starts from the answer and needs just one.
            start = fit_ridge(design, cox_loss(outcome.time, outcome.event), 1, 1e-6)[0][:, 0]
            fit = PHReg(outcome.time, design, outcome.event).fit(start_params=start, maxiter=1)
        except np.linalg.LinAlgError:
            return np.array([nothing] * 3)
        return np.array([fit.params, *_cox_errors(design, outcome, fit.params, fit.cov_params())])


def _cox_errors(
    design: Floats, outcome: _Outcome, log: Floats, covariance: Floats
) -> tuple[Floats, Floats]:
    """Variances, by patient if need be, and Grambsch and Therneau's test against the rank of time.

    statsmodels has these residuals too, but takes seconds over each of the many fits.
    """
    time, event = np.asarray(outcome.time), outcome.event
    position, hazard = np.unique(time, return_inverse=True)[1], np.exp(design @ log)
    sums = np.zeros((position.max() + 1, design.shape[1] + 1))
    np.add.at(sums, position, np.column_stack([design, np.ones(len(time))]) * hazard[:, None])
    at_risk = np.cumsum(sums[::-1], axis=0)[::-1]
    means, steps = (
        at_risk[:, :-1] / at_risk[:, -1:],
        (np.bincount(position, event) / at_risk[:, -1])[:, None],
    )
    schoenfeld = event[:, None] * (design - means[position])
    rank = np.zeros(len(time))
    rank[event] = pd.Series(time[event]).rank().to_numpy() - (event.sum() + 1) / 2
    trend = rank[:, None] * schoenfeld @ covariance
    variance, spread = np.diag(covariance), np.diag(covariance) * (rank @ rank) / event.sum()
    if outcome.group is not None:
        scores = schoenfeld - hazard[:, None] * (
            design * steps.cumsum(axis=0)[position] - (means * steps).cumsum(axis=0)[position]
        )
        variance, spread = (
            (pd.DataFrame(one).groupby(outcome.group).sum().to_numpy() ** 2).sum(axis=0)
            for one in (scores @ covariance, trend)
        )
    return variance, special.chdtrc(1, trend.sum(axis=0) ** 2 / spread)


def _pooled(fits: list[Floats]) -> tuple[Floats, Floats, Floats, Floats]:
    """Rubin's rules. Also gives the degrees of freedom, and the median p of proportional hazards."""
    log, variance, proportional = np.moveaxis(np.array(fits), 1, 0)
    between = (1 + 1 / len(fits)) * log.var(axis=0, ddof=len(fits) > 1)
    total = variance.mean(axis=0) + between
    freedom = max(len(fits) - 1, 1) * (total / np.maximum(between, 1e-8 * total)) ** 2
    return log.mean(axis=0), np.sqrt(total), freedom, np.median(proportional, axis=0)
