"""Everything that is learnt from data is learnt here, from the training rows alone."""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.evaluate.discrimination import auc
from pdrisk.models.objectives import probabilities, row_losses
from pdrisk.progress import Generation, Progress, Stage, silent
from pdrisk.search.space import Settings
from pdrisk.support.arrays import Floats, Ints
from pdrisk.training.bagging import BAG_FOLDS, Bagged, Winners, train_bag
from pdrisk.training.calibrator import Calibrator, CutOffs, bounded_risk
from pdrisk.training.context import FitContext
from pdrisk.training.drift import calendar_days, fit_drift
from pdrisk.training.recipe import Recipe
from pdrisk.training.reference import Reference
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.splits import require_every_class
from pdrisk.training.tuning import SEARCH_SHARE, searches_each_fold, shown, tune

MOST_SAMPLED_ROWS = 4000  # for the reference, and for how far the members agree
MOST_STEEPENING = 2.0
HUGE = 20_000  # rows


def fit(
    cohort: Cohort,
    recipe: Recipe,
    stream: int = 0,
    jobs: int = 1,
    progress: Progress = silent,
    settings: Settings | None = None,
) -> RiskModel:
    """Search, bag the winners, and learn calibration and thresholds out of fold.

    `stream` tells apart the random numbers of one recipe's fits. With `settings` there is no search.
    """
    progress(Stage(name="Preparing", share=0))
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
    progress(Stage(name="Training the final models", share=SEARCH_SHARE * searches))
    bagged = train_bag(context, winners)
    if not searches:
        _report_only_candidate(context, bagged, settings)

    sample = context.rng.permutation(len(cohort))[:MOST_SAMPLED_ROWS]
    inputs = bagged.bag.with_memories(context.columns, cohort.patients)[sample]
    members = bagged.bag.log_odds(inputs)
    outcome, weight = cohort.outcome[bagged.rows], cohort.weight[bagged.rows]
    evidence = _errors_above_chance(bagged.log_odds, outcome, weight, cohort.patients_by_class)
    # A model is expected to need no correction, unless it may have learnt nothing.
    expected_slope = float(np.clip(evidence / 3, 0, 1))
    calibrator = Calibrator.fit(bagged.log_odds, outcome, weight, expected_slope)
    steadiness, centre = _steadiness(members), bagged.log_odds.mean(axis=0)
    like_the_mean = centre + (bagged.log_odds - centre) / np.sqrt(steadiness)
    calibrator = calibrator.steepened(steadiness, like_the_mean, outcome, weight)
    drift, own_period = None, calibrator.log_odds(like_the_mean)
    if drifted := fit_drift(cohort, bagged.rows, own_period):
        drift, latest = drifted
        calibrator = calibrator.shifted(latest)
        own_period = (
            own_period + latest + drift.at(np.asarray(calendar_days(cohort.patients))[bagged.rows])
        )
    reference = Reference.fit(
        inputs,
        context.encoder.owner,
        cohort.patients.group[sample],
        calibrator(members.mean(axis=0)),
        lambda rows: calibrator(bagged.bag.log_odds(rows).mean(axis=0)),
    )
    model = RiskModel(
        schema=schema,
        recipe=recipe,
        encoder=context.encoder,
        bag=bagged.bag,
        calibrator=calibrator,
        drift=drift,
        reference=reference,
        cut_offs=CutOffs.fit(bounded_risk(own_period), outcome, weight),
        has_signal=evidence > 2,
        settings=settings,
        shares=bagged.shares,
        selected=bagged.selected,
        networks_trained=context.networks_trained,
    )
    progress(Stage(name="Done", share=1))
    return model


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
    losses = row_losses(bagged.log_odds, context.examples.outcome[bagged.rows])
    loss = float(np.average(losses, weights=context.examples.weight[bagged.rows]))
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


def _errors_above_chance(log_odds: Floats, outcome: Ints, weight: Floats, patients: Ints) -> float:
    """By how many standard errors the best class's AUC beats a random ranking."""
    areas = [auc(outcome == k, score, weight) for k, score in enumerate(probabilities(log_odds).T)]
    error = np.sqrt((1 / patients + 1 / (patients.sum() - patients)) / 12)
    return float(((np.array(areas) - 0.5) / error).max())


def _steadiness(members: Floats) -> float:
    """How many times more one member's log-odds vary than the bag's mean does.

    The calibrator is taught by single members, and shrinks their noise. Averaging removes part of
    that noise and none of the signal, so the mean needs a slope that is steeper by this factor.
    """
    single, mean = members.var(axis=1).mean(), members.mean(axis=0).var(axis=0).mean()
    return float(np.clip(single / max(mean, 1e-12), 1, MOST_STEEPENING))
