"""What a model's margins mean: their loss, its gradient, and their link to risk.

Margins are a model's raw outputs. For classes they are log-odds: one for a yes/no outcome, else one
a class. With follow-up they are log relative hazards, two for each cause.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from pdrisk.cohort.cohort import Target
from pdrisk.cohort.survival import EVENT
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.support.ridge import SmoothLoss

MOST_INTERVALS = 8
_EVENTS_AN_INTERVAL = 12
_HIGHEST = 7.0  # log relative hazard


def sigmoid(margins: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-margins, 80)))


def probabilities(margins: Floats) -> Floats:
    """(..., width) to (..., classes)."""
    if margins.shape[-1] == 1:
        risk = sigmoid(margins)
        return np.concatenate([1 - risk, risk], axis=-1)
    return softmax(margins, axis=-1)


def from_logs(logs: Floats) -> Floats:
    """(..., classes) of unnormalised log-probabilities to (..., width)."""
    if logs.shape[-1] == 2:
        return logs[..., 1:] - logs[..., :1]
    return logs - logs.mean(axis=-1, keepdims=True)


def from_shares(shares: Floats) -> Floats:
    """Votes to log-odds. A unanimous vote of a few trees or neighbours is not certainty."""
    return from_logs(np.log(np.maximum(shares, 0) + 0.01))


class Maths(NamedTuple):
    """NumPy's functions or torch's, so that each loss is written once for both."""

    capped_exp: Callable[[Any, float], Any]  # it may overwrite its argument
    sigmoid: Callable[[Any], Any]
    softplus: Callable[[Any], Any]
    softmax: Callable[[Any, int], Any]
    log_softmax: Callable[[Any, int], Any]
    constant: Callable[[Floats], Any]


NUMPY = Maths(
    lambda x, most: np.exp(np.clip(x, -np.inf, most, out=x), out=x),
    sigmoid,
    partial(np.logaddexp, 0),
    lambda x, axis: np.exp(log_softmax(x, axis)),
    log_softmax,
    np.asarray,
)


class Classes(Frozen):
    """Cross-entropy. In `losses` and `gradient`, margins and targets are (..., columns, rows)."""

    kind: Literal["classes"] = "classes"
    count: int

    @property
    def width(self) -> int:
        return 1 if self.count == 2 else self.count

    @property
    def levels(self) -> Floats:
        """(k, width): the directions in which the margins move when everyone's risk does."""
        return np.eye(self.width)

    def targets(self, target: Target) -> Floats:
        """(rows, columns)"""
        return np.eye(self.count, dtype=np.float32)[target.label][:, -self.width :]

    def prior(self, target: Target, weight: Floats) -> Floats:
        """The margins of a model that knows nothing of the patient."""
        return from_logs(np.log(np.bincount(target.label, weight, self.count) + 0.5))

    def losses(self, margins: Any, targets: Any, maths: Maths = NUMPY) -> Any:
        if self.count == 2:
            return maths.softplus(margins * (1 - 2 * targets))[..., 0, :]
        return -(maths.log_softmax(margins, -2) * targets).sum(-2)

    def gradient(self, margins: Any, targets: Any, maths: Maths = NUMPY) -> Any:
        return (maths.sigmoid(margins) if self.count == 2 else maths.softmax(margins, -2)) - targets

    def risks(self, margins: Floats, horizon: float | None) -> Floats:
        """(..., width) to (..., classes)."""
        return probabilities(margins)

    def approximation(self, horizon: float | None) -> tuple[Floats, Callable[[Floats], Floats]]:
        """A matrix that condenses the margins, and a quick link from those to about the risks."""
        return np.eye(self.width, dtype=np.float32), probabilities


class Hazards(Frozen):
    """Piecewise exponential: log hazard = baseline[c, k] + f[c] + trend[k] g[c], for cause c in
    interval k. The margins are each cause's f, then each cause's g. The event is the first cause.
    """

    kind: Literal["hazards"] = "hazards"
    edges: Array  # (intervals + 1,) from 0; no curve goes past the last
    baseline: Array  # (causes, intervals)
    trend: Array  # (intervals,) from -0.5 to 0.5, so that one penalty holds g four times harder

    @classmethod
    def of(cls, target: Target, horizons: Sequence[float], end: float) -> Self:
        """Time is cut at quantiles of the event times, and at each horizon."""
        time, end = np.asarray(target.time), max(end, *horizons)
        events = np.sort(time[(target.label == EVENT) & (time <= end)])
        count = int(np.clip(len(events) // _EVENTS_AN_INTERVAL, 2, MOST_INTERVALS))
        fixed = np.array([0, *horizons, end])
        shares = np.arange(1, count) / count
        taken = np.searchsorted(events, fixed, "right") / len(events)
        apart = np.abs(shares[:, None] - taken).min(axis=1) > 0.5 / count
        # Three digits, so that no edge is a patient's own time.
        cuts = [float(f"{cut:.3g}") for cut in np.quantile(events, shares[apart])]
        edges = np.unique([*fixed, *cuts])
        edges = edges[edges <= end]
        passed = np.append(0, np.searchsorted(events, edges[1:], "right") / len(events))
        causes = max(1, int(target.label.max()))
        flat = cls(
            edges=edges,
            baseline=np.zeros((causes, len(edges) - 1)),
            trend=(passed[:-1] + passed[1:]) / 2 - 0.5,
        )
        return flat.levelled(target, np.zeros((len(time), flat.width)))

    @property
    def causes(self) -> int:
        return len(self.baseline)

    @property
    def width(self) -> int:
        return 2 * self.causes

    @property
    def levels(self) -> Floats:
        return np.eye(self.width)[: self.causes]

    @property
    def middles(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def interval_at(self, time: Floats) -> Ints:
        """Past the last edge, the last."""
        return np.searchsorted(self.edges, time).clip(1, len(self.trend)) - 1

    @cached_property
    def design(self) -> Floats:
        """(causes x intervals, width): from the margins to each log relative hazard."""
        each = np.eye(self.causes)
        return np.hstack(
            [np.kron(each, one[:, None]) for one in (np.ones_like(self.trend), self.trend)]
        ).astype(np.float32)

    def counts(self, target: Target) -> tuple[Floats, Floats]:
        """(rows, causes, intervals): the events seen, and those that the baseline expects."""
        time = np.asarray(target.time)
        interval = np.searchsorted(self.edges, time).clip(1) - 1
        seen = (target.label[:, None, None] == np.arange(1, self.causes + 1)[:, None]) & (
            interval[:, None, None] == np.arange(len(self.trend))
        )
        # Times are rounded up to whole days or months, so an event came half a step sooner.
        step = np.diff(np.unique(np.append(time, 0))).min(initial=self.edges[-1])
        exposed = np.where(target.label > 0, np.maximum(time - step / 2, step / 4), time)
        exposure = (exposed[:, None] - self.edges[:-1]).clip(0, np.diff(self.edges))
        return seen.astype(float), exposure[:, None] * np.exp(self.baseline)

    def levelled(self, target: Target, margins: Floats) -> Self:
        """With the baseline under which these margins expect the events that were seen."""
        seen, expected = self.counts(target)
        logs = np.minimum(margins @ self.design.T.astype(margins.dtype), _HIGHEST)
        expected = (expected * np.exp(logs).reshape(expected.shape)).sum(axis=0)
        seen = seen.sum(axis=0)
        # Half an event, spread as the cause's are, keeps an empty interval finite.
        total = expected.sum(axis=1, keepdims=True)
        overall = (seen.sum(axis=1, keepdims=True) + 0.1) / total
        ratio = (seen + 0.5) / (expected + 0.5 / overall)
        ratio *= overall * total / (ratio * expected).sum(axis=1, keepdims=True)
        return self.but(baseline=self.baseline + np.log(ratio))

    def targets(self, target: Target) -> Floats:
        """The expected events in each cell, then the seen ones summed as the margins sum them."""
        seen, expected = (one.reshape(len(target.label), -1) for one in self.counts(target))
        return np.hstack([expected, seen @ self.design]).astype(np.float32)

    def prior(self, target: Target, weight: Floats) -> Floats:
        return np.zeros(self.width)

    def losses(self, margins: Any, targets: Any, maths: Maths = NUMPY) -> Any:
        """Poisson, less the part that no margin changes."""
        seen = targets[..., -self.width :, :]
        return self._expected(margins, targets, maths).sum(-2) - (margins * seen).sum(-2)

    def gradient(self, margins: Any, targets: Any, maths: Maths = NUMPY) -> Any:
        seen = targets[..., -self.width :, :]
        return maths.constant(self.design.T) @ self._expected(margins, targets, maths) - seen

    def curvature(self, margins: Floats, targets: Floats) -> Floats:
        return (self.design**2).T @ self._expected(margins, targets, NUMPY)

    def _expected(self, margins: Any, targets: Any, maths: Maths) -> Any:
        relative = maths.capped_exp(maths.constant(self.design) @ margins, _HIGHEST)
        return relative * targets[..., : -self.width, :]

    def incidence(self, margins: Floats, time: float, since: Floats | float = 0) -> Floats:
        """(..., width) to (..., causes): the chance that each cause comes first within `time`.

        `since`, which may differ by row, is how long the patient has been free of them already.
        """
        start = np.asarray(since)[..., None]
        spent = np.diff(self.edges.clip(start, start + time)).astype(margins.dtype)
        f, g = np.split(np.moveaxis(margins, -1, 0), 2)
        rates = np.exp(self.baseline).astype(margins.dtype).T
        rates = rates.reshape(-1, self.causes, *[1] * (f.ndim - 1))
        free, total = np.ones_like(f[0]), np.zeros_like(f)
        for k in np.flatnonzero(spent.reshape(-1, len(rates)).any(axis=0)):
            relative = np.exp(np.minimum(f + float(self.trend[k]) * g, _HIGHEST))
            hazards = relative * (rates[k] * spent[..., k])
            either = hazards.sum(axis=0) + 1e-30
            ended = -free * np.expm1(-either)
            total += hazards * (ended / either)
            free -= ended
        return np.moveaxis(total, 0, -1)

    def risks(self, margins: Floats, horizon: float | None) -> Floats:
        risk = self.incidence(margins, horizon or 0)[..., :1]
        return np.concatenate([1 - risk, risk], axis=-1)

    def approximation(self, horizon: float | None) -> tuple[Floats, Callable[[Floats], Floats]]:
        """As if all the time to the horizon were one interval."""
        spent = ((horizon or 0) - self.edges[:-1]).clip(0, np.diff(self.edges))
        shares = np.exp(self.baseline) * spent
        total = shares.sum(axis=1)
        condense = np.vstack([np.eye(self.causes), np.diag(shares @ self.trend / total)])

        def link(logs: Floats) -> Floats:
            hazards = np.exp(np.minimum(logs, _HIGHEST)) * total.astype(logs.dtype)
            either = hazards.sum(axis=-1, keepdims=True) + 1e-30
            risk = hazards[..., :1] / either * -np.expm1(-either)
            return np.concatenate([1 - risk, risk], axis=-1)

        return condense.astype(np.float32), link


Objective = Classes | Hazards


def summed_loss(objective: Objective, targets: Floats, weight: Floats) -> SmoothLoss:
    """For (rows, width) margins."""
    columns = np.ascontiguousarray(targets.T, float)

    def loss(margins: Floats) -> tuple[float, Floats]:
        margins = np.ascontiguousarray(margins.T, float)
        losses, gradient = objective.losses(margins, columns), objective.gradient(margins, columns)
        return float(losses @ weight), (gradient * weight).T

    return loss
