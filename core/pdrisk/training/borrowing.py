"""Another unit's model as an ingredient of ours: in our terms, and with a share that our patients judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import Schema
from pdrisk.intake.counterparts import counterparts, same_classes
from pdrisk.models.objectives import Hazards, Objective, summed_loss
from pdrisk.support.arrays import Floats, Ints
from pdrisk.training.context import FitContext
from pdrisk.training.ensemble import Borrowed, Lender, Together, Translation
from pdrisk.training.risk_model import RiskModel

PULL = 10.0  # towards shares by events, in units of log-likelihood
TRUST = 2.0  # the log-odds, before our patients are seen, that a model works here at all
_AWAY = 0.7  # the slope to expect of a model in another unit
_SMALLEST_SHARE = 0.02


@dataclass(frozen=True)
class Loan:
    model: RiskModel
    schema: Schema  # ours, with these variables under all of their levels' names
    variables: tuple[Variable, ...]
    objective: Objective

    @cached_property
    def translation(self) -> Translation:
        found = counterparts(self.model.schema, self.variables, self.schema.summaries)
        place, factor, levels = zip(*found, strict=True)
        return Translation(place=np.array(place), factor=np.array(factor, float), levels=levels)

    @property
    def lacking(self) -> list[str]:
        schema, place = self.model.schema, self.translation.place
        return [
            one.name
            for one, k in zip(schema.variables, place, strict=True)
            if k < 0 and one.name not in schema.unused
        ]

    def theirs(self, patients: Patients) -> Patients:
        values = self.translation(patients.values, self.model.encoder.fill)
        return replace(patients, variables=self.model.schema.variables, values=values)

    def their_time(self, time: Floats | float) -> Floats:
        ours, theirs = self.schema, self.model.schema
        if ours.clock.unit and theirs.clock.unit:
            return np.asarray(time) * ours.clock.days / theirs.clock.days
        return np.asarray(time) * (theirs.horizon or 1) / (ours.horizon or 1)

    @cached_property
    def conversion(self) -> Floats:
        """(their width, ours), from its calibrated margins."""
        ours, theirs = self.objective, self.model.calibrator.objective
        matrix = np.zeros((theirs.width, ours.width))
        if isinstance(ours, Hazards) and isinstance(theirs, Hazards):
            # Its effects change over its own intervals, which are not ours.
            trend = theirs.trend[theirs.interval_at(self.their_time(ours.middles))]
            steeper, start = np.polyfit(ours.trend, trend, 1) if len(trend) > 1 else (0, trend[0])
            for cause in range(min(ours.causes, theirs.causes)):
                matrix[cause, cause], matrix[theirs.causes + cause, cause] = 1, start
                matrix[theirs.causes + cause, ours.causes + cause] = steeper
        elif isinstance(ours, Hazards):
            matrix[0, 0] = _hazard_by_odds(self.model.reference.cohort_risk[1])
        elif isinstance(theirs, Hazards):
            horizon = min(float(self.their_time(self.schema.horizon or 0)), theirs.edges[-1])
            risk = self.model.at(horizon).reference_risk(1)
            matrix[:, 0] = theirs.approximation(horizon)[0][:, 0] / _hazard_by_odds(risk)
        else:
            matrix = np.eye(ours.width)[:, self._classes] if ours.width > 1 else np.ones((1, 1))
        return matrix

    @property
    def _classes(self) -> list[int]:
        """For each of ours, its place among theirs."""
        return same_classes(self.model.schema, self.schema.classes)

    @property
    def link(self) -> Floats:
        """From its raw margins."""
        return self.model.calibrator.slope[:, None] * self.conversion

    def margins(self, patients: Patients) -> Floats:
        """On our scale, up to a constant."""
        return self.model.margins(self.theirs(patients)) @ self.link

    def risks(self, patients: Patients, horizon: float | None) -> Floats:
        """As it gives them, at our horizon if it can."""
        model = self.model
        if model.end and horizon:
            model = model.at(min(float(self.their_time(horizon)), model.end))
        return model.predict(self.theirs(patients)).risk[:, self._classes]

    def borrowed(self, share: float) -> list[Borrowed]:
        """Its own bag, and any that it had borrowed."""
        model, link = self.model, share * self.link
        own = link if model.together is None else model.together.own[:, None] * link
        return [
            Borrowed(translation=self.translation, encoder=model.encoder, bag=model.bag, link=own),
            *(
                one.but(translation=self.translation.then(one.translation), link=one.link @ link)
                for one in model.ensemble.borrowed
            ),
        ]


def _hazard_by_odds(risk: float) -> float:
    """How far the log hazard moves for one unit of log-odds, at that risk."""
    return float(risk / -np.log1p(-risk))


def joined(own: Floats, loans: Sequence[Loan], shares: Floats) -> Together:
    """`own` multiplies our bag's margins, and the first share is ours. A model with none is left out."""
    theirs = list(zip(loans, shares[1:].tolist(), strict=True))
    return Together(
        own=shares[0] * own,
        borrowed=[one for loan, share in theirs if share for one in loan.borrowed(share)],
        lenders=[
            Lender(
                events=loan.model.schema.events,
                share=share,
                variables=len(loan.model.schema.used),
                lacking=loan.lacking,
            )
            for loan, share in theirs
        ],
        marks=[marks for loan, share in theirs if share for marks in loan.model.every_mark],
    )


def mixed(context: FitContext, rows: Ints, margins: Floats, events: Floats) -> Floats:
    """Shares, which sum to 1, of (models, rows, width). Ours is the first."""
    from scipy.optimize import minimize

    cohort, examples = context.cohort, context.examples
    objective, target = examples.objective, examples.target.take(rows)
    weight = examples.weight[rows] if context.hazards else cohort.weight[rows]
    # A patient's rows repeat one event, so the evidence is that of the patients.
    with_event = objective.targets(target)[:, -objective.width] > 0
    weight = (
        weight * len(np.unique(cohort.patients.group[rows][with_event])) / weight[with_event].sum()
    )
    summed, levels = summed_loss(objective, examples.targets[rows], weight), objective.levels
    margins = margins - margins.mean(axis=1, keepdims=True) + 0.0
    prior = objective.prior(target, weight)

    def least(start: Floats, pull: float | None = None) -> tuple[float, Floats]:
        """The loss at the best level. Without a pull, the shares stay at `start`."""
        size = len(start)

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            shares, shift = point[:size], point[size:]
            loss, error = summed(np.tensordot(shares, margins, 1) + prior + shift @ levels)
            # Growing together only steepens the mix, which is the calibrator's business.
            off = (shares - start * shares.sum() / max(start.sum(), 1e-9)) * np.sqrt(pull or 0)
            pulled = 2 * np.sqrt(pull or 0) * (off - start @ off / max(start.sum(), 1e-9))
            gradient = np.append(
                np.tensordot(margins, error, 2) + pulled, levels @ error.sum(axis=0)
            )
            return loss + off @ off, gradient

        bounds = [(0, None) if pull else (one, one) for one in start]
        found = minimize(
            loss_and_gradient,
            np.append(start, np.zeros(len(levels))),
            jac=True,
            bounds=bounds + [(None, None)] * len(levels),
        )
        return found.fun, found.x[:size]

    each = np.eye(len(events))
    gains = np.array([least(0 * each[0])[0] - least(_AWAY * one)[0] for one in each[1:]])
    start = events * np.append(1, expit(TRUST + gains))
    shares = least(start / start.sum(), PULL)[1]
    if not shares.any():
        return each[0]
    shares = np.where(shares < _SMALLEST_SHARE * shares.sum(), 0, shares)
    return shares / shares.sum()
