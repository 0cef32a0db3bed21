"""Follow-up: how and when it ended, the weights that make up for censoring, and Cox's likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pdrisk.cohort.patients import Patients
from pdrisk.support.arrays import Bools, ByRow, Floats, Ints, Texts
from pdrisk.support.ridge import SmoothLoss, fit_ridge

CENSORED, EVENT, COMPETING = 0, 1, 2
_MOST_WEIGHT = 25  # that a model of censoring gives one row, before all are scaled to average 1
_MOST_LEAVING = 6.0  # log relative hazard
_FEWEST_AT_RISK = 10
_CENSORING_ROWS, _CENSORING_FOLDS = 4000, 3
_CLEAR_Z = 4  # standard errors, by which a model of censoring must beat a constant
_COMMON_SHARE = 0.02  # of the rows, for a level to be in that model
# If it moves the observed risk by less than both, a model of censoring only adds noise.
_POINTS_MATTER, _SHARE_MATTERS = 0.012, 0.15


@dataclass(frozen=True)
class FollowUp(ByRow):
    duration: Floats  # from each row's prediction to its event, competing event or censoring
    event: Bools  # follow-up ended with the event, whether before or after the horizon
    competing: Bools
    horizon: float
    ending: Texts | None = None  # the outcome's own value
    # Each row's log relative hazard of being censored, where that depends on the predictors.
    leaving: Floats | None = None

    @property
    def censored(self) -> Bools:
        return ~(self.event | self.competing)

    @property
    def cause(self) -> Ints:
        return EVENT * self.event + COMPETING * self.competing

    @property
    def outcome(self) -> Ints:
        """1 for the event by the horizon."""
        return (self.event & (self.duration <= self.horizon)).astype(int)

    @property
    def known(self) -> Bools:
        """Whether it is known what had happened by the horizon."""
        return ~self.censored | (self.duration >= self.horizon)

    @property
    def end(self) -> float:
        """After this, too few patients remain for a curve."""
        few = min(len(self.duration), max(_FEWEST_AT_RISK, len(self.duration) // 20))
        return float(np.partition(self.duration, -few)[-few])

    def _log_staying(self, times: Floats) -> Floats:
        """The log of the chance of being under follow-up just before each time, if `leaving` is 0.

        Kaplan-Meier's, or with a model of censoring Breslow's.
        """
        distinct, position = np.unique(self.duration, return_inverse=True)
        hazard = self._censoring_hazard
        lost = np.bincount(position, self.censored)
        # At a tie events come first, so they are not at risk of being censored then.
        at_risk = (
            hazard.sum()
            - np.cumsum(np.bincount(position, hazard))
            + np.bincount(position, hazard * self.censored)
        )
        share = lost / np.maximum(at_risk, 1e-9)
        steps = np.log(np.maximum(1 - share, 1e-12)) if self.leaving is None else -share
        return np.append(0, np.cumsum(steps))[np.searchsorted(distinct, times)]

    @cached_property
    def _censoring_hazard(self) -> Floats:
        """Rounded, so that rows of one hazard can be weighed together."""
        if self.leaving is None:
            return np.ones(len(self.duration))
        return np.exp(self.leaving.clip(-_MOST_LEAVING, _MOST_LEAVING).round(1))

    def inverse_staying(self, times: Floats) -> Floats:
        """For each row, at the time in its place along the last axis: how many rows it stands for."""
        if self.leaving is None:
            return np.exp(-self._log_staying(times))
        distinct, scale = self._conserving_scale
        place = np.searchsorted(distinct, times).clip(max=len(distinct) - 1)
        return _capped_inverse(self._log_staying(times), self._censoring_hazard) * scale[place]

    @cached_property
    def _conserving_scale(self) -> tuple[Floats, Floats]:
        """At each duration, the factor by which those at risk stand for all who would have been.

        Where nobody like a censored row can be followed as long, as when a study stops on one day,
        a model's weights fall short. This gives the weighted Kaplan-Meier estimate of Robins and
        Finkelstein (2000), whose weights average 1.
        """
        distinct, position = np.unique(self.duration, return_inverse=True)
        staying, hazard = self._log_staying(distinct), self._censoring_hazard
        at_risk = np.zeros(len(distinct))
        for level in np.unique(hazard):
            ending = np.bincount(position[hazard == level], minlength=len(distinct))
            at_risk += ending[::-1].cumsum()[::-1] * _capped_inverse(staying, level)
        ended = np.bincount(position, ~self.censored * _capped_inverse(staying[position], hazard))
        free = np.append(1, np.cumprod(1 - ended / at_risk)[:-1])
        return distinct, len(position) * free / at_risk

    def weights(self) -> Floats:
        """0 for a row that was censored before the horizon."""
        return self.known * self.inverse_staying(np.minimum(self.duration, self.horizon))

    def incidence(self, ended: Bools, times: Floats) -> Floats:
        """The share who had ended that way by each time. Under Kaplan-Meier, Aalen-Johansen's."""
        order = np.argsort(self.duration, kind="stable")
        total = np.append(0, np.cumsum((ended * self.inverse_staying(self.duration))[order]))
        return total[np.searchsorted(self.duration[order], times, side="right")] / len(order)

    def at_risk(self, times: Floats) -> Ints:
        return len(self.duration) - np.searchsorted(np.sort(self.duration), times)

    @property
    def enough_reach_horizon(self) -> bool:
        """For what happened by then to be judged."""
        return bool((self.duration >= self.horizon).sum() >= _FEWEST_AT_RISK)

    def median(self) -> float:
        """How long half would be followed if nothing ended it first (reverse Kaplan-Meier)."""
        times = np.unique(self.duration)
        staying = replace(self, leaving=None)._log_staying(np.nextafter(times, np.inf))
        halved = staying <= np.log(0.5) + 1e-12
        return float(times[halved.argmax()]) if halved.any() else np.nan


def _capped_inverse(log_staying: Floats, hazard: Floats) -> Floats:
    return np.exp(np.minimum(-log_staying * hazard, np.log(_MOST_WEIGHT)))


def cox_loss(duration: Floats, ended: Bools) -> SmoothLoss:
    """The negative partial log-likelihood, with Breslow's rule for ties."""
    position = np.unique(duration, return_inverse=True)[1]
    events = np.bincount(position, ended)

    def loss(margins: Floats) -> tuple[float, Floats]:
        margin = margins[:, 0] - margins.max()
        hazard = np.exp(margin)
        leaving = np.bincount(position, hazard)
        at_risk = np.cumsum(leaving[::-1])[::-1].clip(0) + 1e-300
        baseline = np.cumsum(events / at_risk)
        gradient = hazard * baseline[position] - ended
        return float(events @ np.log(at_risk) - margin[ended].sum()), gradient[:, None]

    return loss


def with_leaving(follow_up: FollowUp, patients: Patients) -> FollowUp:
    """With a Cox model of censoring, if it clearly beats a constant out of fold and it matters."""
    plain = replace(follow_up, leaving=None)
    lost = ~plain.known
    if lost.sum() < 3 * _FEWEST_AT_RISK or not patients.variables:
        return plain
    rng, duration = np.random.default_rng(0), np.minimum(plain.duration, plain.horizon)
    inputs, leaving = _plain_inputs(patients), np.zeros(len(lost))
    # By each patient's values, so that the order of the file plays no part.
    order = np.argsort(
        np.bincount(patients.number, inputs @ rng.random(inputs.shape[1]) + duration), kind="stable"
    )
    fold = (np.argsort(order) % _CENSORING_FOLDS)[patients.number]
    for k in range(_CENSORING_FOLDS):
        rows = np.flatnonzero(fold != k)
        rows = rows[:: 1 + len(rows) // _CENSORING_ROWS]
        weights, _ = fit_ridge(
            inputs[rows], cox_loss(duration[rows], lost[rows]), 1, 2.0 * inputs.shape[1]
        )
        leaving[fold == k] = inputs[fold == k] @ weights[:, 0]
    leaving -= leaving.mean()
    loss = cox_loss(duration, lost)
    constant, residual = loss(np.zeros((len(lost), 1)))
    gains = -np.bincount(patients.number, residual[:, 0] * leaving)
    modelled = replace(plain, leaving=leaving)
    clear = loss(leaving[:, None])[0] < constant and gains.sum() > _CLEAR_Z * np.linalg.norm(gains)
    before, after = (np.average(plain.outcome, weights=one.weights()) for one in (plain, modelled))
    matters = abs(after - before) > min(_POINTS_MATTER, _SHARE_MATTERS * before)
    return modelled if clear and matters else plain


def _plain_inputs(patients: Patients) -> Floats:
    """Standardised and bounded numbers, and a mark for each common level. A blank is the mean."""
    columns = []
    for variable, values in patients.columns():
        if variable.kind == "category":
            marks = (values == level for level in range(len(variable.levels)))
            columns += [mark - mark.mean() for mark in marks if mark.mean() > _COMMON_SHARE]
        elif (spread := np.nanstd(values) if not np.isnan(values).all() else 0) > 0:
            columns.append(
                np.nan_to_num(np.float32((values - np.nanmean(values)) / spread)).clip(-3, 3)
            )
    return np.stack(columns or [np.zeros(len(patients))], axis=1, dtype=np.float32)
