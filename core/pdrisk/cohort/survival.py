"""Follow-up: how and when it ended, the weights that make up for censoring, and Cox's likelihood."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pdrisk.cohort.patients import Patients
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.support.ridge import SmoothLoss, fit_ridge

CENSORED, EVENT, COMPETING = 0, 1, 2
MOST_WEIGHT = 25  # under a model of censoring, no patient stands for more than this many
_FEWEST_AT_RISK = 10
_CENSORING_ROWS, _CENSORING_FOLDS = 4000, 3
# If it moves the observed risk by less than both, a model of censoring only adds noise.
_POINTS_MATTER, _SHARE_MATTERS = 0.012, 0.15


@dataclass(frozen=True)
class FollowUp:
    duration: Floats  # from each row's prediction to its event, competing event or censoring
    event: Bools  # follow-up ended with the event, whether before or after the horizon
    competing: Bools
    horizon: float
    ending: Texts | None = None  # the outcome's own value
    # Each row's log relative hazard of being censored, where that depends on the predictors.
    leaving: Floats | None = None

    def take(self, rows: Ints) -> Self:
        columns = {name: value[rows] for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **columns)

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

    def log_staying(self, times: Floats) -> Floats:
        """The log of the chance of being under follow-up just before each time, if `leaving` is 0.

        Kaplan-Meier's, or with a model of censoring Breslow's.
        """
        distinct, position = np.unique(self.duration, return_inverse=True)
        hazard = np.ones(len(position)) if self.leaving is None else np.exp(self.leaving)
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

    def inverse_staying(self, times: Floats) -> Floats:
        """For each row, at its own time: how many patients it stands for."""
        if self.leaving is None:
            return np.exp(-self.log_staying(times))
        return np.exp(
            np.minimum(-self.log_staying(times) * np.exp(self.leaving), np.log(MOST_WEIGHT))
        )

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

    def median(self) -> float:
        """How long half would be followed if nothing ended it first (reverse Kaplan-Meier)."""
        times = np.unique(self.duration)
        halved = (
            replace(self, leaving=None).log_staying(np.nextafter(times, np.inf))
            <= np.log(0.5) + 1e-12
        )
        return float(times[halved.argmax()]) if halved.any() else np.nan


def cox_loss(duration: Floats, ended: Bools) -> SmoothLoss:
    """The negative partial log-likelihood, with Breslow's rule for ties."""
    position = np.unique(duration, return_inverse=True)[1]
    events = np.bincount(position, ended)

    def loss(margins: Floats) -> tuple[float, Floats]:
        margin = margins[:, 0] - margins.max()
        hazard = np.exp(margin)
        at_risk = np.cumsum(np.bincount(position, hazard)[::-1])[::-1] + 1e-300
        gradient = hazard * np.cumsum(events / at_risk)[position] - ended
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
    pulls = -np.bincount(patients.number, residual[:, 0] * leaving)
    modelled = replace(plain, leaving=leaving)
    clear = loss(leaving[:, None])[0] < constant and pulls.sum() > 4 * np.linalg.norm(pulls)
    before, after = (np.average(plain.outcome, weights=one.weights()) for one in (plain, modelled))
    return (
        modelled
        if clear and abs(after - before) > min(_POINTS_MATTER, _SHARE_MATTERS * before)
        else plain
    )


def _plain_inputs(patients: Patients) -> Floats:
    """Standardised and bounded numbers, and a mark for each common level. A blank is the mean."""
    columns = []
    for variable, values in patients.columns():
        if variable.kind == "category":
            marks = (values == level for level in range(len(variable.levels)))
            columns += [mark - mark.mean() for mark in marks if mark.mean() > 0.02]
        elif (spread := np.nanstd(values) if not np.isnan(values).all() else 0) > 0:
            columns.append(np.nan_to_num((values - np.nanmean(values)) / spread).clip(-3, 3))
    return np.column_stack(columns or [np.zeros(len(patients))]).astype(np.float32)
