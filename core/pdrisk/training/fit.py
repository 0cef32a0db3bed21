"""Everything that is learnt from data is learnt here, from the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.evaluate.discrimination import auc
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.objectives import Hazards, Objective, probabilities
from pdrisk.progress import Generation, Progress, Stage, silent
from pdrisk.record.clock import lengths
from pdrisk.search.space import Settings
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.training.bagging import BAG_FOLDS, Bagged, Winners, train_bag
from pdrisk.training.borrowing import Loan, joined, mixed
from pdrisk.training.calibrator import Calibrator, CutOffs
from pdrisk.training.context import FitContext
from pdrisk.training.drift import calendar_days, fit_drift, score_test
from pdrisk.training.ensemble import Ensemble
from pdrisk.training.parts import Parts
from pdrisk.training.recipe import Recipe
from pdrisk.training.reference import Reference
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.splits import require_every_class
from pdrisk.training.tuning import SEARCH_SHARE, searches_each_fold, shown, tune
from pdrisk.training.uncertainty import Uncertainty

MOST_SAMPLED_ROWS = 4000  # for the reference, and for how far the members agree
MOST_STEEPENING = 2.0
HUGE = 20_000  # rows
_SOME_SIGNAL, _SURE_SIGNAL = 2, 3  # standard errors above chance


def fit(
    cohort: Cohort,
    recipe: Recipe,
    stream: int = 0,
    jobs: int = 1,
    progress: Progress = silent,
    settings: Settings | None = None,
    horizon: int = 0,
) -> RiskModel:
    """Search, bag the winners, and learn calibration and thresholds out of fold.

    `stream` tells apart the random numbers of one recipe's fits. With `settings` there is no search.
    A model of yes or no is for the `horizon` at that place among the cohort's.
    """
    return Fit.of(cohort, recipe, stream, jobs, progress, settings, horizon).alone


@dataclass(frozen=True)
class Fit:
    """A trained bag, from which a model is finished alone, or with other units' models."""

    context: FitContext
    schema: Schema
    bagged: Bagged
    settings: Settings
    sample: Ints  # of the rows

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        recipe: Recipe,
        stream: int = 0,
        jobs: int = 1,
        progress: Progress = silent,
        settings: Settings | None = None,
        horizon: int = 0,
    ) -> Self:
        progress(Stage(name="Preparing", share=0))
        cohort = cohort.with_own_censoring
        if not recipe.learns_hazards(cohort):
            own = cohort.horizons[horizon : horizon + 1]
            cohort = replace(cohort.at(lengths(own)[0]), horizons=own)
        schema = Schema.of(cohort)
        if recipe.missing == "delete":
            cohort = cohort.take(np.flatnonzero(~np.isnan(cohort.patients.values).any(axis=1)))
            require_every_class(
                cohort, "Once rows with a missing value are deleted", "Impute them instead."
            )
        context = FitContext(
            cohort, recipe, np.random.default_rng([recipe.seed, 1, stream]), jobs, progress
        )
        searches = settings is None and recipe.optimizer != "none" and context.space.size > 0
        given = [settings or context.space.defaults]
        winners = _search(context) if searches else dict.fromkeys(context.folds(BAG_FOLDS), given)
        settings = next(iter(winners.values()))[0]
        progress(Stage(name="Training the final models", share=SEARCH_SHARE if searches else 0))
        bagged = train_bag(context, winners)
        if not searches:
            _report_only_candidate(context, bagged, settings)
        sample = context.rng.permutation(len(cohort))[:MOST_SAMPLED_ROWS]
        return cls(context, schema, bagged, settings, sample)

    @cached_property
    def _inputs(self) -> Floats:
        """Of the sample, for the own bag."""
        return self.bagged.bag.with_memories(self.context.columns, self.context.cohort.patients)[
            self.sample
        ]

    @cached_property
    def _members(self) -> Floats:
        return self.bagged.bag.margins(self._inputs)

    @cached_property
    def _steadiness(self) -> Floats:
        return _steadiness(self._members, self.context.hazards)

    @cached_property
    def _read(self) -> Bools:
        """The encoder's columns that count. A formula's interval can use no others."""
        bag, encoder = self.bagged.bag, self.context.encoder
        if not self.context.recipe.family.printable or bag.projection is not None:
            return np.isfinite(encoder.constant)
        first = [one.weights[0] for (one,) in bag.members if isinstance(one, Layers)]
        return np.any(first, axis=(0, 2)) & np.isfinite(encoder.constant)

    @cached_property
    def alone(self) -> RiskModel:
        context, schema = self.context, self.schema
        if context.recipe.variables_allowed:
            schema = schema.reading_only(context.encoder.owner[self._read])
        ensemble, sampled = Ensemble(context.encoder, self.bagged.bag), self._members.mean(axis=0)
        model = self._finished(
            schema, ensemble, self.bagged.margins, self._inputs, sampled, self._steadiness
        )
        calibrated = model.calibrator.margins(sampled)
        uncertainty = Uncertainty.fit(
            context, self._read, self.sample, calibrated, bool(model.drift)
        )
        context.progress(Stage(name="Done", share=1))
        return replace(model, uncertainty=uncertainty)

    def together(self, others: Sequence[RiskModel]) -> RiskModel:
        """Their shares, and the level of risk, are learned from this unit's out-of-fold margins."""
        context, alone, rows = self.context, self.alone, self.bagged.rows
        patients, slope = (
            context.cohort.patients,
            alone.calibrator.slope * np.ones(alone.objective.width),
        )
        loans = [Loan(one, self.schema, patients.variables, alone.objective) for one in others]
        each = [loan.margins(patients) for loan in loans]
        out_of_fold = np.array(
            [self.bagged.margins * slope / self._steadiness, *(one[rows] for one in each)]
        )
        events = np.array([one.schema.events for one in (alone, *others)], float)
        shares = mixed(context, rows, out_of_fold, events)
        ensemble = Ensemble(context.encoder, self.bagged.bag, joined(slope, loans, shares))
        own = self._members.mean(axis=0) * slope
        sampled = np.array([own, *(one[self.sample] for one in each)])
        mix = np.tensordot(shares, sampled, 1)
        # Each was shrunk for its own noise, part of which the mean has lost.
        gain = np.clip(
            shares @ sampled.var(axis=1).sum(axis=1) / (mix.var(axis=0).sum() + 1e-12),
            1,
            MOST_STEEPENING,
        )
        inputs = (
            ensemble.inputs(patients)[self.sample]
            if ensemble.has_memory
            else ensemble.inputs(patients.take(self.sample))
        )
        read = np.append(context.encoder.owner[self._read], ensemble.owner[len(self._inputs.T) :])
        schema = (
            self.schema.reading_only(read[read < len(patients.variables)])
            if alone.schema.unused
            else alone.schema
        )
        model = self._finished(
            schema.but(synthetic=any(one.schema.synthetic for one in (alone, *others))),
            ensemble,
            np.tensordot(shares, out_of_fold, 1),
            inputs,
            mix,
            np.ones(1),
            gain,
        )
        assert alone.uncertainty
        return replace(model, uncertainty=alone.uncertainty.informed_by(shares, events))

    def _finished(
        self,
        schema: Schema,
        ensemble: Ensemble,
        margins: Floats,
        inputs: Floats,
        sampled: Floats,
        steadiness: Floats,
        gain: float = 1,
    ) -> RiskModel:
        """From the `margins` out of fold, and the sample's `inputs` and margins."""
        context, cohort = self.context, self.context.cohort
        examples, rows = context.examples, self.bagged.rows
        objective, target = examples.objective, examples.target.take(rows)
        evidence = _errors_above_chance(cohort, rows, margins, objective)
        weight = examples.weight[rows] if context.hazards else cohort.weight[rows]
        # A model is expected to need no correction, unless it may have learnt nothing.
        slope = gain * np.clip(evidence / _SURE_SIGNAL, 0, 1)
        calibrator = Calibrator.fit(objective, margins, target, weight, slope, steadiness)
        centre, drift = margins.mean(axis=0), None
        own_period = calibrator.margins(centre + (margins - centre) / np.sqrt(steadiness))
        if drifted := fit_drift(cohort, rows, own_period, calibrator.objective):
            drift, latest = drifted
            calibrator = calibrator.shifted(latest)
            days = np.asarray(calendar_days(cohort.patients))[rows]
            own_period = own_period + latest + drift.at(days)
        horizons, group = lengths(cohort.horizons), cohort.patients.group[self.sample]
        owner = ensemble.owner if ensemble.together else context.encoder.owner
        reference = Reference.fit(inputs, owner, group, calibrator(sampled, cohort.horizon))
        averaged = ensemble.margins(reference.rows).mean(axis=0)
        usable = np.array([one.name not in schema.unused for one in schema.variables])
        return RiskModel(
            schema=schema,
            recipe=context.recipe,
            encoder=context.encoder,
            bag=ensemble.bag,
            objective=objective,
            calibrator=calibrator,
            drift=drift,
            parts=self.alone.parts
            if ensemble.together
            else Parts.fit(cohort, context.encoder, objective, usable),
            references=tuple(
                reference.tilted(calibrator(averaged, horizon), calibrator(sampled, horizon))
                for horizon in horizons
            ),
            all_cut_offs=tuple(
                CutOffs.fit(calibrator.risks(own_period, horizon), cohort.at(horizon), rows)
                for horizon in horizons
            ),
            has_signal=bool(evidence[0] > _SOME_SIGNAL),
            settings=self.settings,
            shares=self.bagged.shares,
            selected=self.bagged.selected,
            networks_trained=context.networks_trained,
            together=ensemble.together,
        )


def _search(context: FitContext) -> Winners:
    # Several winners steady a small cohort's model. A flock or a huge cohort is steady already.
    count = context.recipe.family.bagged if context.flock == 1 and len(context.cohort) < HUGE else 1
    if searches_each_fold(len(context.cohort), context.recipe):
        folds = context.folds(BAG_FOLDS)
        searches = zip(folds, tune(context, folds), strict=True)
        return {fold: search.best(count) for fold, search in searches}
    [search] = tune(context)
    return dict.fromkeys(context.folds(BAG_FOLDS), search.best(count))


def _report_only_candidate(context: FitContext, bagged: Bagged, settings: Settings) -> None:
    loss = context.examples.mean_loss(bagged.margins, bagged.rows)
    context.progress(
        Generation(
            evaluations=1,
            budget=1,
            losses=[loss],
            best_loss=loss,
            best_settings=shown(settings),
            kept=bagged.selected,
        )
    )


def _errors_above_chance(
    cohort: Cohort, rows: Ints, margins: Floats, objective: Objective
) -> Floats:
    """In standard errors: the best class's AUC or, for hazards, each margin's score test."""
    if isinstance(objective, Hazards):
        targets = objective.targets(cohort.target(True).take(rows))
        residuals = -objective.gradient(np.zeros_like(margins.T), targets.T).T
        return score_test(residuals * (margins - margins.mean(axis=0)), cohort.patients.group[rows])
    outcome, weight, patients = cohort.outcome[rows], cohort.weight[rows], cohort.patients_by_class
    areas = [auc(outcome == k, score, weight) for k, score in enumerate(probabilities(margins).T)]
    error = np.sqrt((1 / patients + 1 / (patients.sum() - patients)) / 12)
    return ((np.array(areas) - 0.5) / error).max(keepdims=True)


def _steadiness(members: Floats, each_margin: bool) -> Floats:
    """How many times more one member's margins vary than the bag's mean does.

    The calibrator is taught by single members, and shrinks their noise. Averaging removes part of
    that noise and none of the signal, so the mean needs a slope that is steeper by this factor.
    """
    spreads = np.array([members.var(axis=1).mean(axis=0), members.mean(axis=0).var(axis=0)], float)
    single, mean = spreads if each_margin else spreads.mean(axis=1, keepdims=True)
    return np.clip(single / np.maximum(mean, 1e-12), 1, MOST_STEEPENING)
