"""One unpenalised regression, over imputations, with errors clustered by patient."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import late_entry, months_on_pd
from pdrisk.features.imputation import imputed_by_patient
from pdrisk.support.arrays import Bools, ByRow, Floats, Ints
from pdrisk.support.parallel import default_jobs, in_blocks
from pdrisk.support.time_units import DAYS_IN

IMPUTATIONS = 10
_TIME_DECIMALS = 6  # past these, two sums of one time may differ
_MOST_STEPS, _LAST_STEP = 20, 1e-6  # of Newton's, in log ratios


@dataclass(frozen=True)
class Response(ByRow):
    """What a regression is fitted to. With follow-up, a row is at risk from `start` to `stop`."""

    event: Bools
    patient: Ints
    start: Floats | None = None
    stop: Floats | None = None

    @classmethod
    def of(cls, cohort: Cohort, event: int) -> Self:
        """A row speaks only until the patient's next, so that an event counts once."""
        follow_up, patient = cohort.follow_up, cohort.patients.number
        if follow_up is None:
            return cls(cohort.outcome == event, patient)
        gap, start = np.full(len(cohort), np.nan), time_on_pd(cohort)
        if cohort.schedule.repeats:
            time = pd.Series(cohort.patients.time)
            # Rows are in time order. Of those that foresee one ending or episode, the last has it.
            end = (time + follow_up.duration).round(_TIME_DECIMALS).to_numpy()
            gap = (time.groupby([patient, end]).shift(-1) - time).to_numpy()
            # After an episode the hazard goes by the time since it, so its clock starts again.
            if start is None and cohort.row_name != "episode":
                start = (time - time.groupby(_spells(cohort, end)).transform("first")).to_numpy()
        start = np.zeros(len(cohort)) if start is None else start
        stop = start + np.where(np.isnan(gap), follow_up.duration, gap)
        times = (one.round(_TIME_DECIMALS) for one in (start, stop))
        return cls(follow_up.event & np.isnan(gap), patient, *times)

    @cached_property
    def clustered(self) -> bool:
        return len(np.unique(self.patient)) < len(self.patient)

    @cached_property
    def at_risk(self) -> tuple[Ints, Ints]:
        """Among the distinct stops, the places of the first and the last for which each row is."""
        times, last = np.unique(np.asarray(self.stop), return_inverse=True)
        return np.minimum(np.searchsorted(times, np.asarray(self.start), "right"), last), last

    @cached_property
    def ties(self) -> tuple[Ints, Floats]:
        """For each event, the place of its stop, and the share of that stop's events before it."""
        when = self.at_risk[1][self.event]
        tied = pd.Series(when).groupby(when)
        return when, (tied.cumcount() / tied.transform("size")).to_numpy()

    @cached_property
    def _comings_and_goings(self) -> Any:
        from scipy.sparse import csc_array

        first, last = self.at_risk
        places, signs = np.column_stack([first, last + 1]).ravel(), np.tile([-1.0, 1], len(last))
        return csc_array((signs, places, np.arange(0, len(places) + 1, 2)))

    def risk_set_sums(self, values: Floats) -> Floats:
        """From (rows, columns) to (distinct stops, columns)."""
        return np.cumsum((self._comings_and_goings @ values)[:0:-1], axis=0)[::-1]

    def summed_at_risk(self, steps: Floats) -> Floats:
        """From (distinct stops, columns) to each row's sum over its own time at risk."""
        first, last = self.at_risk
        totals = np.vstack([np.zeros(steps.shape[1]), steps.cumsum(axis=0)])
        return totals[last + 1] - totals[first]


def time_on_pd(cohort: Cohort) -> Floats | None:
    """On the cohort's clock, where a spell's first prediction may come at any time on PD."""
    months = None
    if late_entry(cohort):
        months = months_on_pd(cohort)
    elif cohort.spec.every and cohort.spec.timeline:
        months = months_on_pd(cohort, since=cohort.spec.time)
    return None if months is None else months * DAYS_IN["months"] / cohort.clock.days


def _spells(cohort: Cohort, end: Floats) -> list[Ints | Floats]:
    """The keys that the rows of one spell share. Where events recur, its end is not one."""
    if cohort.spec.every:
        return [cohort.patients.row]
    return [cohort.patients.number] if cohort.spec.next else [cohort.patients.number, end]


def pooled_fit(design: Floats, response: Response) -> tuple[Floats, Floats, Floats, Floats]:
    """Log ratios, errors and degrees of freedom by Rubin's rules, and the median p of proportionality."""
    tasks = [partial(_fit, draw, response) for draw in _completions(design, response)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a fit that runs away shows in its figures
        fits = in_blocks(tasks, default_jobs())
    log, variance, proportional = np.moveaxis(np.array(fits), 1, 0)
    between = (1 + 1 / len(fits)) * log.var(axis=0, ddof=len(fits) > 1)
    total = variance.mean(axis=0) + between
    freedom = max(len(fits) - 1, 1) * (total / np.maximum(between, 1e-8 * total)) ** 2
    return log.mean(axis=0), np.sqrt(total), freedom, np.median(proportional, axis=0)


def _completions(design: Floats, response: Response) -> list[Callable[[], Floats]]:
    """By chained equations, which see the outcome too (White and Royston, 2009)."""
    if not np.isnan(design).any():
        return [lambda: design]
    outcome = pd.DataFrame({"event": 1.0 * response.event})
    if response.stop is not None:
        events = np.bincount(response.at_risk[1], response.event)[:, None]
        hazard = events / response.risk_set_sums(np.ones((len(design), 1)))
        outcome["cumulative_hazard"] = response.summed_at_risk(hazard)[:, 0]
    # A patient's times at risk add up, where a yes or no is repeated on each row.
    patients = outcome.groupby(response.patient).agg("mean" if response.stop is None else "sum")
    outcomes, rounds = (outcome.to_numpy(), patients.to_numpy()), 3 if design.shape[1] > 40 else 8
    return [
        partial(imputed_by_patient, design, response.patient, *outcomes, rounds, rng)
        for rng in np.random.default_rng(0).spawn(IMPUTATIONS)
    ]


def _fit(completed: Callable[[], Floats], response: Response) -> Floats:
    """(3, terms): the log ratios, their variances, and the p values of proportional hazards."""
    design = completed()
    with np.errstate(all="ignore"):
        try:
            return (_logistic if response.stop is None else _cox)(design, response)
        except np.linalg.LinAlgError:
            return np.full((3, design.shape[1]), np.nan)


def _logistic(design: Floats, response: Response) -> Floats:
    from statsmodels.discrete.discrete_model import Logit

    errors = {"cov_type": "cluster", "cov_kwds": {"groups": response.patient}}
    columns = np.column_stack([design, np.ones(len(design))])
    # Its own checks of the columns, which are independent already, take longer than the fit.
    model = Logit(1.0 * response.event, columns, check_rank=False, hasconst=True)
    fit = model.fit(disp=False, **(errors if response.clustered else {}))
    nothing = np.full(design.shape[1], np.nan)
    log = fit.params[:-1] if fit.mle_retvals["converged"] else nothing
    return np.array([log, fit.bse[:-1] ** 2, nothing])


def _cox(design: Floats, response: Response) -> Floats:
    """By Newton's method. statsmodels gives the same, but loops in Python over every event time."""
    design, log = design - design.mean(axis=0), np.zeros(design.shape[1])
    now = _efron(design, response, log)
    for _ in range(_MOST_STEPS):
        likelihood, score, information = now
        step = np.linalg.solve(information, score)
        if not np.abs(step).max() > _LAST_STEP:
            break
        while not (now := _efron(design, response, log + step))[0] >= likelihood:
            if np.abs(step := step / 2).max() < _LAST_STEP:
                break
        log += step
    return np.array([log, *_cox_errors(design, response, log, np.linalg.inv(now[2]))])


def _efron(design: Floats, response: Response, log: Floats) -> tuple[float, Floats, Floats]:
    """The partial log-likelihood under Efron's rule for ties, its gradient, and the information."""
    event, last, margin = response.event, response.at_risk[1], design @ log
    hazard, (when, gone) = np.exp(margin), response.ties
    weighted = np.column_stack([design * hazard[:, None], hazard])
    at_risk = response.risk_set_sums(weighted)
    ending = np.zeros_like(at_risk)
    np.add.at(ending, when, weighted[event])
    left = at_risk[when] - gone[:, None] * ending[when]
    total, means = left[:, -1], left[:, :-1] / left[:, -1:]
    steps, spared = (1.0 * np.bincount(when, one / total, len(at_risk)) for one in (1, gone))
    expected = hazard * (response.summed_at_risk(steps[:, None])[:, 0] - event * spared[last])
    information = (design.T * expected) @ design - means.T @ means
    return margin[event].sum() - np.log(total).sum(), (event - expected) @ design, information


def _cox_errors(
    design: Floats, response: Response, log: Floats, covariance: Floats
) -> tuple[Floats, Floats]:
    """Variances, by patient if need be, and Grambsch and Therneau's test against the rank of time.

    statsmodels has these residuals too, but takes seconds over each of the many fits.
    """
    event, last, hazard = response.event, response.at_risk[1], np.exp(design @ log)[:, None]
    at_risk = response.risk_set_sums(np.column_stack([design * hazard, hazard]))
    means = at_risk[:, :-1] / at_risk[:, -1:]
    baseline = np.bincount(last, event)[:, None] / at_risk[:, -1:]
    schoenfeld = event[:, None] * (design - means[last])
    rank = np.zeros(len(last))
    rank[event] = pd.Series(last[event]).rank().to_numpy() - (event.sum() + 1) / 2
    trend = rank[:, None] * schoenfeld @ covariance
    variance, spread = np.diag(covariance), np.diag(covariance) * (rank @ rank) / event.sum()
    if response.clustered:
        scores = schoenfeld - hazard * (
            design * response.summed_at_risk(baseline) - response.summed_at_risk(means * baseline)
        )
        variance, spread = (
            (pd.DataFrame(one).groupby(response.patient).sum().to_numpy() ** 2).sum(axis=0)
            for one in (scores @ covariance, trend)
        )
    return variance, special.chdtrc(1, trend.sum(axis=0) ** 2 / spread)
