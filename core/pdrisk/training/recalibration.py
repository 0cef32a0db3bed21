"""Correcting a finished model's risks for another cohort, at the horizons that it is judged at."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pdrisk.cohort.cohort import Cohort, Target
from pdrisk.cohort.schema import data_end
from pdrisk.cohort.survival import CENSORED
from pdrisk.models.objectives import Hazards
from pdrisk.record.clock import lengths
from pdrisk.support.arrays import Floats
from pdrisk.training.calibrator import SMALLEST_SLOPE, Calibrator, CutOffs, levelled_intercept
from pdrisk.training.risk_model import RiskModel

CLEAR = 2.0  # standard errors by which the slope must be off, or a new one would only add noise
_STEEPEST = 10.0
_NUDGE = 1.02  # of the slope, for the gradient of each patient's loss
_MOST_HALVINGS = 4


def recalibrated(model: RiskModel, cohort: Cohort, margins: Floats) -> RiskModel:
    """`margins` are the bag's for the cohort's rows. The threshold and the bands stay as they are."""
    correction, schema = _Correction(model, cohort, margins), model.schema
    calibrator = correction.stretched(correction.best_stretch())
    moved = model.end is None and cohort.spec.other_horizon
    if moved:
        schema = schema.but(
            horizon=cohort.horizon,
            horizons=cohort.horizons[:1],
            clock=cohort.clock,
            usual_follow_up=None,
        )
    cut_offs = []
    for horizon, old in zip(lengths(schema.horizons), model.all_cut_offs, strict=True):
        by_then = cohort.at(horizon / correction.scale) if model.end and horizon else cohort
        new = old
        if by_then.patients_by_class.all():
            risk = calibrator(margins, horizon)
            new = CutOffs.fit(risk, by_then, np.arange(len(cohort)))
        then = model.at(horizon)
        chosen = {name: then.threshold(k) for k, name in enumerate(schema.classes)}
        # A risk means the same after as before, unless it is now for another time.
        cut_offs.append(new if moved else old.but(youden=new.youden, chosen=chosen))
    schema = schema.but(
        until=data_end(cohort) or schema.until, recalibrations=schema.recalibrations + 1
    )
    parts = model.parts and model.parts.levelled(
        cohort, model.encoder, model.objective, correction.scale
    )
    return replace(
        model,
        schema=schema,
        calibrator=calibrator,
        drift=None,
        parts=parts,
        all_cut_offs=tuple(cut_offs),
    )


@dataclass(frozen=True)
class _Correction:
    model: RiskModel
    cohort: Cohort
    margins: Floats

    @cached_property
    def scale(self) -> float:
        return self.model.schema.steps_in_one_of(self.cohort)

    @cached_property
    def _at_horizons(self) -> list[Cohort]:
        if self.model.end is None:
            return [self.cohort]
        return [self.cohort.at(horizon) for horizon in lengths(self.cohort.horizons)]

    def _horizon(self, by_then: Cohort) -> float:
        return (by_then.horizon or 0) * self.scale

    @cached_property
    def _hazard_target(self) -> Target:
        """What happens after the last horizon says nothing of the risks that are shown."""
        target, last = self.cohort.target(True), max(map(self._horizon, self._at_horizons))
        time = np.asarray(target.time) * self.scale
        # A competing event that the model never saw can only count as censoring.
        unknown = target.label > self.model.objective.width // 2
        return Target(np.where(unknown | (time > last), CENSORED, target.label), time.clip(0, last))

    def stretched(self, stretch: float) -> Calibrator:
        """With the event's margins spread by that factor, and at this cohort's level."""
        before = self.model.calibrator
        objective, factor = before.objective, np.full(len(before.slope), stretch)
        if isinstance(objective, Hazards):
            factor[np.arange(len(factor)) % objective.causes > 0] = 1
        centre = before.margins(self.margins).mean(axis=0)
        after = before.but(
            slope=factor * before.slope, intercept=centre + factor * (before.intercept - centre)
        )
        margins = after.margins(self.margins)
        if isinstance(objective, Hazards):
            return after.but(objective=objective.levelled(self._hazard_target, margins))
        return after.shifted(levelled_intercept(margins, self.cohort.outcome, self.cohort.weight))

    def _losses(self, stretch: float) -> Floats:
        """(horizons, patients) of weighted log loss."""
        calibrator, patient = self.stretched(stretch), self.cohort.patients.number
        losses = []
        for by_then in self._at_horizons:
            risk = calibrator(self.margins, self._horizon(by_then))
            given = np.take_along_axis(risk, by_then.outcome[:, None], 1)[:, 0].astype(float)
            losses.append(np.bincount(patient, -by_then.weight * np.log(given)))
        return np.array(losses)

    def best_stretch(self) -> float:
        """For the main horizon, as far as no other horizon is the worse for it."""
        from scipy.optimize import minimize_scalar

        unchanged = self._losses(1)
        scores = (self._losses(_NUDGE) - self._losses(1 / _NUDGE))[0]
        if abs(scores.sum()) <= CLEAR * np.linalg.norm(scores):
            return 1.0
        log_stretch = minimize_scalar(
            lambda log: self._losses(np.exp(log))[0].sum(),
            bounds=np.log([SMALLEST_SLOPE, _STEEPEST]),
            options={"xatol": 0.01},
        ).x
        for _ in range(_MOST_HALVINGS):
            if (self._losses(np.exp(log_stretch)).sum(axis=1) <= unchanged.sum(axis=1)).all():
                return float(np.exp(log_stretch))
            log_stretch /= 2
        return 1.0
